"""Finding where a table begins: below its title, and below its header if it has one."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pca2vae.errors import UserError
from pca2vae.io.numbers import as_written, is_number, is_text, parse_leniently
from pca2vae.io.options import ReadOptions

# The top left corner is enough to find the header, and parsing cell by cell is slow.
SAMPLE_ROWS = 100
SAMPLE_COLUMNS = 200
# A row of units is compared with the rows below it, of which some may have missing values.
UNITS_SAMPLE_ROWS = 10
# A title may fill two cells, as "Year, 2024" does. It takes more to count as the columns' names.
MIN_NAMES_ABOVE_UNITS = 3

# These thresholds tell numbers that name columns, such as years, from a first row of data.
EARLIEST_YEAR = 1800
LATEST_YEAR = 2100
MIN_EVENLY_SPACED = 3  # any two numbers are evenly spaced
MIN_WHOLE_NUMBERS = 4  # fewer whole numbers are often in order by chance
SPACING_TOLERANCE = 0.02  # relative; it allows for rounded names, such as wavelengths
MAX_SHARE_WITH_PATTERN = 0.2  # a pattern that more of the rows share is a property of the data
FAR_RANGES = 3  # a value is far from a column if it is this many ranges from the column's middle
MIN_ROWS_FOR_RANGE = 4  # fewer rows say little about a column's range,
FAR_RANGES_FEW_ROWS = 100  # so a value must be much farther from them
MIN_SHARE_FAR = 0.75  # an outlier is far in a few columns, and names are far in nearly all

# Matches the "# " that NumPy's savetxt puts before the header "# a,b", but not "# of children".
COMMENT_PREFIX = re.compile(r"^# (?!of )")


class Row(NamedTuple):
    """A row of a file, with the number of the line on which it starts."""

    line: int
    cells: list[Any]


class _Positions(NamedTuple):
    """Where the header and the first row of data are, among the rows that are not empty."""

    header: int | None
    first_data: int


def split_header(
    rows: Sequence[Row], options: ReadOptions, unit: str, notes: list[str]
) -> tuple[list[str] | None, list[Row]]:
    """Split the first rows of a file into the columns' names, if it has any, and rows of data.

    ``unit`` is what messages call a row. What was decided is appended to ``notes``.
    """
    rows = [row for row in rows if any(map(as_written, row.cells))]
    if not rows:
        raise UserError("there are no rows of data.")
    header, first_data = _locate_header(_with_usual_gaps(rows, options), options.header, unit)
    data = rows[first_data:]
    if not data:
        raise UserError("there are no rows of data.")

    notes.append("No header." if header is None else f"The header is {unit} {rows[header].line}.")
    skipped = [str(rows[position].line) for position in range(first_data) if position != header]
    if skipped:
        notes.append(f"Skipped (not data): {unit} {', '.join(skipped)}.")
    if header is None:
        return None, data
    return _column_names(rows[header], data), data


def usual_width(rows: Sequence[Row]) -> int:
    """The most common number of cells in a row."""
    [(width, _)] = Counter(len(row.cells) for row in rows).most_common(1)
    return width


def _with_usual_gaps(rows: Sequence[Row], options: ReadOptions) -> Sequence[Row]:
    """The rows with "NA" for the user's words for a missing value, which would pass for names."""
    words = set(filter(is_text, options.na_values or ()))
    if not words:
        return rows
    return [
        Row(row.line, ["NA" if as_written(cell) in words else cell for cell in row.cells])
        for row in rows
    ]


def _column_names(header: Row, data: Sequence[Row]) -> list[str]:
    """The header's cells as names, lined up with the columns of the data."""
    names = [as_written(cell) for cell in header.cells]
    width = usual_width(data)
    ends_with_separator = any(not as_written(row.cells[-1]) for row in data[:2])
    if names[0] == "#" and len(names) == width + 1:
        del names[0]  # NumPy's savetxt, with spaces between cells, writes "# a b"
    elif len(names) == width - 1 and not ends_with_separator:
        names.insert(0, "")  # R's write.table gives the column of row names no heading
    names[0] = COMMENT_PREFIX.sub("", names[0])
    return names


