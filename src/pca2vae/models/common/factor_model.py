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
import torch
from torch import Tensor

from pca2vae.data.preprocessing import chunks

# How many values a temporary array may hold: 32 MB in float64.
BLOCK_CELLS = 2**22
# The difference I - U_M^T U_M loses about as many digits as the largest entry of A has. Beyond
# this size too few of the 16 are left, and every incomplete row gets a system of size k.
MAX_PRECISION_FOR_UPDATE = 1e9


@dataclass(frozen=True)
class FactorModel:
    """The parameters of x = W z + mean + noise."""

    mean: Tensor  # (features,)
    loadings: Tensor  # (k, features): W transposed
    noise_variance: Tensor  # (features,): the variances on the diagonal of Psi

    @classmethod
    def from_arrays(cls, mean: np.ndarray, loadings: np.ndarray, noise: np.ndarray) -> Self:
        """A model that holds copies of these NumPy arrays."""
        return cls(torch.tensor(mean), torch.tensor(loadings), torch.tensor(noise))

    @property
    def is_in_use(self) -> Tensor:
        """Whether each factor has any loading that is not zero: (k,)."""
        return self.loadings.any(dim=1)

    def without_unused_factors(self) -> Self:
        """Without the zero factors at the end, but with one at least. Its posterior is cheaper."""
        last_in_use = max(self.is_in_use.nonzero().flatten().tolist(), default=0)
        return replace(self, loadings=self.loadings[: last_in_use + 1])


def grouped_posterior_mean(centred: Tensor, loadings: Tensor, noise: Tensor) -> Tensor:
    """E[z | x] for groups of rows: (groups, rows, features) -> (groups, rows, k).

    ``centred`` is x - mean, with NaN for a missing value. All the rows of a group must lack the
    same features. This is the form for a training step, since no shape depends on the values.
    """
    observed = ~centred[:, 0].isnan()
    cholesky = _precision_cholesky(observed, loadings, noise)
    projected = _weighted_projection(centred, loadings, noise)
    return _solve_gaussian(cholesky, projected.mT).mT


def posterior_codes(
    X: np.ndarray, model: FactorModel, generator: torch.Generator | None = None
) -> Tensor:
    """E[z | x] for rows with any missing values (NaN): (rows, features) -> (rows, k).

    With a ``generator``, each code is a random draw from the posterior instead of its mean.
    """
    k = len(model.loadings)
    weighted_loadings = model.loadings / model.noise_variance.sqrt()  # W^T Psi^-1/2
    precision = torch.eye(k) + weighted_loadings @ weighted_loadings.T
    cholesky = torch.linalg.cholesky_ex(precision).L
    u = torch.linalg.solve_triangular(cholesky, weighted_loadings, upper=False)

    # A system of size m costs about m^3, and building one of size k costs k^2 features.
    max_missing_for_update = (k**2 * X.shape[1]) ** (1 / 3)
    if precision.max() > MAX_PRECISION_FOR_UPDATE:
        max_missing_for_update = 0

    codes = torch.empty(len(X), k, dtype=model.loadings.dtype)
    n_missing = np.isnan(X).sum(axis=1)
    # Rows with equally many missing values have systems of one size, which are solved together.
    for m in np.unique(n_missing[n_missing <= max_missing_for_update]):
        rows = np.flatnonzero(n_missing == m)
        for block in chunks(len(rows), max(X.shape[1], m * k, m * m), cells=BLOCK_CELLS):
            codes[rows[block]] = _codes_by_update(X[rows[block]], model, cholesky, u, generator)
    rows = np.flatnonzero(n_missing > max_missing_for_update)
    for block in chunks(len(rows), max(X.shape[1], k * k), cells=BLOCK_CELLS):
        codes[rows[block]] = _codes_by_pattern(X[rows[block]], model, generator)
    return codes


