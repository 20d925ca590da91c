"""Parsing a sheet's cells into numbers, missing values and text."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pca2vae.errors import UserError
from pca2vae.io.data_rows import find_data_rows
from pca2vae.io.numbers import as_written, detect_decimal_mark, is_real_dtype, parse_column
from pca2vae.io.options import ReadOptions
from pca2vae.io.sheet import Sheet, too_many_cells_error


@dataclass
class Cells:
    """A table's rows of data, both as they were read and as numbers."""

    sheet: Sheet
    names: list[str]  # of the columns, made distinct
    frame: pd.DataFrame  # as read; its index holds each row's line number in the file
    values: np.ndarray  # (rows, columns), NaN where a cell is missing or is text
    is_text: np.ndarray  # (rows, columns), True where a cell is text

    def column_as_written(self, column: int) -> np.ndarray:
        """Each cell of a column as a string: (rows,)."""
        return np.array([as_written(cell) for cell in self.frame.iloc[:, column].tolist()])

    def has_name(self, column: int) -> bool:
        """Whether the file gives the column a name."""
        return bool(self.sheet.names and self.sheet.names[column])

    def has_text(self, column: int) -> bool:
        """Whether any cell of the column is neither a number nor a missing value."""
        return bool(self.is_text[:, column].any())

    def first_text(self, column: int) -> tuple[int, str]:
        """The line number and the content of the column's first cell of text."""
        row = self.is_text[:, column].argmax()
        return self.frame.index[row], as_written(self.frame.iat[row, column])


def parse_sheet(sheet: Sheet, options: ReadOptions) -> Cells:
    """Parse every cell, and keep the rows that are data."""
    frame = sheet.frame
    decimal_mark = options.decimal or sheet.decimal_mark or _decimal_mark_in_text(sheet) or "."
    values, text = _parse_frame(frame, decimal_mark)

    is_data = np.ones(len(frame), bool) if sheet.typed else find_data_rows(sheet, values, text)
    if not is_data.any():
        raise UserError("there are no rows of data. If cells are split otherwise, pass --sep.")
    _check_no_extra_cells(sheet, values, text, is_data)

    rows = slice(None) if is_data.all() else is_data  # a slice makes no copy
    names = _distinct_names(sheet.names or ["" for _ in range(sheet.width)])
    columns = slice(sheet.width)
    return Cells(sheet, names, frame.iloc[rows], values[rows, columns], text[rows, columns])


def _decimal_mark_in_text(sheet: Sheet) -> str | None:
    """The decimal mark in the columns that pandas did not read as numbers."""
    dtypes = sheet.frame.dtypes
    columns = [column for column, dtype in enumerate(dtypes) if not is_real_dtype(dtype)]
    cells = (
        (line, cell)
        for column in columns
        for line, cell in sheet.frame.iloc[:, column].dropna().items()
    )
    return detect_decimal_mark(cells, sheet.separator, sheet.unit)


def _parse_frame(frame: pd.DataFrame, decimal_mark: str) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's value, and whether it is text. Both have shape (rows, columns)."""
    # Column-major order, as in pandas, makes copying a column fast.
    values = np.empty(frame.shape, order="F")
    text = np.zeros(frame.shape, bool, order="F")
    for position, (_, column) in enumerate(frame.items()):
        if is_real_dtype(column.dtype):
            values[:, position] = column.to_numpy(np.float64, na_value=np.nan)
        else:
            values[:, position], text[:, position] = parse_column(column, decimal_mark)
    return values, text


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
