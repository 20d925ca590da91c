"""Preparing a DataFrame for the reader, and matching a Series to its rows."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pca2vae.errors import UserError, quoted
from pca2vae.io.numbers import as_written, is_real_dtype
from pca2vae.io.options import ReadOptions


def to_pandas(data: Any) -> Any:
    """A table or a column of Polars or Arrow as that of pandas, and anything else as it is."""
    return data.to_pandas() if hasattr(data, "to_pandas") else data


def has_default_index(data: pd.DataFrame | pd.Series) -> bool:
    """Whether the index is the unnamed 0, 1, 2, ..., which says nothing about the rows."""
    return data.index.name is None and data.index.equals(pd.RangeIndex(len(data)))


def index_as_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """A column for each level of the index. A name that a real column has is left to that one."""
    index = frame.index
    levels = pd.DataFrame({level: index.get_level_values(level) for level in range(index.nlevels)})
    column_names = set(map(as_written, frame.columns))
    names = [as_written(name) for name in index.names]
    return levels.set_axis(["" if name in column_names else name for name in names], axis=1)


def with_plain_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with decimals, lists, records and bytes as text, as a CSV file would hold them."""
    frame = frame.copy(deep=False)
    for position, dtype in enumerate(frame.dtypes):
        if not is_real_dtype(dtype):
            frame.isetitem(position, _plain_column(frame.iloc[:, position]).array)
    return frame


def _plain_column(column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, pd.ArrowDtype):
        import pyarrow  # slow to import, and only its own types need it

        column = pyarrow.array(column).to_pandas()
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "OS":  # objects or bytes
        return column.astype(object).map(_cell_as_text, na_action="ignore").astype("string")
    return column


def _cell_as_text(cell: Any) -> str:
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    return cell if isinstance(cell, str) else as_written(cell)


def align_roles(frame: pd.DataFrame, options: ReadOptions) -> ReadOptions:
    """The options, with each Series that gives a label, group or time in the frame's order.

    A Series that is one of the frame's columns is replaced by its name, so that it is no feature.
    """
    rows = frame.columns if options.transpose else frame.index
    roles: dict[str, Any] = {}
    for role, values in options.roles_by_row.items():
        if isinstance(values, pd.Series):
            aligned = _align(values, rows, role)
            roles[role] = as_written(values.name) if _is_column(aligned, frame) else aligned
    return replace(options, **roles)


def _align(values: pd.Series, rows: pd.Index, role: str) -> pd.Series:
    if values.index.equals(rows):
        return values.reset_index(drop=True)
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
    return values.iloc[positions].reset_index(drop=True)


def _is_column(values: pd.Series, frame: pd.DataFrame) -> bool:
    if values.name is None or list(frame.columns).count(values.name) != 1:
        return False
    return values.equals(frame[values.name].reset_index(drop=True))
