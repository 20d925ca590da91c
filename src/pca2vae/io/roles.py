"""What a dataset holds about its rows apart from features: names, labels, groups and times."""

import re
import zlib
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pca2vae.data.dataset import Dataset, row_numbers
from pca2vae.errors import UserError, quoted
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


def read_role_values(
    dataset: Dataset, role: str, values: Any, options: ReadOptions, table: Sheet | None
) -> None:
    """The same from a value for each row. Dates and missing values mean what they do in a table.

    The values go by position or, if they are a Series whose index has the rows' names, by name.
    ``table`` is the sheet that the dataset came from, if any.
    """
    names = dataset.names
    values = frames.to_pandas(values)
    if isinstance(values, pd.Series) and len(values) and not frames.has_default_index(values):
        index = frames.Frame(pd.DataFrame(index=values.index)).read(ReadOptions(decimal="."))
        named = values.set_axis(row_names(index, list(range(index.n_index_columns))))
        if named.index.isin(names).any():
            values = _align(named, pd.Index(names), role)
    if table and table.frame is not None and len(values) == len(table.frame):
        values = pd.Series(values).iloc[table.rows]  # a skipped row has a value too
    if np.shape(values) != names.shape:
        raise UserError(f"the {role}s' shape is {np.shape(values)}, for {len(names):,} rows.")

    options = ReadOptions(na_values=options.na_values, decimal=options.decimal)
    sheet = frames.Frame(pd.Series(values).reset_index(drop=True).to_frame(role)).read(options)
    tell_guesses(dataset, restore_levels(sheet, options), {0: role})
    read_role(dataset, role, sheet, 0, role)


def align_roles(frame: pd.DataFrame, options: ReadOptions) -> ReadOptions:
    """The options, with each Series that gives a label, group or time in the frame's order.

    A Series that is one of the frame's columns is replaced by its name, so that it is no feature.
    """
    rows = frame.columns if options.transpose else frame.index
    roles: dict[str, Any] = {}
    for role, values in options.roles_by_row.items():
        if isinstance(values, pd.Series):
            aligned = _align(values, rows, role).reset_index(drop=True)
            has_namesake = values.name is not None and list(frame.columns).count(values.name) == 1
            is_column = has_namesake and aligned.equals(frame[values.name].reset_index(drop=True))
            roles[role] = as_written(values.name) if is_column else aligned
    return replace(options, **roles)


def _align(values: pd.Series, rows: pd.Index, role: str) -> pd.Series:
    if values.index.equals(rows):
        return values
    advice = f"Give both the same index or, to match them by position, pass the {role}.to_numpy()."
    if not values.index.is_unique:
        raise UserError(f"the index of the {role} has repeats, and is not the data's. {advice}")
    positions = values.index.to_flat_index().get_indexer(rows.to_flat_index())
    is_absent = positions < 0
    if is_absent.any():
        raise UserError(
            f"the index of the {role} lacks {is_absent.sum():,} of the data's rows (first: "
            f"{quoted(as_written(rows[is_absent][0]))}). {advice}"
        )
    return values.iloc[positions]


def _shortened(text: str) -> str:
    """Text that is short, and still distinct. NumPy gives each string the room of the longest."""
    if len(text) <= MAX_NAME_LENGTH:
        return text
    return f"{text[:MAX_NAME_LENGTH]}... {zlib.crc32(text.encode(errors='replace')):08x}"
