"""Writing a Parquet file back, with its types, its metadata and its known cells unchanged."""

from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pca2vae.errors import UserError, quoted
from pca2vae.io.write_back.grid import CSV_SUFFIXES, Fill, Grid, Place
from pca2vae.support.files import atomic_write

UNNAMED_INDEX = "__index_level_"  # how pandas starts the name of an index that has none


class ParquetFile:
    """A table whose first row is its names, and whose first columns are pandas' index, if any."""

    def __init__(self, path: Path) -> None:
        self.table = pq.read_table(path)
        index = (self.table.schema.pandas_metadata or {}).get("index_columns", [])
        # pandas stores an index such as 1, 2, 3, ... as a range, and not as a column.
        self.index_range = next((entry for entry in index if isinstance(entry, dict)), None)
        names = self.table.column_names
        self.positions = sorted(range(len(names)), key=lambda column: names[column] not in index)

    def write(self, replacements: list[Fill], out: Path | None) -> int:
        """Write the table as Parquet or as CSV, and return how many cells were filled."""
        if out is None or out.suffix.lower() in CSV_SUFFIXES:
            return self._write_csv(replacements, out)

        table = self.table
        by_column = sorted(replacements, key=lambda fill: (fill.place.column, fill.place.row))
        for column, column_replacements in groupby(by_column, key=lambda fill: fill.place.column):
            position = self.positions[column]
            field = table.field(position)
            try:
                filled = _fill_column(
                    table.column(position).combine_chunks(), list(column_replacements)
                )
            except pa.ArrowException:
                raise UserError(
                    f"column {quoted(field.name)} has the type {field.type}, which cannot hold "
                    "its imputed values. Name a .csv file with --out."
                ) from None
            table = table.set_column(position, field.with_type(filled.type), filled)
        with atomic_write(out) as temporary:
            pq.write_table(table, temporary)
        return len(replacements)

    def _write_csv(self, replacements: list[Fill], out: Path | None) -> int:
        index = self._range_columns()
        columns = index + [self._column_with_name(position) for position in self.positions]
        moved = [
            fill._replace(place=Place(fill.place.row, fill.place.column + len(index)))
            for fill in replacements
        ]
        return Grid(list(zip(*columns, strict=True))).write(moved, out)

    def _range_columns(self) -> list[list[Any]]:
        """A column for an index that is stored as a range, unless it only counts rows from 0."""
        if not self.index_range:
            return []
        name = self.index_range["name"]
        index = range(*(self.index_range[key] for key in ("start", "stop", "step")))
        is_default = name is None and index == range(self.table.num_rows)
        if is_default or len(index) != self.table.num_rows:  # in a folder, it is the first file's
            return []
        return [[name, *index]]

    def _column_with_name(self, position: int) -> list[Any]:
        name = self.table.column_names[position]
        column = self.table.column(position)
        if pa.types.is_float32(column.type):  # 0.1, where Python would give 0.10000000149011612
            column = column.cast(pa.string()).cast(pa.float64())
        return ["" if name.startswith(UNNAMED_INDEX) else name, *column.to_pylist()]


def _fill_column(column: pa.Array, replacements: list[Fill]) -> pa.Array:
    """The column with the fills in it, which are in the order of their rows."""
    if pa.types.is_dictionary(column.type):
        return _fill_category(column, replacements)
    if pa.types.is_null(column.type):  # a column without any value takes the type of its fills
        column = column.cast(pa.scalar(replacements[0].value).type)

    if pa.types.is_integer(column.type):
        new_cells = pa.array([round(float(fill.value)) for fill in replacements])
    elif pa.types.is_floating(column.type) or pa.types.is_decimal(column.type):
        new_cells = pa.array([float(fill.value) for fill in replacements])
    else:
        new_cells = pa.array([fill.text for fill in replacements])
    is_filled = np.zeros(len(column), dtype=bool)
    is_filled[[fill.place.row - 1 for fill in replacements]] = True  # row 0 holds the names
    return pc.replace_with_mask(column, pa.array(is_filled), new_cells.cast(column.type))


def _fill_category(column: pa.DictionaryArray, replacements: list[Fill]) -> pa.DictionaryArray:
    """Fill a categorical column. Its levels keep their order, and new ones come last."""
    cells = _fill_column(column.dictionary_decode(), replacements)
    levels = pa.concat_arrays([column.dictionary, cells.drop_null()]).unique()
    codes = pc.index_in(cells, levels).cast(column.type.index_type)
    return pa.DictionaryArray.from_arrays(codes, levels, ordered=column.type.ordered)
