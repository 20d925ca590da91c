"""The factor model, and the posterior of its latent code given the observed values of a row.

    z ~ N(0, I)                               k factors: the latent code
    x = W z + mean + e,   e ~ N(0, Psi)       Psi is diagonal: a noise variance for each feature

Given z the features are independent, so a missing one simply drops out. Let P be the diagonal
matrix that holds 1 / Psi_j if feature j is observed, and 0 if it is missing. By Bayes' rule the
posterior of z is Gaussian, with

    precision   A = I + W^T P W
    mean        E[z | x] = A^-1 W^T P (x - mean)

The expected value of a missing feature is then its entry of W E[z | x] + mean. A depends on which
features are missing and not on the values, so rows with the same missing features can share it.

That is a system of size k for each row. A row that lacks only m values can do with one of size m.
Let y = Psi^-1/2 (x - mean), let L L^T be the A of a complete row, and let U = L^-1 W^T Psi^-1/2.
By Woodbury's identity the precision of y is I - U^T U. So with M for the missing features and O
for the observed ones, y_M is Gaussian, with

    precision   B = I - U_M^T U_M
    mean        E[y_M | y_O] = B^-1 U_M^T U_O y_O

and the completed row has E[z | y] = L^-T U y, as any complete row has.

``factors.py`` fits this model.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.random import Generator

from pca2vae.data.preprocessing import chunks
from pca2vae.support.blas_threads import one_blas_thread

# How many values a temporary array may hold: 32 MB in float64.
BLOCK_CELLS = 2**22
# The difference I - U_M^T U_M loses about as many digits as the largest entry of A has. If that
# entry exceeds this, too few of the 16 are left, and every row gets a system of size k.
MAX_PRECISION_FOR_WOODBURY = 1e9
# With so few patterns of missing values, a system of size k for each pattern is the cheapest way.
FEW_PATTERNS = 32
# With so many rows for each pattern, a loop that factorizes each A once beats a solve for each row.
MIN_ROWS_PER_PATTERN = 5
# Beside a huge W^T P W, rounding loses the I that makes A positive definite. So the diagonal is
# raised by this share of itself, which is a little more than the rounding error.
DIAGONAL_JITTER = 1e-14


@dataclass(frozen=True)
class FactorModel:
    """The parameters of x = W z + mean + noise."""

    mean: np.ndarray  # (features,)
    loadings: np.ndarray  # (k, features): W transposed
    noise_variance: np.ndarray  # (features,): the variances on the diagonal of Psi

    @classmethod
    def from_arrays(cls, mean: np.ndarray, loadings: np.ndarray, noise: np.ndarray) -> Self:
        """A model that holds copies of these arrays."""
        return cls(mean.copy(), loadings.copy(), noise.copy())

    @property
    def is_in_use(self) -> np.ndarray:
        """Whether each factor has any loading that is not zero: (k,)."""
        return np.any(self.loadings, axis=1)

    def without_unused_factors(self) -> Self:
        """Without the zero factors at the end, but with one at least. Its posterior is cheaper."""
        last_in_use = max(np.flatnonzero(self.is_in_use), default=0)
        return replace(self, loadings=self.loadings[: last_in_use + 1])


def expected_features(X: np.ndarray, model: FactorModel) -> np.ndarray:
    """W E[z | the observed values] + mean: (rows, features) -> (rows, features)."""
    return posterior_codes(X, model) @ model.loadings + model.mean


@one_blas_thread()
def posterior_codes(
    X: np.ndarray, model: FactorModel, generator: Generator | None = None
) -> np.ndarray:
    """E[z | x] for rows with any missing values (NaN): (rows, features) -> (rows, k).

    With a ``generator``, each code is a random draw from the posterior instead of its mean.
    """
    is_missing = np.isnan(X)
    if is_missing.any() and _has_few_patterns(is_missing):
        return _codes_by_pattern(X, model, generator)

    k, features = model.loadings.shape
    weighted_loadings = model.loadings / np.sqrt(model.noise_variance)  # W^T Psi^-1/2
    precision = _plus_identity(weighted_loadings @ weighted_loadings.T)
    cholesky = np.linalg.cholesky(precision)
    u = np.linalg.solve(cholesky, weighted_loadings)

    # A system of size m costs about m^3, and building one of size k costs k^2 features.
    max_missing_for_woodbury = (k**2 * features) ** (1 / 3)
    if precision.max() > MAX_PRECISION_FOR_WOODBURY:
        max_missing_for_woodbury = 0

    codes = np.empty((len(X), k))
    n_missing = is_missing.sum(axis=1)
    # Rows with equally many missing values have systems of one size, which are solved together.
    for m in np.unique(n_missing[n_missing <= max_missing_for_woodbury]):
        rows = np.flatnonzero(n_missing == m)
        for block in chunks(len(rows), max(features, m * k, m * m), cells=BLOCK_CELLS):
            codes[rows[block]] = _codes_by_woodbury(X[rows[block]], model, cholesky, u, generator)
    rows = np.flatnonzero(n_missing > max_missing_for_woodbury)
    codes[rows] = _codes_by_pattern(X[rows], model, generator)
    return codes


def _codes_by_woodbury(
    X: np.ndarray,
    model: FactorModel,
    cholesky: np.ndarray,
    u: np.ndarray,
    generator: Generator | None,
) -> np.ndarray:
    """The codes of rows that each lack m values, by a system of size m: (rows, k)."""
    is_missing = np.isnan(X)
    y = _centred(X, model.mean) / np.sqrt(model.noise_variance)
    projected = y @ u.T  # U_O y_O: (rows, k)
    if is_missing.any():
        missing_features = np.flatnonzero(is_missing) % X.shape[1]
        u_missing = u.T[missing_features.reshape(len(X), -1)]  # U_M^T: (rows, m, k)
        precision = np.eye(u_missing.shape[1]) - u_missing @ u_missing.mT  # B
        y_missing = _solve_gaussian(precision, u_missing @ projected[..., None], generator)
        projected += (u_missing.mT @ y_missing)[..., 0]  # U y = U_O y_O + U_M y_M
    if generator is not None:
        projected += generator.standard_normal(projected.shape)
    # z = L^-T (U y + epsilon)
    return np.linalg.solve(cholesky.T, projected.T).T


def _codes_by_pattern(X: np.ndarray, model: FactorModel, generator: Generator | None) -> np.ndarray:
    """The codes of any rows, by a system of size k for each pattern of missing values."""
    k, features = model.loadings.shape
    weighted_loadings = model.loadings / model.noise_variance  # W^T Psi^-1
    codes = np.empty((len(X), k))
    for block in chunks(len(X), max(features, k * k), cells=BLOCK_CELLS):
        observed = ~np.isnan(X[block])
        first_row_of_pattern, pattern_of_row = _distinct_patterns(observed)
        precisions = _precisions(observed[first_row_of_pattern], model)
        projected = _centred(X[block], model.mean) @ weighted_loadings.T  # W^T P (x - mean)
        codes[block] = _solve_each_row(precisions, pattern_of_row, projected, generator)
    return codes


def _solve_each_row(
    precisions: np.ndarray, pattern_of_row: np.ndarray, b: np.ndarray, generator: Generator | None
) -> np.ndarray:
    """``_solve_gaussian`` for each row of ``b``, with its pattern's A: (rows, k) -> (rows, k)."""
    if len(b) < MIN_ROWS_PER_PATTERN * len(precisions):
        return _solve_gaussian(precisions[pattern_of_row], b[..., None], generator)[..., 0]
    solutions = np.empty_like(b)
    rows_by_pattern = np.argsort(pattern_of_row, kind="stable")
    pattern_ends = np.bincount(pattern_of_row).cumsum()
    for precision, rows in zip(
        precisions, np.split(rows_by_pattern, pattern_ends[:-1]), strict=True
    ):
        solutions[rows] = _solve_gaussian(precision, b[rows].T, generator).T
    return solutions


