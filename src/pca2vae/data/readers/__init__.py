"""Reading users' files: tables, arrays and folders of images."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pca2vae.data.dataset import Dataset, Layout
from pca2vae.data.readers import arrays, images, sources, tables
from pca2vae.data.readers.options import Options
from pca2vae.errors import UserError


def read(path: str | Path | None, like: Layout | None = None, **settings: Any) -> Dataset:
    """``settings`` are those of ``Options``. ``like`` asks for a fitted model's features."""
    if not path:
        raise UserError("No data is named. Set data.path, or the variable PCA2VAE_DATA.")
    path, options = Path(path).expanduser(), Options(**settings)
    suffix = path.suffix.lower()
    if not path.exists():
        raise UserError(f"{path}: no such file or folder.")
    try:
        if path.is_dir() and _holds_parquet(path):
            dataset = tables.read(sources.parquet(path, options), options, like)
        elif path.is_dir() or suffix in images.SUFFIXES:
            dataset = images.read(path, options, like)
        elif suffix in arrays.SUFFIXES:
            dataset = arrays.read(path, options, like)
        elif suffix in sources.BY_SUFFIX:
            dataset = tables.read(sources.BY_SUFFIX[suffix](path, options), options, like)
        else:
            known = ", ".join([*sources.BY_SUFFIX, *arrays.SUFFIXES])
            raise UserError(f"this kind of file is not read. Give a folder of images, or {known}.")
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    dataset.files = dataset.files or [path]
    return dataset


def from_memory(data: Any, like: Layout | None = None, **settings: Any) -> Dataset:
    """A DataFrame or an array, read as the same data in a file would be."""
    options = Options(**settings)
    if isinstance(data, pd.DataFrame):
        return tables.read(sources.from_frame(data, options), options, like)
    return arrays.from_array(np.asarray(data), None, options, like)


def _holds_parquet(folder: Path) -> bool:
    suffixes = {file.suffix.lower() for file in images.visible(folder)}
    return bool(suffixes & set(sources.PARQUET)) and not suffixes & images.SUFFIXES