def _locate_header(rows: Sequence[Row], header_option: int | str | None, unit: str) -> _Positions:
    if header_option is None:
        return _detect_header(rows[:SAMPLE_ROWS], unit)
    if header_option == "none":
        return _Positions(header=None, first_data=0)
    for position, row in enumerate(rows):
        if row.line == header_option:
            return _Positions(position, _first_data_row(rows, position))
    raise UserError(f"--header {header_option}: that {unit} is empty, or past the end.")


class _Sample:
    """The first rows of a file, cut or padded to one width, with the type of each cell."""

    def __init__(self, rows: Sequence[Row]) -> None:
        width = min(SAMPLE_COLUMNS, max(len(row.cells) for row in rows))
        padding = ["" for _ in range(width)]
        self.lines = [row.line for row in rows]
        self.cells = [(row.cells + padding)[:width] for row in rows]

        # These have shape (rows, columns).
        parsed = np.array([list(map(parse_leniently, row)) for row in self.cells], dtype=object)
        self.values = parsed.astype(float)
        self.is_text = np.equal(parsed, np.array(None))
        self.is_number = ~np.isnan(self.values)

        # A title fills few cells. A header or a row of data is wide: it fills over half of them.
        self.n_filled = (self.is_number | self.is_text).sum(axis=1)
        self.table_width = self.n_filled[self.is_number.any(axis=1)].max(initial=0)
        self.is_wide = self.n_filled > self.table_width / 2

        # The later half of the wide rows is surely data, so it shows which columns are numeric.
        wide_rows = np.flatnonzero(self.is_wide)
        data_rows = wide_rows[len(wide_rows) // 2 :]
        n_numbers = self.is_number[data_rows].sum(axis=0)
        self.is_numeric_column = n_numbers > self.is_text[data_rows].sum(axis=0)


def _detect_header(rows: Sequence[Row], unit: str) -> _Positions:
    sample = _Sample(rows)
    if not sample.is_numeric_column.any():
        return _header_of_text_table(sample)

    header = _header_of_words(sample)
    if header is not None:
        return _Positions(header, _first_data_row(rows, header))

    first = _first_numeric_row(sample)
    first_values = sample.values[first, sample.is_number[first]]
    values_below = sample.values[first + 1 :, sample.is_number[first]]
    if _is_default_pandas_header(sample.cells[first], first_values, values_below):
        return _Positions(header=first, first_data=first + 1)
    if _may_be_names(first_values, values_below):
        line = sample.lines[first]
        raise UserError(
            f"{unit} {line} holds numbers unlike those below it, which may be names "
            f"(years, say) or data. Pass --header {line} or --header none."
        )
    return _Positions(header=None, first_data=first)


def _header_of_text_table(sample: _Sample) -> _Positions:
    """Find the header of a table that has no numeric column.

    A level of a category recurs further down its column, and the column's name does not.
    """
    first = int(np.argmax(sample.n_filled > sample.n_filled.max() / 2))
    columns = zip(*sample.cells[first:], strict=True)
    recurs = [top in below for top, *below in columns if top]
    if np.mean(recurs) > 0.5:
        return _Positions(header=None, first_data=first)
    return _Positions(header=first, first_data=first + 1)


def _header_of_words(sample: _Sample) -> int | None:
    """The last wide row above the data that has words in at least half of the numeric columns."""
    n_columns = sample.is_numeric_column.sum()
    n_numbers = sample.is_number[:, sample.is_numeric_column].sum(axis=1)
    n_words = sample.is_text[:, sample.is_numeric_column].sum(axis=1)
    first_data = int(np.argmax(n_numbers > n_numbers.max() / 2))

    is_candidate = sample.is_wide & (n_words >= n_columns / 2)
    candidates: list[int] = np.flatnonzero(is_candidate[:first_data]).tolist()
    if not candidates:
        return None
    last = candidates[-1]
    if last - 1 in candidates and _is_names_above_units(sample, last - 1, last):
        return last - 1
    return last


def _is_names_above_units(sample: _Sample, upper: int, lower: int) -> bool:
    """Whether, of two rows of words, the upper holds the names and the lower their units.

    Names are distinct, and about as many as the columns. That rules out a title, which does not
    fit the table, and the names of groups of columns, which are repeated or left empty.
    """
    if sample.lines[upper] != sample.lines[lower] - 1:
        return False
    n_distinct = len(set(sample.cells[upper]) - {""})
    fewest = max(MIN_NAMES_ABOVE_UNITS, sample.n_filled[lower])
    return fewest <= n_distinct <= sample.table_width


def _first_data_row(rows: Sequence[Row], header: int) -> int:
    """The first position below the header that does not hold units."""
    position = header + 1
    while position < len(rows):
        if not _is_units(rows[position], rows[position : position + UNITS_SAMPLE_ROWS]):
            break
        position += 1
    return position


def _is_units(row: Row, nearby_rows: Sequence[Row]) -> bool:
    """Whether a row has no numbers, and has only dashes or has a word above a number.

    A row with a name and nothing but missing values is data, since it has no word above a number.
    """
    if any(map(is_number, row.cells)):
        return False
    if not any(as_written(cell).strip("-") for cell in row.cells):
        return True
    return any(
        is_text(cell) and is_number(cell_below)
        for other in nearby_rows
        for cell, cell_below in zip(row.cells, other.cells, strict=False)
    )


def _first_numeric_row(sample: _Sample) -> int:
    """Where the table starts, if it has no header of words."""
    has_number = sample.is_number[:, sample.is_numeric_column].any(axis=1)
    first = int(np.argmax(has_number & sample.is_wide))
    # A narrow row without text is not a title. It is data with most of its values missing.
    while first > 0 and not sample.is_text[first - 1].any():
        first -= 1
    return first


def _is_default_pandas_header(cells: list[Any], values: np.ndarray, below: np.ndarray) -> bool:
    """Whether a row is the 0, 1, 2, ... that pandas writes for columns without names."""
    if len(values) < 2 or not np.array_equal(values, np.arange(len(values))):
        return False
    # A short row such as 0, 1, 2 could be data, so it needs a second sign.
    return bool(
        len(values) >= MIN_WHOLE_NUMBERS
        or (below % 1 > 0).any()  # the data has fractions
        or not as_written(cells[0])  # the empty heading of pandas' index
    )


def _may_be_names(first: np.ndarray, below: np.ndarray) -> bool:
    """Whether a first row of numbers could name the columns, as years or wavelengths do.

    ``first`` has shape (columns,), and ``below`` has shape (rows, columns).
    """
    are_distinct = len(set(first)) == len(first)
    if len(first) < 2 or len(below) == 0 or not are_distinct or np.isinf(first).any():
        return False
    with np.errstate(invalid="ignore"):  # the rows below may hold infinities
        return _has_unusual_pattern(first, below) or _is_far_from_rest(first, below)


def _has_unusual_pattern(first: np.ndarray, below: np.ndarray) -> bool:
    """Whether the first row is a sorted series of a kind that few other rows are."""
    rows = np.vstack([first, below])
    steps = np.diff(rows)
    is_sorted = (steps > 0).all(axis=1) | (steps < 0).all(axis=1)
    is_whole = (rows % 1 == 0).all(axis=1)

    patterns = [is_whole & ((rows >= EARLIEST_YEAR) & (rows <= LATEST_YEAR)).all(axis=1)]
    if len(first) >= MIN_EVENLY_SPACED:
        patterns.append(np.isclose(steps, steps[:, :1], rtol=SPACING_TOLERANCE).all(axis=1))
    if len(first) >= MIN_WHOLE_NUMBERS:
        patterns.append(is_whole)

    for pattern in patterns:
        matches = pattern & is_sorted  # (rows,)
        if matches[0] and matches[1:].mean() < MAX_SHARE_WITH_PATTERN:
            return True
    return False


def _is_far_from_rest(first: np.ndarray, below: np.ndarray) -> bool:
    """Whether most values of the first row lie far outside the range of their column."""
    if len(below) < 2:  # one row has no range
        return False
    low = np.fmin.reduce(below)  # fmin and fmax ignore NaN
    high = np.fmax.reduce(below)
    n_ranges = FAR_RANGES if len(below) >= MIN_ROWS_FOR_RANGE else FAR_RANGES_FEW_ROWS
    is_far = np.abs(first - (low + high) / 2) > n_ranges * (high - low)
    return is_far.mean() >= MIN_SHARE_FAR
