"""Using a saved model on new files, in the user's own units."""

import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pca2vae.comparison import writing
from pca2vae.data import readers
from pca2vae.data.dataset import Dataset, row_numbers
from pca2vae.data.numbers import as_written
from pca2vae.data.prepared import Prepared
from pca2vae.data.readers import limits, tables
from pca2vae.data.readers.options import Options
from pca2vae.data.screening import screened
from pca2vae.errors import UserError, listed
from pca2vae.evaluation.imputation import imputed
from pca2vae.evaluation.view import View
from pca2vae.models.common.pipeline import unpacked
from pca2vae.models.common.storage import load

Reading = Mapping[str, Any]


def encode(model_path: Path, path: Path, out: Path | None, force: bool, reading: Reading) -> None:
    view = _loaded(model_path)
    writing.check_free(out, force, [path, model_path], table=True)
    dataset = _told(readers.read(path, view.data.layout, **reading), view)
    codes = view.encode(_input(dataset, view).astype(np.float64))
    names = [f"z{unit}" for unit in range(1, codes.shape[1] + 1)]
    writing.rows(out, dataset, pd.DataFrame(codes, columns=names))


def reconstruct(
    model_path: Path, path: Path, out: Path | None, force: bool, reading: Reading
) -> None:
    """Also gives each row's mean squared error, in standardized units. A gap has none."""
    view = _loaded(model_path)
    layout, preprocessing = view.data.layout, view.data.preprocessing
    writing.check_free(out, force, [path, model_path], table=not layout.image_shape)
    dataset = _told(readers.read(path, layout, **reading), view)
    codes = view.encode(_input(dataset, view))
    errors = view.row_errors(preprocessing.transform(dataset.values, keep_gaps=True), codes)
    rebuilt = preprocessing.inverse_transform(view.decode(codes))
    if out and layout.image_shape:
        names, inputs = dataset.names.astype(str).tolist(), [*dataset.files, model_path]
        writing.images(out, names, rebuilt, layout, inputs)
        writing.rows(out / "errors.csv", dataset, pd.DataFrame({"error": errors}))
    else:
        table = layout.frame(rebuilt)
        table[writing.unused("error", layout.columns)] = errors
        writing.rows(out, dataset, table)


def sample(model_path: Path, n: int, seed: int, out: Path | None, force: bool) -> None:
    view = _loaded(model_path)
    layout = view.data.layout
    writing.check_free(out, force, [model_path], table=not layout.image_shape)
    limits.check_shape(n, view.model.n_features_in_)
    values = view.sample(n, seed)
    if out and layout.image_shape:
        names = [f"sample-{number}" for number in row_numbers(n)]
        writing.images(out, names, values, layout, [model_path])
    else:
        writing.rows(out, Dataset(values, layout, row_numbers(n)), layout.frame(values))


def impute(
    model_path: Path, path: Path, out: Path | None, force: bool, reading: Reading, alone: bool
) -> None:
    """The file's own cells, with the gaps in the model's columns filled."""
    view = _loaded(model_path)
    layout, preprocessing = view.data.layout, view.data.preprocessing
    writing.check_free(out, force, [path, model_path], table=True)
    if layout.image_shape:
        raise UserError("impute fills a table, and this model is for images.")
    options = Options(**reading, verbatim=True)
    with readers.located(path) as source:
        if cells := readers.table_cells(source, options):
            dataset, used = tables.read(cells, options, layout)
    if not cells:  # an array, which has no other cells
        dataset, used = readers.read(path, layout, **reading), list(range(len(layout.columns)))
    X = preprocessing.transform(screened(_told(dataset, view))[0].values, keep_gaps=True)
    whole = imputed(X, lambda rows: view.decode(view.encode(rows)), layout, not alone)
    filled = layout.frame(preprocessing.inverse_transform(whole))
    table = cells.frame.iloc[:, : len(cells.names)] if cells else layout.frame(dataset.values)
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
    header = sheet.names if sheet else list(layout.columns)
    writing.cells(
        out,
        text,
        header,
        sheet.separator if sheet and sheet.unit == "line" else None,
        options.transpose,
    )
    print(f"Filled {count:,} cells.", file=sys.stderr)


def _loaded(path: Path) -> View:
    """In standardized units, even where the model's own are not."""
    model, preprocessing = unpacked(load(path))
    return View(model, Prepared({}, replace(preprocessing, bounds=None), "none", "files"))


def _input(dataset: Dataset, view: View) -> np.ndarray:
    return replace(view.data.preprocessing, fills=dataset.fills).transform(dataset.values)


def _told(dataset: Dataset, view: View) -> Dataset:
    preprocessing, layout = view.data.preprocessing, view.data.layout
    if layout.columns:
        constant = layout.gather(preprocessing.deviation) == 0
        usual = layout.likeliest(preprocessing.mean[None])
        changed = (~np.isclose(dataset.values, usual, 1e-6, 0) & ~np.isnan(dataset.values)).any(
            axis=0
        )
        if names := [layout.columns[at] for at in np.flatnonzero(constant & changed)]:
            dataset.notes.append(
                f"Constant in training, so ignored although it differs here: {listed(names)}."
            )
    print(*dataset.notes, sep="\n", file=sys.stderr)
    return dataset
