"""Checking new rows against the values that a model was fitted to."""

from dataclasses import replace

import numpy as np

from pca2vae.apply.screening import APART, MAX_LISTED, Limits, set_aside
from pca2vae.data.dataset import Dataset
from pca2vae.data.preprocessing import Preprocessing
from pca2vae.errors import quoted, quoted_list

OUTSIDE = 0.5  # of the training range's width; new values are seldom further beyond it
# Positive values in a larger unit, such as kg for g, shrink towards 0 but stay near the range. So
# a value is also outside if it is this many times smaller than the minimum.
OUTSIDE_RATIO = 1.5
# A column gets a warning if this share of its values is outside, and they are either many or far.
MIN_SHARE_OUTSIDE = 0.2
MANY_VALUES = 3
# If a range includes 0, values in a larger unit stay inside it. Such a change of unit is assumed
# if enough distinct values are all this many times smaller than a typical training value.
SHRUNK_RATIO = 20
MIN_DISTINCT_SHRUNK = 5
# For a file that stores no ranges, they are guessed as this many standard deviations on each side.
GUESSED_STDS = 4
MAX_GUESSED_TAIL = 30  # a cap, since a mean near 0 may come from centring and not from a long tail


def check_new_data(dataset: Dataset, preprocessing: Preprocessing) -> tuple[Dataset, list[str]]:
    """The dataset with its faulty cells set to NaN, and the warnings for the user."""
    limits = _training_limits(preprocessing)
    if preprocessing.typical_total is not None:  # counts grow with their row's total
        return set_aside(dataset, limits.is_placeholder(dataset.values), limits)
    return check_against(dataset, limits)


def check_against(dataset: Dataset, limits: Limits) -> tuple[Dataset, list[str]]:
    """The same, given the limits of the training rows.

    A column with many values outside them is named and left as it is, since its values are
    probably right and their unit or position is wrong.
    """
    is_faulty = limits.is_faulty(dataset.values)
    is_placeholder = limits.is_placeholder(dataset.values)
    values = np.where(is_placeholder, np.nan, dataset.values)
    changes = {}
    for column in np.flatnonzero(limits.high > limits.low).tolist():
        change, n_outside = _describe_change(values[:, column], limits, column)
        if change:
            changes[dataset.schema.columns[column]] = change
            if n_outside > 1:
                is_faulty[:, column] = is_placeholder[:, column]

    warnings = [
        f"Column {quoted(name)} does not look as it did in training: {change}. If it is in other "
        "units, or columns are swapped, the results are wrong."
        for name, change in list(changes.items())[:MAX_LISTED]
    ]
    if others := list(changes)[MAX_LISTED:]:
        warnings.append(f"Nor do {quoted_list(others)}.")
    dataset, cell_warnings = set_aside(dataset, is_faulty, limits)
    return dataset, warnings + cell_warnings


def without_missing_value_codes(values: np.ndarray, preprocessing: Preprocessing) -> np.ndarray:
    """(rows, columns) with NaN for placeholders such as -999, and with other faulty values kept."""
    return np.where(_training_limits(preprocessing).is_placeholder(values), np.nan, values)


def is_identity(preprocessing: Preprocessing) -> bool:
    """Whether it changes nothing, as for a model that was fitted from Python without one."""
    return not preprocessing.mean.any() and bool((preprocessing.deviation == 1).all())


def mean_row(preprocessing: Preprocessing) -> np.ndarray:
    """The row that is standardized to 0, in the user's units: (columns,)."""
    standardizer = replace(preprocessing, bounds=None)
    return standardizer.inverse_transform(np.zeros((1, len(preprocessing.mean))))[0]


def _training_limits(preprocessing: Preprocessing) -> Limits:
    """The limits of a model's columns of numbers. Images and sequences have no such columns."""
    schema = preprocessing.schema
    mean = mean_row(preprocessing)
    has_limits = np.full(len(mean), schema.is_table)
    has_limits &= not is_identity(preprocessing)
    if schema.levels:
        has_limits &= [not levels for levels in schema.levels]
    if ranges := preprocessing.ranges:
        low, high = np.where(has_limits, [ranges.minimum, ranges.maximum], np.nan)
        return Limits.between(low, mean, high)

    spread = np.where(
        has_limits, GUESSED_STDS * schema.sum_per_column(preprocessing.deviation), np.nan
    )
    if preprocessing.scale_method != "each":
        spread *= np.sqrt(has_limits.sum())  # one column may hold all of a shared variance
    # A spread that is large beside the mean suggests a long tail, which leads away from 0.
    tails = (spread / np.where([mean < 0, mean > 0], np.abs(mean), np.inf)).clip(
        1, MAX_GUESSED_TAIL
    )
    widths = np.where(spread > 0, 2 * spread * tails, np.nan)
    return Limits(mean - spread, mean, mean + spread, *widths)


def _describe_change(values: np.ndarray, limits: Limits, column: int) -> tuple[str | None, int]:
    """How a column's values differ from those in training, if they do, and how many lie outside."""
    observed = values[~np.isnan(values)]
    low, mean, high = limits.low[column], limits.mean[column], limits.high[column]
    below, above = limits.width_below[column], limits.width_above[column]
    margin = OUTSIDE * (high - low)
    floor = max(low - margin, low / OUTSIDE_RATIO) if low > 0 else low - margin
    outside = observed[(observed < floor) | (observed > high + margin)]
    far_floor = low * low / high if low > 0 else low - APART * below  # a width, on a log scale
    is_far = (outside < far_floor) | (outside > high + APART * above)
    if len(outside) >= MIN_SHARE_OUTSIDE * len(observed) and (
        len(outside) >= MANY_VALUES or is_far.any()
    ):
        change = f"{len(outside):,} of its {len(observed):,} values, such as {outside[0]:.6g}"
        return f"{change}, lie far outside {low:.6g} to {high:.6g}", len(outside)

    # The shorter side of the range gives the size of a centred column.
    typical_size = max(abs(mean), min(mean - low, high - mean))
    largest = np.abs(observed).max(initial=0)
    is_tiny = low <= 0 <= high and largest < typical_size / SHRUNK_RATIO
    if is_tiny and len(np.unique(observed)) >= MIN_DISTINCT_SHRUNK:
        return f"its values are all within {largest:.6g} of 0, and not {low:.6g} to {high:.6g}", 0
    return None, 0
