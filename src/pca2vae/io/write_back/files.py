"""Writing a user's own file back, with imputed values in its missing cells and no other change.

``read_table`` reads a file as any command does, and remembers where each cell came from.
``write_table`` formats each imputed value like the rest of its column. A formatted value with its
position is a *fill*. The class for that type of file then writes the fills.
"""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pca2vae import io
from pca2vae.data.dataset import Dataset
from pca2vae.data.ranges import ColumnRanges
from pca2vae.data.schema import Schema
from pca2vae.data.transforms import numeric_columns
from pca2vae.errors import UserError
from pca2vae.io import sources, tables
from pca2vae.io.cells import Cells
from pca2vae.io.numbers import as_written, parse
from pca2vae.io.options import NO_LABEL, ReadOptions
from pca2vae.io.write_back.grid import CSV_SUFFIXES, Fill, Grid, Place
from pca2vae.io.write_back.numbers import NumberFormat
from pca2vae.io.write_back.parquet import ParquetFile
from pca2vae.io.write_back.plain_numbers import read_text_cells
from pca2vae.io.write_back.text import TextFile
from pca2vae.support.files import check_can_be_folder, check_not_inputs

FORMAT_SAMPLE_CELLS = 1000  # of each column; enough to show how it is written
MIN_CELLS_FOR_PRECISION = 10  # fewer cells, such as 5 and 12, may be round by chance

File = TextFile | Grid | ParquetFile


class ColumnStyle(NamedTuple):
    """How a file writes a column of numbers."""

    number_format: NumberFormat
    is_text: bool  # whether the numbers are stored as text, as "5%" may be even in a workbook
    example: Place | None  # a known cell


@dataclass(frozen=True)
class InputTable:
    """A file's features, and what is needed to write the whole file back."""

    dataset: Dataset
    #: (rows, columns): the cells to fill. A level that the model does not know is NaN in the
    #: dataset, but is not missing here.
    missing: np.ndarray
    written: pd.DataFrame  # the dataset's cells as the file has them, without the empty rows
    file: File
    row_positions: np.ndarray  # (rows,) the position in the file of each row of the dataset
    column_positions: np.ndarray  # (columns,) likewise for each column
    transposed: bool
    decimal_mark: str = "."

    def place(self, row: int, column: int) -> Place:
        """Where a cell of the dataset is in the file."""
        place = Place(int(self.row_positions[row]), int(self.column_positions[column]))
        return Place(place.column, place.row) if self.transposed else place

    @cached_property
    def styles(self) -> dict[int, ColumnStyle]:
        """The style of each column of numbers that has missing cells."""
        columns = numeric_columns(self.dataset.values, self.dataset.schema)
        incomplete = [column for column in columns if self.missing[:, column].any()]
        return {column: _column_style(self, column) for column in incomplete}


def check_output(out: Path | None, force: bool, path: Path, other_inputs: list[Path]) -> None:
    """Refuse an ``out`` that cannot hold the table at ``path``, or that must not be replaced."""
    if out is None:
        return
    suffix = path.suffix.lower()
    if suffix in sources.DELIMITED_SUFFIXES:
        same_type: tuple[str, ...] = sources.DELIMITED_SUFFIXES
    elif suffix in sources.PARQUET_SUFFIXES or path.is_dir():
        same_type = sources.PARQUET_SUFFIXES
    else:
        same_type = (suffix,) if suffix in (".xlsx", ".xlsm") else ()
    allowed = dict.fromkeys([*CSV_SUFFIXES, *same_type])
    if out.is_dir() or out.suffix.lower() not in allowed:
        raise UserError(f"--out {out} must name a file that ends in one of: {', '.join(allowed)}.")
    inputs = [file for file in [path, *path.rglob("*"), *other_inputs] if file.exists()]
    check_not_inputs([out], inputs)
    check_can_be_folder(out.parent)
    if out.exists() and not force:
        raise UserError(f"{out} exists. Pick another --out, or pass --force to write over it.")


def read_table(path: Path, schema: Schema | None, read_options: Mapping[str, Any]) -> InputTable:
    """Read a table or an array, with the columns and levels of a model's schema if one is given."""
    options = ReadOptions(**read_options, verbatim=True)
    with io.naming_path_in_errors(path) as source:
        read_cells = read_text_cells if _is_text_file(source) else io.table_cells
        cells = read_cells(source, options)
        if cells:
            return _table_of_cells(source, cells, options, schema)
    return _table_of_array(path, schema, read_options)


