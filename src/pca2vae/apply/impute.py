"""The command `impute`: fill a file's missing values, and keep every other cell as written."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pca2vae import io
from pca2vae.apply.imputation import impute_with_model, impute_with_neighbours
from pca2vae.apply.saved_model import load_scaled_model, print_notes
from pca2vae.data.dataset import Dataset
from pca2vae.data.schema import Schema
from pca2vae.errors import UserError
from pca2vae.io import tables, writing
from pca2vae.io.numbers import as_written
from pca2vae.io.options import ReadOptions
from pca2vae.metrics.scaled_model import ScaledModel
from pca2vae.selection.screening import mask_extreme_values


@dataclass(frozen=True)
class InputTable:
    """The model's columns of a file, and what is needed to write the whole file back."""

    dataset: Dataset  # the model's columns, as numbers
    missing: np.ndarray  # (rows, model columns): the values to impute
    cells: pd.DataFrame  # (rows, file columns): every cell as it was read
    file_columns: list[int]  # the position in the file of each of the model's columns
    header: list[str] | None
    separator: str | None = None  # None unless the file is delimited text
    decimal_mark: str = "."


def impute(
    model_path: Path,
    path: Path,
    out: Path | None,
    force: bool,
    read_options: Mapping[str, Any],
    alone: bool,
) -> None:
    """Write the file back with the missing values in the model's columns imputed.

    With ``alone``, the model's predictions are not corrected by the file's similar rows.
    """
    scaled_model = load_scaled_model(model_path)
    schema = scaled_model.data.schema
    writing.check_output(out, force, [path, model_path], table=True)
    if schema.image_shape:
        raise UserError("impute fills a table, and this model is for images.")
    table = _read_table(path, schema, read_options)
    print_notes(table.dataset, scaled_model.data.preprocessing)

    imputed = _imputed_values(table.dataset, scaled_model, alone)
    text = _cells_with_imputed_values(table, imputed)
    transposed = read_options.get("transpose", False)
    writing.write_cells(out, text, table.header, table.separator, transposed)
    print(f"Imputed {table.missing.sum():,} missing values.", file=sys.stderr)


def _read_table(path: Path, schema: Schema, read_options: Mapping[str, Any]) -> InputTable:
    options = ReadOptions(**read_options, verbatim=True)
    with io.naming_path_in_errors(path) as source:
        cells = io.table_cells(source, options)
        if cells:
            dataset, file_columns = tables.read(cells, options, schema)
    if not cells:
        return _read_array(path, schema, read_options)

    # A level that the model does not know is NaN in the dataset, but is not missing in the file.
    empty_in_file = ~cells.is_text & np.isnan(cells.values)
    sheet = cells.sheet
    is_delimited_text = sheet.unit == "line"
    return InputTable(
        dataset,
        missing=np.isnan(dataset.values) & empty_in_file[:, file_columns],
        cells=cells.frame.iloc[:, : len(cells.names)],
        file_columns=file_columns,
        header=sheet.names,
        separator=sheet.separator if is_delimited_text else None,
        decimal_mark=sheet.decimal_mark or ".",
    )


def _read_array(path: Path, schema: Schema, read_options: Mapping[str, Any]) -> InputTable:
    """Read an array, which has the model's columns and no others."""
    dataset = io.read(path, schema, **read_options)
    return InputTable(
        dataset,
        missing=np.isnan(dataset.values),
        cells=schema.to_frame(dataset.values),
        file_columns=list(range(len(schema.columns))),
        header=list(schema.columns),
    )


def _imputed_values(dataset: Dataset, scaled_model: ScaledModel, alone: bool) -> pd.DataFrame:
    """The model's columns in the user's units, with no value missing."""
    preprocessing = scaled_model.data.preprocessing
    schema = preprocessing.schema

    def predict(rows: np.ndarray) -> np.ndarray:
        return scaled_model.decode(scaled_model.encode(rows))

    # An extreme value, such as a typo, would distort the predictions for the rest of its row.
    without_extremes, _ = mask_extreme_values(dataset)
    X = preprocessing.transform(without_extremes.values, keep_missing=True)
    complete = (
        impute_with_model(X, predict) if alone else impute_with_neighbours(X, predict, schema)
    )
    return schema.to_frame(preprocessing.inverse_transform(complete))


def _cells_with_imputed_values(table: InputTable, imputed: pd.DataFrame) -> pd.DataFrame:
    """Every cell of the file as text, with an imputed value in place of each missing one."""
    text = table.cells.astype(object).map(_original_text)
    for model_column, file_column in enumerate(table.file_columns):
        missing = table.missing[:, model_column]
        values = imputed.iloc[missing, model_column]
        text.iloc[missing, file_column] = [
            _imputed_text(value, table.decimal_mark) for value in values
        ]
    return text


def _original_text(cell: Any) -> str:
    return cell if isinstance(cell, str) else as_written(cell)


def _imputed_text(value: str | float, decimal_mark: str) -> str:
    """A level by its name, and a number to the seven digits that float32 holds."""
    if isinstance(value, str):
        return value
    return f"{value:.7g}".replace(".", decimal_mark)
