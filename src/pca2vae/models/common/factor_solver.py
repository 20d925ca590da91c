"""Estimating a factor model (see ``factor_model.py``) from the mean and covariance of the rows.

The model says that the covariance is S = W W^T + Psi. Either part is easy to find from the other,
so the solver alternates between two steps:

1. Given Psi, divide each feature by the standard deviation of its noise. The noise is then 1 in
   every direction, so PCA finds the loadings: with the k largest eigenvalues Lambda and their
   eigenvectors V, W = Psi^1/2 V (Lambda - I)^1/2.
2. Given W, the noise is the variance that the factors do not explain: Psi = diag(S - W W^T).

Both steps are regularized, as their functions describe.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pca2vae.models.common.factor_model import FactorModel

DEFAULT_ITERATIONS = 12
# The solver stops sooner once no noise variance changes by more than this share of itself.
CONVERGENCE_TOLERANCE = 0.01
# Subspace iteration takes more steps, since the subspace has to converge too.
SUBSPACE_ITERATIONS = 20
# It follows so many directions beyond the k that are kept, which makes the weakest converge faster.
EXTRA_DIRECTIONS = 16
# The least noise, as a share of a column's variance. Step 1 divides by the noise.
MIN_NOISE = 1e-4
# Each column's noise is shrunk as if this many more rows had shown the average of all columns.
PRIOR_ROWS = 3
# A parameter that is of no use lowers the deviance by this much on average. A stricter test would
# drop weak factors that do help to predict, and so make a network look better than it is.
DEVIANCE_PER_LOADING = 1
# With fewer rows for each feature, regressing a feature on the others says too little.
MIN_ROWS_PER_REGRESSOR = 2
# A column with no more standardized variance than this is constant, apart from rounding.
CONSTANT_VARIANCE = 1e-9
# Two loadings whose sizes differ by less than this share are equally large.
TIE_TOLERANCE = 1e-5


@dataclass(frozen=True)
class Moments:
    """The mean and the covariance of a table. The covariance is of the features / ``scale``.

    A column of numbers then has variance 1. A level of a category is divided by the square root
    of its frequency, as in factor analysis of mixed data. A category of L levels then has variance
    1 in each of its L - 1 directions, so one noise variance suits all of them.
    """

    mean: np.ndarray  # (features,)
    scale: np.ndarray  # (features,)
    covariance_root: np.ndarray  # (any, features): R, where the covariance is R^T R
    column_of_feature: np.ndarray  # (features,): the levels of a category belong to one column
    effective_rows: float  # a row with missing values counts in part

    @cached_property
    def variance(self) -> np.ndarray:
        """The diagonal of the covariance: (features,)."""
        return _column_sums_of_squares(self.covariance_root)

    @cached_property
    def ascending_eigenvalues(self) -> np.ndarray:
        """Those of the covariance. Fits at several k share them."""
        return np.linalg.eigvalsh(_smaller_gram_matrix(self.covariance_root))


def solve_factor_model(
    moments: Moments,
    k: int,
    initial_noise: np.ndarray | None = None,
    iterations: int = DEFAULT_ITERATIONS,
) -> FactorModel:
    """Fit ``k`` factors. ``initial_noise`` and the result are in the features' own units."""
    variance = moments.variance
    column_variance = np.bincount(moments.column_of_feature, variance)
    # Each direction has variance 1, so the total variance is the number of directions.
    dimensions = float(column_variance.sum())

    if initial_noise is None:
        noise = np.full_like(variance, _isotropic_noise(moments, k, dimensions))
    else:
        noise = initial_noise / moments.scale**2
    for _ in range(iterations):
        loadings = _loadings_given_noise(moments, noise, k, dimensions)
        unexplained = variance - _column_sums_of_squares(loadings)
        previous_noise = noise
        noise = _regularized_noise(moments, unexplained, column_variance)
        if largest_relative_change(noise, previous_noise) <= CONVERGENCE_TOLERANCE:
            break

    return _in_original_units(moments, loadings, noise, k)


