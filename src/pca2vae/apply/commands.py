"""The commands `encode`, `reconstruct` and `sample`: a saved model, used in the user's units."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pca2vae import io
from pca2vae.apply.new_data import mean_row, without_missing_value_codes
from pca2vae.apply.sampling import sample_rows
from pca2vae.apply.saved_model import (
    encoder_input,
    on_its_own_scale,
    print_notes,
    print_warnings,
    reconstruct_dataset,
)
from pca2vae.data.dataset import Dataset, row_numbers
from pca2vae.data.preprocessing import Preprocessing
from pca2vae.data.schema import Schema
from pca2vae.io import limits, writing
from pca2vae.models.common.storage import load_model

NO_DISTRIBUTION_WARNING = (
    "This model file does not hold its columns' distributions, so the samples may have the wrong "
    "spread or impossible values. A model that `compare` fits with this release has them."
)


def encode(model: Path, path: Path, force: bool, out: Path | None = None, **reading: Any) -> None:
    """Write the latent code of each row in the columns z1 to zK, and then the kept columns."""
    scaled_model = on_its_own_scale(load_model(model))
    preprocessing = scaled_model.data.preprocessing
    writing.check_output(out, force, [path, model])
    dataset = io.read(path, preprocessing.schema, **reading)
    print_notes(dataset, preprocessing)
    X, warnings = encoder_input(dataset, preprocessing)
    print_warnings(warnings)

    codes = scaled_model.encode(X.astype(np.float64))
    table = pd.DataFrame(codes, columns=[f"z{unit + 1}" for unit in range(codes.shape[1])])
    for name, cells in _kept_columns(dataset, preprocessing).items():
        table[writing.unused_name(name, list(table.columns))] = cells
    writing.write_rows(out, dataset, table)


def _kept_columns(dataset: Dataset, preprocessing: Preprocessing) -> dict[str, pd.Series]:
    """The kept columns as the file has them, new levels included. A placeholder becomes a gap."""
    if not preprocessing.kept:
        return {}
    values = without_missing_value_codes(dataset.values, preprocessing)
    if dataset.impute_mean:
        values = np.where(np.isnan(values), mean_row(preprocessing), values)
    table = preprocessing.schema.to_frame(values)
    kept = {}
    for column in preprocessing.kept:
        cells = table.iloc[:, column]
        if dataset.is_unknown is not None and dataset.is_unknown[:, column].any():
            cells = cells.astype(object).mask(dataset.is_unknown[:, column], dataset.texts[column])
        kept[preprocessing.schema.columns[column]] = cells
    return kept


def reconstruct(
    model: Path, path: Path, force: bool, out: Path | None = None, **reading: Any
) -> None:
    """Write each row's reconstruction and its mean squared error."""
    scaled_model = on_its_own_scale(load_model(model))
    schema = scaled_model.data.schema
    writing.check_output(out, force, [path, model], _suffixes(schema))
    dataset = io.read(path, schema, **reading)
    print_notes(dataset, scaled_model.data.preprocessing)
    rebuilt, warnings = reconstruct_dataset(scaled_model.model, dataset)
    print_warnings(warnings)

    if out and schema.image_shape:
        names = dataset.names.astype(str).tolist()
        writing.write_images(out, names, rebuilt.values, schema, [*dataset.files, model])
        writing.write_rows(out / "errors.csv", dataset, pd.DataFrame({"error": rebuilt.errors}))
    else:
        table = schema.to_frame(rebuilt.values)
        table[writing.unused_name("error", schema.columns)] = rebuilt.errors
        writing.write_rows(out, dataset, table)


def sample(model: Path, n: int, seed: int, force: bool, out: Path | None = None) -> None:
    """Write ``n`` new rows or images that the model generates."""
    scaled_model = on_its_own_scale(load_model(model))
    preprocessing = scaled_model.data.preprocessing
    schema = preprocessing.schema
    writing.check_output(out, force, [model], _suffixes(schema))
    limits.check_shape(n, scaled_model.model.n_features_in_)

    values = sample_rows(scaled_model, n, seed)
    if out and schema.image_shape:
        names = [f"sample-{number}" for number in row_numbers(n)]
        writing.write_images(out, names, values, schema, [model])
        return
    if schema.is_table and preprocessing.distribution is None:
        print_warnings([NO_DISTRIBUTION_WARNING])
    if ranges := preprocessing.ranges:
        values = writing.clip_as_written(values, ranges.minimum, ranges.maximum)
    writing.write_rows(out, Dataset(values, schema, row_numbers(n)), schema.to_frame(values))


def _suffixes(schema: Schema) -> tuple[str, ...]:
    """What --out may end in. Images go into a folder."""
    return () if schema.image_shape else writing.CSV_SUFFIXES
