"""The types of table file, and the function that reads each into a ``Sheet``."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from pca2vae.errors import UserError, quoted_list
from pca2vae.io import limits
from pca2vae.io.delimited import read_delimited
from pca2vae.io.numbers import is_number
from pca2vae.io.options import ReadOptions, find_name
from pca2vae.io.sheet import Sheet, sheet_from_frame, sheet_from_grid

DELIMITED_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".dat", ".data", ".gz")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls")
PARQUET_SUFFIXES = (".parquet", ".pq")

SHEET_SAMPLE_ROWS = 50  # enough to get past a title, without loading every sheet whole
MIN_NUMBERS_IN_DATA_ROW = 2  # a line of a cover sheet may hold one number, such as a year


def read_workbook(path: Path, options: ReadOptions) -> Sheet:
    """The sheet of an Excel workbook that the user named, or else the one that holds data."""
    with reading_as("an Excel workbook"), pd.ExcelFile(path) as book:
        names = [str(name) for name in book.sheet_names]
        if options.sheet is None:
            name = data_sheet_name(book, names)
        else:
            name = names[find_name(options.sheet, names, "sheet")]
        grid = _read_grid(book, name)
    return sheet_from_grid(grid.set_axis(grid.index + 1), options)  # Excel counts rows from 1


def _read_grid(book: pd.ExcelFile, name: str, n_rows: int | None = None) -> pd.DataFrame:
    return pd.read_excel(book, name, header=None, nrows=n_rows, dtype=object, na_filter=False)


def data_sheet_name(book: pd.ExcelFile, names: list[str]) -> str:
    """The only sheet that has numbers or, if none has, the only one that is not empty."""
    samples = {name: _read_grid(book, name, SHEET_SAMPLE_ROWS).to_numpy() for name in names}
    with_numbers = [name for name in names if any(map(_is_data_row, samples[name]))]
    not_empty = [name for name in names if samples[name].size]
    candidates = with_numbers or not_empty or names[:1]
    if len(candidates) > 1:
        raise UserError(f"the sheets {quoted_list(candidates)} hold data. Pick one with --sheet.")
    return candidates[0]


def _is_data_row(cells: np.ndarray) -> bool:
    return sum(map(is_number, cells)) >= MIN_NUMBERS_IN_DATA_ROW


def read_parquet(path: Path, options: ReadOptions) -> Sheet:
    """The sheet in a Parquet file, or in a folder of such files."""
    from pyarrow.dataset import dataset  # slow to import, and only Parquet needs it

    with reading_as("a Parquet file"):
        parts = dataset(path)
        limits.check_shape(parts.count_rows(), len(parts.schema))
        frame = pd.read_parquet(path)
        # pyarrow restores a category of words, but not one of numbers.
        for column in (parts.schema.pandas_metadata or {}).get("columns", []):
            if column["pandas_type"] == "categorical" and column["name"] in frame.columns:
                frame[column["name"]] = frame[column["name"]].astype("category")
        return sheet_from_frame(frame, options)


@contextmanager
def reading_as(file_type: str) -> Iterator[None]:
    """Turn any error in the block into a ``UserError`` that names the type of file expected.

    Every exception is caught, because each library has its own for a damaged file.
    """
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        first_line, _, _ = str(error).partition("\n")
        raise UserError(f"cannot be read as {file_type} ({first_line}).") from None


READER_BY_SUFFIX: dict[str, Callable[[Path, ReadOptions], Sheet]] = {
    **dict.fromkeys(DELIMITED_SUFFIXES, read_delimited),
    **dict.fromkeys(WORKBOOK_SUFFIXES, read_workbook),
    **dict.fromkeys(PARQUET_SUFFIXES, read_parquet),
}