def write_table(
    table: InputTable, values: np.ndarray, ranges: ColumnRanges, out: Path | None
) -> int:
    """Write the file with ``values`` in its missing cells, and return how many were filled.

    ``values`` is (rows, columns), as in the dataset. Rounding keeps them within ``ranges``.
    An ``out`` of None means standard output.
    """
    levels = table.dataset.schema.levels
    replacements = []
    for column in np.flatnonzero(table.missing.any(axis=0)).tolist():
        rows = np.flatnonzero(table.missing[:, column] & ~np.isnan(values[:, column]))
        imputed = dict(zip(rows.tolist(), values[rows, column].tolist(), strict=True))
        if levels and levels[column]:
            replacements += _level_replacements(table, column, imputed)
        else:
            replacements += _number_replacements(table, column, imputed, ranges)
    return table.file.write(replacements, out)


def _is_text_file(path: Path) -> bool:
    return path.suffix.lower() in sources.DELIMITED_SUFFIXES and path.is_file()


def _table_of_cells(
    path: Path, cells: Cells, options: ReadOptions, schema: Schema | None
) -> InputTable:
    is_missing = ~cells.is_text & np.isnan(cells.values)
    dataset, features = tables.read(cells, options, schema)
    file, sheet_rows, sheet_columns = _open_file(path, cells, options)
    table = InputTable(
        dataset,
        missing=is_missing[:, features] & np.isnan(dataset.values),
        written=cells.frame.iloc[:, features],
        file=file,
        row_positions=sheet_rows[cells.sheet.frame.index.get_indexer(cells.frame.index)],
        column_positions=sheet_columns[features],
        transposed=options.transpose,
        decimal_mark=cells.sheet.decimal_mark or ".",
    )
    return _with_empty_rows(table, _empty_rows(table, cells, sheet_rows))


def _open_file(
    path: Path, cells: Cells, options: ReadOptions
) -> tuple[File, np.ndarray, np.ndarray]:
    """The file, and the position in it of each row and each column of ``cells.sheet``."""
    frame = cells.sheet.frame
    # The sheet's rows are numbered from 1, as lines of the file or, if transposed, as its columns.
    numbers = frame.index.to_numpy()
    rows = numbers - 1
    columns = np.arange(frame.shape[1])

    if _is_text_file(path):
        text = TextFile(path, options)
        if options.transpose:
            return text, rows, text.positions_of(frame.set_axis(rows).T)
        return text, text.positions_of(frame), columns

    if path.suffix.lower() in sources.WORKBOOK_SUFFIXES:
        from pca2vae.io.write_back.excel import Workbook  # it loads openpyxl, which is slow

        first_column = int(frame.columns[0]) - 1 if options.transpose else 0
        return Workbook(path, options), rows, first_column + columns

    # The reader may see pandas' index as more or fewer columns, so these are counted from the end.
    parquet = ParquetFile(path)
    width = parquet.table.num_columns
    if options.transpose:
        return parquet, rows + width - numbers[-1], int(frame.columns[0]) + columns
    return parquet, np.arange(len(frame)) + 1, columns + width - len(columns)


def _table_of_array(
    path: Path, schema: Schema | None, read_options: Mapping[str, Any]
) -> InputTable:
    """An array as a table, below a header that names its columns."""
    options = ReadOptions(**read_options)
    dataset = io.read(path, schema, **read_options)
    if dataset.schema.image_shape:
        raise UserError("impute fills a table, and these are images.")
    missing = np.isnan(dataset.values)
    for column, texts in dataset.texts.items():
        missing[:, column] &= [parse(as_written(text), ".") is not None for text in texts]

    written = _array_as_written(dataset)
    whole = written
    if options.roles or options.ignore:  # these columns are not features, but they come back too
        unnamed = io.read(path, array=options.array, transpose=options.transpose)
        if set(written.columns) < set(unnamed.schema.columns):
            whole = _array_as_written(unnamed)

    grid = np.vstack([whole.columns, whole.to_numpy(object)])
    return InputTable(
        dataset,
        missing,
        written,
        file=Grid((grid.T if options.transpose else grid).tolist()),
        row_positions=np.arange(len(written)) + 1,
        column_positions=whole.columns.get_indexer(written.columns),
        transposed=options.transpose,
    )


def _array_as_written(dataset: Dataset) -> pd.DataFrame:
    values = dataset.values
    if values.dtype == np.float32:
        values = values.astype(str).astype(float)  # 0.1, and not 0.10000000149011612
    written = pd.DataFrame(values, columns=dataset.schema.columns, copy=True)
    for column, texts in dataset.texts.items():
        written.isetitem(column, texts)
    return written


