"""Which rows are data, and which are titles, empty rows, units, headings, notes or totals.

A row is data unless its cells are unlike those of their columns.
"""

import re
from collections.abc import Collection
from functools import cache
from itertools import takewhile
from statistics import mode

import numpy as np

from pca2vae.errors import UserError, counted, quoted
from pca2vae.io.cells import Neighbours, short_list
from pca2vae.io.header import split_header
from pca2vae.io.options import ReadOptions
from pca2vae.io.sheet import EMPTY, MARKER, TEXT, Sheet
from pca2vae.io.totals import find_totals

# A comment, a label before a colon, a footnote's star, or a ruled line.
SIGN_OF_NOTE = re.compile(r"^[#*]\s*\S|:(\s|$)|^[-=_]{3}")
MAX_SUBHEADERS = 3  # rows below the header that may hold units or questions
MAX_NOTE_CELLS = 3  # the separators in a note cut it into a few cells


def find_body(
    whole: Sheet, options: ReadOptions, levels: Collection[str]
) -> tuple[Sheet, list[str], list[str]]:
    """The rows of data, the note on the header, and one on each kind of row that was skipped.

    ``levels`` are the words that a model knows as values.
    """
    header_notes = []
    skipped_notes = []
    sheet = whole = whole.transposed() if options.transpose else whole
    if whole.frame is None:  # a DataFrame has its names, and no title
        header, sheet = split_header(whole, options)
        header_notes = ["No header." if header is None else f"The header is {whole.place(header)}."]
        start = len(whole.rows) - len(sheet.rows) if header is None else header
        title = np.flatnonzero(whole.is_filled[:start].any(axis=1)).tolist()
        skipped_notes += _describe_skipped(whole, {"above the table": title})

    is_data = np.ones(len(sheet.rows), bool)
    if len(sheet.rows) > 0 and not options.every_row:
        skipped = _find_skipped_rows(sheet, options, levels)
        skipped_notes += _describe_skipped(sheet, skipped)
        is_data[[row for rows in skipped.values() for row in rows]] = False
    if not is_data.any():
        raise UserError("there are no rows of data. If cells are split otherwise, pass --sep.")
    return _without_spare_columns(sheet.take(np.flatnonzero(is_data))), header_notes, skipped_notes


def _find_skipped_rows(
    sheet: Sheet, options: ReadOptions, levels: Collection[str]
) -> dict[str, list[int]]:
    """The rows that are not data, by the reason. What the user says comes before any guess."""
    is_index = sheet.names and sheet.names[0] in ("", "Unnamed: 0") and sheet.is_numeric[0]
    if is_index and not (sheet.kinds[:, 0] == TEXT).any():
        sheet = sheet.take_columns(slice(1, None))  # pandas numbers every row, even an empty one
    is_empty = ~sheet.is_filled.any(axis=1)
    if (sheet.kinds[:, :1] == TEXT).sum() > len(sheet.rows) / 2:
        # Where rows have labels, those of nothing but "#N/A" or dashes below them are no records.
        last = np.flatnonzero((sheet.kinds < MARKER).any(axis=1))[-1]
        is_empty |= np.arange(len(sheet.rows)) > last
    is_unwanted = np.isin(sheet.lines, options.skip) & ~is_empty
    is_kept = np.isin(sheet.lines, options.keep)
    is_data = ~is_empty & ~is_unwanted
    skipped = _find_notes(sheet, is_data, levels)
    is_data[[row for rows in skipped.values() for row in rows if not is_kept[row]]] = False
    skipped["totals"] = totals = find_totals(sheet, is_data, is_kept)
    if totals and not sheet.is_number[totals[-1] + 1 :].any():  # no record follows the last total
        below = totals[-1] + 1 + np.flatnonzero(is_data[totals[-1] + 1 :])
        skipped["not data"] = sorted([*skipped["not data"], *below.tolist()])
    skipped["as asked"] = np.flatnonzero(is_unwanted).tolist()
    skipped["empty"] = np.flatnonzero(is_empty).tolist()
    return {reason: [row for row in rows if not is_kept[row]] for reason, rows in skipped.items()}


