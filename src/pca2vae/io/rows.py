"""Telling the rows of data from empty rows, units, headings, notes and repeated headers.

A row is data unless its cells are unlike those of their columns.
"""

import re
from collections import Counter
from collections.abc import Collection
from functools import cache, cached_property
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from pca2vae.io.cells import DATE_OR_TIME
from pca2vae.io.sheet import EMPTY, MARKER, TEXT, Sheet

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

    cells: list[str]  # the first few
    first: Neighbours  # of the first of them
    first_fits: bool
    n_fitting: int  # numbers in columns of numbers, and text that its column confirms
    n_ruled_out: int
    has_word_among_numbers: bool


class _Judge:
    """Compares rows with the ordinary ones. ``levels`` are the words that a model knows."""

    def __init__(self, sheet: Sheet, is_ordinary: np.ndarray, levels: Collection[str]) -> None:
        self.sheet = sheet
        self.is_ordinary = is_ordinary
        self.levels = levels
        self.has_company = sheet.is_filled.sum(axis=1) > 1
        self.cells_of = cache(sheet.column)
        self.neighbours = cache(self._neighbours)
        self.accompanied = cache(lambda column: set(self.cells_of(column)[self.has_company]))

    def describe(self, row: int) -> _Row:
        """Compare each filled cell of a row with its column."""
        kinds = self.sheet.kinds[row]
        columns = np.flatnonzero(kinds < EMPTY).tolist()
        fits = []
        n_ruled_out = 0
        for column in columns:
            if self.sheet.is_numeric[column] or kinds[column] == MARKER:
                fits.append(kinds[column] != TEXT)
                continue
            cell = self.cells_of(column)[row]
            recurs = cell in self.levels or (len(columns) == 1 and cell in self.accompanied(column))
            fits.append(recurs or self.neighbours(column).confirms(cell))
            n_ruled_out += self.neighbours(column).rules_out(cell)
        return _Row(
            cells=[self.cells_of(column)[row] for column in columns[:MAX_NOTE_CELLS]],
            first=self.neighbours(columns[0]),
            first_fits=fits[0],
            n_fitting=sum(fits),
            n_ruled_out=n_ruled_out,
            has_word_among_numbers=(kinds[self.sheet.is_numeric] == TEXT).any(),
        )

    def _neighbours(self, column: int) -> Neighbours:
        is_numeric = self.sheet.is_numeric[column]
        return Neighbours(np.array([]) if is_numeric else self.cells_of(column)[self.is_ordinary])


def find_notes(sheet: Sheet, is_data: np.ndarray, levels: Collection[str]) -> dict[str, list[int]]:
    """The rows that are not data, by the reason. ``levels`` are the words that a model knows."""
    is_text = sheet.kinds == TEXT
    n_numbers = sheet.is_number.sum(axis=1, dtype=np.int32)
    if not is_text.any() and (n_numbers[is_data] > 1).all():
        return {}
    is_filled = sheet.is_filled
    n_filled = is_filled.sum(axis=1)
    is_used = is_filled.sum(axis=0) > 1
    first_column = int(is_used.argmax())

    # Only a row with at most one number, and with few cells or a word out of place, needs a look.
    top = np.flatnonzero(is_data)[:MAX_SUBHEADERS].tolist()
    is_suspect = (n_filled < is_used.sum()) & (n_filled <= MAX_NOTE_CELLS)
    is_suspect |= (is_text & (sheet.is_numeric | ~is_used)).any(axis=1)
    is_suspect[top] = True
    is_suspect &= is_data & (n_numbers <= 1)
    judge = _Judge(sheet, is_data & ~is_suspect, levels)

    def is_subheader(row: int) -> bool:
        return n_numbers[row] == 0 and _is_subheader(judge.describe(row))

    subheaders = list(takewhile(is_subheader, top)) if sheet.names else []
    repeats = [row for row in _repeated_headers(sheet, is_text) if row not in subheaders]
    is_suspect[subheaders + repeats] = False

    notes = []
    if judge.is_ordinary.any():
        last_ordinary = np.flatnonzero(judge.is_ordinary)[-1]
        # An empty row sets nothing apart in a file that has one after every row.
        is_set_apart = np.append(False, ~is_data[:-1]) & (is_data[1:] & is_data[:-1]).any()
        # Beside a single other column, a lone word is too common to be taken for a heading.
        has_headings = is_used.sum() > 2 or bool(judge.neighbours(first_column).templates)
        may_be_heading = has_headings & (n_filled == 1) & is_filled[:, first_column]
        for row in np.flatnonzero(is_suspect).tolist():
            is_at_foot = row > last_ordinary
            if _is_note(judge.describe(row), may_be_heading[row], is_at_foot, is_set_apart[row]):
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
    """Whether a row is a note or a heading, by its first cell and its place."""
    if row.first_fits or row.n_fitting > 1:
        return False
    first_cell = row.cells[0]
    is_prose = row.first.is_prose(first_cell)
    is_unlike = not row.first.resembles(first_cell)
    if row.n_fitting == 1:  # as in "Source: our shop, 2024", whose year stands among numbers
        is_in_margin = is_at_foot or is_set_apart or bool(SIGN_OF_NOTE.search(first_cell))
        return (is_prose and is_in_margin) or (is_unlike and is_at_foot and is_set_apart)
    if is_at_foot:
        return is_unlike or is_set_apart
    return is_prose or may_be_heading


def _repeated_headers(sheet: Sheet, is_text: np.ndarray) -> list[int]:
    """The rows that equal the header, as they do where files were joined end to end."""
    if not sheet.names or not is_text[:, : len(sheet.names)].any():
        return []
    column = int(is_text.any(axis=0).argmax())  # one column is much faster to compare than all
    rows = np.flatnonzero(is_text[:, column])
    rows = rows[sheet.column(column, rows) == sheet.names[column]]
    return [row for row in rows.tolist() if sheet.row(row)[: len(sheet.names)] == sheet.names]
