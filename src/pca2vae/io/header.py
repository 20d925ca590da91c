"""Finding where a table begins: below its title, and below its header if it has one."""

import re
from dataclasses import replace
from statistics import mode

import numpy as np

from pca2vae.errors import UserError
from pca2vae.io.cells import Neighbours
from pca2vae.io.options import ReadOptions
from pca2vae.io.sheet import TEXT, Sheet
from pca2vae.io.times import YEARS

SAMPLE_ROWS = 1000  # the header is among these
MIN_NAMES_ABOVE_UNITS = 3  # a title may fill two cells, as "Year, 2024" does

# These tell numbers that name columns, such as years or doses, from a first row of data.
MIN_EVENLY_SPACED = 3  # any two numbers are evenly spaced
MIN_WHOLE_NUMBERS = 4  # fewer whole numbers are often in order by chance
SPACING_TOLERANCE = 0.02  # relative; it allows for rounded names, such as wavelengths
MAX_SHARE_WITH_PATTERN = 0.2  # a pattern that more of the rows share is a property of the data
MAX_CHANCE_OF_WHOLE = 0.002  # that a row of data has no fraction in any column
FAR_RANGES = 3  # a value is far from a column if it is this many ranges from the column's middle
MIN_ROWS_FOR_RANGE = 4  # fewer rows say little about a column's range
MIN_SHARE_FAR = 0.75  # an outlier is far in a few columns, and names are far in nearly all

# Matches the "# " that NumPy's savetxt puts before the header "# a,b", but not "# of children".
COMMENT_PREFIX = re.compile(r"^# (?!of )")


def split_header(sheet: Sheet, options: ReadOptions) -> tuple[int | None, Sheet]:
    """The header's position, if there is one, and the rows below it with the columns' names."""
    filled_rows = np.flatnonzero(sheet.is_filled.any(axis=1))
    if len(filled_rows) == 0:
        raise UserError("there are no rows of data.")
    asked = options.header if isinstance(options.header, int) else 0
    top = sheet.take(filled_rows[: SAMPLE_ROWS + asked])
    if options.header is None:
        first, is_header = _find_first_row(top)
    elif options.header == "none":
        first, is_header = 0, False
    elif options.header in top.lines:
        first, is_header = int(np.argmax(top.lines == options.header)), True
    else:
        raise UserError(f"--header {options.header}: that {sheet.unit} is empty, or past the end.")

    start = int(filled_rows[first])
    body = sheet.take(np.arange(start + is_header, len(sheet.rows)))
    if not is_header:
        return None, body
    return start, replace(body, names=_column_names(top, first))


def _column_names(top: Sheet, header: int) -> list[str]:
    """The header's cells as names, lined up with the columns of the data."""
    names = top.row(header)
    below = top.rows[header + 1 :]
    if top.widths is not None and len(below) > 0:
        names = names[: top.widths[top.rows[header]]]
        width = mode(top.widths[below].tolist())
        if names[0] == "#" and len(names) == width + 1:
            del names[0]  # NumPy's savetxt, with spaces between cells, writes "# a b"
        elif len(names) == width - 1 and top.is_filled[header + 1 :, width - 1].mean() > 0.5:
            names.insert(0, "")  # R's write.table gives the column of row names no heading
    return [COMMENT_PREFIX.sub("", names[0]), *names[1:]]


