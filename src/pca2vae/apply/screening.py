"""Finding extreme values, such as typos, whose squared errors would decide a comparison alone."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pca2vae.data.dataset import Dataset
from pca2vae.data.preprocessing import chunks
from pca2vae.data.split import subsample
from pca2vae.data.transforms import numeric_columns
from pca2vae.errors import quoted

MIN_VALUES = 5  # a column with fewer observed values is not screened
EXTREME_Z = 20  # standard deviations of the rest of the column
# The standard deviation of a few values can be far too small, so their limit is much higher.
SMALL_SAMPLE = 20
SMALL_SAMPLE_EXTREME_Z = 50 * EXTREME_Z
# Extreme values come after a jump: they are at least this many times as far from the mean as any
# other value.
JUMP_RATIO = 2
INSIDE_JUMP = 0.75  # times the distance after a jump: a cutoff that rounding cannot move past it

# A first look at all columns trims this share at each end. That is more than the closer look at one
# column trims, so it finds a smaller spread and misses nothing.
FIRST_LOOK_TRIM = 0.1

# A tail is long if its 2.5% point is this many times as far from the median as its quartile.
# The ratio is 2.9 for a normal distribution, and 6.3 for the standard log-normal.
LONG_TAIL_RATIO = 4
TAIL_VALUES = 20  # the length of a tail is estimated from at most this many of its last values
MIN_TAIL_VALUES = 5
# A long tail has jumps of its own. Chance gives one of this many times the usual size once in
# e^8 = 3,000 times.
MAX_TAIL_JUMP = 8

MIN_DISTINCT_OTHERS = 5  # a value can only stand out from others that have a real spread
MIN_DISTINCT_TRIMMED = 3  # a column that is nearly always one value has no scale to measure by
MIN_RELATIVE_STD = 1e-12  # of the mean; a smaller spread is rounding error
EXTRA_TRIM_FROM = 50  # values; from here on, one more is trimmed at each end

# 99, -999, 9999.9 and the like, and the fill value of netCDF.
MISSING_VALUE_CODE = re.compile(r"-?9{2,}(\.9+)?|9\.96921e\+36")
MIN_CODE_SIZE = 98  # no smaller value is written as such a code
MAX_LISTED = 5  # cells in one warning, and warnings about codes

# What a table of counts looks like.
MIN_COUNT_COLUMNS = 20
MAX_COUNT = 2**31  # a larger whole number is an identifier, or a code such as netCDF's
COUNT_CHECK_ROWS = 2000  # the shapes of the columns are judged on this many rows
MAX_SHARE_AT_CEILING = 0.2  # of the columns. More reach the top of a scale, such as 5 or 255.
MIN_SHARE_OPEN_ENDED = 0.2  # of the columns. It is low, since a rare word has only 0 and 1.
MAX_TIES_AT_MAXIMUM = 2  # counts thin out, so few rows share a column's largest one
MIN_SHARE_POISSON_LIKE = 0.75  # of the columns
MIN_DISPERSION = 0.5  # variance over mean. It is 1 for Poisson counts, and more for most real ones.


class ExtremeCell(NamedTuple):
    """A cell with an extreme value. Cells sort by how extreme they are."""

    z_score: float
    row: int
    column: int


def mask_extreme_values(dataset: Dataset) -> tuple[Dataset, list[str]]:
    """The dataset with its extreme values set to NaN, and the warnings for the user.

    Values that look like codes for a missing value, such as -999, get a warning too. They are
    removed only if they are extreme. The end of a long tail is data, and so is any large count.
    """
    if looks_like_counts(dataset):
        return dataset, []
    extreme_cells = []
    code_warnings = []
    for column in _suspect_columns(dataset):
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


def looks_like_counts(dataset: Dataset) -> bool:
    """Whether a table has many columns of counts in one unit, such as genes, words or purchases.

    Answers on a scale, pixels and flags are whole numbers too, but they have a ceiling.
    """
    columns = _columns_to_screen(dataset)
    if len(columns) < MIN_COUNT_COLUMNS:
        return False
    # Most tables have a fraction in their first row, and need no further look.
    for rows in [slice(1), *chunks(len(dataset.values), len(columns))]:
        values = np.nan_to_num(dataset.values[rows][:, columns])
        if not np.array_equal(values, values.round().clip(0, MAX_COUNT)):
            return False

    sample = dataset.values[subsample(len(dataset.values), COUNT_CHECK_ROWS)][:, columns]
    varies = np.fmax.reduce(sample) > np.fmin.reduce(sample)
    sample = sample[:, varies].astype(np.float64)
    return bool(varies.any()) and _has_no_ceiling(sample) and _is_poisson_like(sample)


def _has_no_ceiling(whole_numbers: np.ndarray) -> bool:
    """Whether the columns thin out towards maxima of their own: (rows, columns)."""
    maxima = np.nanmax(whole_numbers, axis=0)
    is_rare = (whole_numbers == maxima).sum(axis=0) <= MAX_TIES_AT_MAXIMUM
    is_open_ended = is_rare & (maxima > 1) & ~_is_code(maxima)
    share_at_ceiling = np.mean(maxima == maxima.max())
    return bool(
        share_at_ceiling <= MAX_SHARE_AT_CEILING and is_open_ended.mean() >= MIN_SHARE_OPEN_ENDED
    )


def _is_poisson_like(whole_numbers: np.ndarray) -> bool:
    """Whether most columns are skewed to the right, and vary as much as counts of their size do."""
    mean = np.nanmean(whole_numbers, axis=0)
    centred = whole_numbers - mean
    is_dispersed = np.nanmean(centred**2, axis=0) >= MIN_DISPERSION * mean
    is_right_skewed = np.nanmean(centred**3, axis=0) > 0
    return bool(np.mean(is_dispersed & is_right_skewed) >= MIN_SHARE_POISSON_LIKE)


def _suspect_columns(dataset: Dataset) -> list[int]:
    """The columns that may hold an extreme value or a code.

    All columns are tested at once, so that a wide table needs few of the closer looks.
    """
    columns = np.array(_columns_to_screen(dataset), dtype=int)
    suspects = []
    for chunk in chunks(len(columns), len(dataset.values)):
        values = dataset.values[:, columns[chunk]].astype(np.float64, order="C")
        low = np.fmin.reduce(values)
        high = np.fmax.reduce(values)
        # The two ends are left out of the spread, since either may be a code that recurs.
        values[(values == low) | (values == high)] = np.nan
        is_wide = high - low > EXTREME_Z * _trimmed_std(values)
        suspects += columns[chunk][is_wide | _is_code(low) | _is_code(high)].tolist()
    return suspects


def _trimmed_std(values: np.ndarray) -> np.ndarray:
    """Each column's standard deviation without NaN and its two tails, or 0 if nothing is left."""
    n_observed = np.count_nonzero(~np.isnan(values), axis=0)
    n_cut = np.ceil(FIRST_LOOK_TRIM * n_observed).astype(int)
    rank = np.arange(len(values))[:, None]
    is_kept = (n_cut <= rank) & (rank < n_observed - n_cut)
    n_kept = is_kept.sum(axis=0).clip(min=1)

    sorted_values = np.sort(values, axis=0)  # NaN sorts last
    mean = sorted_values.sum(axis=0, where=is_kept) / n_kept
    variance = np.square(sorted_values - mean).sum(axis=0, where=is_kept) / n_kept
    return np.sqrt(variance)