def solve_by_subspace_iteration(moments: Moments, k: int) -> FactorModel:
    """Nearly the same model as ``solve_factor_model``, in time linear in rows and in features.

    Step 1 looks for the eigenvectors only within a subspace of a few more than k directions. One
    power iteration for each new noise keeps that subspace on the leading eigenvectors.
    """
    root = moments.covariance_root
    variance = np.square(root).sum(axis=0, dtype=np.float64)
    column_variance = np.bincount(moments.column_of_feature, variance)
    dimensions = float(column_variance.sum())

    noise = np.ones_like(variance)
    generator = np.random.default_rng(0)
    projected = generator.standard_normal((k + EXTRA_DIRECTIONS, len(variance)))
    for _ in range(SUBSPACE_ITERATIONS):
        # Q <- an orthonormal basis of R Psi^-1 R^T Q
        basis, _ = np.linalg.qr(root @ (projected / noise).T.astype(root.dtype))
        projected = (basis.T @ root).astype(np.float64)  # Q^T R
        within_subspace = replace(moments, covariance_root=projected)
        loadings = _loadings_given_noise(within_subspace, noise, k, dimensions)
        unexplained = variance - _column_sums_of_squares(loadings)
        noise = _regularized_noise(moments, unexplained, column_variance)
    return _in_original_units(moments, loadings, noise, k)


def _in_original_units(
    moments: Moments, loadings: np.ndarray, noise: np.ndarray, k: int
) -> FactorModel:
    """The model of the features as they were before they were divided by ``moments.scale``."""
    loadings = _with_fixed_signs(_sorted_by_variance(loadings * moments.scale))
    # Where fewer than k factors stand out from the noise, the others are zero.
    padded = np.zeros((k, len(noise)))
    padded[: len(loadings)] = loadings
    return FactorModel(moments.mean, padded, noise * moments.scale**2)


def solve_without_spurious_factors(moments: Moments, k: int) -> FactorModel:
    """Fit ``k`` factors, of which those that the rows give no evidence for are zero.

    From the usual start, a spare factor takes up one column's noise and keeps it. From a start
    with too much noise that does not happen, but a weak factor can be missed. So both are fitted,
    and the one with fewer factors is kept unless the extra ones fit better than chance would.
    """
    cautious = solve_factor_model(moments, k, initial_noise=_noise_upper_bound(moments))
    usual = solve_factor_model(moments, k)
    extra_factors = int(usual.is_in_use.sum() - cautious.is_in_use.sum())
    penalty = DEVIANCE_PER_LOADING * extra_factors * len(moments.mean)
    if _deviance(moments, usual) + penalty < _deviance(moments, cautious):
        return usual
    return cautious


def _deviance(moments: Moments, model: FactorModel) -> float:
    """-2 log-likelihood, up to a constant: n (log det C + trace(C^-1 S)), with C = W W^T + Psi."""
    noise = model.noise_variance / moments.scale**2
    loadings = model.loadings[model.is_in_use] / np.sqrt(model.noise_variance)
    # At unit noise, det C = det M and C^-1 = I - W M^-1 W^T, where M = I + W^T W is k x k.
    inner = np.eye(len(loadings)) + loadings @ loadings.T
    projected = (loadings / np.sqrt(noise)) @ moments.covariance_root.T
    explained = (projected * np.linalg.solve(inner, projected)).sum()
    trace = (moments.variance / noise).sum() - explained
    log_determinant = np.log(noise).sum() + np.linalg.slogdet(inner).logabsdet
    return moments.effective_rows * float(log_determinant + trace)


def _noise_upper_bound(moments: Moments) -> np.ndarray:
    """A start for the noise that is too high rather than too low, in the features' own units."""
    root = moments.covariance_root
    features = root.shape[1]
    noise = np.ones(features)  # all of the variance
    if moments.effective_rows > MIN_ROWS_PER_REGRESSOR * features:
        # Regressing a feature on the others leaves the variance 1 / (S^-1)_jj (Guttman's bound).
        covariance = root.T @ root + MIN_NOISE * np.eye(features)
        residual = 1 / np.linalg.inv(covariance).diagonal()
        unbiased = residual * moments.effective_rows / (moments.effective_rows - features)
        # The levels of a category predict one another exactly, so they stay as they are.
        is_number = np.bincount(moments.column_of_feature)[moments.column_of_feature] == 1
        noise = np.where(is_number, unbiased.clip(max=1), noise)
    return noise * moments.scale**2


def _isotropic_noise(moments: Moments, k: int, dimensions: float) -> float:
    """The one noise variance of probabilistic PCA: the mean of the eigenvalues after the k-th."""
    unexplained = dimensions - float(moments.ascending_eigenvalues[-k:].sum())
    return max(unexplained / max(1, dimensions - k), MIN_NOISE)


