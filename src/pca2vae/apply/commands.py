"""The commands `encode`, `reconstruct` and `sample`: a saved model, used in the user's units."""

import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pca2vae import io
from pca2vae.apply.new_data import check_new_data, without_missing_value_codes
from pca2vae.apply.saved_model import load_scaled_model, print_notes
from pca2vae.data.dataset import Dataset, row_numbers
from pca2vae.data.preprocessing import Preprocessing
from pca2vae.data.schema import Schema
from pca2vae.data.transforms import numeric_columns
from pca2vae.io import limits, writing

NO_RANGES_WARNING = (
    "Warning: This model file does not hold its columns' ranges, so a sampled value may be "
    "impossible. A model that `compare` fits with this release has them."
)


def encode(
    model_path: Path, path: Path, out: Path | None, force: bool, read_options: Mapping[str, Any]
) -> None:
    """Write the latent code of each row, in the columns z1 to zK."""
    scaled_model = load_scaled_model(model_path)
    preprocessing = scaled_model.data.preprocessing
    writing.check_output(out, force, [path, model_path])
    dataset = _checked(io.read(path, preprocessing.schema, **read_options), preprocessing)

    X = _encoder_input(dataset, preprocessing)
    codes = scaled_model.encode(X.astype(np.float64))
    names = [f"z{number}" for number in range(1, codes.shape[1] + 1)]
    writing.write_rows(out, dataset, pd.DataFrame(codes, columns=names))


def reconstruct(
    model_path: Path, path: Path, out: Path | None, force: bool, read_options: Mapping[str, Any]
) -> None:
    """Write each row's reconstruction and its mean squared error.

    The error is in standardized units, and is taken over the row's observed values. An extreme
    value has no part in the code, but counts in the error, so that its row does not look ordinary.
    """
    scaled_model = load_scaled_model(model_path)
    preprocessing = scaled_model.data.preprocessing
    schema = preprocessing.schema
    writing.check_output(out, force, [path, model_path], _suffixes(schema))
    as_read = io.read(path, schema, **read_options)
    dataset = _checked(as_read, preprocessing)

    codes = scaled_model.encode(_encoder_input(dataset, preprocessing))
    observed = without_missing_value_codes(as_read.values, preprocessing)
    errors = scaled_model.row_errors(preprocessing.transform(observed, keep_missing=True), codes)
    reconstructions = preprocessing.inverse_transform(scaled_model.decode(codes))
    if preprocessing.typical_total is not None:  # counts, which return to each row's own total
        columns = numeric_columns(dataset.values, schema)
        reconstructions[:, columns] *= preprocessing.size_factors(dataset.values)

    if out and schema.image_shape:
        names = dataset.names.astype(str).tolist()
        writing.write_images(out, names, reconstructions, schema, [*dataset.files, model_path])
        writing.write_rows(out / "errors.csv", dataset, pd.DataFrame({"error": errors}))
    else:
        table = schema.to_frame(reconstructions)
        table[writing.unused_name("error", schema.columns)] = errors
        writing.write_rows(out, dataset, table)


def sample(model_path: Path, n: int, seed: int, out: Path | None, force: bool) -> None:
    """Write ``n`` new rows or images that the model generates."""
    scaled_model = load_scaled_model(model_path)
    schema = scaled_model.data.schema
    writing.check_output(out, force, [model_path], _suffixes(schema))
    limits.check_shape(n, scaled_model.model.n_features_in_)

    values = scaled_model.sample(n, seed)
    ranges = scaled_model.data.preprocessing.ranges
    if out and schema.image_shape:
        names = [f"sample-{number}" for number in row_numbers(n)]
        writing.write_images(out, names, values, schema, [model_path])
        return
    if ranges is None:
        print(NO_RANGES_WARNING, file=sys.stderr)
    else:
        values = writing.clip_as_written(values, ranges.minimum, ranges.maximum)
    writing.write_rows(out, Dataset(values, schema, row_numbers(n)), schema.to_frame(values))


def _suffixes(schema: Schema) -> tuple[str, ...]:
    """What --out may end in. Images go into a folder."""
    return () if schema.image_shape else writing.CSV_SUFFIXES


def _checked(dataset: Dataset, preprocessing: Preprocessing) -> Dataset:
    """The rows with NaN in their extreme cells. Notes and warnings go to standard error."""
    print_notes(dataset, preprocessing)
    dataset, warnings = check_new_data(dataset, preprocessing)
    for warning in warnings:
        print(f"Warning: {warning}", file=sys.stderr)
    return dataset


def _encoder_input(dataset: Dataset, preprocessing: Preprocessing) -> np.ndarray:
    """The standardized rows. Missing values stay NaN unless the user passed ``--missing mean``."""
    return replace(preprocessing, impute_mean=dataset.impute_mean).transform(dataset.values)
