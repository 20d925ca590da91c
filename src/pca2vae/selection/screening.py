"""Finding extreme values, such as typos, whose squared errors would decide a comparison alone."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pca2vae.data.dataset import Dataset
from pca2vae.errors import quoted

MIN_VALUES = 5  # a column with fewer observed values is not screened
EXTREME_Z = 20  # standard deviations of the rest of the column
# The standard deviation of a few values can be far too small, so their limit is much higher.
SMALL_SAMPLE = 20
SMALL_SAMPLE_EXTREME_Z = 50 * EXTREME_Z
# The end of a long tail is data. Extreme values come after a jump: they are at least this many
# times as far from the mean as any other value.
JUMP_RATIO = 2
INSIDE_JUMP = 0.75  # times the distance after a jump: a cutoff that rounding cannot move past it

MIN_DISTINCT_OTHERS = 5  # a value can only stand out from others that have a real spread
MIN_DISTINCT_TRIMMED = 3  # a column that is nearly always one value has no scale to measure by
MIN_RELATIVE_STD = 1e-12  # of the mean; a smaller spread is rounding error
EXTRA_TRIM_FROM = 50  # values; from here on, one more is trimmed at each end

# 99, -999, 9999.9 and the like, and the fill value of netCDF.
MISSING_VALUE_CODE = re.compile(r"-?9{2,}(\.9+)?|9\.96921e\+36")
MAX_LISTED = 5  # cells in one warning, and warnings about codes


class ExtremeCell(NamedTuple):
    """A cell with an extreme value. Cells sort by how extreme they are."""

    z_score: float
    row: int
    column: int


def mask_extreme_values(dataset: Dataset) -> tuple[Dataset, list[str]]:
    """The dataset with its extreme values set to NaN, and the warnings for the user.

    Values that look like codes for a missing value, such as -999, get a warning too. They are
    removed only if they are extreme.
    """
    extreme_cells = []
    code_warnings = []
    for column in _numeric_columns(dataset):
        values = dataset.values[:, column]
        sorted_values = np.sort(values[~np.isnan(values)]).astype(np.float64)
        if len(sorted_values) < MIN_VALUES:
            continue
        extreme_cells += _extreme_cells(values, sorted_values, column)
        for code in _missing_value_codes(sorted_values):
            code_warnings.append(_code_warning(dataset, column, code))
    code_warnings = code_warnings[:MAX_LISTED]
    if not extreme_cells:
        return dataset, code_warnings

    without_extremes = dataset.values.copy()
    for cell in extreme_cells:
        without_extremes[cell.row, cell.column] = np.nan
    warnings = [_extreme_cells_warning(dataset, extreme_cells), *code_warnings]
    return replace(dataset, values=without_extremes), warnings


def _numeric_columns(dataset: Dataset) -> list[int]:
    """The indices of a table's columns of numbers. Images and sequences have none."""
    schema = dataset.schema
    if schema.channels:
        return []
    if not schema.levels:
        return list(range(len(schema.columns)))
    return [column for column, levels in enumerate(schema.levels) if not levels]


def _extreme_cells(values: np.ndarray, sorted_values: np.ndarray, column: int) -> list[ExtremeCell]:
    """The cells of a column that lie beyond the first large jump in distance from its mean."""
    mean, std = _robust_mean_and_std(sorted_values)
    if std == 0:
        return []
    extreme_z = SMALL_SAMPLE_EXTREME_Z if len(sorted_values) < SMALL_SAMPLE else EXTREME_Z
    sorted_distances = np.sort(np.abs(sorted_values - mean))
    previous = sorted_distances[:-1]
    following = sorted_distances[1:]
    is_jump = (following > extreme_z * std) & (following > JUMP_RATIO * previous)
    if not is_jump.any():
        return []
    cutoff = INSIDE_JUMP * following[is_jump].min()
    distances = np.abs(values - mean)
    rows = np.flatnonzero(distances > cutoff).tolist()
    return [ExtremeCell(float(distances[row]) / std, row, column) for row in rows]


def _robust_mean_and_std(sorted_values: np.ndarray) -> tuple[float, float]:
    """The trimmed mean and standard deviation. The latter is 0 if the column hardly varies.

    An extreme value that recurs, such as -999, would survive the trimming, so it is removed first.
    """
    kept = sorted_values
    for end, others in _ends_and_others(sorted_values):
        trimmed = _trimmed(others)
        others_are_most = 2 * len(others) > len(kept)
        is_extreme = trimmed.std() > 0 and abs(end - trimmed.mean()) > EXTREME_Z * trimmed.std()
        if others_are_most and is_extreme:
            kept = others

    trimmed = _trimmed(kept)
    mean = float(trimmed.mean())
    std = float(trimmed.std())
    varies = _count_distinct(trimmed) >= MIN_DISTINCT_TRIMMED and std > MIN_RELATIVE_STD * abs(mean)
    return mean, std if varies else 0.0


def _trimmed(sorted_values: np.ndarray) -> np.ndarray:
    """The values without about 1% at each end, and at least one."""
    n_cut = max(1, len(sorted_values) // 100)
    if len(sorted_values) >= EXTRA_TRIM_FROM:
        n_cut += 1
    return sorted_values[n_cut:-n_cut]


def _ends_and_others(sorted_values: np.ndarray) -> list[tuple[float, np.ndarray]]:
    """The minimum and the maximum, each with the values that differ from it, if those vary."""
    ends = []
    for end in (sorted_values[0], sorted_values[-1]):
        others = sorted_values[sorted_values != end]
        if _count_distinct(others) >= MIN_DISTINCT_OTHERS:
            ends.append((end, others))
    return ends


def _count_distinct(sorted_values: np.ndarray) -> int:
    return 1 + int(np.count_nonzero(np.diff(sorted_values)))


def _missing_value_codes(sorted_values: np.ndarray) -> list[float]:
    """The column's minimum or maximum, if it looks like 999 and stands apart from the rest."""
    codes = []
    for end, others in _ends_and_others(sorted_values):
        distance_to_others = min(abs(others[0] - end), abs(others[-1] - end))
        is_only_negative = end < 0 <= others[0]
        stands_apart = distance_to_others > others.std() or is_only_negative
        if stands_apart and MISSING_VALUE_CODE.fullmatch(f"{end:g}"):
            codes.append(end)
    return codes


def _code_warning(dataset: Dataset, column: int, code: float) -> str:
    rows = np.flatnonzero(dataset.values[:, column] == code)
    return (
        f"{code:g} in {quoted(dataset.schema.columns[column])} looks like a code for a missing "
        f"value ({len(rows):,} in all, first at {dataset.describe_row(rows[0])}). "
        "If so, empty those cells."
    )


def _extreme_cells_warning(dataset: Dataset, cells: list[ExtremeCell]) -> str:
    descriptions = []
    for cell in sorted(cells, reverse=True)[:MAX_LISTED]:
        value = dataset.values[cell.row, cell.column]
        name = quoted(dataset.schema.columns[cell.column])
        descriptions.append(f"{value:.7g} in {name} at {dataset.describe_row(cell.row)}")
    if len(cells) > MAX_LISTED:
        descriptions.append(f"and {len(cells) - MAX_LISTED:,} more")
    listing = "; ".join(descriptions)
    return f"Far from the rest of their columns, and so treated as missing values: {listing}."