def _empty_rows(table: InputTable, cells: Cells, sheet_rows: np.ndarray) -> list[int]:
    """The positions in the file of the rows of data whose cells are all empty, as in ",,,".

    The reader skips such rows. A blank line is not one of them, and nor is an empty row that
    only sets a title or a footer apart.
    """
    is_skipped = ~np.isin(sheet_rows, table.row_positions)
    skipped = sheet_rows[is_skipped]
    is_empty = (cells.sheet.frame[is_skipped].map(as_written).to_numpy() == "").all(axis=1)
    is_inside = skipped < table.row_positions[-1]
    if table.transposed or not isinstance(table.file, TextFile):
        return skipped[is_empty & is_inside].tolist()

    has_footer = (~is_empty & ~is_inside).any()
    rows = skipped[is_empty & (is_inside | ~has_footer)].tolist()
    top = int(sheet_rows[0])
    while top > 0 and table.file.is_empty(top - 1):
        top -= 1
    if cells.sheet.names or top == 0:
        rows += range(top, sheet_rows[0])
    return sorted(row for row in rows if not table.file.is_blank_line(row))


def _with_empty_rows(table: InputTable, positions: list[int]) -> InputTable:
    """The table with a row of missing values at its end for each of these rows of the file."""
    dataset = table.dataset
    if not positions:
        return table
    if dataset.times is not None:
        dataset.notes.append(f"Empty rows, left empty since they have no time: {len(positions):,}.")
        return table

    def extend(array: np.ndarray, value: Any) -> np.ndarray:
        return np.concatenate([array, np.full((len(positions), *array.shape[1:]), value)])

    assert dataset.lines is not None
    numbers = np.array(positions) + 1
    extended = replace(
        dataset,
        values=extend(dataset.values, np.nan),
        names=extend(dataset.names, dataset.names[-1]),
        lines=np.concatenate([dataset.lines, numbers]),
        labels=None if dataset.labels is None else extend(dataset.labels, NO_LABEL),
        groups=None if dataset.groups is None else extend(dataset.groups, ""),
        texts={column: extend(texts, "") for column, texts in dataset.texts.items()},
        notes=[*dataset.notes, f"Empty rows, filled with typical values: {len(positions):,}."],
    )
    return replace(
        table,
        dataset=extended,
        missing=extend(table.missing, True),
        row_positions=np.concatenate([table.row_positions, positions]),
    )


def _known_cells(table: InputTable, column: int, is_wanted: np.ndarray) -> dict[int, Any]:
    """A sample of a column's cells where the mask ``is_wanted`` is true, keyed by row."""
    rows = np.flatnonzero(is_wanted)
    step = len(rows) // FORMAT_SAMPLE_CELLS + 1
    sample = rows[::step]
    cells = table.written.iloc[sample, column].to_numpy()
    return dict(zip(sample.tolist(), cells, strict=True))


def _column_style(table: InputTable, column: int) -> ColumnStyle:
    """The style of a column of numbers, judged by a sample of its known cells."""
    cells = _known_cells(table, column, ~np.isnan(table.dataset.values[:, column]))
    is_text = isinstance(table.file, TextFile) or _are_mostly_text(cells.values())
    distinct_texts = list(dict.fromkeys(map(as_written, cells.values())))
    number_format = NumberFormat.of(distinct_texts, table.decimal_mark if is_text else ".")
    shows_no_decimals = number_format.max_decimals == 0 and not number_format.is_percent
    if shows_no_decimals and len(cells) < MIN_CELLS_FOR_PRECISION:
        number_format = replace(number_format, max_decimals=None)
    example = table.place(next(iter(cells)), column) if cells else None
    return ColumnStyle(number_format, is_text, example)


def _are_mostly_text(cells: Collection[Any]) -> bool:
    return sum(isinstance(cell, str) for cell in cells) > len(cells) / 2


def _level_replacements(table: InputTable, column: int, imputed: dict[int, float]) -> list[Fill]:
    """Fills for a category, spelled as the file most often does, or else as the model does."""
    values = table.dataset.values[:, column]
    known_rows = np.flatnonzero(~np.isnan(values))
    any_example = table.place(known_rows[0], column) if len(known_rows) else None

    fill_by_level = {}
    for level in set(imputed.values()):
        cells = _known_cells(table, column, values == level)
        if cells:
            [(cell, _)] = Counter(cells.values()).most_common(1)
            example: Place | None = table.place(next(iter(cells)), column)
        else:
            cell = table.dataset.schema.levels[column][int(level)]
            example = any_example
        value = cell.strip() if isinstance(cell, str) else cell
        fill_by_level[level] = (as_written(cell), value, example)
    return [Fill(table.place(row, column), *fill_by_level[level]) for row, level in imputed.items()]


def _number_replacements(
    table: InputTable, column: int, imputed: dict[int, float], ranges: ColumnRanges
) -> list[Fill]:
    """Fills for a column of numbers, with its digits, its separators and its unit."""
    number_format, is_text, example = table.styles[column]
    low = float(ranges.minimum[column])
    high = float(ranges.maximum[column])
    replacements = []
    for row, value in imputed.items():
        rounded = number_format.round(value, low, high)
        text = number_format.write(rounded)
        replacements.append(
            Fill(table.place(row, column), text, text if is_text else rounded, example)
        )
    return replacements