def _find_notes(sheet: Sheet, is_data: np.ndarray, levels: Collection[str]) -> dict[str, list[int]]:
    """The rows of words that are not data, by the reason."""
    if not is_data.any():
        return {}
    judge = _Judge(sheet, is_data, levels)
    subheaders = list(takewhile(judge.is_subheader, judge.top)) if sheet.names else []
    repeats = [row for row in _repeated_headers(sheet) if row not in subheaders]
    suspects = set(np.flatnonzero(judge.is_suspect).tolist()) - {*subheaders, *repeats}
    notes = {*filter(judge.is_note, suspects)} if judge.is_ordinary.any() else set()
    notes |= {*_leftover_formulas(sheet, np.flatnonzero(is_data), judge.first_column)}
    return {"below the header": subheaders, "the header again": repeats, "not data": sorted(notes)}


class _Judge:
    """Compares the rows that need a look with the ordinary ones."""

    def __init__(self, sheet: Sheet, is_data: np.ndarray, levels: Collection[str]) -> None:
        self.sheet = sheet
        self.levels = levels
        self.cells_of = cache(sheet.column)
        self.neighbours = cache(self._neighbours)
        is_filled = sheet.is_filled
        is_used = np.count_nonzero(is_filled, axis=0) > 1
        self.n_columns = is_used.sum()
        self.first_column = int(is_used.argmax())
        self.top = np.flatnonzero(is_data)[:MAX_SUBHEADERS].tolist()

        # A suspect has at most one number, and few cells, a word out of place or a place on top.
        n_filled = is_filled.sum(axis=1, dtype=np.int32)
        self.is_suspect = (n_filled < self.n_columns) & (n_filled <= MAX_NOTE_CELLS)
        self.is_suspect |= ((sheet.kinds == TEXT) & (sheet.is_numeric | ~is_used)).any(axis=1)
        self.is_suspect[self.top] = True
        self.is_suspect &= is_data & (sheet.is_number.sum(axis=1, dtype=np.int32) <= 1)
        self.is_ordinary = is_data & ~self.is_suspect
        # A level may be so rare that only suspects have it.
        self.accompanied = cache(lambda column: set(self.cells_of(column)[n_filled > 1]))

        self.is_at_foot = np.cumsum(self.is_ordinary) == self.is_ordinary.sum()
        # An empty row sets nothing apart in a file that has one after every row.
        self.is_set_apart = np.append(False, ~is_data[:-1]) & (is_data[1:] & is_data[:-1]).any()
        self.is_set_apart |= np.cumsum(self.is_set_apart & self.is_at_foot & self.is_suspect) > 0

    def is_subheader(self, row: int) -> bool:
        """Whether a row just below the header holds units or questions."""
        if self.sheet.is_number[row].any():
            return False
        columns = np.flatnonzero(self.sheet.kinds[row] < EMPTY).tolist()
        cells = [self.cells_of(column)[row] for column in columns[:MAX_NOTE_CELLS]]
        if all(set(cell) == {"-"} for cell in cells):
            return len(cells) > 1
        if (self.sheet.kinds[row, self.sheet.is_numeric] == TEXT).any():
            return not self._fits(row, columns[0]) or cells[0] == "-"
        unfit = [column for column in columns if not self._fits(row, column)]
        n_ruled_out = sum(self.neighbours(column).is_regular for column in unfit)
        return columns[0] in unfit and n_ruled_out > max(1, len(columns) - len(unfit))

    def is_note(self, row: int) -> bool:
        """Whether a row is a note or a heading, by its first cell and its place."""
        columns = np.flatnonzero(self.sheet.kinds[row] < EMPTY).tolist()
        fits = [self._fits(row, column) for column in columns]
        has_label = columns[0] == self.first_column
        if sum(fits) > 1 or (fits[0] and (has_label or self.sheet.is_numeric[self.first_column])):
            return False
        is_at_foot, is_set_apart = self.is_at_foot[row], self.is_set_apart[row]
        if is_at_foot and is_set_apart:
            return True
        if fits[0]:
            return False

        cell = self.cells_of(columns[0])[row]
        neighbours = self.neighbours(columns[0])
        is_unlike = not neighbours.resembles(cell)
        is_marked = is_unlike and SIGN_OF_NOTE.search(cell)
        is_prose = is_unlike and len(cell.split()) > neighbours.most_words + 1
        if any(fits):  # as in "Made by our shop, 2024", whose year stands among numbers
            return bool(is_marked or (is_prose and (is_at_foot or is_set_apart)))
        if has_label and len(columns) == 1:
            # A lone name is a heading, but not at the foot, nor beside a single other column.
            is_heading = neighbours.is_regular if is_at_foot else self.n_columns > 2
            is_level = cell in self.accompanied(columns[0])
            return bool(not is_level and (is_heading or is_unlike or is_set_apart))
        return bool(is_marked or is_prose or (is_unlike and is_at_foot))

    def _fits(self, row: int, column: int) -> bool:
        """Whether a cell is a number among numbers, or text that its column confirms."""
        kind = self.sheet.kinds[row, column]
        if self.sheet.is_numeric[column] or kind == MARKER:
            return bool(kind != TEXT)
        cell = self.cells_of(column)[row]
        return cell in self.levels or self.neighbours(column).confirms(cell)

    def _neighbours(self, column: int) -> Neighbours:
        is_numeric = self.sheet.is_numeric[column]
        return Neighbours(np.array([]) if is_numeric else self.cells_of(column)[self.is_ordinary])


