"""A fitted model seen in the data's standardized units, whatever units it was fitted in."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pca2vae.data.prepared import Prepared
from pca2vae.data.preprocessing import blocks


@dataclass(frozen=True)
class View:
    model: Any  # a fitted transformer
    data: Prepared

    def input(self, X: np.ndarray) -> np.ndarray:
        own = self.model.preprocessing_
        return own.convert(X, self.data.preprocessing) if own else X

    def output(self, X: np.ndarray) -> np.ndarray:
        own = self.model.preprocessing_
        return self.data.preprocessing.convert(X, own) if own else X

    def encode(self, X: np.ndarray) -> np.ndarray:
        return self.model.transform(self.input(X))

    def decode(self, codes: np.ndarray) -> np.ndarray:
        return self.output(self.model.inverse_transform(codes))

    def row_errors(self, X: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """Each row's mean squared error, summed in float64."""
        residuals = (self.decode(codes[part]) - X[part] for part in blocks(*X.shape))
        return np.concatenate([np.square(r, dtype=np.float64).mean(axis=1) for r in residuals])
