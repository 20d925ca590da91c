"""Reading users' data: tables, arrays and folders of images, from files or from memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from pca2vae.data.dataset import Dataset
from pca2vae.data.schema import Schema
from pca2vae.errors import UserError
from pca2vae.io import arrays, images, sources, tables
from pca2vae.io.cells import Cells, scan
from pca2vae.io.options import ReadOptions


def read(path: Any, like: Schema | None = None, **settings: Any) -> Dataset:
    """A path, a DataFrame or an array. ``settings`` are those of ``ReadOptions``, and ``like`` asks
    for a fitted model's columns."""
    options = ReadOptions(**settings)
    if isinstance(path, pd.DataFrame):
        return tables.read(scan(sources.from_frame(path, options), options), options, like)[0]
    if not isinstance(path, str | PathLike | None):
        return arrays.from_array(path, None, options, like)
    with located(path) as path:
        if cells := table_cells(path, options):
            dataset = tables.read(cells, options, like)[0]
        elif path.is_dir() or path.suffix.lower() in images.SUFFIXES:
            dataset = images.read(path, options, like)
        elif path.suffix.lower() in arrays.SUFFIXES:
            dataset = arrays.read(path, options, like)
        else:
            known = ", ".join([*sources.BY_SUFFIX, *arrays.SUFFIXES])
            raise UserError(f"this kind of file is not read. Give a folder of images, or {known}.")
    dataset.files, dataset.source = dataset.files or [path], path
    return dataset


@contextmanager
def located(name: str | PathLike[str] | None) -> Iterator[Path]:
    """The path, with which any fault inside the block begins."""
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
    source = sources.BY_SUFFIX.get(path.suffix.lower())
    if path.is_dir():
        suffixes = {file.suffix.lower() for file in images.visible(path)}
        parts = suffixes & set(sources.PARQUET) and not suffixes & images.SUFFIXES
        source = sources.parquet if parts else None
    return scan(source(path, options), options) if source else None
