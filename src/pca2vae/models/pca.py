"""Exact PCA (section 3), and probabilistic PCA for likelihoods and samples."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from pca2vae.data.preprocessing import Preprocessing, blocks
from pca2vae.errors import UserError, check_choice, check_count
from pca2vae.models.base import Model, Seed, as_generator


@dataclass(frozen=True)
class Spectrum:
    """Principal axes, the widest first."""

    mean: np.ndarray  # (features,)
    axes: np.ndarray  # (axes, features)
    variances: np.ndarray  # (axes,), ddof 1
    total_variance: float
    rows: int


@dataclass(repr=False, eq=False)
class PCA(Model):
    """Principal component analysis, in float64.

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
        rows = self._checked(X)
        variances, noise = self._axis_variances(), self.noise_variance_
        features, others = self.n_features_in_, self.n_features_in_ - self.n_components_
        if (noise if others else variances[-1]) <= 1e-12 * variances[0]:
            raise UserError(
                f"{self.n_components_} components leave the training rows no variance in some "
                "direction, so there is no density. Use a smaller n_components."
            )
        result = np.empty(len(rows))
        for part in blocks(*rows.shape):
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
        self._check_k(min(rows, features), f"n_samples={rows} and n_features={features}")

    def training_bytes(self, rows: int, features: int) -> int:
        held = features if self.solver == "covariance" else min(rows, 5 * features)
        return 4 * 8 * held * features

    @classmethod
    def bundles(cls, members: Sequence[Self], rows: int, features: int) -> list[list[Self]]:
        by_solver = ([m for m in members if m.solver == solver] for solver in SOLVERS)
        return [bundle for bundle in by_solver if bundle]

    @classmethod
    def fit_together(
        cls, members: Sequence[Self], X: np.ndarray, preprocessing: Preprocessing | None = None
    ) -> list[UserError | None]:
        """One decomposition serves every K."""
        for member in members:
            X = member._begin(X, preprocessing)
        spectrum = decompose(X, members[0].solver)
        for member in members:
            member._keep(spectrum)
        return [None] * len(members)

    def _fit(self, X: np.ndarray, checkpoint: Path | None) -> None:
        self._keep(decompose(X, self.solver))

    def _keep(self, spectrum: Spectrum) -> None:
        k, others = self.n_components, self.n_features_in_ - self.n_components
        axes = spectrum.axes[:k]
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
        # z = W^T (x - mean), section 3.6
        scores = [(X[part] - self.mean_) @ self.components_.T for part in blocks(*X.shape)]
        return np.concatenate(scores, dtype=X.dtype)

    def _decode(self, codes: np.ndarray) -> np.ndarray:
        # x_hat = W z + mean, section 3.7
        return (codes @ self.components_ + self.mean_).astype(codes.dtype, copy=False)


def decompose(X: np.ndarray, solver: str = "svd") -> Spectrum:
    mean = X.mean(axis=0, dtype=np.float64)
    scatter, axes = SOLVERS[solver](X, mean)
    variances = scatter.clamp(min=0).numpy() / (len(X) - 1)
    return Spectrum(mean, axes.numpy(), variances, float(variances.sum()), len(X))


def _by_covariance(X: np.ndarray, mean: np.ndarray) -> tuple[Tensor, Tensor]:
    # D^T D v = lambda v, section 3.4
    scatter = torch.zeros(X.shape[1], X.shape[1], dtype=torch.float64)
    for part in blocks(*X.shape):
        centred = torch.from_numpy(X[part] - mean)
        scatter.addmm_(centred.T, centred)
    eigenvalues, eigenvectors = torch.linalg.eigh(scatter)
    return eigenvalues.flip(0), eigenvectors.flip(1).T


def _by_svd(X: np.ndarray, mean: np.ndarray) -> tuple[Tensor, Tensor]:
    # D = U S V^T, section 3.5. Tall data is first folded, block by block, into the R of D = Q R,
    # which has the same S and V: U, as large as the data and of no use here, is never built.
    rows, features = X.shape
    factor = torch.empty(0, features, dtype=torch.float64)
    for part in blocks(rows, features, cells=max(2**22, 4 * features**2)):
        factor = torch.cat([factor, torch.from_numpy(X[part] - mean)])
        if len(factor) > features:
            factor = torch.linalg.qr(factor, mode="r").R
    # LAPACK is faster on the tall transpose, whose left vectors are V.
    vectors, singular_values, _ = torch.linalg.svd(factor.T, full_matrices=False)
    return singular_values.square(), vectors.T


SOLVERS = {"svd": _by_svd, "covariance": _by_covariance}
