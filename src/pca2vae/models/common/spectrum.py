"""The principal axes of a set of rows (sections 3.4 and 3.5)."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from pca2vae.data.preprocessing import chunks
from pca2vae.support.cache import cached_per_array


@dataclass(frozen=True)
class Spectrum:
    """Principal axes, the widest first."""

    mean: np.ndarray  # (features,)
    axes: np.ndarray  # (axes, features)
    variances: np.ndarray  # (axes,), ddof 1
    total_variance: float
    rows: int


@cached_per_array
def decompose(X: np.ndarray, solver: str) -> Spectrum:
    mean = X.mean(axis=0, dtype=np.float64)
    scatter, axes = SOLVERS[solver](X, mean)
    variances = scatter.clamp(min=0).numpy() / (len(X) - 1)
    return Spectrum(mean, axes.numpy(), variances, float(variances.sum()), len(X))


def _by_covariance(X: np.ndarray, mean: np.ndarray) -> tuple[Tensor, Tensor]:
    # D^T D v = lambda v, section 3.4
    scatter = torch.zeros(X.shape[1], X.shape[1], dtype=torch.float64)
    for part in chunks(*X.shape):
        centred = torch.from_numpy(X[part] - mean)
        scatter.addmm_(centred.T, centred)
    eigenvalues, eigenvectors = torch.linalg.eigh(scatter)
    return eigenvalues.flip(0), eigenvectors.flip(1).T


def triangular_root(X: np.ndarray, mean: np.ndarray) -> Tensor:
    """The centred rows D or, if they are tall, the R of D = Q R, built block by block."""
    rows, features = X.shape
    factor = torch.empty(0, features, dtype=torch.float64)
    for part in chunks(rows, features, cells=max(2**22, 4 * features**2)):
        factor = torch.cat([factor, torch.from_numpy(X[part] - mean)])
        if len(factor) > features:
            factor = torch.linalg.qr(factor, mode="r").R
    return factor


def _by_svd(X: np.ndarray, mean: np.ndarray) -> tuple[Tensor, Tensor]:
    # D = U S V^T, section 3.5. R has the same S and V, so U, as large as the data, is never built.
    # LAPACK is faster on the tall transpose, whose left vectors are V.
    vectors, singular_values, _ = torch.linalg.svd(triangular_root(X, mean).T, full_matrices=False)
    return singular_values.square(), vectors.T


SOLVERS = {"svd": _by_svd, "covariance": _by_covariance}