def _precisions(observed: np.ndarray, model: FactorModel) -> np.ndarray:
    """A = I + W^T P W for each pattern: (patterns, features) -> (patterns, k, k)."""
    loadings = model.loadings
    k = len(loadings)
    weights = observed / model.noise_variance  # the diagonal of P
    if len(observed) < k:
        weighted_sums = np.stack([(loadings * weight) @ loadings.T for weight in weights])
    else:
        # (W^T P W)_ab = sum_j P_j W_ja W_jb. Many patterns can share the products W_ja W_jb.
        a, b = np.nonzero(np.tri(k))  # the matrix is symmetric, so one triangle is enough
        # Unlike @, np.dot lets other threads run even where the result is small.
        triangle = np.dot(weights, (loadings[a] * loadings[b]).T)
        weighted_sums = np.empty((len(observed), k, k))
        weighted_sums[:, a, b] = triangle
        weighted_sums[:, b, a] = triangle
    return _plus_identity(weighted_sums)


def _plus_identity(weighted_sums: np.ndarray) -> np.ndarray:
    """I + W^T P W from W^T P W, of shape (..., k, k)."""
    identity = np.eye(weighted_sums.shape[-1])
    return identity + weighted_sums * (1 + DIAGONAL_JITTER * identity)


def _solve_gaussian(
    precision: np.ndarray, b: np.ndarray, generator: Generator | None
) -> np.ndarray:
    """A^-1 b, of shape (..., n, columns). With a ``generator``, draws from N(A^-1 b, A^-1)."""
    if generator is not None:
        # With A = L L^T and epsilon ~ N(0, I), A^-1 L epsilon has the covariance A^-1 A A^-1 = A^-1
        b = b + np.linalg.cholesky(precision) @ generator.standard_normal(b.shape)
    return np.linalg.solve(precision, b)


def _centred(X: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """x - mean, with zero for a missing value, so that it adds nothing to a sum."""
    centred = X - mean
    centred[np.isnan(X)] = 0
    return centred


def _has_few_patterns(is_missing: np.ndarray) -> bool:
    """Whether the rows have at most ``FEW_PATTERNS`` different sets of missing features."""
    if len(is_missing) <= FEW_PATTERNS:
        return True
    first_row_of_pattern, _ = _distinct_patterns(is_missing)
    return len(first_row_of_pattern) <= FEW_PATTERNS


def _distinct_patterns(observed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first row that has each distinct pattern of booleans, and each row's pattern number."""
    # Each row is packed into one string of bytes, which sorts much faster than with axis=0.
    packed = np.ascontiguousarray(np.packbits(observed, axis=1))
    keys = packed.view(f"V{packed.shape[1]}")[:, 0]
    _, first_row_of_pattern, pattern_of_row = np.unique(
        keys, return_index=True, return_inverse=True
    )
    return first_row_of_pattern, pattern_of_row
