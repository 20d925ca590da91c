"""Reading users' data: tables, arrays and folders of images, from files or from memory.

Every command and estimator reads a table in the same three steps:

1. Its source (``delimited``, ``workbook``, ``parquet`` or ``frames``) gives a ``Sheet`` of cells.
2. ``rows`` finds the rows of data, with the help of ``header`` and ``totals``.
3. ``table`` finds the features and the gaps, with the help of ``columns`` and ``features``.

``filling`` then writes imputed values into those gaps, and nowhere else.

Each guess is written into the dataset's notes. Where a table could be read in two ways, the reader
raises an error that names the flag which decides.
"""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pca2vae.data.dataset import Dataset
from pca2vae.data.schema import Schema
from pca2vae.errors import UserError, counted, quoted, quoted_list
from pca2vae.io import arrays, frames, images, roles, table
from pca2vae.io.delimited import TextFile
from pca2vae.io.options import ReadOptions, as_flag
from pca2vae.io.parquet import ParquetFile
from pca2vae.io.table import MAX_NAMES_IN_NOTE, Source, Table
from pca2vae.io.workbook import Workbook

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
MAX_MAGNITUDE = 1e150  # a variance squares the values, and a float64 ends at about 1e308


def read(path: Any, like: Schema | None = None, **settings: Any) -> Dataset:
    """Read a file, a folder of images, an array, or a table of pandas, Polars or Arrow.

    ``settings`` are the fields of ``ReadOptions``. ``like`` is the schema of a fitted model. The
    data is then read as that model's was, and matched to its columns, levels or image size.
    """
    dataset, _ = _read_as_remembered(path, like, settings, as_table=False)
    return dataset


def read_table(path: Any, like: Schema | None = None, **settings: Any) -> Table:
    """Read a table as ``read`` does, with what it takes to fill its gaps. No row is dropped."""
    _, result = _read_as_remembered(path, like, settings | {"missing": None}, as_table=True)
    if result is None:
        raise UserError("only a table can be filled, and these are images.")
    return result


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


def open_table(path: Path, options: ReadOptions) -> Source | None:
    """The source of the table at ``path``, or None if it is not a table."""
    suffixes = {path.suffix.lower()}
    if path.is_dir():
        suffixes = {file.suffix.lower() for file in images.visible_files(path)}
    elif suffixes & {*TextFile.suffixes}:
        return TextFile(path, options)
    elif suffixes & {*WORKBOOK_SUFFIXES}:
        return Workbook(path, options)
    if suffixes & {*ParquetFile.suffixes} and not suffixes & images.SUFFIXES:
        return ParquetFile(path)
    return None


def _read_as_remembered(
    data: Any, like: Schema | None, settings: dict[str, Any], as_table: bool
) -> tuple[Dataset, Table | None]:
    """Read with the options that a model remembers, apart from those that the user gives.

    If that fails, the file may be laid out otherwise, and is read with ``na_values`` alone.
    """
    is_path = isinstance(data, str | PathLike | None)
    given = ReadOptions(**settings)
    remembered = like.reading if like else {}
    remembered = {name: value for name, value in remembered.items() if name not in given.remembered}
    codes = {name: value for name, value in remembered.items() if name == "na_values"}
    attempts = [remembered, codes] if is_path and remembered != codes else [codes]
    errors = []
    for attempt in attempts:
        flags = " ".join(as_flag(name, value) for name, value in attempt.items())
        note = f" It was read as the model's data was, with {flags}." if attempt else ""
        try:
            with naming_path_in_errors(data) if is_path else nullcontext(data) as source:
                dataset, result = _read(source, replace(given, **attempt), like, as_table)
        except UserError as error:
            errors.append(UserError(f"{error}{note}"))
            continue
        if note:
            dataset.notes.append(note.strip())
        return dataset, result
    raise errors[0]


