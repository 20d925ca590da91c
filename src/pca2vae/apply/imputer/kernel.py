"""Kernel ridge regression: predicting a column from rows that are similar in the related columns.

    f(x) = sum_i a_i k(x, c_i),   k(x, c) = exp(-distance(x, c) / LENGTH_SCALE)

The centres c_i are training rows. In the distance, each input counts by its squared correlation
with the target, so columns that have nothing to do with it do not decide which rows are similar.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances

from pca2vae.data.split import subsample

MAX_CENTRES = 300  # the fit costs the rows times the square of this
LENGTH_SCALE = 2  # standard deviations
PENALTY = 0.1  # the variance of the noise over that of f, if f is seen as a Gaussian process
JITTER = 1e-6  # keeps the system solvable when two centres are the same


@dataclass(frozen=True)
class KernelRegression:
    """A fitted f, for several targets at once."""

    input_weights: np.ndarray  # (inputs,)
    centres: np.ndarray  # (centres, inputs), weighted
    coefficients: np.ndarray  # (centres, targets)

    @classmethod
    def fit(cls, inputs: np.ndarray, targets: np.ndarray, input_weights: np.ndarray) -> Self:
        """Fit (rows, inputs) to (rows, targets)."""
        weighted = inputs * input_weights
        centre_rows = subsample(len(inputs), MAX_CENTRES)
        kernel = _kernel(weighted, weighted[centre_rows])  # K: (rows, centres)
        # Minimize |K a - y|^2 + PENALTY a^T K_centres a.
        system = kernel.T @ kernel + PENALTY * kernel[centre_rows]
        system += JITTER * np.eye(len(centre_rows))
        coefficients = np.linalg.solve(system, kernel.T @ targets)
        return cls(input_weights, weighted[centre_rows], coefficients)

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        """(rows, inputs) -> (rows, targets)."""
        return _kernel(inputs * self.input_weights, self.centres) @ self.coefficients


def correlation_weights(inputs: np.ndarray, target: np.ndarray) -> np.ndarray:
    """How strongly each input correlates with a target of one or more features: (inputs,).

    The squares of the weights sum to 1, so a distance is in standard deviations of the inputs.
    """
    centred = inputs - inputs.mean(axis=0)
    norms = np.linalg.norm(centred, axis=0)
    strength = np.linalg.norm(target.T @ centred, axis=0) / np.where(norms > 0, norms, np.inf)
    return strength / (np.linalg.norm(strength) or 1)


def _kernel(rows: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return np.exp(euclidean_distances(rows, centres) / -LENGTH_SCALE)
