"""The one rule for a faulty value, such as a typo or -999, which is then treated as missing.

A value is faulty if it lies far outside its column's limits, while the rest of its row lies within
theirs. A placeholder is faulty wherever it stands apart from its column. A model's limits are the
ranges that it was fitted to, and a table's own are found by ``Limits.fit``.
"""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from pca2vae.data.dataset import Dataset
from pca2vae.data.split import subsample
from pca2vae.data.transforms import numeric_columns
from pca2vae.errors import quoted, quoted_list

# Distances beyond the limits, in widths. A normal sample is about six standard deviations wide, so
# FAR is about 15 of them from the mean.
FAR = 2
APART = 1
# A long tail widens both. This exponent is enough for planets' orbital periods, of which the
# largest is ten times the third largest.
TAIL_POWER = 1.5
FEW_VALUES = 40  # the range of fewer values can be far too narrow, so it is widened too
MIN_ORDINARY_VALUES = 3  # distinct ones; fewer have no spread to stand out from
MAX_FAR_SHARE = 0.1  # of a column's distinct values, and two more; a larger group is just data
MIN_SEPARATION = 0.5  # the share of a column's variance that a real group of rows accounts for

# 99, -999, 9999.9 and the like are placeholders even if they occur only once.
NINES = [
    sign * float("9" * digits + decimals)
    for sign in (1, -1)
    for digits in range(2, 10)
    for decimals in ("", ".9", ".99")
]
MAX_LISTED = 5  # columns in one warning

# What a table of counts looks like.
MIN_COUNT_COLUMNS = 20
COUNT_CHECK_ROWS = 2000
MAX_SHARE_AT_CEILING = 0.2  # of the columns. More reach the top of a scale, such as 5 or 255.
MIN_SHARE_OPEN_ENDED = 0.2  # of the columns. It is low, since a rare word has only 0 and 1.
MAX_TIES_AT_MAXIMUM = 2  # counts thin out, so few rows share a column's largest one
MIN_SHARE_POISSON_LIKE = 0.75  # of the columns
MIN_DISPERSION = 0.5  # variance over mean. It is 1 for Poisson counts, and more for most real ones.


@dataclass(frozen=True)
class Limits:
    """What each column's valid values are like: (columns,). A column with NaN has no limits."""

    low: np.ndarray
    mean: np.ndarray
    high: np.ndarray
    width_below: np.ndarray  # high - low, or more on the side of a long tail
    width_above: np.ndarray
    placeholders: np.ndarray = field(default_factory=lambda: np.empty(0))  # besides NINES

    @classmethod
    def between(cls, low: np.ndarray, mean: np.ndarray, high: np.ndarray) -> Self:
        """The limits with these ends. A tail is long if the mean lies close to the opposite end."""
        width = np.where(high > low, high - low, np.nan)  # a constant has no width to measure by
        with np.errstate(divide="ignore", over="ignore"):
            tails = np.maximum(1, width / 2 / np.stack([high - mean, mean - low])) ** TAIL_POWER
        return cls(low, mean, high, *(width * tails))

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        """The limits of (rows, columns) values that are all valid or NaN."""
        table = pd.DataFrame(values, copy=False)
        return cls.between(
            *(np.array(end, float) for end in (table.min(), table.mean(), table.max()))
        )

    @classmethod
    def fit(cls, dataset: Dataset) -> Self:
        """The limits of a table, without those of its values that stand out for no reason."""
        valid = np.full(dataset.values.shape, np.nan, order="F")
        is_suspect = np.zeros(valid.shape, bool)
        for column in [] if looks_like_counts(dataset) else _columns_of_numbers(dataset):
            valid[:, column] = dataset.values[:, column]
            is_suspect[:, column] = _lies_after_a_jump(valid[:, column])
        placeholders = _repeated_values(dataset.values, is_suspect)
        is_code = _is_among(dataset.values, [*NINES, *placeholders])
        others = cls.of(np.where(is_suspect | is_code, np.nan, valid))
        is_suspect |= is_code & others.stands_apart(valid)

        for rows, column in _real_groups(dataset, is_suspect, is_code):
            is_suspect[rows, column] = False
        valid[is_suspect] = np.nan
        still_suspect = np.isin(placeholders, dataset.values[is_suspect])
        return replace(cls.of(valid), placeholders=placeholders[still_suspect])

    def is_beyond(self, values: np.ndarray, widths: float | np.ndarray) -> np.ndarray:
        """Which values lie more than so many widths outside."""
        is_below = values < self.low - widths * self.width_below
        return is_below | (values > self.high + widths * self.width_above)

    def stands_apart(self, values: np.ndarray) -> np.ndarray:
        """Which values are clearly outside, or negative where no valid one is."""
        return self.is_beyond(values, APART) | ((values < 0) & (self.low >= 0))

    def is_placeholder(self, values: np.ndarray) -> np.ndarray:
        """Which cells hold a code for a missing value: (rows, columns)."""
        repeated = _repeated_values(values, self.is_beyond(values, FAR))
        cells = self.stands_apart(values)
        cells[cells] = _is_among(values[cells], [*NINES, *self.placeholders, *repeated])
        return cells

    def is_faulty(self, values: np.ndarray) -> np.ndarray:
        """Which cells hold a placeholder, or a far value that its row contradicts."""
        is_placeholder = self.is_placeholder(values)
        is_outside = self.is_beyond(values, 0) & ~is_placeholder
        is_within = (self.low <= values) & (values <= self.high)
        others_outside = is_outside.sum(axis=1) - 1  # besides the far value itself
        is_contradicted = is_within.sum(axis=1) >= others_outside
        return is_placeholder | (self.is_beyond(values, FAR) & is_contradicted[:, None])


