"""The principal axes of a set of rows, by covariance (section 3.4) or by SVD (section 3.5).

These are lines 2 to 15 of the paper's Algorithm 1. ``PCA`` uses them, and so do the networks that
start from PCA. D is the centred data, X - mean, with one sample in each row (the paper has one in
each column). It is built a block of rows at a time, so that no copy of the whole data is made.
"""

from contextlib import nullcontext
from dataclasses import dataclass
from typing import cast

import numpy as np

from pca2vae.data.preprocessing import chunks
from pca2vae.support.blas_threads import one_blas_thread
from pca2vae.support.cache import cached_per_array

SOLVERS = ("svd", "covariance")

# Each step of the blockwise QR decomposition also redoes the (features, features) triangle of the
# step before. A block has at least this many values, and rows per feature, to keep that cheap.
QR_BLOCK_CELLS = 2**22
QR_ROWS_PER_FEATURE = 4
# A decomposition of up to so many multiplications takes a second or two, and gets one thread.
MAX_WORK_FOR_ONE_THREAD = 2e9


@dataclass(frozen=True)
class Spectrum:
    """The eigenvectors and eigenvalues of a covariance matrix, the largest variance first."""

    mean: np.ndarray  # (features,)
    axes: np.ndarray  # (axes, features): the eigenvectors
    variances: np.ndarray  # (axes,): the eigenvalues, with the divisor N - 1
    total_variance: float  # the sum over all directions, including any that `axes` leaves out
    rows: int  # N


@cached_per_array
def decompose(X: np.ndarray, solver: str) -> Spectrum:
    """The principal axes of ``X``, of shape (rows, features), in float64."""
    mean = X.mean(axis=0, dtype=np.float64)
    with one_blas_thread() if _is_small(X, solver) else nullcontext():
        if solver == "covariance":
            eigenvalues, axes = _eigenpairs_by_covariance(X, mean)
        else:
            eigenvalues, axes = _eigenpairs_by_svd(X, mean)
    # Sigma = D^T D / (N - 1). Rounding can leave an eigenvalue just below zero.
    variances = eigenvalues.clip(min=0) / (len(X) - 1)
    axes = np.ascontiguousarray(axes)  # they are read by rows, which is then faster
    return Spectrum(mean, axes, variances, float(variances.sum()), len(X))


def _is_small(X: np.ndarray, solver: str) -> bool:
    """Whether several threads would save too little to be worth their waiting for each other."""
    rows, features = X.shape
    n_axes = features if solver == "covariance" else min(rows, features)
    return max(rows, features) * n_axes**2 <= MAX_WORK_FOR_ONE_THREAD


def _eigenpairs_by_covariance(X: np.ndarray, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The eigenvalues of D^T D in descending order, and its eigenvectors as rows."""
    features = X.shape[1]
    scatter = np.zeros((features, features))
    for block in chunks(*X.shape):
        centred = X[block] - mean
        scatter += centred.T @ centred
    # D^T D v = lambda v, section 3.4. eigh returns ascending order, and the vectors as columns.
    eigenvalues, eigenvectors = np.linalg.eigh(scatter)
    return eigenvalues[::-1], eigenvectors.T[::-1]


def _eigenpairs_by_svd(X: np.ndarray, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same eigenvalues and eigenvectors, without building D^T D."""
    # D = U S V^T gives D^T D = V S^2 V^T, section 3.5.
    # R has the same S and V as D, so U, which is as large as the data, is never built.
    root = triangular_root(X, mean)
    # LAPACK is faster on the tall matrix R^T, whose left singular vectors are V.
    eigenvectors, singular_values, _ = np.linalg.svd(root.T, full_matrices=False)
    return np.square(singular_values), eigenvectors.T


def triangular_root(X: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """A matrix R with R^T R = D^T D, of shape (min(rows, features), features).

    With more rows than features, it is the triangle of the decomposition D = Q R. Otherwise it is
    D itself.
    """
    rows, features = X.shape
    if rows <= features:
        return X - mean
    block_cells = max(QR_BLOCK_CELLS, QR_ROWS_PER_FEATURE * features**2)
    root = np.empty((0, features))
    for block in chunks(rows, features, cells=block_cells):
        centred = X[block] - mean
        root = np.vstack([root, centred])
        if len(root) > features:
            root = cast(np.ndarray, np.linalg.qr(root, mode="r"))
    return root
