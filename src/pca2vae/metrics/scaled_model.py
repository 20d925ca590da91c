"""A fitted model seen in the data's standardized units, whatever units it was fitted in."""

import time
from dataclasses import dataclass, field
from inspect import signature
from typing import Any

import numpy as np

from pca2vae.data.prepared import Prepared
from pca2vae.data.preprocessing import chunks


@dataclass
class ScaledModel:
    model: Any  # a fitted transformer
    data: Prepared
    seconds_per_row: float = 0.0  # that encoding took, when it was last asked for ``codes``
    _codes: dict[str, np.ndarray] = field(default_factory=dict)

    def input(self, X: np.ndarray) -> np.ndarray:
        own = self.model.preprocessing_
        return own.convert(X, self.data.preprocessing) if own else X

    def output(self, X: np.ndarray) -> np.ndarray:
        own = self.model.preprocessing_
        return self.data.preprocessing.convert(X, own) if own else X

    def encode(self, X: np.ndarray) -> np.ndarray:
        return self.model._encode(self.model._check_input(self.input(X)))

    def decode(self, codes: np.ndarray) -> np.ndarray:
        return self.output(self.model._decode(codes))

    def codes(self, split: str) -> np.ndarray:
        """Kept, since some models take far longer to encode than to do anything else."""
        if split not in self._codes:
            X, start = self.data.splits[split].X, time.perf_counter()
            self._codes[split] = self.encode(X)
            self.seconds_per_row = (time.perf_counter() - start) / len(X)
        return self._codes[split]

    def sample(self, n: int, seed: int) -> np.ndarray:
        """New rows in their own units, with no noise on a number, and levels drawn by chance."""
        quiet = {"noise": False} if "noise" in signature(self.model.sample).parameters else {}
        schema, units = self.data.schema, self.data.preprocessing
        features = self.output(self.model.sample(n, seed, **quiet)) * units.scale + units.offset
        if schema.levels:  # the highest of log p plus Gumbel noise is a draw from p
            drawn = np.log(features.clip(min=1e-12)) + np.random.default_rng(seed).gumbel(
                size=features.shape
            )
            features = np.where(schema.is_one_hot, drawn, features)
        return schema.from_one_hot(features)

    def cell_errors(self, X: np.ndarray, codes: np.ndarray, weights: Any = 1.0) -> np.ndarray:
        """(rows, columns) squared errors, NaN at a gap. A category's is summed over its levels."""
        squares = np.square(self.decode(codes) - X, dtype=np.float64) * weights
        return self.data.schema.sum_per_column(squares)

    def row_errors(self, X: np.ndarray, codes: np.ndarray, weights: Any = 1.0) -> np.ndarray:
        """Each row's mean squared error over its columns that are no gaps."""
        parts = (self.cell_errors(X[part], codes[part], weights) for part in chunks(*X.shape))
        return np.concatenate([mean_of_observed(part) for part in parts])


def mean_of_observed(cells: np.ndarray, axis: int = 1) -> np.ndarray:
    """``np.nanmean``, without a warning where all are gaps."""
    with np.errstate(invalid="ignore"):
        return np.nansum(cells, axis) / np.count_nonzero(~np.isnan(cells), axis)
