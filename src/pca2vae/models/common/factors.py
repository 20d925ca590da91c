"""The linear model x = W z + mean + noise, with z ~ N(0, I) and a noise level for each column.

It is what lets a linear model predict hidden cells, and be fitted to rows that have gaps.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pca2vae.data.preprocessing import chunks
from pca2vae.data.schema import Schema
from pca2vae.data.split import subsample
from pca2vae.models.common.spectrum import triangular_root
from pca2vae.support.cache import cached_per_array

MIN_NOISE = 1e-4  # of a column's variance
PRIOR_ROWS = 3  # as if so many more rows had shown the average noise level in every column
NOISE_ROUNDS = 12
FILL_ROUNDS = 15
FILL_ROWS, FILL_CELLS = 3000, 300_000
MAX_FACTORS = 64  # of the model that fills gaps


@dataclass(frozen=True)
class FactorModel:
    mean: Tensor  # (features,)
    loadings: Tensor  # (k, features): W transposed
    noise: Tensor  # (features,) variances


def posterior(centred: Tensor, loadings: Tensor, noise: Tensor) -> Tensor:
    """E[z | the cells that are not NaN]: (sets, rows, features) -> (sets, rows, k).

    The rows of a set have the same gaps, and so share one solve.
    """
    # (I + W^T P W)^-1 W^T P x, where P holds 1 / noise for each seen cell and 0 for the others
    root = _root_of_precision(~centred[:, 0].isnan(), loadings, noise)
    pull = (centred.nan_to_num() / noise) @ loadings.mT
    return torch.cholesky_solve(pull.mT, root).mT


def _root_of_precision(seen: Tensor, loadings: Tensor, noise: Tensor) -> Tensor:
    k, weights = len(loadings), seen / noise
    precision = (weights @ (loadings[:, None] * loadings).flatten(0, 1).mT).unflatten(-1, (k, k))
    return torch.linalg.cholesky_ex(precision + torch.eye(k).to(precision)).L


def codes(X: np.ndarray, factors: FactorModel, generator: torch.Generator | None = None) -> Tensor:
    """``posterior`` for many rows, or a draw from it. Rows with the same gaps share one solve."""
    k, result = len(factors.loadings), []
    for part in chunks(len(X), max(X.shape[1], k * k), cells=2**22):
        centred = torch.from_numpy(X[part] - factors.mean.numpy())
        seen = ~centred.isnan()
        packed = np.packbits(seen.numpy(), axis=1)
        keys = np.ascontiguousarray(packed).view(f"V{packed.shape[1]}")[:, 0]
        _, firsts, own = np.unique(keys, return_index=True, return_inverse=True)
        roots = _root_of_precision(seen[firsts], factors.loadings, factors.noise)
        inverse = torch.linalg.solve_triangular(roots, torch.eye(k).to(roots), upper=False)[own]
        half = inverse @ ((centred.nan_to_num() / factors.noise) @ factors.loadings.T)[..., None]
        if generator:
            half += torch.randn(half.shape, generator=generator, dtype=half.dtype)
        result.append((inverse.mT @ half)[..., 0])
    return torch.cat(result)


@dataclass(frozen=True)
class Moments:
    """What a fit needs of the rows, in units in which a column of numbers has variance 1.

    A level is divided by the root of its frequency, as in factor analysis of mixed data. That
    makes a category's levels a ball, in which one noise level is right for every direction.
    """

    mean: Tensor
    unit: Tensor  # (features,)
    root: Tensor  # (at most features, features), with root^T root the covariance
    owner: Tensor  # (features,): each one's column
    rows: float  # a row with gaps counts in part

    def factors(
        self, k: int, noise: Tensor | None = None, rounds: int = NOISE_ROUNDS
    ) -> FactorModel:
        """Take turns: PCA of the columns over their noise, and the noise that this leaves."""
        variance = self.root.square().sum(dim=0)
        total = torch.bincount(self.owner, variance)
        width, share = float(total.sum()), torch.ones_like(variance)
        if noise is None:  # begin with the one noise level of plain probabilistic PCA
            kept = float(_leading(self.root, k)[0].sum())
            share *= max((width - kept) / max(1, width - k), MIN_NOISE)
        else:
            share = noise / self.unit**2
        for _ in range(rounds):
            spread, axes = _leading(self.root / share.sqrt(), k)
            # Noise adds 1 to each eigenvalue, and sampling about width / rows more.
            signal = (spread - 1 - width / self.rows).clamp(min=0)
            loadings = signal.sqrt()[:, None] * axes * share.sqrt()
            left = torch.bincount(self.owner, variance - loadings.square().sum(dim=0))
            left = torch.where(total > 1e-9, left / total, torch.nan).clamp(min=MIN_NOISE)
            left = (self.rows * left + PRIOR_ROWS * left.nanmean()) / (self.rows + PRIOR_ROWS)
            share = left.nan_to_num(1)[self.owner]
        loadings *= loadings.gather(1, loadings.abs().argmax(dim=1, keepdim=True)).sign()
        padded = functional.pad(loadings * self.unit, (0, 0, 0, k - len(loadings)))
        return FactorModel(self.mean, padded, share * self.unit**2)


def _leading(root: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """The ``k`` largest eigenvalues of root^T root and their axes, by its smaller side."""
    wide = len(root) < root.shape[1]
    values, vectors = torch.linalg.eigh(root @ root.T if wide else root.T @ root)
    values, vectors = values.flip(0)[:k].clamp(min=1e-12), vectors.flip(1)[:, :k].T
    return values, vectors @ root / values.sqrt()[:, None] if wide else vectors


@cached_per_array
def fit_factor_model(X: np.ndarray, schema: Schema, k: int) -> FactorModel:
    return _moments_of(X, schema).factors(k)


@cached_per_array
def _moments_of(X: np.ndarray, schema: Schema) -> Moments:
    return _measurer(X, schema)(impute_em(X, schema))


@cached_per_array
def _measurer(X: np.ndarray, schema: Schema) -> Callable[[np.ndarray], Moments]:
    """What gives the moments of ``X`` from rows whose gaps are filled. The units come from the seen
    cells alone: from drawn ones, a rare level's noise would widen its unit, and that its noise."""
    low, high = np.fmin.reduce(X), np.fmax.reduce(X)
    varies, (mean, variance) = high > low, np.ones((2, X.shape[1]))
    for part in chunks(varies.sum(), len(X)):
        own = np.flatnonzero(varies)[part]
        mean[own], variance[own] = (f(X[:, own], 0, np.float64) for f in (np.nanmean, np.nanvar))
    if schema.levels:  # the variance is p (1 - p), and the unit's square p
        own = schema.is_one_hot & varies
        variance[own] /= ((high - mean)[own] / (high - low)[own]).clip(1e-6, 1)
    unit = torch.from_numpy(np.sqrt(variance))
    owner = torch.from_numpy(schema.repeat_per_feature(np.arange(len(schema.levels) or X.shape[1])))
    rows = max(2, len(X) - np.count_nonzero(np.isnan(X)) / X.shape[1])

    def moments(whole: np.ndarray) -> Moments:
        mean = whole.mean(axis=0, dtype=np.float64)
        root = triangular_root(whole, mean) / len(whole) ** 0.5
        return Moments(
            torch.from_numpy(mean), unit, root / unit * torch.from_numpy(varies), owner, rows
        )

    return moments