def _codes_by_update(
    X: np.ndarray,
    model: FactorModel,
    cholesky: Tensor,
    u: Tensor,
    generator: torch.Generator | None,
) -> Tensor:
    """The codes of rows that each lack m values, by a system of size m: (rows, k)."""
    is_missing = np.isnan(X)
    y = torch.from_numpy(X - model.mean.numpy()) / model.noise_variance.sqrt()
    projected = y.nan_to_num() @ u.T  # U_O y_O: (rows, k)
    if is_missing.any():
        _, missing_features = is_missing.nonzero()
        u_missing = u.T[missing_features.reshape(len(X), -1)]  # U_M^T: (rows, m, k)
        precision = torch.eye(u_missing.shape[1]) - u_missing @ u_missing.mT
        missing_cholesky = torch.linalg.cholesky_ex(precision).L  # of B
        y_missing = _solve_gaussian(missing_cholesky, u_missing @ projected[..., None], generator)
        projected += (u_missing * y_missing).sum(dim=1)  # U y = U_O y_O + U_M y_M
    if generator is not None:
        projected += torch.randn(projected.shape, generator=generator)
    # z = L^-T (U y + epsilon)
    return torch.linalg.solve_triangular(cholesky.T, projected.T, upper=True).T


def _codes_by_pattern(
    X: np.ndarray, model: FactorModel, generator: torch.Generator | None
) -> Tensor:
    """The codes of any rows, by a system of size k for each pattern of missing values."""
    centred = torch.from_numpy(X - model.mean.numpy())
    observed = ~centred.isnan()
    first_row_of_pattern, pattern_of_row = _distinct_patterns(observed.numpy())
    cholesky = _precision_cholesky(
        observed[first_row_of_pattern], model.loadings, model.noise_variance
    )
    projected = _weighted_projection(centred, model.loadings, model.noise_variance)
    return _solve_gaussian(cholesky[pattern_of_row], projected[..., None], generator)[..., 0]


def _solve_gaussian(
    cholesky: Tensor, b: Tensor, generator: torch.Generator | None = None
) -> Tensor:
    """A^-1 b, where A = L L^T. With a ``generator``, a draw from N(A^-1 b, A^-1) instead."""
    # L^-T (L^-1 b + epsilon), with epsilon ~ N(0, I), has the covariance L^-T L^-1 = A^-1.
    # Two triangular solves stand in for cholesky_solve, which torch 2.11 lacks on Apple's GPUs.
    whitened = torch.linalg.solve_triangular(cholesky, b, upper=False)
    if generator is not None:
        whitened += torch.randn(whitened.shape, generator=generator)
    return torch.linalg.solve_triangular(cholesky.mT, whitened, upper=True)


def _precision_cholesky(observed: Tensor, loadings: Tensor, noise: Tensor) -> Tensor:
    """The Cholesky factor L of A = I + W^T P W: (patterns, features) -> (patterns, k, k)."""
    k = len(loadings)
    weights = observed / noise  # the diagonal of P
    if len(observed) < k:
        weighted_sums = (weights[:, None] * loadings) @ loadings.mT
    else:
        # (W^T P W)_ab = sum_j P_j W_ja W_jb. Many patterns can share the products W_ja W_jb.
        products = (loadings[:, None] * loadings).flatten(0, 1)  # (k * k, features)
        weighted_sums = (weights @ products.mT).unflatten(-1, (k, k))
    precision = weighted_sums + torch.eye(k).to(weighted_sums)
    # Unlike cholesky, cholesky_ex does not make a GPU wait while it checks for failure.
    return torch.linalg.cholesky_ex(precision).L


def _weighted_projection(centred: Tensor, loadings: Tensor, noise: Tensor) -> Tensor:
    """W^T P (x - mean): (..., features) -> (..., k). A missing value contributes zero."""
    return (centred.nan_to_num() / noise) @ loadings.mT


def _distinct_patterns(observed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first row that has each distinct pattern of booleans, and each row's pattern number."""
    # Each row is packed into one string of bytes, which sorts much faster than with axis=0.
    packed = np.ascontiguousarray(np.packbits(observed, axis=1))
    keys = packed.view(f"V{packed.shape[1]}")[:, 0]
    _, first_row_of_pattern, pattern_of_row = np.unique(
        keys, return_index=True, return_inverse=True
    )
    return first_row_of_pattern, pattern_of_row
