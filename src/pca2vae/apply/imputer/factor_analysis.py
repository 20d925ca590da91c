"""Factor analysis of a table of any size.

``factor_solver.py`` alternates between PCA at unit noise, which gives the loadings, and an estimate
of the noise. Its PCA is exact, and costs the cube of the rows or of the features, whichever are
fewer. Where both are many, the same two steps are taken here, with the PCA by subspace iteration.
That costs rows * features * k. One step of it for each new noise is enough, since the subspace
carries over.
"""

import numpy as np
from scipy.linalg import qr, svd

from pca2vae.data.schema import Schema
from pca2vae.models.common.factor_model import FactorModel
from pca2vae.models.common.factor_solver import CONSTANT_VARIANCE, MIN_NOISE, PRIOR_ROWS
from pca2vae.models.common.factors import column_of_each_feature, fit_factor_model, impute_em

MAX_EXACT_SIZE = 600  # rows or features. Up to this many, the exact solver takes about a second.
ITERATIONS = 20  # more than the exact solver takes, since the subspace has to converge too
OVERSAMPLING = 16  # directions beyond the k that are kept. They make the weakest converge faster.


def fit_factors(X: np.ndarray, schema: Schema, k: int) -> FactorModel:
    """Fit ``k`` factors to ``X``, of shape (rows, features), in which NaN is a missing value."""
    if min(X.shape) <= MAX_EXACT_SIZE:
        return fit_factor_model(X, schema, k)
    return fit_by_subspace_iteration(X, schema, k)


def fit_by_subspace_iteration(X: np.ndarray, schema: Schema, k: int) -> FactorModel:
    """Nearly the exact solver's model, in time linear in rows and in features."""
    complete = impute_em(X, schema)
    mean = complete.mean(axis=0, dtype=np.float64)
    scale = _scale(X, schema)
    root = complete - mean.astype(complete.dtype)
    root /= scale * np.sqrt(len(root))  # the standardized covariance is S = root^T root
    variance = np.square(root).sum(axis=0, dtype=np.float64)
    column_of_feature = column_of_each_feature(schema, X.shape[1])
    observed_rows = np.count_nonzero(~np.isnan(X)) / X.shape[1]
    effective_rows = max(2, observed_rows)  # a variance needs two rows
    gamma = variance.sum() / effective_rows  # dimensions / rows

    noise = np.ones_like(variance)
    projected = np.random.default_rng(0).standard_normal((k + OVERSAMPLING, X.shape[1]))
    for _ in range(ITERATIONS):
        # Q <- an orthonormal basis of root Psi^-1 root^T Q, where `projected` is Q^T root
        basis, _ = qr(root @ (projected / noise).T.astype(root.dtype), mode="economic")
        projected = (basis.T @ root).astype(np.float64)
        loadings = _loadings_given_noise(projected, noise, k, gamma)
        unexplained = variance - np.square(loadings).sum(axis=0)
        noise = _regularized_noise(unexplained, variance, column_of_feature, effective_rows)
    return FactorModel.from_arrays(mean, loadings * scale, noise * scale**2)


def _scale(X: np.ndarray, schema: Schema) -> np.ndarray:
    """Each feature's scale, as ``factor_solver.Moments`` describes it. A constant has scale 1."""
    n_observed = np.count_nonzero(~np.isnan(X), axis=0).clip(min=1)
    mean = np.nansum(X, axis=0, dtype=np.float64) / n_observed
    squares = np.square(X - mean.astype(X.dtype))
    squared_scale = np.nansum(squares, axis=0, dtype=np.float64) / n_observed
    low = np.fmin.reduce(X)
    high = np.fmax.reduce(X)
    if schema.levels:
        # A level of frequency p has mean - low = p (high - low).
        squared_scale = np.where(schema.is_one_hot, (mean - low) * (high - low), squared_scale)
    return np.sqrt(np.where(high > low, squared_scale, 1))


def _loadings_given_noise(root: np.ndarray, noise: np.ndarray, k: int, gamma: float) -> np.ndarray:
    """W transposed, of shape (k, features), from the PCA of ``root`` at unit noise."""
    _, singular_values, axes = svd(root / np.sqrt(noise), full_matrices=False)
    eigenvalues = np.square(singular_values[:k])
    # Noise alone gives eigenvalues up to (1 + sqrt(gamma))^2, and adds 1 + gamma to a factor's.
    is_signal = eigenvalues > (1 + np.sqrt(gamma)) ** 2
    signal = np.where(is_signal, eigenvalues - 1 - gamma, 0)
    return np.sqrt(signal)[:, None] * axes[:k] * np.sqrt(noise)


def _regularized_noise(
    unexplained: np.ndarray, variance: np.ndarray, column_of_feature: np.ndarray, n_rows: float
) -> np.ndarray:
    """The unexplained share of each feature's column, shrunk towards the average: (features,)."""
    column_variance = np.bincount(column_of_feature, variance)
    column_unexplained = np.bincount(column_of_feature, unexplained)
    varies = column_variance > CONSTANT_VARIANCE
    noise = np.ones_like(column_variance)  # any positive noise serves for a constant column
    if varies.any():
        share = (column_unexplained[varies] / column_variance[varies]).clip(min=MIN_NOISE)
        noise[varies] = (n_rows * share + PRIOR_ROWS * share.mean()) / (n_rows + PRIOR_ROWS)
    return noise[column_of_feature]
