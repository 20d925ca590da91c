"""Principal component analysis (section 3), and probabilistic PCA for likelihoods and samples."""

from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from pca2vae.data.preprocessing import Preprocessing
from pca2vae.errors import UserError, check_choice, check_count
from pca2vae.models.common.base import Model, Seed, as_generator
from pca2vae.models.common.factor_model import FactorModel, expected_features
from pca2vae.models.common.factors import impute_em
from pca2vae.support.cache import cached_per_array

SOLVERS = ("svd", "covariance")
# A variance of at most this share of the largest one is zero, apart from rounding.
NEGLIGIBLE_VARIANCE = 1e-12
# Imputation divides by the noise variance, which is zero if the components explain everything.
# It is therefore at least this share of the last component's variance, and at least MIN_NOISE.
MIN_NOISE_SHARE = 0.1
MIN_NOISE = 1e-9


class Spectrum(NamedTuple):
    """The eigenvectors and eigenvalues of a covariance matrix, the largest variance first."""

    mean: np.ndarray  # (features,)
    axes: np.ndarray  # (axes, features): the eigenvectors
    variances: np.ndarray  # (axes,): the eigenvalues
    total_variance: float  # the sum over all directions, including any that `axes` leaves out
    rows: int  # N


@cached_per_array  # so that the fits at several K share it
def decompose(X: np.ndarray, solver: str) -> Spectrum:
    """The paper's Algorithm 1: the principal axes of ``X``, which has a sample in each row."""
    rows, features = X.shape
    mean = X.mean(axis=0, dtype=np.float64)
    centred = X - mean  # D, section 3.4.1
    if solver == "covariance":
        # Sigma v = lambda v, section 3.4.2. eigh puts the largest eigenvalue last.
        covariance = centred.T @ centred / (rows - 1)
        eigenvalues, eigenvectors = np.linalg.eigh(covariance)
        variances = eigenvalues[::-1].clip(min=0)  # rounding can leave one just below zero
        axes = eigenvectors.T[::-1]
    else:
        if rows > features:
            # R of D = Q R has the same S and V as D. Its U is small, where D's is as large as D.
            centred = np.linalg.qr(centred, mode="r")
        # D = U S V^T, section 3.5. It is written for D^T = V S U^T, on which LAPACK is faster.
        eigenvectors, singular_values, _ = np.linalg.svd(centred.T, full_matrices=False)
        variances = singular_values**2 / (rows - 1)
        axes = eigenvectors.T
    return Spectrum(mean, axes, variances, float(variances.sum()), rows)


