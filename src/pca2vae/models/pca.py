"""Exact PCA (section 3), and probabilistic PCA for likelihoods and samples."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from pca2vae.data.preprocessing import chunks
from pca2vae.errors import UserError, check_choice, check_count
from pca2vae.models.common.base import Model, Seed, as_generator
from pca2vae.models.common.factors import FactorModel, codes, impute_em
from pca2vae.models.common.spectrum import SOLVERS, Spectrum, decompose


@dataclass(repr=False, eq=False)
class PCA(Model):
    """Principal component analysis, in float64.

    ``n_components`` is K or, between 0 and 1, the share of the variance to explain.
    ``solver`` is ``"svd"``, which builds nothing larger than the data, or ``"covariance"``, which
    builds the features-by-features matrix. The largest entry of each component is positive.

    After ``fit``: ``components_``, ``mean_``, ``explained_variance_`` (ddof 1),
    ``explained_variance_ratio_`` and ``noise_variance_`` (maximum likelihood).
    """

    n_components: int = 2
    solver: str = "svd"

    _stored: ClassVar[tuple[str, ...]] = (
        "mean_",
        "components_",
        "explained_variance_",
        "explained_variance_ratio_",
        "noise_variance_",
        "n_samples_",
    )

    def log_likelihood(self, X: ArrayLike) -> np.ndarray:
        """log N(x; mean, W W^T + noise_variance I) in nats: (rows, features) -> (rows,)."""
        rows = self._filled(self._check_input(X))
        variances, noise = self._axis_variances(), self.noise_variance_
        features, others = self.n_features_in_, self.n_features_in_ - self.n_components_
        if (noise if others else variances[-1]) <= 1e-12 * variances[0]:
            raise UserError(
                f"{self.n_components_} components leave the training rows no variance in some "
                "direction, so there is no density. Use a smaller n_components."
            )
        result = np.empty(len(rows))
        for part in chunks(*rows.shape):
            centred = rows[part] - self.mean_
            scores = centred @ self.components_.T
            # The covariance has `variances` along the components and `noise` across them.
            result[part] = (scores**2 / variances).sum(axis=1) + np.log(variances).sum()
            if others:
                residual = centred - scores @ self.components_
                result[part] += (residual**2).sum(axis=1) / noise + others * np.log(noise)
        return -0.5 * (result + features * np.log(2 * np.pi))

    def sample(self, n: int = 1, random_state: Seed = None, *, noise: bool = True) -> np.ndarray:
        """Draws from probabilistic PCA. ``noise=False`` leaves out the noise on each feature."""
        check_is_fitted(self)
        check_count("n", n)
        generator = as_generator(random_state)
        spread = np.sqrt(np.maximum(self._axis_variances() - self.noise_variance_, 0))
        rows = self._decode(generator.standard_normal((n, self.n_components_)) * spread)
        if noise:
            rows += np.sqrt(self.noise_variance_) * generator.standard_normal(rows.shape)
        return rows

    def check(self, rows: int, features: int) -> None:
        check_choice("solver", self.solver, SOLVERS)
        if not (isinstance(self.n_components, float) and 0 < self.n_components < 1):
            self._check_k(min(rows, features), f"n_samples={rows} and n_features={features}")

    def _fit(self, X: np.ndarray, checkpoint: Path | None) -> None:
        spectrum = decompose(impute_em(X, self._schema), self.solver)
        self._keep(replace(spectrum, rows=len(X)))

    def _keep(self, spectrum: Spectrum) -> None:
        k = self.n_components
        if k < 1:  # the fewest components that explain more than this share
            explained = spectrum.variances.cumsum()[:-1]
            k = 1 + int(np.searchsorted(explained, k * spectrum.total_variance, side="right"))
        axes, others = spectrum.axes[:k], self.n_features_in_ - k
        self.mean_, self.n_samples_ = spectrum.mean, spectrum.rows
        signs = np.sign(axes[np.arange(k), np.abs(axes).argmax(axis=1)])
        self.components_ = np.ascontiguousarray(axes * signs[:, None])
        self.explained_variance_ = spectrum.variances[:k].copy()
        self.explained_variance_ratio_ = self.explained_variance_ / (spectrum.total_variance or 1)
        # The mean variance over all the other directions, also those that no row reaches.
        left = max(spectrum.total_variance - self.explained_variance_.sum(), 0.0)
        self.noise_variance_ = left * (1 - 1 / spectrum.rows) / others if others else 0.0
        self.n_components_ = k

    def _axis_variances(self) -> np.ndarray:
        """Maximum likelihood divides by N, not by N - 1."""
        return self.explained_variance_ * (1 - 1 / self.n_samples_)

    def _encode(self, X: np.ndarray) -> np.ndarray:
        X = self._filled(X)
        # z = W^T (x - mean), section 3.6
        scores = [(X[part] - self.mean_) @ self.components_.T for part in chunks(*X.shape)]
        return np.concatenate(scores, dtype=X.dtype)

    def _filled(self, X: np.ndarray) -> np.ndarray:
        """Gaps get the values that probabilistic PCA expects from the rest of their row."""
        if not np.isnan(X.sum()):
            return X
        variances = self._axis_variances()
        noise = max(self.noise_variance_, 0.1 * variances[-1], 1e-9)
        loadings = np.sqrt(np.maximum(variances - noise, 0))[:, None] * self.components_
        model = FactorModel(
            *map(torch.tensor, (self.mean_, loadings, np.full_like(self.mean_, noise)))
        )
        expected = codes(X, model).numpy() @ loadings + self.mean_
        return np.where(np.isnan(X), expected.astype(X.dtype), X)

    def _decode(self, codes: np.ndarray) -> np.ndarray:
        # x_hat = W z + mean, section 3.7
        return (codes @ self.components_ + self.mean_).astype(codes.dtype, copy=False)
