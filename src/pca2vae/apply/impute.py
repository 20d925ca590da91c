"""The command `impute`: fill a file's missing values, and keep every other cell as written."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pca2vae import io
from pca2vae.apply.cores import limit_threads, usable_cores
from pca2vae.apply.imputer.estimator import Imputer
from pca2vae.apply.imputer.filler import Filler
from pca2vae.apply.imputer.model import ImputationModel
from pca2vae.apply.new_data import check_new_data
from pca2vae.apply.saved_model import on_its_own_scale, print_notes, print_warnings
from pca2vae.apply.screening import mask_extreme_values
from pca2vae.data.dataset import Dataset
from pca2vae.data.preprocessing import Preprocessing
from pca2vae.data.ranges import ColumnRanges
from pca2vae.data.transforms import numeric_columns
from pca2vae.errors import UserError, counted, quoted
from pca2vae.io import filling, writing
from pca2vae.io.table import Table
from pca2vae.metrics.scaled_model import ScaledModel
from pca2vae.models.common.base import Model
from pca2vae.models.common.storage import load

MIN_ROWS_TO_CORRECT = 50  # fewer rows cannot improve on a saved model
MIN_VALUES_FOR_RANGE = 20  # about one new value in ten falls outside the range of 20 values
ERRORS_EXPLAINED = (
    "The errors were measured on known cells that were held out. For numbers, an error is the root "
    "mean square.\nIf values are missing for a reason, such as being too large, expect more."
)
CELLS_ARE_KEPT = (
    "A cell that holds a value is written back as it is. To have a code such as -999 filled, "
    "pass --na-values=-999."
)


def impute(
    path: Path,
    second_path: Path | None = None,
    out: Path | None = None,
    force: bool = False,
    alone: bool = False,
    n_jobs: int | None = None,
    **reading: Any,
) -> None:
    """Write a file back with its gaps filled. Of two paths, the first is that of a saved model."""
    inputs = [path, second_path] if second_path else [path]
    _check_flags(path, bool(second_path), alone, reading)
    saved = load(path) if second_path else None  # a network loads torch, which is limited below
    schema = None
    if isinstance(saved, Imputer):
        schema = saved.schema_
        reading |= saved.roles_
    elif isinstance(saved, Model):
        saved = on_its_own_scale(saved)
        schema = saved.data.schema
    elif saved is not None:
        raise UserError(f"{path} holds an outlier detector. Name a model, or an imputer.")
    if schema and schema.image_shape:
        raise UserError("impute fills a table, and this model is for images.")

    with limit_threads(usable_cores(n_jobs)):
        table = io.read_table(inputs[-1], schema, **reading)
        # Any table can be written as CSV, and most also in their own format.
        suffixes = list(dict.fromkeys([*writing.CSV_SUFFIXES, *table.source.suffixes]))
        writing.check_output(out, force, inputs, suffixes)
        if isinstance(saved, ScaledModel):
            _impute_with_model(table, saved, alone, out)
        else:
            _impute_with_imputer(table, saved, out)


def _check_flags(path: Path, has_model: bool, alone: bool, reading: dict[str, Any]) -> None:
    if has_model and reading.keys() & {"time", "group"}:
        raise UserError("--time and --group do not work with a saved model. Leave the model out.")
    if not has_model and path.suffix == ".safetensors":
        raise UserError(f"{path} is a model. Name the table to fill after it.")
    if not has_model and alone:
        raise UserError("--alone is for a saved model. Name one before the table.")
    if "missing" in reading:  # it would drop or fill the very values that are to be imputed
        print("--missing has no effect here: impute fills every missing value.", file=sys.stderr)


def _impute_with_imputer(table: Table, imputer: Imputer | None, out: Path | None) -> None:
    """Fill the gaps with a saved imputer, or else with one that is fitted to the table."""
    print(*table.dataset.notes, sep="\n", file=sys.stderr)
    if table.is_gap.any():
        if imputer:
            model = imputer.model_
        else:
            model = ImputationModel.fit(table.dataset, np.random.default_rng(0), only_gaps=True)
        values, warnings = model.fill(table.dataset, copies_differ=not imputer)
        ranges = model.filler.ranges
        columns = np.flatnonzero((table.is_gap & ~np.isnan(values)).any(axis=0)).tolist()
        lines = [_describe(table, column, *model.filler.errors[column]) for column in columns]
        lines.append(ERRORS_EXPLAINED)
    else:  # the user may have meant a placeholder to be filled
        _, warnings = mask_extreme_values(table.dataset)
        values, ranges, lines = table.dataset.values, ColumnRanges.of(table.dataset.values), []
    _print_warnings(warnings)
    n_filled = filling.write_filled(table, values, ranges, out)
    summary = [f"Imputed {counted(n_filled, 'missing value')}.", *lines]
    print(*summary, sep="\n", file=sys.stdout if out else sys.stderr)


def _impute_with_model(
    table: Table, scaled_model: ScaledModel, alone: bool, out: Path | None
) -> None:
    """Fill the gaps in the columns of a model from `compare`.

    Unless ``alone`` is set, the model's predictions are corrected by the file's own rows.
    """
    preprocessing = scaled_model.data.preprocessing
    print_notes(table.dataset, preprocessing)
    dataset, warnings = check_new_data(table.dataset, preprocessing)
    _print_warnings(warnings)

    ranges = preprocessing.ranges or _ranges_in_file(dataset.values)
    is_corrected = not alone and len(dataset.values) >= MIN_ROWS_TO_CORRECT
    values = _fill(dataset, scaled_model, ranges, is_corrected)
    n_filled = filling.write_filled(table, values, ranges, out)
    print(f"Imputed {counted(n_filled, 'missing value')}.", file=sys.stderr)


def _fill(
    dataset: Dataset, scaled_model: ScaledModel, ranges: ColumnRanges, is_corrected: bool
) -> np.ndarray:
    """The values with the model's fills, which a column's known cells may correct."""
    schema = dataset.schema
    scale = Preprocessing.fit_standardizer(dataset.values, schema, impute_mean=False)
    # A column that is constant or empty in this file may still vary in the model's predictions.
    scale = replace(scale, deviation=np.where(scale.deviation, scale.deviation, 1), ranges=ranges)

    def predict(X: np.ndarray, rows: np.ndarray) -> np.ndarray:
        known = np.where(np.isnan(schema.sum_per_column(X)), np.nan, dataset.values[rows])
        return (_predict(known, scaled_model) - scale.mean) / scale.deviation

    is_wanted = np.isnan(dataset.values).any(axis=0) & is_corrected
    filler = Filler.fit(dataset, predict, scale, is_wanted, seed=0)
    # The model's rows show which columns are whole, where a file's few rows may be so by chance.
    filler = replace(filler, decimals=np.where(ranges.is_integer, 0, -1))
    return filler.fill(dataset, predict, copies_differ=True)


def _predict(values: np.ndarray, scaled_model: ScaledModel) -> np.ndarray:
    """The model's value of each number and probability of each level: (rows, features)."""
    preprocessing = scaled_model.data.preprocessing
    schema = preprocessing.schema
    X = preprocessing.transform(values, keep_missing=True)
    features = preprocessing.to_features(scaled_model.decode(scaled_model.encode(X)))
    is_number = np.isin(range(values.shape[1]), numeric_columns(values, schema))
    size_factors = preprocessing.size_factors(values)  # counts get their row's total
    features[:, schema.repeat_per_feature(is_number)] *= size_factors
    return features


