"""The commands `encode`, `reconstruct` and `sample`: a saved model, used in the user's units."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pca2vae import io
from pca2vae.apply.saved_model import load_scaled_model, print_notes
from pca2vae.data.dataset import Dataset, row_numbers
from pca2vae.data.preprocessing import Preprocessing
from pca2vae.io import limits, writing


def encode(
    model_path: Path, path: Path, out: Path | None, force: bool, read_options: Mapping[str, Any]
) -> None:
    """Write the latent code of each row, in the columns z1 to zK."""
    scaled_model = load_scaled_model(model_path)
    preprocessing = scaled_model.data.preprocessing
    writing.check_output(out, force, [path, model_path], table=True)
    dataset = io.read(path, preprocessing.schema, **read_options)
    print_notes(dataset, preprocessing)

    X = _encoder_input(dataset, preprocessing)
    codes = scaled_model.encode(X.astype(np.float64))
    names = [f"z{number}" for number in range(1, codes.shape[1] + 1)]
    writing.write_rows(out, dataset, pd.DataFrame(codes, columns=names))


def reconstruct(
    model_path: Path, path: Path, out: Path | None, force: bool, read_options: Mapping[str, Any]
) -> None:
    """Write each row's reconstruction and its mean squared error.

    The error is in standardized units, and is taken over the row's observed values.
    """
    scaled_model = load_scaled_model(model_path)
    preprocessing = scaled_model.data.preprocessing
    schema = preprocessing.schema
    writing.check_output(out, force, [path, model_path], table=not schema.image_shape)
    dataset = io.read(path, schema, **read_options)
    print_notes(dataset, preprocessing)

    codes = scaled_model.encode(_encoder_input(dataset, preprocessing))
    errors = scaled_model.row_errors(
        preprocessing.transform(dataset.values, keep_missing=True), codes
    )
    reconstructions = preprocessing.inverse_transform(scaled_model.decode(codes))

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
    writing.check_output(out, force, [model_path], table=not schema.image_shape)
    limits.check_shape(n, scaled_model.model.n_features_in_)

    values = scaled_model.sample(n, seed)
    if out and schema.image_shape:
        names = [f"sample-{number}" for number in row_numbers(n)]
        writing.write_images(out, names, values, schema, [model_path])
    else:
        writing.write_rows(out, Dataset(values, schema, row_numbers(n)), schema.to_frame(values))


def _encoder_input(dataset: Dataset, preprocessing: Preprocessing) -> np.ndarray:
    """The standardized rows. Missing values stay NaN unless the user passed ``--missing mean``."""
    return replace(preprocessing, impute_mean=dataset.impute_mean).transform(dataset.values)
