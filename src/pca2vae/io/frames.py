"""DataFrames: reading one as a sheet, and filling its gaps."""

from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from pca2vae.io import writing
from pca2vae.io.cells import as_written
from pca2vae.io.options import ReadOptions, unnamed_columns
from pca2vae.io.sheet import Fill, Sheet, numeric_codes, parse_sheet

MAX_EXACT_INTEGER = 2**53  # a float loses the last digits of a larger one, such as an ID


class Frame:
    """A DataFrame. An index other than 0, 1, 2, ... counts as its first columns."""

    suffixes: tuple[str, ...] = ()

    def __init__(self, frame: pd.DataFrame, has_names: bool = True) -> None:
        self.frame = frame
        self.has_names = has_names  # an array has none
        self.n_index_columns = 0 if has_default_index(frame) else frame.index.nlevels
        self.first_row = 0  # of the frame in its sheet

    def read(self, options: ReadOptions) -> Sheet:
        """The frame's cells. To be transposed, it gets its names as a first row, as in a file."""
        frame, names = self._with_index()
        texts, stored = split_cells(frame, options)
        if options.transpose and self.has_names:
            pairs = zip(names, texts, strict=True)
            texts = [pa.chunked_array([_text_array([name]), *text.chunks]) for name, text in pairs]
            stored = np.vstack([np.full(len(names), np.nan), stored])
            self.first_row = 1
        sheet = parse_sheet(texts, options, stored)
        if options.transpose:
            return sheet
        names_if_any = names if self.has_names else None
        return replace(sheet, names=names_if_any, frame=frame, n_index_columns=self.n_index_columns)

    def write(self, fills: list[Fill], out: Path | None) -> None:
        """Write the cells as CSV, with the fills among them."""
        frame, names = self._with_index()
        if not self.has_names:
            names = list(unnamed_columns(frame.shape[1]))
        columns = [[name, *_as_text(frame.iloc[:, column])] for column, name in enumerate(names)]
        fills = [fill._replace(row=fill.row - self.first_row + 1) for fill in fills]
        writing.write_cells(out, columns, fills)

    def _with_index(self) -> tuple[pd.DataFrame, list[str]]:
        """All columns, and their names. A name that a real column has is left to that one."""
        names = [as_written(name).strip() for name in self.frame.columns]
        if not self.n_index_columns:
            return self.frame, names
        index = self.frame.index
        index_names = ["" if name in names else name for name in map(as_written, index.names)]
        levels = [pd.Series(index.get_level_values(level)) for level in range(index.nlevels)]
        parts = [*levels, self.frame.reset_index(drop=True)]
        return pd.concat(parts, axis=1, ignore_index=True), index_names + names


def split_cells(
    frame: pd.DataFrame, options: ReadOptions
) -> tuple[list[pa.ChunkedArray], np.ndarray]:
    """The columns of text, and the cells that are numbers already, as ``parse_sheet`` takes them.

    Such a number must not be parsed as a user's text is, where 1.234 could be taken for thousands.
    """
    is_stored = np.array([dtype.kind in "iuf" for dtype in frame.dtypes], bool)
    stored = np.full(frame.shape, np.nan, order="F")
    stored[:, is_stored] = frame.iloc[:, is_stored].to_numpy(np.float64, na_value=np.nan)
    for column in np.flatnonzero([dtype.kind in "iu" for dtype in frame.dtypes]):
        is_stored[column] = not (np.abs(stored[:, column]) >= MAX_EXACT_INTEGER).any()
    dtypes = [getattr(dtype, "subtype", dtype) for dtype in frame.dtypes]  # of a sparse one's cells
    float_bytes = np.array([dtype.itemsize if dtype.kind == "f" else 0 for dtype in dtypes])
    for code in numeric_codes(options.na_values or []):  # a float32 holds -999.9 as -999.90002
        with np.errstate(over="ignore"):
            for rounded in (np.float16(code), np.float32(code)):
                stored[(stored == rounded) & (float_bytes == rounded.itemsize)] = code

    texts = [pa.chunked_array([pa.nulls(len(frame), pa.large_string())])] * frame.shape[1]
    for column in np.flatnonzero(~is_stored):
        typed = frame.iloc[:, column]
        cells = _as_text(typed)
        if typed.dtype.kind == "O" and not isinstance(typed.dtype, pd.StringDtype):
            is_number = np.array([is_stored_number(cell) for cell in typed.tolist()], bool)
            stored[is_number, column] = cells[is_number]
            cells[is_number] = None
        texts[column] = pa.chunked_array([_text_array(cells)])
    return texts, stored


def is_stored_number(cell: Any) -> bool:
    """Whether a cell is a number by its type, and loses no digit as a float."""
    if isinstance(cell, bool | np.timedelta64):  # which count as integers
        return False
    if isinstance(cell, int | np.integer):
        return abs(int(cell)) < MAX_EXACT_INTEGER
    if isinstance(cell, Decimal):
        return abs(float(cell)) < MAX_EXACT_INTEGER
    return isinstance(cell, float | np.floating)


def with_cells(column: pd.Series, rows: np.ndarray, cells: list[Any]) -> pd.Series:
    """A copy of a column with new cells in these rows, and the same dtype where that can be."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        new_levels = [cell for cell in dict.fromkeys(cells) if cell not in column.cat.categories]
        column = column.cat.add_categories(new_levels) if new_levels else column
    elif column.dtype.kind == "f" and any(
        isinstance(cell, str | bool | np.bool_) for cell in cells
    ):
        column = column.astype(object)  # pandas reads a column of levels that is empty as floats
    elif column.dtype.kind in "iu":
        cells = [round(float(cell)) for cell in cells]
    result = column.copy()
    result.iloc[rows] = pd.array(cells, dtype=column.dtype)
    return result


def to_pandas(data: Any) -> Any:
    """A table or a column of Polars or Arrow as that of pandas, and anything else as it is."""
    return data.to_pandas() if hasattr(data, "to_pandas") else data


def has_default_index(data: pd.DataFrame | pd.Series) -> bool:
    """Whether the index is the unnamed 0, 1, 2, ..., which says nothing about the rows."""
    return data.index.name is None and data.index.equals(pd.RangeIndex(len(data)))


def _as_text(column: pd.Series) -> np.ndarray:
    """A column as its CSV file would hold it, with None for a missing cell: (rows,)."""
    is_missing = column.isna().to_numpy()
    if column.dtype.kind in "Mmf" or isinstance(column.dtype, pd.StringDtype):
        # pandas writes dates without a needless 00:00, and float32 with its own few digits.
        texts = column.astype(str).to_numpy(object, copy=True)
    else:
        texts = np.array([as_written(cell) for cell in column.tolist()], object)
    texts[is_missing] = None
    return texts


def _text_array(texts: Any) -> pa.Array:
    return pa.array(texts, pa.large_string(), from_pandas=True)