def _repeated_headers(sheet: Sheet) -> list[int]:
    """The rows that equal the header, as they do where files were joined end to end."""
    is_text = sheet.kinds[:, : len(sheet.names or [])] == TEXT
    if not sheet.names or not is_text.any():
        return []
    column = int(is_text.any(axis=0).argmax())  # one column is much faster to compare than all
    rows = np.flatnonzero(is_text[:, column])
    rows = rows[sheet.column(column, rows) == sheet.names[column]]
    return [row for row in rows.tolist() if sheet.row(row)[: len(sheet.names)] == sheet.names]


def _leftover_formulas(sheet: Sheet, rows: np.ndarray, first_column: int) -> list[int]:
    """The last rows, if they are equal and mostly empty: a formula was dragged past the data."""
    is_blank = sheet.kinds[rows[-1], first_column:] >= EMPTY
    if not is_blank[0] or is_blank.mean() <= 0.5:
        return []
    last = sheet.row(rows[-1])
    copies = list(takewhile(lambda row: sheet.row(row) == last, rows[::-1].tolist()))
    return copies if 1 < len(copies) < len(rows) else []


def _describe_skipped(sheet: Sheet, skipped: dict[str, list[int]]) -> list[str]:
    def describe(row: int) -> str:
        first = int(np.argmax(sheet.kinds[row] < EMPTY))
        cell = sheet.column(first, [row])[0]
        return f"{sheet.place(row)}, {quoted(cell)}" if cell else sheet.place(row)

    return [
        f"Skipped {counted(len(rows), sheet.unit)} ({reason}): {short_list(rows, describe)}."
        for reason, rows in skipped.items()
        if rows
    ]


def _without_spare_columns(sheet: Sheet) -> Sheet:
    """Drop the columns that only a title or a note reached. Refuse a row that does not fit."""
    if sheet.widths is None:
        return sheet
    width = len(sheet.names) if sheet.names else mode(sheet.widths[sheet.rows].tolist())
    if sheet.separator == " ":  # a run of spaces hides an empty cell, and moves those behind it
        n_used = np.flatnonzero(sheet.is_filled[:, :width].any(axis=0)).max(initial=0) + 1
        is_short = sheet.widths[sheet.rows] < n_used
        if is_short.any():
            raise UserError(
                f"{sheet.place(int(is_short.argmax()))} lacks a cell, and spaces do not show "
                "which. Write NA for a missing value, or save the file with commas."
            )
    is_extra = sheet.kinds[:, width:] < EMPTY
    if is_extra.any():
        row = int(is_extra.any(axis=1).argmax())
        raise UserError(
            f"{sheet.place(row)} has {sheet.widths[sheet.rows[row]]} cells, more than the table "
            "has columns. Quote cells that hold the separator, or pass --sep or --header."
        )
    return sheet.take_columns(slice(width))