def _ranges_in_file(values: np.ndarray) -> ColumnRanges:
    """The data's ranges, for a model file that has none. A column of few values is unbounded."""
    ranges = ColumnRanges.of(values)
    has_enough = (~np.isnan(values)).sum(axis=0) >= MIN_VALUES_FOR_RANGE
    return ColumnRanges(
        minimum=np.where(has_enough, ranges.minimum, -np.inf),
        maximum=np.where(has_enough, ranges.maximum, np.inf),
        is_integer=ranges.is_integer & has_enough,
    )


def _print_warnings(warnings: list[str]) -> None:
    print_warnings(warnings)
    if warnings:
        print(CELLS_ARE_KEPT, file=sys.stderr)


def _describe(table: Table, column: int, error: float, error_of_mean: float) -> str:
    """How many cells were filled, and the error to expect beside that of the simplest fill."""
    schema = table.dataset.schema
    start = f"  {quoted(schema.columns[column])}: {table.is_gap[:, column].sum():,} filled"
    if np.isnan(error):
        return f"{start}, with too few known values to tell the error."
    if schema.levels and schema.levels[column]:
        simplest = f"{error_of_mean:.0%} with the commonest level"
        return f"{start}, expect {error:.0%} to be wrong ({simplest})."
    number_format = replace(filling.number_format(table, column), min_decimals=0)
    # An error is estimated from a sample of cells, so more digits would mean nothing.
    ours, of_mean = (number_format.write(float(f"{each:.3g}")) for each in (error, error_of_mean))
    return f"{start}, expect an error of {ours} ({of_mean} with the mean)."
