"""What a dataset holds about its rows apart from features: names, labels, groups and times."""

import re
import zlib
from typing import Any

import numpy as np
import pandas as pd

from pca2vae.data.dataset import Dataset, row_numbers
from pca2vae.errors import UserError
from pca2vae.io import frames
from pca2vae.io.cells import as_written
from pca2vae.io.columns import MAX_NAME_LENGTH, index_columns
from pca2vae.io.features import restore_levels, tell_guesses
from pca2vae.io.options import NO_LABEL, ReadOptions
from pca2vae.io.sheet import TEXT, Sheet
from pca2vae.io.times import read_times


def row_names(sheet: Sheet, identifiers: list[int]) -> np.ndarray:
    """The first identifier, all the levels of an index that has several, or the rows' numbers."""
    if not identifiers:
        return row_numbers(len(sheet.rows))
    columns = [column for column in index_columns(sheet) if column in identifiers]
    parts = [sheet.column(column) for column in columns or identifiers[:1]]
    return np.array([_shortened(", ".join(row)) for row in zip(*parts, strict=True)])


def read_role(dataset: Dataset, role: str, sheet: Sheet, column: int, name: str) -> None:
    """Set the dataset's labels, groups or times from a column. ``role`` says which."""
    if role == "time":
        dataset.times = read_times(sheet, column, name)
        return
    codes, distinct = pd.factorize(sheet.column(column))
    # pandas saves the whole numbers of a column that has missing values as 1.0, 2.0.
    classes = [_shortened(re.sub(r"^(-?\d+)\.0$", r"\1", text)) for text in distinct]
    is_missing = sheet.kinds[:, column] > TEXT
    if role == "group":
        dataset.groups = np.where(is_missing, "", np.array(classes)[codes])
    else:
        dataset.labels = np.where(is_missing, NO_LABEL, np.array(classes)[codes])
        dataset.label_is_categorical = column in sheet.declared_categories


def read_role_values(dataset: Dataset, role: str, values: Any, options: ReadOptions) -> None:
    """The same from a value for each row. Dates and missing values mean what they do in a table.

    The values go by position or, if they are a Series whose index has the rows' names, by name.
    """
    names = dataset.names
    if np.shape(values) != names.shape:
        raise UserError(f"the {role}s' shape is {np.shape(values)}, for {len(names):,} rows.")
    column = pd.Series(values)
    if not frames.has_default_index(column):
        index = pd.Index(list(map(as_written, column.index)))
        if index.is_unique and set(index) == set(names):
            column = column.iloc[index.get_indexer(pd.Index(names))]

    options = ReadOptions(na_values=options.na_values, decimal=options.decimal)
    sheet = frames.Frame(column.reset_index(drop=True).to_frame(role)).read(options)
    tell_guesses(dataset, restore_levels(sheet, options), {0: role})
    read_role(dataset, role, sheet, 0, role)


def _shortened(text: str) -> str:
    """Text that is short, and still distinct. NumPy gives each string the room of the longest."""
    if len(text) <= MAX_NAME_LENGTH:
        return text
    return f"{text[:MAX_NAME_LENGTH]}... {zlib.crc32(text.encode(errors='replace')):08x}"
