"""A factor model from the leading principal components, in time linear in rows and in features.

``factor_solver.py`` decomposes the whole covariance many times, which costs features^3. With many
features, the noise averages out of the principal components, so they are nearly the factors
already. This is the principal component method of factor analysis.
"""

import numpy as np
from sklearn.utils.extmath import randomized_svd

from pca2vae.models.common.factor_model import FactorModel

POWER_ITERATIONS = 2  # of the randomized SVD; more change only the factors that are nearly noise
MIN_NOISE = 1e-4  # as a share of a feature's variance, since the posterior divides by the noise


def fit_principal_factors(complete: np.ndarray, scale: np.ndarray, k: int) -> FactorModel:
    """Fit ``k`` factors to rows with no missing values, weighing each feature by 1 / ``scale``."""
    rows, features = complete.shape
    mean = complete.mean(axis=0, dtype=np.float64)
    root = complete - mean.astype(complete.dtype)
    root /= (scale * np.sqrt(rows)).astype(root.dtype)  # the covariance is root^T root
    variance = np.square(root).sum(axis=0, dtype=np.float64)
    _, singular_values, axes = randomized_svd(root, k, n_iter=POWER_ITERATIONS, random_state=0)
    eigenvalues = np.square(singular_values, dtype=np.float64)

    # As in probabilistic PCA, the mean of the other eigenvalues is the average noise. Noise alone
    # gives sample eigenvalues up to (1 + sqrt(gamma))^2 times that, and adds 1 + gamma times it.
    average_noise = max(0, variance.sum() - eigenvalues.sum()) / max(1, features - k)
    gamma = features / rows
    is_signal = eigenvalues > average_noise * (1 + gamma**0.5) ** 2
    signal = np.where(is_signal, eigenvalues - average_noise * (1 + gamma), 0)

    loadings = np.sqrt(signal)[:, None] * axes
    # Psi = diag(S - W W^T)
    noise = (variance - np.square(loadings).sum(axis=0)).clip(min=MIN_NOISE)
    return FactorModel(mean, loadings * scale, noise * scale**2)