def _read(
    data: Any, options: ReadOptions, like: Schema | None, as_table: bool
) -> tuple[Dataset, Table | None]:
    path = data if isinstance(data, Path) else None
    source, array, options = _open(data, options)
    if array is not None and (source := arrays.as_table(array, options, like, as_table)):
        options = replace(options, header="none", every_row=True)

    result = None
    if source:
        result = table.read_table(source, options, like)
        dataset = result.dataset
    elif array is not None:
        dataset = arrays.read(array, options, like)
    else:
        dataset = images.read(data, options, like)
    if path:
        dataset.files = dataset.files or [path]
        dataset.source = path
    if not like:
        dataset.schema = replace(dataset.schema, reading=options.remembered)
    for role, values in options.roles_by_row.items():
        roles.read_role_values(dataset, role, values, options, result.sheet if result else None)
    return _check_and_describe(dataset, options), result


def _open(data: Any, options: ReadOptions) -> tuple[Source | None, np.ndarray | None, ReadOptions]:
    """The data as a table's source or as an array. Images are neither."""
    if isinstance(data, pd.DataFrame):
        return frames.Frame(data), None, roles.align_roles(data, options)
    if not isinstance(data, Path):
        data = frames.to_pandas(data)
        if isinstance(data, pd.DataFrame):  # Polars and Arrow have no index to align by
            return frames.Frame(data), None, options
        return None, arrays.to_dense(data), options
    if data.suffix.lower() in arrays.SUFFIXES and data.is_file():
        array, options = arrays.load(data, options)
        return None, arrays.to_dense(array), options
    source = open_table(data, options)
    if not (source or data.is_dir() or data.suffix.lower() in images.SUFFIXES):
        suffixes = [*TextFile.suffixes, *WORKBOOK_SUFFIXES, *ParquetFile.suffixes, *arrays.SUFFIXES]
        raise UserError(
            f"this kind of file is not read. Give a folder of images, or {', '.join(suffixes)}."
        )
    return source, None, options


def _check_and_describe(dataset: Dataset, options: ReadOptions) -> Dataset:
    """Refuse infinite values, apply ``options.missing``, and say what was read."""
    columns = dataset.schema.columns
    dataset.impute_mean = options.missing == "mean" or not columns
    values = dataset.values
    limit = min(MAX_MAGNITUDE, float(np.finfo(values.dtype).max))
    if max(np.fmax.reduce(values, axis=None), -np.fmin.reduce(values, axis=None)) > limit:
        row, column = np.argwhere(np.abs(values) > limit)[0]
        feature = f"column {quoted(columns[column])}" if columns else f"pixel {column + 1}"
        raise UserError(
            f"{feature} is infinite or beyond {MAX_MAGNITUDE:g} at {dataset.describe_row(row)}. "
            "Correct it, or leave it empty."
        )

    is_missing = np.isnan(values)
    is_incomplete = is_missing.any(axis=1)
    if options.missing == "drop" and is_incomplete.any():
        if is_incomplete.all():
            raise UserError(
                "every row has a missing value. Leave out --missing drop, or pass --ignore."
            )
        dataset.warn(f"Rows dropped for missing values: {is_incomplete.sum():,}.")
        dataset = dataset.take(~is_incomplete)
    elif is_incomplete.any():
        how = "imputed with the training mean"
        how = how if dataset.impute_mean else "which models treat as unobserved"
        n_cells = counted(int(np.count_nonzero(is_missing)), "cell")
        n_rows = counted(is_incomplete.sum(), "row")
        dataset.notes.append(f"Missing values, {how}: {n_cells} in {n_rows}.")

    pairs = zip(columns, dataset.schema.levels, strict=False)
    if categories := [name for name, levels in pairs if levels]:
        dataset.notes.insert(0, f"Categories: {quoted_list(categories, MAX_NAMES_IN_NOTE)}.")
    if columns:
        shape = f"{counted(len(dataset.values), 'row')} and {counted(len(columns), 'column')}"
        dataset.notes.insert(0, f"Read {shape}: {quoted_list(columns, MAX_NAMES_IN_NOTE)}.")
    return dataset
