"""Parsing a sheet's cells into numbers, missing values and text."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np
import pandas as pd

from pca2vae.data.preprocessing import chunks
from pca2vae.errors import UserError
from pca2vae.io import blocks, missing
from pca2vae.io.data_rows import find_data_rows
from pca2vae.io.numbers import as_written, detect_decimal_mark, parse_column
from pca2vae.io.options import ReadOptions, find_names
from pca2vae.io.sheet import Sheet, too_many_cells_error


@dataclass
class Cells:
    """A table's rows of data, both as they were read and as numbers."""

    sheet: Sheet
    names: list[str]  # of the columns, made distinct
    frame: pd.DataFrame  # as read; its index holds each row's line number in the file
    values: np.ndarray  # (rows, columns), NaN where a cell is missing or is text
    is_text: np.ndarray  # (rows, columns), True where a cell is text
    #: By column, each ambiguous word such as "NA", and whether it was taken as a level.
    guesses: dict[int, dict[str, bool]] = field(default_factory=dict)

    def column_as_written(self, column: int) -> np.ndarray:
        """Each cell of a column as a string: (rows,)."""
        return np.array([as_written(cell) for cell in self.frame.iloc[:, column].tolist()])

    def has_name(self, column: int) -> bool:
        """Whether the file gives the column a name."""
        return bool(self.sheet.names and self.sheet.names[column])

    def has_text(self, column: int) -> bool:
        """Whether any cell of the column is neither a number nor a missing value."""
        return bool(self.is_text[:, column].any())

    def columns_with_text(self) -> set[int]:
        """The columns for which ``has_text`` is true."""
        return set(np.flatnonzero(self.is_text.any(axis=0)).tolist())

    def is_missing(self, column: int) -> np.ndarray:
        """Which cells of the column are missing values: (rows,)."""
        return np.isnan(self.values[:, column]) & ~self.is_text[:, column]

    def has_category_dtype(self, column: int) -> bool:
        """Whether the column comes from a DataFrame that declares it a category."""
        return isinstance(self.frame.iloc[:, column].dtype, pd.CategoricalDtype)

    def first_text(self, column: int) -> tuple[int, str]:
        """The line number and the content of the column's first cell of text."""
        row = self.is_text[:, column].argmax()
        return self.frame.index[row], as_written(self.frame.iat[row, column])


def parse_sheet(sheet: Sheet, options: ReadOptions) -> Cells:
    """Parse every cell, and keep the rows that are data."""
    frame = sheet.frame
    decimal_mark = options.decimal or sheet.decimal_mark or _decimal_mark_in_text(sheet)
    sheet = replace(sheet, decimal_mark=decimal_mark)
    values, text = _parse_frame(frame, decimal_mark or ".")
    if options.na_values is not None:
        _apply_na_values(frame, values, text, options.na_values)

    if sheet.typed:
        is_data = np.ones(len(frame), bool)
    else:
        is_data = find_data_rows(sheet, values, text, options.verbatim)
    if not is_data.any():
        raise UserError("there are no rows of data. If cells are split otherwise, pass --sep.")
    _check_no_extra_cells(sheet, values, text, is_data)

    values = values[:, : sheet.width]
    text = text[:, : sheet.width]
    if not is_data.all():  # otherwise no copy is needed
        frame = frame.iloc[is_data]
        values = values[is_data]
        text = text[is_data]
    names = _distinct_names(sheet.names or ["" for _ in range(sheet.width)])
    cells = Cells(sheet, names, frame, values, text)
    if options.na_values is None:
        _restore_levels(cells, options)
    else:
        cells.values[np.isin(cells.values, missing.numeric_codes(options.na_values))] = np.nan
    return cells


def _decimal_mark_in_text(sheet: Sheet) -> str | None:
    """The decimal mark in the columns that pandas did not read as numbers."""
    columns = blocks.columns_as_objects(sheet.frame, blocks.non_numeric_columns(sheet.frame))
    lines = sheet.frame.index
    cells = chain.from_iterable(zip(lines, column, strict=True) for column in columns)
    return detect_decimal_mark(cells, sheet.separator, sheet.unit)


