"""Checking new rows against the values that a model was fitted to."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pca2vae.apply.screening import MISSING_VALUE_CODE
from pca2vae.data.dataset import Dataset
from pca2vae.data.preprocessing import Preprocessing
from pca2vae.errors import quoted, quoted_list

# Distances beyond the training range, in widths of that range. A normal sample is about six
# standard deviations wide, so EXTREME is about 20 of them from the mean, the limit in training too.
OUTSIDE = 0.5
FAR = 1.0
EXTREME = 3.0
# Positive values in a larger unit, such as kg for g, shrink towards 0 but stay near the range. So
# a value is also outside if it is this many times smaller than the minimum.
OUTSIDE_RATIO = 1.5
# A long tail widens FAR and EXTREME. This exponent is enough for data on planets' orbital
# periods, in which the largest is ten times the third largest.
TAIL_POWER = 1.5

# A column gets a warning if this share of its values is outside, and they are either many or far.
MIN_SHARE_OUTSIDE = 0.2
MANY_VALUES = 3
# If a range includes 0, values in a larger unit stay inside it. Such a change of unit is assumed
# if enough distinct values are all this many times smaller than a typical training value.
SHRUNK_RATIO = 20
MIN_DISTINCT_SHRUNK = 5

# For a file that stores no ranges, a range is guessed as this many standard deviations on each
# side of the mean.
GUESSED_RANGE_STDS = 4
MAX_GUESSED_TAIL = 30  # a cap, since a mean near 0 may come from centring and not from a long tail
MAX_LISTED = 5  # cells in one warning, and warnings about columns


@dataclass(frozen=True)
class TrainingRange:
    """What the training values of one column of numbers were like, in the user's units."""

    low: float
    mean: float
    high: float
    lower_tail: float  # 1 for a short tail, and more for a long one
    upper_tail: float
    is_guessed: bool = False

    @classmethod
    def from_ends(cls, low: float, mean: float, high: float) -> Self:
        """The range with these ends. A tail is long if the mean lies close to the opposite end."""
        if not low < mean < high:
            return cls(low, mean, high, 1, 1)
        half_width = (high - low) / 2
        lower_tail = max(1, half_width / (high - mean)) ** TAIL_POWER
        upper_tail = max(1, half_width / (mean - low)) ** TAIL_POWER
        return cls(low, mean, high, lower_tail, upper_tail)

    @classmethod
    def from_moments(cls, mean: float, std: float) -> Self:
        """A guessed range. Its tail away from 0 is long if ``std`` is large beside ``mean``."""
        tail = np.clip(GUESSED_RANGE_STDS * std / abs(mean), 1, MAX_GUESSED_TAIL) if mean else 1
        lower_tail, upper_tail = (1, tail) if mean > 0 else (tail, 1)
        reach = GUESSED_RANGE_STDS * std
        return cls(mean - reach, mean, mean + reach, lower_tail, upper_tail, is_guessed=True)

    @property
    def width(self) -> float:
        """The distance from the smallest value to the largest."""
        return self.high - self.low

    def is_outside(self, values: np.ndarray) -> np.ndarray:
        """Which values are clearly outside the range, which is rare in new data."""
        is_beyond = self._is_beyond(values, OUTSIDE, OUTSIDE)
        return is_beyond | ((self.low > 0) & (values < self.low / OUTSIDE_RATIO))

    def is_far(self, values: np.ndarray) -> np.ndarray:
        """Which values are so far outside that even one is unlikely."""
        is_beyond = self._is_beyond(values, FAR * self.lower_tail, FAR * self.upper_tail)
        if self.low <= 0:
            return is_beyond
        smallest_likely = self.low * (self.low / self.high)  # one width below, on a log scale
        return is_beyond | ((values > 0) & (values < smallest_likely))

    def is_extreme(self, values: np.ndarray) -> np.ndarray:
        """Which values are so far outside that they would decide a row's code alone."""
        return self._is_beyond(values, EXTREME * self.lower_tail, EXTREME * self.upper_tail)

    def __str__(self) -> str:
        if self.is_guessed:
            return f"a mean of {self.mean:.6g}"
        return f"{self.low:.6g} to {self.high:.6g}"

    def _is_beyond(
        self, values: np.ndarray, widths_below: float, widths_above: float
    ) -> np.ndarray:
        is_below = values < self.low - widths_below * self.width
        is_above = values > self.high + widths_above * self.width
        return is_below | is_above


def check_new_data(dataset: Dataset, preprocessing: Preprocessing) -> tuple[Dataset, list[str]]:
    """The dataset with its extreme cells set to NaN, and the warnings for the user.

    Codes for a missing value, such as -999, and stray extreme values become missing, as they do in
    training. A column with many values outside its training range is named and left as it is,
    since its values are probably right and their unit or position is wrong.
    """
    is_removed = np.zeros(dataset.values.shape, dtype=bool)
    column_warnings = {}
    for column, training in _training_ranges(preprocessing).items():
        values = dataset.values[:, column].astype(np.float64)
        is_removed[:, column] = _is_missing_value_code(values, training)
        # Counts grow with their row's total, and a constant column has no width to measure by.
        if preprocessing.typical_total is not None or training.width == 0:
            continue
        values[is_removed[:, column]] = np.nan
        observed = values[~np.isnan(values)]
        name = dataset.schema.columns[column]
        change = _describe_change(observed, training)
        if change:
            column_warnings[name] = (
                f"Column {quoted(name)} does not look as it did in training: {change}. If it is in "
                "other units, or columns are swapped, the results are wrong."
            )
        # One repeated outside value is a placeholder, such as 88888. Several are real data.
        is_shifted = change and len(np.unique(observed[training.is_outside(observed)])) > 1
        if not is_shifted:
            is_removed[:, column] |= training.is_extreme(values)

    warnings = list(column_warnings.values())[:MAX_LISTED]
    if len(column_warnings) > MAX_LISTED:
        others = quoted_list(list(column_warnings)[MAX_LISTED:])
        warnings.append(f"These columns do not look as they did in training either: {others}.")
    if not is_removed.any():
        return dataset, warnings
    warnings.append(_removed_cells_warning(dataset, is_removed))
    return replace(dataset, values=np.where(is_removed, np.nan, dataset.values)), warnings