def mask_extreme_values(dataset: Dataset) -> tuple[Dataset, list[str]]:
    """The dataset with its faulty values set to NaN, and the warnings for the user."""
    if not _columns_of_numbers(dataset):
        return dataset, []
    limits = Limits.fit(dataset)
    return set_aside(dataset, limits.is_faulty(dataset.values), limits)


def set_aside(dataset: Dataset, is_faulty: np.ndarray, limits: Limits) -> tuple[Dataset, list[str]]:
    """The dataset with NaN in these cells, and warnings that name each column's first one."""
    if not is_faulty.any():
        return dataset, []
    names = np.array(dataset.schema.columns, object)
    columns = np.flatnonzero(is_faulty.any(axis=0))
    places = []
    for column in columns[:MAX_LISTED]:
        first, *others = np.flatnonzero(is_faulty[:, column]).tolist()
        cell = f"{dataset.values[first, column]:.7g} in {quoted(names[column])}"
        more = f", and {len(others):,} more in that column" if others else ""
        places.append(f"{cell} at {dataset.describe_row(first)}{more}")
    if len(columns) > MAX_LISTED:
        places.append(f"and cells in {quoted_list(names[columns[MAX_LISTED:]].tolist())}")
    warnings = [f"Far from their columns, and so treated as missing values: {'; '.join(places)}."]

    is_code = is_faulty & limits.is_placeholder(dataset.values)
    for code in np.unique(dataset.values[is_code])[:MAX_LISTED]:
        where = quoted_list(names[(is_code & (dataset.values == code)).any(axis=0)].tolist())
        warnings.append(f"{code:g} in {where} looks like a code for a missing value.")
    return replace(dataset, values=np.where(is_faulty, np.nan, dataset.values)), warnings


def _lies_after_a_jump(column: np.ndarray) -> np.ndarray:
    """Going outwards from the median, which values come after one that is far from all before."""
    distinct, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    if len(distinct) <= MIN_ORDINARY_VALUES:
        return np.zeros(len(column), bool)
    order = np.argsort(np.abs(distinct - np.median(distinct)))
    distinct, counts = distinct[order], counts[order]
    n_values = counts.cumsum()
    so_far = Limits.between(
        low=np.minimum.accumulate(distinct),
        mean=(distinct * counts).cumsum() / n_values,
        high=np.maximum.accumulate(distinct),
    )
    following = np.append(distinct[1:], np.nan)
    is_jump = so_far.is_beyond(following, FAR * np.maximum(1, FEW_VALUES / n_values) ** 2)
    is_jump[: max(MIN_ORDINARY_VALUES, int((1 - MAX_FAR_SHARE) * len(distinct)) - 2) - 1] = False
    return np.isin(column, following[is_jump.cumsum() > 0])