def _is_code(values: np.ndarray) -> np.ndarray:
    """Which of the values look like 999: (values,)."""
    is_code = np.zeros(len(values), dtype=bool)
    for position in np.flatnonzero(np.abs(values) >= MIN_CODE_SIZE):
        is_code[position] = bool(MISSING_VALUE_CODE.fullmatch(f"{values[position]:g}"))
    return is_code


def _columns_to_screen(dataset: Dataset) -> list[int]:
    """The indices of a table's columns of numbers. Images and sequences have none."""
    schema = dataset.schema
    if schema.channels or not schema.columns:
        return []
    return numeric_columns(dataset.values, schema)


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
    rows = np.flatnonzero(distances > cutoff)
    far_values = values[rows].astype(np.float64)
    near_values = sorted_values[np.abs(sorted_values - mean) <= cutoff]
    # The lower tail is the upper tail of the negated values.
    is_below_tail = -far_values > _end_of_upper_tail(-near_values, -far_values)
    is_above_tail = far_values > _end_of_upper_tail(near_values, far_values)
    if sorted_values[0] > 0:  # the exponential of a skewed column has a long tail in its logarithms
        far_logs = np.log(far_values)
        is_above_tail &= far_logs > _end_of_upper_tail(np.log(near_values), far_logs)
    is_extreme = is_below_tail | is_above_tail | _is_code(far_values)
    return [
        ExtremeCell(float(distances[row]) / std, row, column) for row in rows[is_extreme].tolist()
    ]


def _end_of_upper_tail(near_values: np.ndarray, far_values: np.ndarray) -> float:
    """The largest value that belongs to the column. It is a far one if a long tail leads to it.

    Let d_i be the i-th largest distance above the median. In a tail that follows a power law, the
    jumps i log(d_i / d_i+1) are exponentially distributed, all with one mean (Hill's estimator).
    """
    median, quartile, tail_point = np.quantile(near_values, [0.5, 0.75, 0.975])
    is_long = tail_point - median > LONG_TAIL_RATIO * (quartile - median)
    near = np.sort(near_values[near_values > median])[-TAIL_VALUES:]
    if not is_long or len(near) < MIN_TAIL_VALUES:
        return float(near_values.max())

    tail = np.concatenate([near, np.sort(far_values[far_values > median])])
    ranks = np.arange(len(tail) - 1, 0, -1)
    jumps = ranks * np.diff(np.log(tail - median))  # jumps[i] leads from tail[i] to tail[i + 1]
    last_near = len(near) - 1
    is_too_large = jumps[last_near:] > MAX_TAIL_JUMP * jumps[:last_near].mean()
    if is_too_large.any():
        return float(tail[last_near + is_too_large.argmax()])
    return float(tail[-1])


def _robust_mean_and_std(sorted_values: np.ndarray) -> tuple[float, float]:
    """The trimmed mean and standard deviation. The latter is 0 if the column hardly varies.

    An extreme value that recurs, such as -999, would survive the trimming, so it is removed first.
    """
    kept = sorted_values
    for end, others in _ends_and_others(sorted_values):
        trimmed = _trimmed(others)
        without_end = kept[kept != end]
        is_minority = 2 * len(without_end) > len(kept)
        is_extreme = trimmed.std() > 0 and abs(end - trimmed.mean()) > EXTREME_Z * trimmed.std()
        if is_minority and is_extreme:
            kept = without_end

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
    """The minimum and the maximum, each with the values that differ from it, if those vary.

    A code at the opposite end is left out too, so that -999 and 999 cannot hide each other.
    """
    low = sorted_values[0]
    high = sorted_values[-1]
    ends = []
    for end, opposite_end in [(low, high), (high, low)]:
        others = sorted_values[sorted_values != end]
        if MISSING_VALUE_CODE.fullmatch(f"{opposite_end:g}"):
            others = others[others != opposite_end]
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
