"""Reading users' data: tables, arrays and folders of images, from files or from memory.

A table is read in three steps:

1. ``sources`` turns a file into a ``Sheet``: the cells below the header, not yet interpreted.
2. ``cells`` parses the numbers, and skips the rows that are not data.
3. ``tables`` decides what each column is, and builds the ``Dataset``.

Each guess is written into the dataset's notes. Where a file could be read in two ways, the reader
raises an error that names the flag which decides.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from pca2vae.data.dataset import Dataset
from pca2vae.data.schema import Schema
from pca2vae.errors import UserError
from pca2vae.io import arrays, frames, images, sources, tables
from pca2vae.io.cells import Cells, parse_sheet
from pca2vae.io.options import ReadOptions
from pca2vae.io.rows import assign_roles
from pca2vae.io.sheet import sheet_from_frame


def read(path: Any, like: Schema | None = None, **settings: Any) -> Dataset:
    """Read a file, a folder of images, an array, or a table of pandas, Polars or Arrow.

    ``like`` is the schema of a fitted model: the data is then matched to that model's columns,
    levels or image size. ``settings`` are the fields of ``ReadOptions``.
    """
    options = ReadOptions(**settings)
    data = frames.to_pandas(path)
    if isinstance(data, pd.DataFrame):
        if isinstance(path, pd.DataFrame):  # the others have no index
            options = frames.align_roles(data, options)
        cells = parse_sheet(sheet_from_frame(data, options), options)
        return tables.read(cells, options, like).dataset
    if not isinstance(path, str | PathLike | None):
        return arrays.from_array(data, options, like)
    with naming_path_in_errors(path) as source:
        dataset = _read_path(source, options, like)
    dataset.files = dataset.files or [source]
    dataset.source = source
    return dataset


@contextmanager
def naming_path_in_errors(name: str | PathLike[str] | None) -> Iterator[Path]:
    """Yield a path that exists, and put it in front of any ``UserError`` raised in the block."""
    if not name:
        raise UserError("No data is named. Set data.path, or the variable PCA2VAE_DATA.")
    path = Path(name).expanduser()
    try:
        if not path.exists():
            raise UserError("no such file or folder.")
        yield path
    except UserError as error:
        raise UserError(f"{path}: {error}") from None


def table_cells(path: Path, options: ReadOptions) -> Cells | None:
    """The parsed cells of the table at ``path``, or None if it is not a table."""
    read_sheet = sources.READER_BY_SUFFIX.get(path.suffix.lower())
    if path.is_dir():
        read_sheet = sources.read_parquet if _is_parquet_folder(path) else None
    if read_sheet is None:
        return None
    return parse_sheet(read_sheet(path, options), options)


def _read_path(path: Path, options: ReadOptions, model_schema: Schema | None) -> Dataset:
    cells = table_cells(path, options)
    if cells is not None:
        return tables.read(cells, options, model_schema).dataset
    if path.is_dir() or path.suffix.lower() in images.SUFFIXES:
        dataset = images.read(path, options, model_schema)
        assign_roles(dataset, options)
        return dataset
    if path.suffix.lower() in arrays.SUFFIXES:
        return arrays.read(path, options, model_schema)
    suffixes = ", ".join([*sources.READER_BY_SUFFIX, *arrays.SUFFIXES])
    raise UserError(f"this kind of file is not read. Give a folder of images, or {suffixes}.")


def _is_parquet_folder(folder: Path) -> bool:
    """Whether the folder holds Parquet files and no images."""
    suffixes = {file.suffix.lower() for file in images.visible_files(folder)}
    has_parquet = not suffixes.isdisjoint(sources.PARQUET_SUFFIXES)
    return has_parquet and suffixes.isdisjoint(images.SUFFIXES)