def without_missing_value_codes(values: np.ndarray, preprocessing: Preprocessing) -> np.ndarray:
    """(rows, columns) with NaN for codes such as -999, and with all other extreme values kept."""
    values = values.copy()
    for column, training in _training_ranges(preprocessing).items():
        is_code = _is_missing_value_code(values[:, column].astype(np.float64), training)
        values[is_code, column] = np.nan
    return values


def is_identity(preprocessing: Preprocessing) -> bool:
    """Whether it changes nothing, as for a model that was fitted from Python without one."""
    return not preprocessing.mean.any() and bool((preprocessing.deviation == 1).all())


def mean_row(preprocessing: Preprocessing) -> np.ndarray:
    """The row that is standardized to 0, in the user's units: (columns,)."""
    standardizer = replace(preprocessing, bounds=None)
    return standardizer.inverse_transform(np.zeros((1, len(preprocessing.mean))))[0]


def _training_ranges(preprocessing: Preprocessing) -> dict[int, TrainingRange]:
    """The range of each column of numbers. Images and sequences have no such columns."""
    schema = preprocessing.schema
    if schema.channels or not schema.columns or is_identity(preprocessing):
        return {}
    columns = [
        column
        for column in range(len(schema.columns))
        if not (schema.levels and schema.levels[column])
    ]
    means = mean_row(preprocessing)
    ranges = preprocessing.ranges
    if ranges is not None:
        return {
            column: TrainingRange.from_ends(
                float(ranges.minimum[column]), means[column], float(ranges.maximum[column])
            )
            for column in columns
        }
    stds = schema.sum_per_column(preprocessing.deviation)
    if preprocessing.scale_method != "each":
        stds = stds * np.sqrt(len(columns))  # one column may hold all of a shared variance
    return {column: TrainingRange.from_moments(means[column], stds[column]) for column in columns}


def _is_missing_value_code(values: np.ndarray, training: TrainingRange) -> np.ndarray:
    """Which values look like -999 or 9999, and cannot be real values of the column."""
    is_first_negative = (values < 0) & (training.low >= 0)
    suspects = values[is_first_negative | training.is_far(values)]
    if len(suspects) == 0:
        return np.zeros(len(values), dtype=bool)
    codes = [value for value in np.unique(suspects) if MISSING_VALUE_CODE.fullmatch(f"{value:g}")]
    is_code = np.isin(values, codes)
    # If many other values are far too, as after a change of unit, 99 is probably a real value.
    if len(np.unique(suspects)) - len(codes) >= MANY_VALUES:
        return is_code & (values < 0)
    return is_code


def _describe_change(observed: np.ndarray, training: TrainingRange) -> str | None:
    """How a column's values differ from the training values, or None if they do not."""
    outside = observed[training.is_outside(observed)]
    are_many_or_far = len(outside) >= MANY_VALUES or training.is_far(outside).any()
    if are_many_or_far and len(outside) >= MIN_SHARE_OUTSIDE * len(observed):
        return (
            f"{len(outside):,} of its {len(observed):,} values, such as {outside[0]:.6g}, lie far "
            f"outside its training range ({training})"
        )
    if _has_shrunk(observed, training):
        largest = np.abs(observed).max()
        return f"its values are all within {largest:.6g} of 0, where training had {training}"
    return None


def _has_shrunk(observed: np.ndarray, training: TrainingRange) -> bool:
    """Whether a column whose range includes 0 has only values that are close to 0."""
    if len(observed) == 0 or not training.low <= 0 <= training.high:
        return False
    # The shorter side of the range gives the size of a centred column.
    shorter_side = min(training.mean - training.low, training.high - training.mean)
    typical_size = max(abs(training.mean), shorter_side)
    if training.is_guessed:  # neither side is known, and the mean may be that of a long tail
        typical_size = abs(training.mean) / max(training.lower_tail, training.upper_tail)
    if np.abs(observed).max() >= typical_size / SHRUNK_RATIO:
        return False
    return len(np.unique(observed)) >= MIN_DISTINCT_SHRUNK


def _removed_cells_warning(dataset: Dataset, is_removed: np.ndarray) -> str:
    """Name each column that lost cells, with the first of them."""
    columns = np.flatnonzero(is_removed.any(axis=0))
    descriptions = []
    for column in columns[:MAX_LISTED]:
        rows = np.flatnonzero(is_removed[:, column])
        value = dataset.values[rows[0], column]
        name = quoted(dataset.schema.columns[column])
        description = f"{value:.7g} in {name} at {dataset.describe_row(rows[0])}"
        if len(rows) > 1:
            description += f", and {len(rows) - 1:,} more in that column"
        descriptions.append(description)
    if len(columns) > MAX_LISTED:
        others = [dataset.schema.columns[column] for column in columns[MAX_LISTED:]]
        descriptions.append(f"and cells in {quoted_list(others)}")
    listing = "; ".join(descriptions)
    return f"Far from the training values, and so treated as missing values: {listing}."
