"""Opening a saved model for a command, and telling the user how new data differs from its own."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from pca2vae.apply.new_data import mean_row
from pca2vae.apply.pipeline import model_and_preprocessing
from pca2vae.data.dataset import Dataset
from pca2vae.data.prepared import Prepared
from pca2vae.data.preprocessing import Preprocessing
from pca2vae.errors import quoted_list
from pca2vae.metrics.scaled_model import ScaledModel
from pca2vae.models.common.storage import load_model

SAME_VALUE_RTOL = 1e-6  # a smaller relative difference is float32 rounding


def load_scaled_model(path: Path) -> ScaledModel:
    """Load a model that takes and returns standardized rows, even if it was fitted in [0, 1]."""
    model, preprocessing = model_and_preprocessing(load_model(path))
    standardization = replace(preprocessing, bounds=None)
    no_rows = Prepared({}, standardization, "none", "files")
    return ScaledModel(model, no_rows)


def print_notes(dataset: Dataset, preprocessing: Preprocessing) -> None:
    """Print how the file was read, and name the columns whose variation the model cannot see."""
    notes = list(dataset.notes)
    ignored = _constant_columns_that_changed(dataset, preprocessing)
    if ignored:
        notes.append(
            f"Constant in training, so ignored although it differs here: {quoted_list(ignored)}."
        )
    print(*notes, sep="\n", file=sys.stderr)


def _constant_columns_that_changed(dataset: Dataset, preprocessing: Preprocessing) -> list[str]:
    schema = preprocessing.schema
    if not schema.columns:
        return []
    was_constant = schema.sum_per_column(preprocessing.deviation) == 0
    training_values = mean_row(preprocessing)
    differs = ~np.isclose(dataset.values, training_values, rtol=SAME_VALUE_RTOL, atol=0)
    observed = ~np.isnan(dataset.values)
    changed = (differs & observed).any(axis=0)
    return [schema.columns[column] for column in np.flatnonzero(was_constant & changed)]