def _parse_frame(frame: pd.DataFrame, decimal_mark: str) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's value, and whether it is text. Both have shape (rows, columns)."""
    # Column-major order, as in pandas, makes copying a column fast.
    values = np.empty(frame.shape, order="F")
    text = np.zeros(frame.shape, bool, order="F")
    numeric_columns = blocks.numeric_columns(frame)
    for chunk in chunks(len(numeric_columns), len(frame)):
        columns = numeric_columns[chunk]
        numbers = frame if len(columns) == frame.shape[1] else frame.iloc[:, columns]
        values[:, columns] = numbers.to_numpy(np.float64, na_value=np.nan)
    for columns, stacked in blocks.stack_non_numeric(frame):
        parsed, is_text = parse_column(stacked, decimal_mark)
        values[:, columns] = blocks.unstack(parsed, columns)
        text[:, columns] = blocks.unstack(is_text, columns)
    return values, text


def _apply_na_values(
    frame: pd.DataFrame, values: np.ndarray, text: np.ndarray, na_values: Sequence[str]
) -> None:
    """Make the user's spellings missing, and the default ones text, in ``values`` and ``text``."""
    for columns, stacked in blocks.stack_non_numeric(frame):
        is_missing = blocks.unstack(missing.is_spelled(stacked, {"", *na_values}), columns)
        text[:, columns] = np.isnan(values[:, columns]) & ~is_missing
        values[:, columns] = np.where(is_missing, np.nan, values[:, columns])


def _restore_levels(cells: Cells, options: ReadOptions) -> None:
    """Mark as text the cells that look missing but are levels of a category."""
    declared = []
    with suppress(UserError):  # tables.read reports a name that is absent
        declared = find_names(options.categorical, cells.names)
    n_words = cells.is_text.sum(axis=0)
    n_numbers = (~np.isnan(cells.values)).sum(axis=0)
    categories = {*np.flatnonzero(n_words > n_numbers).tolist(), *declared}

    sure_gaps = None  # found only if they are needed, which is seldom
    for column in sorted(categories):
        written = cells.frame.iloc[:, column]
        is_missing = cells.is_missing(column)
        for spelling in filter(None, missing.spellings_of(written[is_missing])):
            if sure_gaps is None:
                sure_gaps = _sure_gaps(cells, categories)
            values = missing.spellings_of(written[~is_missing])
            is_level = missing.is_level(spelling, values, sure_gaps)
            if is_level:
                cells.is_text[:, column] |= missing.is_spelled(written, {spelling})
            if spelling.casefold() in missing.AMBIGUOUS_WORDS:
                cells.guesses.setdefault(column, {})[spelling] = is_level


def _sure_gaps(cells: Cells, categories: set[int]) -> set[str]:
    """The spellings that surely mean a missing value: those among numbers, and an empty cell."""
    gaps = set(cells.sheet.gaps_read_as_nan)
    is_missing = np.isnan(cells.values) & ~cells.is_text
    is_partly_missing = is_missing.any(axis=0) & ~is_missing.all(axis=0)
    for column in np.flatnonzero(is_partly_missing).tolist():
        spellings = set(missing.spellings_of(cells.frame.iloc[:, column][is_missing[:, column]]))
        gaps |= spellings & {""} if column in categories else spellings
    return gaps


def _check_no_extra_cells(
    sheet: Sheet, values: np.ndarray, text: np.ndarray, is_data: np.ndarray
) -> None:
    """Refuse a row of data that has a cell to the right of the table's last column."""
    is_filled = text[:, sheet.width :] | ~np.isnan(values[:, sheet.width :])
    is_extra = is_filled & is_data[:, None]
    if is_extra.any():
        row, offset = np.argwhere(is_extra)[0]
        place = f"{sheet.unit} {sheet.frame.index[row]}"
        raise too_many_cells_error(place, sheet.width + offset + 1)


def _distinct_names(names: list[str]) -> list[str]:
    """Name the unnamed columns, and number the repeats: a, "", a gives a, column 2, a (2)."""
    names = [name or f"column {number}" for number, name in enumerate(names, start=1)]
    taken = set(names)
    seen = set()
    distinct = []
    for name in names:
        if name in seen:
            number = 2
            while f"{name} ({number})" in taken:
                number += 1
            name = f"{name} ({number})"
            taken.add(name)
        seen.add(name)
        distinct.append(name)
    return distinct
