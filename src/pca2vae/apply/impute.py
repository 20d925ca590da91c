"""The command `impute`: fill a file's missing values, and keep every other cell as written."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from pca2vae.apply.imputation import impute_with_model, impute_with_neighbours
from pca2vae.apply.new_data import check_new_data
from pca2vae.apply.saved_model import load_scaled_model, print_notes
from pca2vae.data.ranges import ColumnRanges
from pca2vae.data.transforms import numeric_columns
from pca2vae.errors import UserError
from pca2vae.io import write_back
from pca2vae.metrics.scaled_model import ScaledModel

MIN_VALUES_FOR_RANGE = 20  # one new value in ten falls outside the range of so many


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
    preprocessing = scaled_model.data.preprocessing
    write_back.check_output(out, force, path, [model_path])
    if preprocessing.schema.image_shape:
        raise UserError("impute fills a table, and this model is for images.")
    table = write_back.read_table(path, preprocessing.schema, read_options)
    print_notes(table.dataset, preprocessing)

    # An extreme value, such as a typo, would distort the predictions for the rest of its row.
    screened, warnings = check_new_data(table.dataset, preprocessing)
    for warning in warnings:
        print(f"Warning: {warning}", file=sys.stderr)
    ranges = preprocessing.ranges or _ranges_in_file(screened.values)
    imputed = ranges.nearest_possible(_predict(screened.values, scaled_model, alone))
    n_filled = write_back.write_table(table, imputed, ranges, out)
    print(f"Imputed {n_filled:,} missing values.", file=sys.stderr)


def _predict(values: np.ndarray, scaled_model: ScaledModel, alone: bool) -> np.ndarray:
    """The (rows, columns) values in the user's units, with a prediction in place of each NaN."""
    preprocessing = scaled_model.data.preprocessing

    def predict(rows: np.ndarray) -> np.ndarray:
        return scaled_model.decode(scaled_model.encode(rows))

    X = preprocessing.transform(values, keep_missing=True)
    if alone:
        complete = impute_with_model(X, predict)
    else:
        complete = impute_with_neighbours(X, predict, preprocessing.schema)
    predicted = preprocessing.inverse_transform(complete)
    numeric = numeric_columns(values, preprocessing.schema)
    predicted[:, numeric] *= preprocessing.size_factors(values)  # counts get their row's total
    return predicted


def _ranges_in_file(values: np.ndarray) -> ColumnRanges:
    """The file's own ranges, for a model file that has none. A column of few values sets none."""
    ranges = ColumnRanges.of(values)
    has_enough = (~np.isnan(values)).sum(axis=0) >= MIN_VALUES_FOR_RANGE
    return ColumnRanges(
        minimum=np.where(has_enough, ranges.minimum, -np.inf),
        maximum=np.where(has_enough, ranges.maximum, np.inf),
        is_integer=ranges.is_integer & has_enough,
    )
