"""A fitted model that takes and returns standardized rows, whatever units it was fitted in."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from pca2vae.data.prepared import Prepared
from pca2vae.data.preprocessing import chunks
from pca2vae.data.transforms import numeric_columns

# A small table's masked copies are encoded together, up to so many values, which saves calls.
CELLS_ENCODED_AT_ONCE = 20_000


class Reconstruction(NamedTuple):
    """What a model makes of some rows, as ``pca2vae reconstruct`` and the page show it."""

    codes: np.ndarray  # (rows, k)
    values: np.ndarray  # (rows, columns), in the user's units
    cell_errors: np.ndarray  # (rows, columns): squared and standardized. NaN if a value is missing

    @property
    def errors(self) -> np.ndarray:
        """Each row's mean squared error over its observed columns: (rows,)."""
        return mean_of_observed(self.cell_errors)


@dataclass
class ScaledModel:
    """A fitted model and its data, in the data's standardized units.

    A model may work in other units, as a Bernoulli VAE works in [0, 1]. Converting its input and
    output makes the errors of all models comparable.
    """

    model: Any  # a fitted transformer
    data: Prepared
    seconds_per_row: float = 0.0  # of CPU time, in the last call of ``codes``
    _codes_by_split: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def history(self) -> list[tuple[str, list[float]]]:
        """For each term of a network's loss, its name and its value in each epoch."""
        if not self.model.terms_:
            return []
        return list(zip(self.model.terms_, self.model.history_.T.tolist(), strict=True))

    def to_model_units(self, X: np.ndarray) -> np.ndarray:
        """Convert standardized rows to the model's units."""
        model_units = self.model.preprocessing_
        if model_units is None:
            return X
        return model_units.convert(X, self.data.preprocessing)

    def from_model_units(self, X: np.ndarray) -> np.ndarray:
        """Convert rows in the model's units to standardized ones."""
        model_units = self.model.preprocessing_
        if model_units is None:
            return X
        return self.data.preprocessing.convert(X, model_units)

    def encode(self, X: np.ndarray) -> np.ndarray:
        """Standardized rows to latent codes: (rows, features) -> (rows, k)."""
        return self._encode_model_units(self.to_model_units(X))

    def _encode_model_units(self, X: np.ndarray) -> np.ndarray:
        model = self.model
        if model._is_network or not model.preprocessing_:
            return model._encode(model._checked(X))
        # The preprocessing made these rows, so they are valid. For a linear model, scikit-learn's
        # checks of them would take longer than the encoding.
        if not model._allows_nan:
            X = model.preprocessing_.fill_missing(X)
        return model._encode(np.ascontiguousarray(X))

    def decode(self, codes: np.ndarray) -> np.ndarray:
        """Latent codes to standardized rows: (rows, k) -> (rows, features)."""
        return self.from_model_units(self.model._decode(codes))

    def predict_hidden(self, X: np.ndarray, masks: Sequence[np.ndarray]) -> np.ndarray:
        """Hide the values under each mask in turn, and predict them from the rest of their row.

        Each value must be under exactly one mask. All shapes are (rows, features).
        """
        X = self.to_model_units(X)
        predicted = np.empty_like(X)
        for chunk in chunks(len(masks), X.size, cells=CELLS_ENCODED_AT_ONCE):
            masked_copies = [np.where(is_hidden, np.nan, X) for is_hidden in masks[chunk]]
            codes = self._encode_model_units(np.concatenate(masked_copies))
            predictions = np.split(self.model._decode(codes), len(masked_copies))
            for is_hidden, prediction in zip(masks[chunk], predictions, strict=True):
                np.copyto(predicted, prediction, where=is_hidden)
        return self.from_model_units(predicted)

    def codes(self, split: str) -> np.ndarray:
        """The latent codes of a split. They are cached, since some models are slow to encode."""
        if split not in self._codes_by_split:
            X = self.data.splits[split].X
            start = time.thread_time()  # elapsed time would count the wait for other fits
            self._codes_by_split[split] = self.encode(X)
            self.seconds_per_row = (time.thread_time() - start) / len(X)
        return self._codes_by_split[split]

    def sample(self, n: int, seed: int, noise: bool = False) -> np.ndarray:
        """Decode ``n`` random codes as standardized rows. Only a linear model adds ``noise``."""
        options = {} if self.model._is_network else {"noise": noise}
        return self.from_model_units(self.model.sample(n, seed, **options))

    def reconstruct(self, X: np.ndarray, values: np.ndarray) -> Reconstruction:
        """Encode the standardized rows ``X``, decode them, and compare the result with ``values``.

        Those are the same rows in the user's units, with any cells that ``X`` hides from the model.
        A kept column comes back as it is, and so has no error.
        """
        preprocessing = self.data.preprocessing
        codes = self.encode(X)
        decoded = self.decode(codes)
        observed = preprocessing.transform(values, keep_missing=True)
        squared_errors = np.square(decoded - observed, dtype=np.float64)
        squared_errors[:, preprocessing.is_kept] *= 0  # a missing value stays NaN

        rebuilt = preprocessing.inverse_transform(decoded)
        if preprocessing.typical_total is not None:  # counts, which return to each row's own total
            columns = numeric_columns(values, self.data.schema)
            rebuilt[:, columns] *= preprocessing.size_factors(values)
        kept = list(preprocessing.kept)
        rebuilt[:, kept] = np.where(np.isnan(values[:, kept]), rebuilt[:, kept], values[:, kept])
        return Reconstruction(codes, rebuilt, self.data.schema.sum_per_column(squared_errors))

    def reconstruct_rows(self, rows: np.ndarray) -> Reconstruction:
        """The same for these rows of the scored split."""
        X = self.data.splits[self.data.scored_split].X[rows]
        return self.reconstruct(X, self.data.preprocessing.inverse_transform(X))

    def cell_errors(self, X: np.ndarray, codes: np.ndarray, weights: Any = 1.0) -> np.ndarray:
        """The squared errors of reconstructing ``X`` from ``codes``: (rows, columns).

        A category's error is summed over its levels, and a missing value's is NaN. ``weights``
        multiplies each feature's error.
        """
        squared_errors = np.square(self.decode(codes) - X, dtype=np.float64) * weights
        return self.data.schema.sum_per_column(squared_errors)

    def row_errors(self, X: np.ndarray, codes: np.ndarray, weights: Any = 1.0) -> np.ndarray:
        """Each row's mean squared error over its observed columns: (rows,)."""
        errors = [
            mean_of_observed(self.cell_errors(X[chunk], codes[chunk], weights))
            for chunk in chunks(*X.shape)
        ]
        return np.concatenate(errors)


def mean_of_observed(cells: np.ndarray, axis: int = 1) -> np.ndarray:
    """``np.nanmean``, but without its warning where every value is missing."""
    is_observed = ~np.isnan(cells)
    if cells.size > 0 and is_observed.all():  # np.nansum would copy the cells
        return cells.mean(axis, dtype=np.float64)
    with np.errstate(invalid="ignore"):
        return np.nansum(cells, axis) / np.count_nonzero(is_observed, axis)
