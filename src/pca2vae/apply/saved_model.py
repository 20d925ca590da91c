"""Applying a saved model to a file, and telling the user how new data differs from its own."""

import sys
from dataclasses import dataclass, field, replace

import numpy as np

from pca2vae.apply.new_data import check_new_data, mean_row, without_missing_value_codes
from pca2vae.apply.pipeline import model_and_preprocessing
from pca2vae.data.dataset import Dataset
from pca2vae.data.prepared import Prepared
from pca2vae.data.preprocessing import Preprocessing
from pca2vae.errors import quoted_list
from pca2vae.metrics.scaled_model import Reconstruction, ScaledModel
from pca2vae.models.common.base import Model

SAME_VALUE_RTOL = 1e-6  # a smaller relative difference is float32 rounding


def on_its_own_scale(model: Model) -> ScaledModel:
    """The model as one that takes and returns standardized rows, even if it works in [0, 1]."""
    model, preprocessing = model_and_preprocessing(model)
    standardization = replace(preprocessing, bounds=None)
    no_rows = Prepared({}, standardization, "none", "files")
    return ScaledModel(model, no_rows)


def encoder_input(dataset: Dataset, preprocessing: Preprocessing) -> tuple[np.ndarray, list[str]]:
    """The standardized rows with NaN in their extreme cells, and the warnings about those.

    Missing values stay NaN too, unless the user passed ``--missing mean``.
    """
    checked, warnings = check_new_data(dataset, preprocessing)
    standardizer = replace(preprocessing, impute_mean=dataset.impute_mean)
    return standardizer.transform(checked.values), warnings


def reconstruct_dataset(model: Model, dataset: Dataset) -> tuple[Reconstruction, list[str]]:
    """Reconstruct the rows as they were read, with errors on the model's own scale, and warn.

    An extreme value has no part in the code, but counts in the error, so that its row does not look
    ordinary.
    """
    scaled_model = on_its_own_scale(model)
    preprocessing = scaled_model.data.preprocessing
    X, warnings = encoder_input(dataset, preprocessing)
    observed = without_missing_value_codes(dataset.values, preprocessing)
    return scaled_model.reconstruct(X, observed), warnings


@dataclass
class ModelOfFile(ScaledModel):
    """A model for the page, which reconstructs the rows of ``dataset`` as the command does."""

    dataset: Dataset = field(kw_only=True)

    def reconstruct_rows(self, rows: np.ndarray) -> Reconstruction:
        """What ``pca2vae reconstruct`` gives for these rows of the scored split."""
        rows_in_file = self.data.splits[self.data.scored_split].rows
        assert rows_in_file is not None
        reconstruction, _ = reconstruct_dataset(self.model, self.dataset.take(rows_in_file[rows]))
        return reconstruction


def print_notes(dataset: Dataset, preprocessing: Preprocessing) -> None:
    """Print how the file was read, and name the columns whose variation the model cannot see."""
    notes = list(dataset.notes)
    ignored = _constant_columns_that_changed(dataset, preprocessing)
    if ignored:
        notes.append(
            f"Constant in training, so ignored although it differs here: {quoted_list(ignored)}."
        )
    print(*notes, sep="\n", file=sys.stderr)


def print_warnings(warnings: list[str]) -> None:
    """Print each beside the notes, and apart from a table on standard output."""
    for warning in warnings:
        print(f"Warning: {warning}", file=sys.stderr)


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
