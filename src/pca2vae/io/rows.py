"""Telling the rows of data from empty rows, units, headings, notes and repeated headers.

A row is data unless its cells are unlike those of their columns.
"""

import re
from collections import Counter
from collections.abc import Collection
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from pca2vae.io.cells import DATE_OR_TIME
from pca2vae.io.sheet import MARKER, TEXT, Sheet

DIGITS = re.compile(r"\d+")
LETTERS = re.compile(r"[^\W\d_]+")
# A comment, a label before a colon, a footnote's star, or a ruled line.
SIGN_OF_NOTE = re.compile(r"^[#*]\s*\S|:(\s|$)|^[-=_]{3}")
MAX_SUBHEADERS = 3  # rows below the header that may hold units or questions
MAX_NOTE_CELLS = 3  # the separators in a note cut it into a few cells
MIN_CELLS_FOR_LEVELS = 10  # fewer do not show that a column takes no other values
MAX_SAMPLE = 10_000  # so many distinct cells show what those of a column look like


class Neighbours:
    """The text of a column's ordinary cells, with which another cell is compared."""

    def __init__(self, cells: np.ndarray) -> None:
        self.counts = Counter(cells[cells != ""].tolist())
        self.sample = list(self.counts)[:: len(self.counts) // MAX_SAMPLE + 1]

    @cached_property
    def templates(self) -> set[str]:
        """The few patterns of codes such as S1 and S2, or none if the cells are not codes."""
        templates = set(map(_template, self.sample))
        return templates if len(templates) <= len(self.sample) / 3 else set()

    @cached_property
    def shapes(self) -> set[str]:
        """The patterns of letters, digits and other signs: "AB-123" has "a-9"."""
        return {LETTERS.sub("a", _template(cell)) for cell in self.sample}

    @cached_property
    def is_closed(self) -> bool:
        """Whether every value recurs, so that a new one is a surprise."""
        return self.counts.total() >= MIN_CELLS_FOR_LEVELS and min(self.counts.values()) > 1

    @cached_property
    def most_words(self) -> int:
        """The number of words in the longest cell."""
        return max((len(cell.split()) for cell in self.sample), default=1)

    def confirms(self, cell: str) -> bool:
        """Whether the cell is one of the column's values, or one more of its codes or dates."""
        return cell in self.counts or _template(cell) in self.templates

    def resembles(self, cell: str) -> bool:
        """Whether the cell could be a new value of the column."""
        shape = LETTERS.sub("a", _template(cell))
        return self.confirms(cell) or (not self.templates and shape in self.shapes)

    def rules_out(self, cell: str) -> bool:
        """Whether the column is so regular that the cell cannot be one of its values."""
        return not self.confirms(cell) and (len(self.templates) == 1 or self.is_closed)

    def is_prose(self, cell: str) -> bool:
        """Whether the cell is a remark, in a column of shorter things."""
        is_remark = SIGN_OF_NOTE.search(cell) or len(cell.split()) > self.most_words + 1
        return bool(is_remark) and not self.resembles(cell)


def _template(cell: str) -> str:
    return "date" if DATE_OR_TIME.match(cell) else DIGITS.sub("9", cell)


class _Row(NamedTuple):
    """How the filled cells of a row compare with their columns."""

    cells: list[str]
    columns: list[int]
    n_fitting: int  # numbers in columns of numbers, and text that its column confirms
    n_ruled_out: int
    has_word_among_numbers: bool
    first: Neighbours  # of the first of the cells
    first_fits: bool


def find_notes(sheet: Sheet, is_data: np.ndarray, levels: Collection[str]) -> dict[str, list[int]]:
    """The rows that are not data, by the reason. ``levels`` are the words that a model knows."""
    is_filled = sheet.is_filled
    is_text = sheet.kinds == TEXT
    is_number = sheet.is_number
    has_few_numbers = is_data & (is_number.sum(axis=1, dtype=np.int32) <= 1)
    if not has_few_numbers.any() and not is_text.any():
        return {}
    is_numeric = sheet.is_numeric
    n_filled = is_filled.sum(axis=1)
    is_used = is_filled.sum(axis=0) > 1
    width = is_used.sum()

    # Only a row with at most one number, and few cells or a word out of place, needs a look.
    top = np.flatnonzero(is_data)[:MAX_SUBHEADERS]
    is_suspect = (n_filled < width) & (n_filled <= MAX_NOTE_CELLS)
    is_suspect |= (is_text & (is_numeric | ~is_used)).any(axis=1)
    is_suspect[top] = True
    is_suspect &= has_few_numbers
    is_ordinary = is_data & ~is_suspect
    last_ordinary = np.flatnonzero(is_ordinary).max(initial=-1)
    follows_empty_row = np.append(False, ~is_data[:-1]) & (is_data.mean() > 0.6 or len(top) < 3)

    cells_of = cache(sheet.column)

    @cache
    def neighbours(column: int) -> Neighbours:
        return Neighbours(np.array([]) if is_numeric[column] else cells_of(column)[is_ordinary])

    @cache
    def accompanied(column: int) -> set[str]:
        return set(cells_of(column)[n_filled > 1])

    def describe(row: int) -> _Row:
        columns = np.flatnonzero(is_filled[row]).tolist()
        n_ruled_out = 0
        fits = []
        for column in columns:
            if is_numeric[column] or sheet.kinds[row, column] == MARKER:
                fits.append(not is_text[row, column])
            else:
                cell = cells_of(column)[row]
                recurs = cell in levels or (len(columns) == 1 and cell in accompanied(column))
                fits.append(recurs or neighbours(column).confirms(cell))
                n_ruled_out += neighbours(column).rules_out(cell)
        cells = [cells_of(column)[row] for column in columns[:MAX_NOTE_CELLS]]
        has_word = (is_text[row] & is_numeric).any()
        return _Row(
            cells, columns, sum(fits), n_ruled_out, has_word, neighbours(columns[0]), fits[0]
        )

    subheaders = []
    for row in top.tolist() if sheet.names else []:
        if is_number[row].any() or not _is_subheader(describe(row)):
            break
        subheaders.append(row)
    repeats = [row for row in _repeated_headers(sheet, is_text) if row not in subheaders]
    is_suspect[subheaders + repeats] = False

    notes = []
    for row in np.flatnonzero(is_suspect).tolist() if last_ordinary >= 0 else []:
        is_heading = n_filled[row] == 1 and width > 2 and is_filled[row, is_used.argmax()]
        place = (is_heading, row > last_ordinary, follows_empty_row[row])
        if _is_note(describe(row), *place):
            notes.append(row)
    return {"below the header": subheaders, "the header again": repeats, "not data": notes}


def _is_subheader(row: _Row) -> bool:
    """Whether a row without numbers, just below the header, holds units or questions."""
    if all(set(cell) == {"-"} for cell in row.cells):
        return len(row.cells) > 1
    if row.has_word_among_numbers:
        return not row.first_fits or row.cells[0] == "-"
    return row.n_ruled_out > max(1, row.n_fitting)


def _is_note(row: _Row, may_be_heading: bool, is_at_foot: bool, is_set_apart: bool) -> bool:
    first_cell = row.cells[0]
    if row.first_fits:
        return False
    if row.first.is_prose(first_cell):
        # Such as "Source: our shop, 2024", whose year has landed in a column of numbers.
        is_in_margin = is_at_foot or is_set_apart or bool(SIGN_OF_NOTE.search(first_cell))
        return row.n_fitting == 0 or (row.n_fitting == 1 and is_in_margin)
    if row.n_fitting > 0:
        return (
            is_at_foot
            and is_set_apart
            and row.n_fitting == 1
            and not row.first.resembles(first_cell)
        )
    if is_at_foot:
        return is_set_apart or not row.first.resembles(first_cell)
    return may_be_heading


def _repeated_headers(sheet: Sheet, is_text: np.ndarray) -> list[int]:
    """The rows that equal the header, as they do where files were joined end to end."""
    if not sheet.names or not is_text[:, : len(sheet.names)].any():
        return []
    column = int(is_text.any(axis=0).argmax())  # one column is much faster to compare than all
    rows = np.flatnonzero(is_text[:, column])
    rows = rows[sheet.column(column, rows) == sheet.names[column]]
    return [row for row in rows.tolist() if sheet.row(row)[: len(sheet.names)] == sheet.names]