@cached_per_array
def impute_em(X: np.ndarray, schema: Schema) -> np.ndarray:
    """The rows with their gaps drawn from the linear model, which is fitted by stochastic EM.

    Few rows are repeated, with other draws, so that the luck of the draw hardly matters.
    """
    if not np.isnan(X.sum()):
        return X
    generator, gaps = torch.Generator().manual_seed(0), np.isnan(X)
    mean = np.nansum(X, axis=0) / np.maximum(1, len(X) - gaps.sum(axis=0))
    moments, varies = _measurer(X, schema), torch.from_numpy(np.fmax.reduce(X) > np.fmin.reduce(X))
    k = max(1, min(MAX_FACTORS, 2 * X.shape[1] // 3, len(X) // 4))

    def drawn(rows: np.ndarray, fitted: FactorModel) -> np.ndarray:
        rows, some = rows.copy(), np.isnan(rows).any(axis=1)
        if some.any():
            values = codes(rows[some], fitted, generator) @ fitted.loadings + fitted.mean
            values += varies * fitted.noise.sqrt() * torch.randn(values.shape, generator=generator)
            rows[some] = np.where(np.isnan(rows[some]), values.numpy(), rows[some])
        return rows

    repeats = max(1, min(FILL_ROWS // len(X), FILL_CELLS // X.size))
    sample = np.tile(X[subsample(len(X), max(FILL_ROWS, 20 * X.shape[1]))], (repeats, 1))
    fitted = moments(np.where(np.isnan(sample), mean, sample)).factors(k, None, 3)
    for _ in range(FILL_ROUNDS if gaps.mean() > 0.01 else 2):
        fitted = moments(drawn(sample, fitted)).factors(k, fitted.noise, 3)
    return drawn(np.tile(X, (repeats, 1)), fitted)
