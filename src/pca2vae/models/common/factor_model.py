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

``factors.py`` fits this model.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from pca2vae.data.preprocessing import chunks

# How many values the largest temporary array of `codes` may hold: 32 MB in float64.
BLOCK_CELLS = 2**22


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


def grouped_posterior_mean(centred: Tensor, loadings: Tensor, noise: Tensor) -> Tensor:
    """E[z | x] for groups of rows: (groups, rows, features) -> (groups, rows, k).

    ``centred`` is x - mean, with NaN for a missing value. All the rows of a group must lack the
    same features. This is the form for a training step, since no shape depends on the values.
    """
    observed = ~centred[:, 0].isnan()
    cholesky = _precision_cholesky(observed, loadings, noise)
    projected = _weighted_projection(centred, loadings, noise)
    # Solve A z = W^T P (x - mean).
    return torch.cholesky_solve(projected.mT, cholesky).mT


def posterior_codes(
    X: np.ndarray, model: FactorModel, generator: torch.Generator | None = None
) -> Tensor:
    """E[z | x] for rows with any missing values (NaN): (rows, features) -> (rows, k).

    With a ``generator``, each code is a random draw from the posterior instead of its mean.
    """
    k = len(model.loadings)
    cells_per_row = max(X.shape[1], k * k)
    blocks = chunks(len(X), cells_per_row, cells=BLOCK_CELLS)
    return torch.cat([_codes_of_block(X[block], model, generator) for block in blocks])


def _codes_of_block(X: np.ndarray, model: FactorModel, generator: torch.Generator | None) -> Tensor:
    centred = torch.from_numpy(X - model.mean.numpy())
    observed = ~centred.isnan()

    # A = L L^T is factorized, and L inverted, once for each pattern of missing values.
    first_row_of_pattern, pattern_of_row = _distinct_patterns(observed.numpy())
    cholesky = _precision_cholesky(
        observed[first_row_of_pattern], model.loadings, model.noise_variance
    )
    identity = torch.eye(len(model.loadings)).to(cholesky)
    inverse_of_pattern = torch.linalg.solve_triangular(cholesky, identity, upper=False)
    inverse = inverse_of_pattern[pattern_of_row]  # (rows, k, k)

    # z = L^-T (L^-1 W^T P (x - mean) + epsilon). With epsilon = 0 this is the posterior mean.
    # With epsilon ~ N(0, I) it also has the posterior's covariance, L^-T L^-1 = A^-1.
    projected = _weighted_projection(centred, model.loadings, model.noise_variance)
    whitened = inverse @ projected.unsqueeze(-1)  # (rows, k, 1)
    if generator is not None:
        whitened += torch.randn(whitened.shape, generator=generator, dtype=whitened.dtype)
    return (inverse.mT @ whitened).squeeze(-1)


def _precision_cholesky(observed: Tensor, loadings: Tensor, noise: Tensor) -> Tensor:
    """The Cholesky factor L of A = I + W^T P W: (patterns, features) -> (patterns, k, k)."""
    k = len(loadings)
    weights = observed / noise  # the diagonal of P
    # (W^T P W)_ab = sum_j P_j W_ja W_jb, which is one matrix product for all the patterns.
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
