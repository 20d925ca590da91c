"""What a dataset holds about its rows apart from features: labels, groups, times and cell text."""

import re
from typing import Any

import numpy as np
import pandas as pd

from pca2vae.data.dataset import Dataset
from pca2vae.errors import UserError
from pca2vae.io import frames
from pca2vae.io.cells import Cells, parse_sheet
from pca2vae.io.missing import describe_guess
from pca2vae.io.numbers import as_written
from pca2vae.io.options import NO_LABEL, ReadOptions
from pca2vae.io.sheet import sheet_from_frame
from pca2vae.io.times import read_times

# pandas saves the whole numbers of a column that has missing values as 1.0, 2.0.
WHOLE_NUMBER_AS_FLOAT = re.compile(r"(-?\d+)\.0")


def original_cell(dataset: Dataset, row: int, column: int) -> str:
    """A cell as the user's file has it. An empty cell gives the empty string."""
    value = dataset.texts[column][row] if column in dataset.texts else dataset.values[row, column]
    if isinstance(value, np.float32):
        value = float(str(value))  # 0.1, where float(value) would give 0.10000000149011612
    return as_written(value)


def read_role(dataset: Dataset, role: str, cells: Cells, column: int) -> None:
    """Set the dataset's labels, groups or times from a column. ``role`` says which."""
    if role == "time":
        dataset.times = read_times(cells, column)
    elif role == "group":
        dataset.groups = _class_names(cells, column, name_of_missing="")
    else:
        dataset.labels = _class_names(cells, column, name_of_missing=NO_LABEL)
        dataset.label_is_categorical = cells.has_category_dtype(column)
    for spelling, is_level in cells.guesses.get(column, {}).items():
        dataset.notes.append(describe_guess(cells.names[column], spelling, is_level))


def _class_names(cells: Cells, column: int, name_of_missing: str) -> np.ndarray:
    distinct, codes = np.unique(cells.column_as_written(column), return_inverse=True)
    names = np.array([_without_decimal_zero(name) for name in distinct.tolist()])
    return np.where(cells.is_missing(column), name_of_missing, names[codes])


def _without_decimal_zero(text: str) -> str:
    match = WHOLE_NUMBER_AS_FLOAT.fullmatch(text)
    return match[1] if match else text


def assign_roles(dataset: Dataset, options: ReadOptions) -> None:
    """Set the labels, groups and times that were given as a value for each row.

    They are read as a table's column is, so that dates and missing values mean the same.
    """
    column_options = ReadOptions(na_values=options.na_values, decimal=options.decimal)
    for role, values in options.roles_by_row.items():
        column = _in_order_of_rows(frames.to_pandas(values), role, dataset.names)
        sheet = sheet_from_frame(column.to_frame(role), column_options)
        read_role(dataset, role, parse_sheet(sheet, column_options), column=0)


def _in_order_of_rows(values: Any, role: str, row_names: np.ndarray) -> pd.Series:
    """The values by position or, if they are a Series whose index has the rows' names, by name."""
    if np.shape(values) != row_names.shape:
        raise UserError(f"the {role}s' shape is {np.shape(values)}, for {len(row_names):,} rows.")
    column = pd.Series(values)
    if not frames.has_default_index(column):
        index = pd.Index(list(map(as_written, column.index)))
        if index.is_unique and set(index) == set(row_names):
            column = column.iloc[index.get_indexer(pd.Index(row_names))]
    return column.reset_index(drop=True)
