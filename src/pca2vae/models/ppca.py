"""Probabilistic PCA with a noise level for each column: the linear side of the verdict."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np
import torch
from sklearn.utils.validation import check_is_fitted

from pca2vae.errors import check_count
from pca2vae.models.common.base import Model, Seed, as_generator
from pca2vae.models.common.factors import FactorModel, codes, fit_factor_model


@dataclass(repr=False, eq=False)
class ProbabilisticPCA(Model):
    """x = W z + mean + noise. ``transform`` gives the expected z, from the cells that are not NaN.

    Each column has its own noise level, as in factor analysis, so no result depends on a column's
    unit. A component that is no stronger than sampling noise is left at zero.

    After ``fit``: ``components_`` (W transposed), ``mean_`` and ``noise_variance_``.
    """

    n_components: int = 2

    _stored: ClassVar[tuple[str, ...]] = ("mean_", "components_", "noise_variance_")
    _allows_nan = True

    def sample(self, n: int = 1, random_state: Seed = None, *, noise: bool = True) -> np.ndarray:
        """``noise=False`` leaves out the noise on each feature."""
        check_is_fitted(self)
        check_count("n", n)
        generator = as_generator(random_state)
        rows = self._decode(generator.standard_normal((n, self.n_components_)))
        return rows + noise * np.sqrt(self.noise_variance_) * generator.standard_normal(rows.shape)

    def _fit(self, X: np.ndarray, checkpoint: Path | None) -> None:
        fitted = fit_factor_model(X, self._schema, self.n_components)
        self.mean_, self.components_ = fitted.mean.numpy().copy(), fitted.loadings.numpy().copy()
        self.noise_variance_, self.n_components_ = fitted.noise.numpy().copy(), self.n_components

    def _encode(self, X: np.ndarray) -> np.ndarray:
        arrays = (self.mean_, self.components_, self.noise_variance_)
        return codes(X, FactorModel(*map(torch.tensor, arrays))).numpy().astype(X.dtype)

    def _decode(self, codes: np.ndarray) -> np.ndarray:
        rows = codes @ self.components_ + self.mean_
        if self.preprocessing_ and (schema := self._schema).levels:
            # A line can give a level a chance below zero. The nearest real chances do no worse.
            offset, scale = self.preprocessing_.offset, self.preprocessing_.scale
            chances = (rows * scale + offset).clip(min=1e-9)
            chances /= schema.repeat_per_feature(schema.sum_per_column(chances))
            scaled = (chances - offset) / np.where(scale > 0, scale, np.inf)
            rows = np.where(schema.is_one_hot, scaled, rows)
        return rows.astype(codes.dtype, copy=False)