class PCA(Model):
    """Principal component analysis, in float64.

    ``n_components`` is K or, between 0 and 1, the share of the variance to explain.
    ``solver`` is ``"svd"``, which builds no matrix larger than the data, or ``"covariance"``, which
    builds the features-by-features one. The largest entry of each component is positive.

    After ``fit``: ``components_`` (W transposed), ``mean_``, ``explained_variance_`` (with the
    divisor N - 1), ``explained_variance_ratio_`` and ``noise_variance_`` (maximum likelihood).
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

    def fit(
        self, X: ArrayLike, y: Any = None, *, preprocessing: Preprocessing | None = None
    ) -> Self:
        """Find the principal axes of ``X``. ``preprocessing`` says how it was scaled."""
        X = self._training_rows(X, preprocessing)
        self.check(*X.shape)
        complete = impute_em(X, self._schema)  # X itself, unless it has missing values
        spectrum = decompose(complete, self.solver)
        # Imputation may have repeated the rows, and the copies do not count.
        self._keep_leading_axes(spectrum._replace(rows=len(X)))
        return self

    def _keep_leading_axes(self, spectrum: Spectrum) -> None:
        """Set the fitted attributes from the K eigenvectors with the largest eigenvalues."""
        k = self.n_components
        if k < 1:
            k = _components_to_explain(k, spectrum)
        self.mean_ = spectrum.mean
        self.components_ = _with_largest_entry_positive(spectrum.axes[:k])
        self.explained_variance_ = spectrum.variances[:k].copy()
        # Constant data has no variance, and ratios of zero.
        self.explained_variance_ratio_ = self.explained_variance_ / (spectrum.total_variance or 1)
        self.noise_variance_ = _mean_discarded_variance(spectrum, k)
        self.n_samples_ = spectrum.rows
        self.n_components_ = k

    def _encode(self, X: np.ndarray) -> np.ndarray:
        # z = W^T (x - mean), section 3.6
        codes = (self._impute(X) - self.mean_) @ self.components_.T
        return codes.astype(X.dtype, copy=False)

    def _decode(self, codes: np.ndarray) -> np.ndarray:
        # x_hat = W z + mean, section 3.7
        reconstruction = codes @ self.components_ + self.mean_
        return reconstruction.astype(codes.dtype, copy=False)

    def check(self, rows: int, features: int) -> None:
        """Refuse an unknown solver, or more components than there are rows or features."""
        check_choice("solver", self.solver, SOLVERS)
        is_share = isinstance(self.n_components, float) and 0 < self.n_components < 1
        if not is_share:
            self._check_k(min(rows, features), f"n_samples={rows} and n_features={features}")

    # The rest is probabilistic PCA (Tipping and Bishop, 1999). It reads the fit as a Gaussian with
    # each component's variance along that component, and `noise_variance_` in every other
    # direction.

    def log_likelihood(self, X: ArrayLike) -> np.ndarray:
        """log p(x) under probabilistic PCA, in nats: (rows, features) -> (rows,)."""
        rows = self._impute(self._checked(X))
        variances = self._component_variances()
        noise = self.noise_variance_
        discarded = self.n_features_in_ - self.n_components_
        smallest_variance = noise if discarded else variances[-1]
        if smallest_variance <= NEGLIGIBLE_VARIANCE * variances[0]:
            raise UserError(
                f"{self.n_components_} components leave the training rows no variance in some "
                "direction, so there is no density. Use a smaller n_components."
            )
        # -2 log p(x) = sum over the directions of (distance^2 / variance + log(2 pi variance))
        centred = rows - self.mean_
        z = centred @ self.components_.T
        total = (z**2 / variances).sum(axis=1) + np.log(variances).sum()
        if discarded:
            residual = centred - z @ self.components_
            total += (residual**2).sum(axis=1) / noise + discarded * np.log(noise)
        return -0.5 * (total + self.n_features_in_ * np.log(2 * np.pi))

    def sample(self, n: int = 1, random_state: Seed = None, *, noise: bool = True) -> np.ndarray:
        """Draw ``n`` rows from probabilistic PCA. ``noise=False`` adds no noise to the features."""
        check_is_fitted(self)
        check_count("n", n)
        generator = as_generator(random_state)
        deviations = self._signal_deviations(self.noise_variance_)
        rows = self._decode(generator.standard_normal((n, self.n_components_)) * deviations)
        if noise:
            rows += np.sqrt(self.noise_variance_) * generator.standard_normal(rows.shape)
        return rows

    def _impute(self, X: np.ndarray) -> np.ndarray:
        """``X`` with each missing value set to its expectation, given the rest of its row."""
        if not np.isnan(X.sum()):
            return X
        last_variance = self._component_variances()[-1]
        noise = max(self.noise_variance_, MIN_NOISE_SHARE * last_variance, MIN_NOISE)
        # Probabilistic PCA is a factor model with the same noise variance for every feature.
        loadings = self._signal_deviations(noise)[:, None] * self.components_
        model = FactorModel(self.mean_, loadings, np.full_like(self.mean_, noise))
        expected = expected_features(X, model)
        return np.where(np.isnan(X), expected.astype(X.dtype), X)

    def _component_variances(self) -> np.ndarray:
        """The variance along each component by maximum likelihood, which divides by N."""
        return self.explained_variance_ * (1 - 1 / self.n_samples_)

    def _signal_deviations(self, noise: float) -> np.ndarray:
        """The standard deviation along each component, without the variance ``noise``."""
        return np.sqrt(np.maximum(self._component_variances() - noise, 0))


def _components_to_explain(share: float, spectrum: Spectrum) -> int:
    """The fewest components that explain more than ``share`` of the variance."""
    # The last sum is left out, so that rounding cannot ask for more components than there are.
    explained = spectrum.variances.cumsum()[:-1]
    too_few = int(np.searchsorted(explained, share * spectrum.total_variance, side="right"))
    return too_few + 1


def _with_largest_entry_positive(axes: np.ndarray) -> np.ndarray:
    """Each row of ``axes`` with scikit-learn's sign, since an eigenvector's sign is arbitrary."""
    largest_entries = axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)]
    return np.ascontiguousarray(axes * np.sign(largest_entries)[:, None])


def _mean_discarded_variance(spectrum: Spectrum, k: int) -> float:
    """The mean variance of the directions after the first ``k``, with the divisor N.

    With fewer rows than features, some directions have no variance. They count too.
    """
    features = len(spectrum.mean)
    if k == features:
        return 0.0
    discarded_variance = max(spectrum.total_variance - spectrum.variances[:k].sum(), 0.0)
    return discarded_variance * (1 - 1 / spectrum.rows) / (features - k)
