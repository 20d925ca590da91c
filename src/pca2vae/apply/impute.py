"""The command `impute`: fill a file's missing values, and keep every other cell as written."""

import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pca2vae import io
from pca2vae.apply.imputer.estimator import impute_dataset
from pca2vae.apply.imputer.similar_rows import impute_with_model, impute_with_neighbours
from pca2vae.apply.new_data import check_new_data
from pca2vae.apply.saved_model import load_scaled_model, print_notes
from pca2vae.apply.screening import mask_extreme_values
from pca2vae.data.ranges import ColumnRanges
from pca2vae.data.transforms import numeric_columns
from pca2vae.errors import UserError, counted, quoted, quoted_list
from pca2vae.io import filling, writing
from pca2vae.io.table import Table
from pca2vae.metrics.scaled_model import ScaledModel
from pca2vae.support.torch_threads import limit_torch_threads

MIN_VALUES_FOR_RANGE = 20  # about one new value in ten falls outside the range of 20 values
ERROR_DIGITS = 3  # an error is estimated from a sample of cells, so more digits would mean nothing
ERRORS_EXPLAINED = (
    "The errors were measured on known cells that were hidden. For numbers, an error is the root "
    "mean square.\nIf values are missing for a reason, such as being too large, expect more."
)
CELLS_ARE_KEPT = (
    "A cell that holds a value is written back as it is. To have a code such as -999 filled, "
    "pass --na-values=-999."
)


def impute_without_model(
    path: Path, out: Path | None, force: bool, read_options: Mapping[str, Any]
) -> None:
    """Write the file back with its missing values imputed by a model that is fitted to it."""
    table = io.read_table(path, **read_options)
    _check_output(out, force, table, [path])
    print(*table.dataset.notes, sep="\n", file=sys.stderr)
    screened, warnings = mask_extreme_values(table.dataset)  # as the imputer does
    _print_warnings(warnings)

    values = screened.values
    descriptions = []
    if table.is_gap.any():
        values, report = impute_dataset(table.dataset)
        descriptions = _describe_errors(report, table)
    n_filled = filling.write_filled(table, values, ColumnRanges.of(screened.values), out)
    summary = [f"Imputed {counted(n_filled, 'missing value')}.", *descriptions]
    print(*summary, sep="\n", file=sys.stdout if out else sys.stderr)


def impute(
    model_path: Path,
    path: Path,
    out: Path | None,
    force: bool,
    read_options: Mapping[str, Any],
    alone: bool,
    n_threads: int | None = None,
) -> None:
    """Write the file back with the missing values in the model's columns imputed.

    With ``alone``, the model's predictions are not corrected by the file's similar rows.
    ``n_threads`` limits the threads of torch, if the model is a network.
    """
    scaled_model = load_scaled_model(model_path)
    preprocessing = scaled_model.data.preprocessing
    if preprocessing.schema.image_shape:
        raise UserError("impute fills a table, and this model is for images.")
    table = io.read_table(path, preprocessing.schema, **read_options)
    _check_output(out, force, table, [path, model_path])
    print_notes(table.dataset, preprocessing)

    # An extreme value, such as a typo, would distort the predictions for the rest of its row.
    screened, warnings = check_new_data(table.dataset, preprocessing)
    _print_warnings(warnings)
    ranges = preprocessing.ranges or _ranges_in_file(screened.values)
    with limit_torch_threads(n_threads):
        imputed = ranges.nearest_possible(_predict(screened.values, scaled_model, alone))
    n_filled = filling.write_filled(table, imputed, ranges, out)
    print(f"Imputed {counted(n_filled, 'missing value')}.", file=sys.stderr)


def _check_output(out: Path | None, force: bool, table: Table, inputs: list[Path]) -> None:
    """Any table can be written as CSV, and most also in their own format."""
    suffixes = list(dict.fromkeys([*writing.CSV_SUFFIXES, *table.source.suffixes]))
    writing.check_output(out, force, inputs, suffixes)


def _print_warnings(warnings: list[str]) -> None:
    for warning in warnings:
        print(f"Warning: {warning}", file=sys.stderr)
    if warnings:
        print(CELLS_ARE_KEPT, file=sys.stderr)


def _describe_errors(report: pd.DataFrame, table: Table) -> list[str]:
    """A line for each column with missing values: how many, and the expected error."""
    names = table.dataset.schema.columns
    n_missing = table.is_gap.sum(axis=0)  # the report also counts rare levels, which are kept
    errors_by_name = {row.column: row for row in report.itertuples()}
    lines = []
    unfilled = []
    for column in np.flatnonzero(n_missing).tolist():
        name = names[column]
        if name not in errors_by_name:
            unfilled.append(name)
            continue
        errors = errors_by_name[name]
        accuracy = _describe_accuracy(table, column, errors.expected_error, errors.error_of_mean)
        lines.append(f"  {quoted(name)}: {n_missing[column]:,} filled, {accuracy}.")
    if lines:
        lines.append(ERRORS_EXPLAINED)
    if unfilled:
        lines.append(f"Not filled, since no value is known: {quoted_list(unfilled)}.")
    return lines


def _describe_accuracy(table: Table, column: int, error: float, error_of_mean: float) -> str:
    """A column's expected error in its own units, beside that of its mean or commonest level."""
    if np.isnan(error):
        return "with too few known values to tell the error"
    levels = table.dataset.schema.levels
    if levels and levels[column]:
        return f"expect {error:.0%} to be wrong ({error_of_mean:.0%} with the commonest level)"

    number_format = replace(filling.number_format(table, column), min_decimals=0)
    ours = number_format.write(float(f"{error:.{ERROR_DIGITS}g}"))
    of_mean = number_format.write(float(f"{error_of_mean:.{ERROR_DIGITS}g}"))
    return f"expect an error of {ours} ({of_mean} with the mean)"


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
    """The data's ranges, for a model file that has none. A column of few values is unbounded."""
    ranges = ColumnRanges.of(values)
    has_enough = (~np.isnan(values)).sum(axis=0) >= MIN_VALUES_FOR_RANGE
    return ColumnRanges(
        minimum=np.where(has_enough, ranges.minimum, -np.inf),
        maximum=np.where(has_enough, ranges.maximum, np.inf),
        is_integer=ranges.is_integer & has_enough,
    )
