"""Converting a DataFrame to numbers, and writing imputed values back with the same dtypes."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_any_real_numeric_dtype

from pca2vae.data.dataset import Dataset, row_numbers
from pca2vae.data.schema import Schema
from pca2vae.errors import UserError, quoted, quoted_list
from pca2vae.io.categories import MAX_LEVELS
from pca2vae.io.cells import parse_sheet
from pca2vae.io.columns import DATE_OR_TIME, FEW_LEVELS
from pca2vae.io.options import ReadOptions
from pca2vae.io.sheet import sheet_from_frame
from pca2vae.io.times import read_times

# What pandas' ``infer_dtype`` calls the cells of a column of numbers, and of one that has levels.
NUMBER_KINDS = ("integer", "floating", "mixed-integer-float", "decimal", "empty")
LEVEL_KINDS = ("string", "boolean", "categorical")


@dataclass(frozen=True)
class FrameColumns:
    """Which columns of a DataFrame are used, and for what. Each is given by its position."""

    columns: list[int]  # the numeric and the categorical columns
    levels: dict[int, pd.Index]  # the levels of each categorical column
    schema: Schema
    time: int | None
    group: int | None

    @classmethod
    def of(cls, frame: pd.DataFrame, time: Hashable | None, group: Hashable | None) -> Self:
        """Use the numbers and the categories, and leave out dates and free text."""
        time_column = _position(frame, time, "time")
        group_column = _position(frame, group, "group")
        roles = [] if time_column is None else [time_column, group_column]

        columns = []
        levels = {}
        for column, (_, cells) in enumerate(frame.items()):
            if column in roles:
                continue
            kind = infer_dtype(cells)
            if column == group_column or (kind in LEVEL_KINDS and _has_levels(cells, kind)):
                levels[column] = pd.Index(cells.astype(object).value_counts().index[:MAX_LEVELS])
                columns.append(column)
            elif is_any_real_numeric_dtype(cells) or kind in NUMBER_KINDS:
                columns.append(column)
        if not columns:
            raise UserError("No column holds numbers or categories, so nothing can be filled.")

        schema = Schema(
            columns=tuple(str(frame.columns[column]) for column in columns),
            levels=tuple(tuple(map(str, levels.get(column, ()))) for column in columns),
        )
        return cls(columns, levels, schema, time_column, group_column)

    def to_dataset(self, frame: pd.DataFrame) -> Dataset:
        """The used columns as numbers. A level that is rare or new becomes NaN."""
        used = frame.iloc[:, self.columns]
        if not self.levels and _is_all_floats(used) and not np.isinf(used).any(axis=None):
            values = used.to_numpy(np.float64)  # a wide table is slow to go through by column
        else:
            values = np.column_stack([self._as_numbers(frame, column) for column in self.columns])
        dataset = Dataset(values, self.schema, row_numbers(len(frame)))
        if self.time is not None:
            dataset.times = _times(frame.iloc[:, self.time])
            if self.group is not None:
                dataset.groups, _ = pd.factorize(frame.iloc[:, self.group])
        return dataset

    def with_imputed(self, frame: pd.DataFrame, filled: np.ndarray) -> pd.DataFrame:
        """A copy of the frame whose missing cells are taken from ``filled``: (rows, columns)."""
        is_fillable = frame.iloc[:, self.columns].isna().to_numpy() & ~np.isnan(filled)
        if not self.levels and _is_all_floats(frame):
            values = frame.to_numpy(copy=True)
            values[:, self.columns] = np.where(is_fillable, filled, values[:, self.columns])
            return pd.DataFrame(values, frame.index, frame.columns)

        result = frame.copy()
        for index in np.flatnonzero(is_fillable.any(axis=0)):
            column = self.columns[index]
            rows = is_fillable[:, index]
            imputed = filled[rows, index]
            if column in self.levels:
                imputed = self.levels[column].to_numpy()[imputed.astype(int)]
            result.isetitem(column, _with_cells(frame.iloc[:, column], rows, imputed))
        return result

    def _as_numbers(self, frame: pd.DataFrame, column: int) -> np.ndarray:
        cells = frame.iloc[:, column]
        if column in self.levels:
            codes = self.levels[column].astype(object).get_indexer(cells.astype(object))
            return np.where(codes >= 0, codes, np.nan)
        values = pd.to_numeric(cells, errors="coerce").to_numpy(np.float64, na_value=np.nan)
        is_bad = cells.notna().to_numpy() & ~np.isfinite(values)
        if is_bad.any():
            row = is_bad.argmax()
            raise UserError(
                f"Column {quoted(str(cells.name))} has {quoted(str(cells.iloc[row]))} at index "
                f"{cells.index[row]}, which is no finite number. Correct it, or set it to NaN."
            )
        return values


def _is_all_floats(frame: pd.DataFrame) -> bool:
    """Whether all columns have one of NumPy's float types, so that the frame is a plain array."""
    dtype, *others = set(frame.dtypes)
    return not others and isinstance(dtype, np.dtype) and dtype.kind == "f"


def _position(frame: pd.DataFrame, name: Hashable | None, role: str) -> int | None:
    if name is None:
        return None
    names = list(frame.columns)
    if name not in names:
        listed = quoted_list([str(each) for each in names])
        raise UserError(f"{role}={name!r} is not a column. There are: {listed}.")
    return names.index(name)


def _has_levels(cells: pd.Series, kind: str) -> bool:
    """Whether the values are levels of a category, and not dates or free text such as names."""
    observed = cells.dropna()
    if kind != "string" or observed.empty:
        return True
    if DATE_OR_TIME.match(observed.iloc[0]):
        return False
    return observed.nunique() <= max(FEW_LEVELS, len(observed) / 2)


def _times(cells: pd.Series) -> np.ndarray:
    """A column of times as numbers. Dates and durations keep their spacing."""
    if cells.dtype.kind in "Mm" and not cells.hasnans:
        return (cells - cells.min()).dt.total_seconds().to_numpy()
    options = ReadOptions()
    sheet = sheet_from_frame(cells.reset_index(drop=True).to_frame().assign(row=0), options)
    return read_times(parse_sheet(sheet, options), column=0)


def _with_cells(cells: pd.Series, rows: np.ndarray, imputed: np.ndarray) -> pd.Series:
    """A copy of a column with new values in these rows, and the same dtype where that can be."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        new_levels = [level for level in pd.unique(imputed) if level not in cells.cat.categories]
        if new_levels:
            cells = cells.cat.add_categories(new_levels)
    elif cells.dtype.kind == "f" and imputed.dtype == object:
        cells = cells.astype(object)  # pandas reads a column of levels that is all empty as floats
    elif cells.dtype.kind in "iu":
        imputed = imputed.astype(float).round()
    result = cells.copy()
    result.iloc[np.flatnonzero(rows)] = pd.array(imputed.tolist(), dtype=cells.dtype)
    return result