def _loadings_given_noise(
    moments: Moments, noise: np.ndarray, k: int, dimensions: float
) -> np.ndarray:
    """Step 1: W transposed, of shape (at most k, features).

    A factor that is no stronger than sampling error is left out.
    """
    gamma = dimensions / moments.effective_rows
    # Pure noise of variance 1 has sample eigenvalues up to this (Marchenko and Pastur).
    noise_edge = (1 + gamma**0.5) ** 2
    noise_deviation = np.sqrt(noise)
    root = moments.covariance_root * (1 / noise_deviation)  # multiplying is faster than dividing
    eigenvalues, eigenvectors = _leading_eigenpairs(_smaller_gram_matrix(root), k, noise_edge)
    # Noise adds 1 to each eigenvalue, and a finite sample adds about gamma more.
    signal_variances = eigenvalues - 1 - gamma
    if eigenvectors.shape[1] == len(noise):
        return np.sqrt(signal_variances)[:, None] * eigenvectors * noise_deviation
    # With fewer rows than features, these are the eigenvectors u of R Psi^-1 R^T. Then
    # v = Psi^-1/2 R^T u / sqrt(lambda), and so Psi^1/2 v = R^T u / sqrt(lambda).
    weights = np.sqrt(signal_variances / eigenvalues)[:, None] * eigenvectors
    return weights @ moments.covariance_root


def _sorted_by_variance(loadings: np.ndarray) -> np.ndarray:
    """Rotate the factors so that each explains as much variance as it can, as PCA's do.

    The model is the same, since W Q Q^T W^T = W W^T for a rotation Q.
    """
    # LAPACK is faster on the tall matrix W than on its transpose.
    directions, lengths, _ = np.linalg.svd(loadings.T, full_matrices=False)
    return lengths[:, None] * directions.T


def _with_fixed_signs(loadings: np.ndarray) -> np.ndarray:
    """The sign of a factor is arbitrary. Make its largest loading positive.

    The two levels of a category have opposite loadings. The first wins such a tie, and not the one
    that rounding favours.
    """
    sizes = np.abs(loadings)
    is_largest = sizes >= (1 - TIE_TOLERANCE) * sizes.max(axis=1, keepdims=True)
    first_largest = is_largest.argmax(axis=1, keepdims=True)
    return loadings * np.sign(np.take_along_axis(loadings, first_largest, axis=1))


def _regularized_noise(
    moments: Moments, unexplained: np.ndarray, column_variance: np.ndarray
) -> np.ndarray:
    """Step 2: the noise from the variance that the factors leave: (features,) -> (features,).

    The levels of a category share one value, and all values are shrunk towards their average.
    """
    column_unexplained = np.bincount(moments.column_of_feature, unexplained)
    varies = column_variance > CONSTANT_VARIANCE
    # A constant column has no loadings, so any positive noise serves for it.
    column_noise = np.ones(len(varies))
    if varies.any():
        noise = np.maximum(column_unexplained[varies] / column_variance[varies], MIN_NOISE)
        rows = moments.effective_rows
        column_noise[varies] = (rows * noise + PRIOR_ROWS * noise.mean()) / (rows + PRIOR_ROWS)
    return column_noise[moments.column_of_feature]


def _leading_eigenpairs(matrix: np.ndarray, k: int, above: float) -> tuple[np.ndarray, np.ndarray]:
    """At most ``k`` eigenvalues that exceed ``above``, and their eigenvectors as rows."""
    eigenvalues, eigenvectors = np.linalg.eigh(matrix)  # in ascending order
    n_kept = min(k, int(np.count_nonzero(eigenvalues > above)))
    return eigenvalues[::-1][:n_kept], eigenvectors.T[::-1][:n_kept]


def largest_relative_change(noise: np.ndarray, previous_noise: np.ndarray) -> float:
    """The most that any noise variance has changed, as a share of its previous value."""
    return float(np.abs(noise / previous_noise - 1).max())


def _column_sums_of_squares(matrix: np.ndarray) -> np.ndarray:
    """diag(M^T M), without an array of the squares."""
    return np.einsum("ij,ij->j", matrix, matrix)


def _smaller_gram_matrix(root: np.ndarray) -> np.ndarray:
    """R R^T or R^T R, whichever is smaller. They have the same nonzero eigenvalues."""
    rows, features = root.shape
    # Unlike @, np.dot lets other threads run even where the result is small.
    return np.dot(root, root.T) if rows < features else np.dot(root.T, root)