def _repeated_values(values: np.ndarray, is_far: np.ndarray) -> np.ndarray:
    """The placeholders among far values. Measurements differ, so they are those that recur."""
    rows, columns = is_far.nonzero()
    cells = pd.DataFrame({"row": rows, "column": columns, "value": values[is_far]})
    recurs = cells.duplicated(["row", "value"]) | cells.duplicated(["column", "value"])
    shares = cells.groupby("column").value.value_counts(normalize=True)
    commonest = shares[shares > 0.5].index.unique("value")  # in some column, they are most of them
    return np.intersect1d(commonest, cells.value[recurs & (cells.value != 0)])  # 0 is an amount


def _real_groups(
    dataset: Dataset, is_suspect: np.ndarray, is_code: np.ndarray
) -> list[tuple[np.ndarray, int]]:
    """The rows and column of each group of suspect values that another column tells apart too."""
    columns = np.flatnonzero(is_suspect.sum(axis=0) > 1).tolist()
    if not columns:
        return []
    schema = dataset.schema
    # Placeholders often fill whole rows, and are no evidence for one another.
    values = schema.one_hot(np.where(is_suspect & is_code, np.nan, dataset.values))
    # Being far out counts as a feature too, since one giant can hold all of a column's variance.
    features = pd.DataFrame(np.hstack([values, (is_suspect & ~is_code)[:, columns]]))
    owners = np.append(schema.repeat_per_feature(np.arange(is_suspect.shape[1])), columns)
    z = np.nan_to_num((features - features.mean()) / features.std(ddof=0))
    groups = []
    for column in columns:
        for is_of_kind in (is_code[:, column], ~is_code[:, column]):
            rows = np.flatnonzero(is_suspect[:, column] & is_of_kind)
            if len(rows) > 1:
                shifts = z[rows].mean(axis=0) * (owners != column)
                feature = np.abs(shifts).argmax()
                shift = shifts[feature]
                # The squared correlation of the feature with being one of these rows.
                if shift**2 * len(rows) / (len(z) - len(rows)) > MIN_SEPARATION:
                    groups.append((rows[z[rows, feature] / shift > 0.5], column))
    return groups


def _is_among(values: np.ndarray, codes: list[float]) -> np.ndarray:
    in_same_precision = np.array(codes, values.dtype)  # 99.9 differs in float32
    return pd.Index(values.ravel()).isin(in_same_precision).reshape(values.shape)


def _columns_of_numbers(dataset: Dataset) -> list[int]:
    """The indices of a table's columns of numbers. Images and sequences have none."""
    return numeric_columns(dataset.values, dataset.schema) if dataset.schema.is_table else []


def looks_like_counts(dataset: Dataset) -> bool:
    """Whether a table has many columns of counts in one unit, such as genes, words or purchases.

    Answers on a scale, pixels and flags are whole numbers too, but they have a ceiling.
    """
    columns = _columns_of_numbers(dataset)
    if len(columns) < MIN_COUNT_COLUMNS or (dataset.values < 0)[:, columns].any():
        return False
    rows = subsample(len(dataset.values), COUNT_CHECK_ROWS)
    table = pd.DataFrame(dataset.values[rows][:, columns], dtype=float)
    if (table % 1 > 0).any(axis=None):
        return False
    table = table.loc[:, table.var() > 0]
    maxima = table.max()
    is_open_ended = (table.eq(maxima).sum() <= MAX_TIES_AT_MAXIMUM) & (maxima > 1)
    is_poisson_like = (table.var() >= MIN_DISPERSION * table.mean()) & (table.skew() > 0)
    return bool(
        (maxima == maxima.max()).mean() <= MAX_SHARE_AT_CEILING
        and (is_open_ended & ~maxima.isin(NINES)).mean() >= MIN_SHARE_OPEN_ENDED
        and is_poisson_like.mean() >= MIN_SHARE_POISSON_LIKE
    )
