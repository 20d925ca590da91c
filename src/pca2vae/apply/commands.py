"""Using a saved model on new files, in the user's own units."""

import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pca2vae import io
from pca2vae.apply.imputation import imputed
from pca2vae.apply.pipeline import unpacked
from pca2vae.data.dataset import Dataset, row_numbers
from pca2vae.data.prepared import Prepared
from pca2vae.errors import UserError, quoted_list
from pca2vae.io import limits, tables, writing
from pca2vae.io.numbers import as_written
from pca2vae.io.options import ReadOptions
from pca2vae.metrics.scaled_model import ScaledModel
from pca2vae.models.common.storage import load
from pca2vae.selection.screening import screened

Reading = Mapping[str, Any]


def encode(model_path: Path, path: Path, out: Path | None, force: bool, reading: Reading) -> None:
    scaled_model = _loaded(model_path)
    writing.check_free(out, force, [path, model_path], table=True)
    dataset = _told(io.read(path, scaled_model.data.schema, **reading), scaled_model)
    codes = scaled_model.encode(_input(dataset, scaled_model).astype(np.float64))
    names = [f"z{unit}" for unit in range(1, codes.shape[1] + 1)]
    writing.rows(out, dataset, pd.DataFrame(codes, columns=names))


def reconstruct(
    model_path: Path, path: Path, out: Path | None, force: bool, reading: Reading
) -> None:
    """Also gives each row's mean squared error, in standardized units. A gap has none."""
    scaled_model = _loaded(model_path)
    schema, preprocessing = scaled_model.data.schema, scaled_model.data.preprocessing
    writing.check_free(out, force, [path, model_path], table=not schema.image_shape)
    dataset = _told(io.read(path, schema, **reading), scaled_model)
    codes = scaled_model.encode(_input(dataset, scaled_model))
    errors = scaled_model.row_errors(
        preprocessing.transform(dataset.values, keep_missing=True), codes
    )
    rebuilt = preprocessing.inverse_transform(scaled_model.decode(codes))
    if out and schema.image_shape:
        names, inputs = dataset.names.astype(str).tolist(), [*dataset.files, model_path]
        writing.images(out, names, rebuilt, schema, inputs)
        writing.rows(out / "errors.csv", dataset, pd.DataFrame({"error": errors}))
    else:
        table = schema.to_frame(rebuilt)
        table[writing.unused("error", schema.columns)] = errors
        writing.rows(out, dataset, table)


def sample(model_path: Path, n: int, seed: int, out: Path | None, force: bool) -> None:
    scaled_model = _loaded(model_path)
    schema = scaled_model.data.schema
    writing.check_free(out, force, [model_path], table=not schema.image_shape)
    limits.check_shape(n, scaled_model.model.n_features_in_)
    values = scaled_model.sample(n, seed)
    if out and schema.image_shape:
        names = [f"sample-{number}" for number in row_numbers(n)]
        writing.images(out, names, values, schema, [model_path])
    else:
        writing.rows(out, Dataset(values, schema, row_numbers(n)), schema.to_frame(values))


def impute(
    model_path: Path, path: Path, out: Path | None, force: bool, reading: Reading, alone: bool
) -> None:
    """The file's own cells, with the gaps in the model's columns filled."""
    scaled_model = _loaded(model_path)
    schema, preprocessing = scaled_model.data.schema, scaled_model.data.preprocessing
    writing.check_free(out, force, [path, model_path], table=True)
    if schema.image_shape:
        raise UserError("impute fills a table, and this model is for images.")
    options = ReadOptions(**reading, verbatim=True)
    with io.located(path) as source:
        if cells := io.table_cells(source, options):
            dataset, used = tables.read(cells, options, schema)
    if not cells:  # an array, which has no other cells
        dataset, used = io.read(path, schema, **reading), list(range(len(schema.columns)))
    X = preprocessing.transform(screened(_told(dataset, scaled_model))[0].values, keep_missing=True)
    whole = imputed(
        X, lambda rows: scaled_model.decode(scaled_model.encode(rows)), schema, not alone
    )
    filled = schema.to_frame(preprocessing.inverse_transform(whole))
    table = cells.frame.iloc[:, : len(cells.names)] if cells else schema.to_frame(dataset.values)
    sheet = cells.sheet if cells else None
    text = table.astype(object).map(
        lambda cell: cell if isinstance(cell, str) else as_written(cell)
    )
    count = 0
    for place, at in enumerate(used):
        # A level that the model does not know is no gap in the file.
        gaps = np.isnan(dataset.values[:, place])
        if cells:
            gaps &= ~cells.text[:, at] & np.isnan(cells.values[:, at])
        mark = sheet.mark if sheet and sheet.mark else "."
        new = filled.iloc[gaps, place]
        text.iloc[gaps, at] = [
            v if isinstance(v, str) else f"{v:.7g}".replace(".", mark) for v in new
        ]
        count += gaps.sum()
    header = sheet.names if sheet else list(schema.columns)
    writing.cells(
        out,
        text,
        header,
        sheet.separator if sheet and sheet.unit == "line" else None,
        options.transpose,
    )
    print(f"Filled {count:,} cells.", file=sys.stderr)


def _loaded(path: Path) -> ScaledModel:
    """In standardized units, even where the model's own are not."""
    model, preprocessing = unpacked(load(path))
    return ScaledModel(model, Prepared({}, replace(preprocessing, bounds=None), "none", "files"))


def _input(dataset: Dataset, scaled_model: ScaledModel) -> np.ndarray:
    return replace(scaled_model.data.preprocessing, impute_mean=dataset.impute_mean).transform(
        dataset.values
    )


def _told(dataset: Dataset, scaled_model: ScaledModel) -> Dataset:
    preprocessing, schema = scaled_model.data.preprocessing, scaled_model.data.schema
    if schema.columns:
        constant = schema.sum_per_column(preprocessing.deviation) == 0
        usual = schema.from_one_hot(preprocessing.mean[None])
        changed = (~np.isclose(dataset.values, usual, 1e-6, 0) & ~np.isnan(dataset.values)).any(
            axis=0
        )
        if names := [schema.columns[at] for at in np.flatnonzero(constant & changed)]:
            dataset.notes.append(
                f"Constant in training, so ignored although it differs here: {quoted_list(names)}."
            )
    print(*dataset.notes, sep="\n", file=sys.stderr)
    return dataset