def _find_first_row(top: Sheet) -> tuple[int, bool]:
    """The first row of the table, and whether that is a header."""
    is_number = top.is_number
    is_text = top.kinds == TEXT
    n_filled = (is_number | is_text).sum(axis=1)
    # A title fills few cells. A header or a row of data is wide: it fills over half of them.
    later = n_filled[len(n_filled) // 2 :]
    is_wide = n_filled > np.quantile(later, 0.9, method="lower") / 2
    if not is_wide.any():
        return 0, False
    # The later half of the wide rows is surely data, so it shows which columns are numeric.
    data_rows = np.flatnonzero(is_wide)[is_wide.sum() // 2 :]
    is_numeric = top.take(data_rows).is_numeric
    if not is_numeric.any():
        return _first_row_of_words(top, is_wide)

    n_numbers = is_number[:, is_numeric].sum(axis=1)
    n_words = is_text[:, is_numeric].sum(axis=1)
    is_data = is_wide & (n_numbers > 0) & (n_numbers >= n_words)
    first_data = int(np.argmax(is_data & (n_numbers > np.median(n_numbers[data_rows]) / 2)))
    may_be_header = is_wide & (n_words >= is_numeric.sum() / 2)
    candidates = np.flatnonzero(may_be_header[:first_data]).tolist()
    if candidates:
        return _choose_header(top, candidates), True

    first = int(np.argmax(is_wide & (n_numbers > 0)))
    while first > 0 and not is_text[first - 1].any():  # data with most of its values missing
        first -= 1
    if _are_names(top, first):
        return first, True
    if first > 0 and _is_header_beside_index(top, first - 1, is_numeric):
        return first - 1, True
    return first, False


def _is_header_beside_index(top: Sheet, row: int, is_numeric: np.ndarray) -> bool:
    """Whether the row is like ",,a,b", in which pandas gives the columns of an index no names."""
    is_word = top.kinds[row] == TEXT
    words = is_word[top.is_filled.any(axis=0)]
    fills_right_half = words[len(words) // 2 :].all() and not words[0]
    return bool(fills_right_half and is_word[is_numeric].any())


def _first_row_of_words(top: Sheet, is_wide: np.ndarray) -> tuple[int, bool]:
    """In a table without numbers, a level recurs further down its column, and a name does not."""
    first = int(is_wide.argmax())
    columns = [
        top.column(column)[first:] for column in np.flatnonzero(top.is_filled[first]).tolist()
    ]
    recurs = [Neighbours(cells[1:]).confirms(cells[0]) for cells in columns]
    return first, bool(np.mean(recurs) <= 0.5)


def _choose_header(top: Sheet, candidates: list[int]) -> int:
    """Of the rows of words just above the data, the first with a distinct name for each column.

    A title above it does not fit the table, and names of groups are repeated or left empty.
    Units and questions come below it.
    """
    header = candidates[-1]
    width = top.is_filled[header:].any(axis=0).sum()
    while header - 1 in candidates and top.rows[header] - top.rows[header - 1] == 1:
        n_names = len(set(top.row(header - 1)) - {""})
        if not max(MIN_NAMES_ABOVE_UNITS, len(set(top.row(header)) - {""})) <= n_names <= width:
            break
        header -= 1
    return header


def _are_names(top: Sheet, row: int) -> bool:
    """Whether a first row of numbers names the columns. Where it may, the user is asked."""
    first = top.numbers[row, top.is_number[row]]
    below = top.numbers[row + 1 :, top.is_number[row]]
    if len(first) < 2 or len(below) == 0 or len(set(first)) < len(first) or np.isinf(first).any():
        return False
    with np.errstate(invalid="ignore"):  # the rows below may hold infinities
        if np.array_equal(first, np.arange(len(first))):  # what pandas writes for no names
            has_index = not top.is_filled[row, 0]
            if len(first) >= MIN_WHOLE_NUMBERS or (below % 1 > 0).any() or has_index:
                return True
        is_unusual = _has_unusual_pattern(first, below) or _is_far_from_rest(first, below)
    if is_unusual or _has_unusual_label(top, row):
        raise UserError(
            f"{top.place(row)} holds numbers unlike those below it, which may be names (years, "
            f"say) or data. Pass --header {top.lines[row]} or --header none."
        )
    return False


def _has_unusual_label(top: Sheet, row: int) -> bool:
    """Whether the row's first cell is unlike the names or the levels below it."""
    if (top.kinds[row + 1 :, 0] == TEXT).mean() < 0.5:
        return False
    labels = top.column(0)
    below = Neighbours(labels[row + 1 :])
    return not labels[row] or (below.is_regular and not below.confirms(labels[row]))


def _has_unusual_pattern(first: np.ndarray, below: np.ndarray) -> bool:
    """Whether the first row is whole, or a sorted series, where few other rows are."""
    rows = np.vstack([first, below])
    share_whole = (1 + (below % 1 == 0).sum(axis=0)) / (1 + np.isfinite(below).sum(axis=0))
    is_whole = (rows % 1 == 0).all(axis=1)
    if is_whole[0] and not is_whole[1:].any() and share_whole.prod() < MAX_CHANCE_OF_WHOLE:
        return True

    steps = np.diff(rows)
    is_sorted = (steps > 0).all(axis=1) | (steps < 0).all(axis=1)
    patterns = [is_whole & ((rows >= YEARS[0]) & (rows <= YEARS[1])).all(axis=1)]
    if len(first) >= MIN_EVENLY_SPACED:
        patterns.append(np.isclose(steps, steps[:, :1], rtol=SPACING_TOLERANCE).all(axis=1))
    if len(first) >= MIN_WHOLE_NUMBERS:
        patterns.append(is_whole)
    matches = np.array(patterns) & is_sorted  # (patterns, rows)
    return bool((matches[:, 0] & (matches[:, 1:].mean(axis=1) < MAX_SHARE_WITH_PATTERN)).any())


def _is_far_from_rest(first: np.ndarray, below: np.ndarray) -> bool:
    """Whether most values of the first row lie far outside the range of their column."""
    low = np.fmin.reduce(below)  # fmin and fmax ignore NaN
    high = np.fmax.reduce(below)
    is_far = np.abs(first - (low + high) / 2) > FAR_RANGES * (high - low)
    return len(below) >= MIN_ROWS_FOR_RANGE and is_far.mean() >= MIN_SHARE_FAR
