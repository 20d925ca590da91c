"""Parquet: reading a file or a folder of parts, and writing it back with its types and metadata."""

from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pca2vae.errors import UserError, quoted
from pca2vae.io import limits
from pca2vae.io.frames import Frame
from pca2vae.io.sheet import Fill, reading_as
from pca2vae.support.files import atomic_write


class ParquetFile(Frame):
    """A Parquet file, which is read as the DataFrame that it holds."""

    suffixes = (".parquet", ".pq")

    def __init__(self, path: Path) -> None:
        with reading_as("a Parquet file"):
            self.table, self.is_int96 = _read_table(path)
            super().__init__(_as_frame(self.table))

    def write(self, fills: list[Fill], out: Path | None) -> None:
        """Write the table with the fills in it, as Parquet or as CSV."""
        from pyarrow.parquet import write_table  # slow to import, and only Parquet needs it

        if out is None or out.suffix.lower() not in self.suffixes:
            return super().write(fills, out)
        table = self.table
        index = (table.schema.pandas_metadata or {}).get("index_columns", [])
        # In the frame the index comes first, and in the file it may stand anywhere.
        names = [name for name in table.column_names if name not in index]
        names = [*index[: self.n_index_columns], *names]
        fills = sorted(fills, key=lambda fill: (fill.column, fill.row))
        for column, group in groupby(fills, lambda fill: fill.column):
            position = table.schema.get_field_index(names[column])
            field = table.field(position)
            column_fills = [fill._replace(row=fill.row - self.first_row) for fill in group]
            try:
                filled = _fill_column(table.column(position).combine_chunks(), column_fills)
            except pa.ArrowException:
                raise UserError(
                    f"column {quoted(field.name)} has the type {field.type}, which cannot hold "
                    "its imputed values. Name a .csv file with --out."
                ) from None
            table = table.set_column(position, field.with_type(filled.type), filled)
        with atomic_write(out) as temporary:
            write_table(table, temporary, use_deprecated_int96_timestamps=self.is_int96)


def _read_table(path: Path) -> tuple[pa.Table, bool]:
    """The table with the columns of all its parts, and whether its times stay Spark's INT96."""
    from pyarrow.dataset import ParquetFileFormat, dataset

    def read(unit: str) -> pa.Table:
        file_format = ParquetFileFormat(coerce_int96_timestamp_unit=unit)
        parts = dataset(path, format=file_format, partitioning="hive")
        limits.check_shape(parts.count_rows(), len(parts.schema))
        schemas = [parts.schema, *(part.physical_schema for part in parts.get_fragments())]
        schema = pa.unify_schemas(schemas, promote_options="permissive")
        return dataset(path, schema, file_format, partitioning="hive").to_table()

    table = read("ns")
    if not any(pa.types.is_timestamp(field.type) for field in table.schema):
        return table, False
    # Nanoseconds hold only the years from 1678 to 2261. Beyond them, INT96 wraps around silently.
    coarse = read("us")
    is_int96 = table.schema != coarse.schema
    for position, field in enumerate(coarse.schema):
        fine = table.column(position)
        if fine.type != field.type and fine.cast(field.type, safe=False) != coarse.column(position):
            table = table.set_column(position, field, coarse.column(position))
            is_int96 = False  # so that it does not wrap around for the next reader either
    return table, is_int96


def _as_frame(table: pa.Table) -> pd.DataFrame:
    # Integers with gaps would become floats, in which a long ID loses digits.
    kinds = filter(pa.types.is_integer, table.schema.types)
    integers = {kind: pd.ArrowDtype(kind) for kind in kinds}
    frame = table.to_pandas(types_mapper=integers.get)
    # pyarrow restores a category of words, but not one of numbers.
    for column in (table.schema.pandas_metadata or {}).get("columns", []):
        if column["pandas_type"] == "categorical" and column["name"] in frame.columns:
            frame[column["name"]] = frame[column["name"]].astype("category")
    return frame


def _fill_column(column: pa.Array, fills: list[Fill]) -> pa.Array:
    """The column with the fills in it, which are in the order of their rows."""
    kind = column.type
    if pa.types.is_dictionary(kind):  # its levels keep their order, and new ones come last
        cells = _fill_column(column.dictionary_decode(), fills)
        levels = pa.concat_arrays([column.dictionary, cells.drop_null()]).unique()
        codes = pc.index_in(cells, levels).cast(kind.index_type)
        return pa.DictionaryArray.from_arrays(codes, levels, ordered=kind.ordered)
    if pa.types.is_string_view(kind):  # few of pyarrow's functions take it
        return _fill_column(column.cast(pa.large_string()), fills).cast(kind)
    if pa.types.is_null(kind):  # a column without any value takes the type of its fills
        kind = pa.string() if fills[0].number is None else pa.float64()

    is_numeric = (
        pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    )
    new_cells = pa.array(
        [fill.text if fill.number is None or not is_numeric else fill.number for fill in fills]
    )
    if pa.types.is_integer(kind):
        new_cells = pc.round(new_cells.cast(pa.float64()))
    is_filled = np.zeros(len(column), dtype=bool)
    is_filled[[fill.row for fill in fills]] = True
    return pc.replace_with_mask(column.cast(kind), pa.array(is_filled), new_cells.cast(kind))
