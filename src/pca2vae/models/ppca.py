"""Factor analysis: the linear model against which a network is compared on missing values.

``common/factor_model.py`` explains the model, and ``common/factors.py`` explains the fit.
"""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from pca2vae.data.preprocessing import Preprocessing
from pca2vae.errors import check_count
from pca2vae.models.common.base import Model, Seed, as_generator
from pca2vae.models.common.factor_model import FactorModel, posterior_codes
from pca2vae.models.common.factors import fit_factors_above_noise

# The least probability of a level. It is positive so that a category's sum is never zero.
MIN_PROBABILITY = 1e-9


class FactorAnalysis(Model):
    """Factor analysis: x = W z + mean + noise, with a noise variance for each column.

    Probabilistic PCA is the special case of one variance for all columns. With one for each, no
    result depends on a column's unit. Its name in ``conf/model/`` is ``ppca``.

    NaN is a missing value, and ``transform`` gives the expected z from the observed ones. A
    component that is no stronger than sampling error is left at zero.

    whiten: each number of the code has the prior variance 1. Otherwise it is scaled as PCA's is, so
        that two codes lie as far apart as their reconstructions. ``compare`` turns this off.

    After ``fit``: ``components_`` (W transposed), ``mean_`` and ``noise_variance_``.
    """

    n_components: int = 2
    whiten: bool = True

    _stored = ("mean_", "components_", "noise_variance_")
    _allows_nan = True

    def fit(
        self, X: ArrayLike, y: Any = None, *, preprocessing: Preprocessing | None = None
    ) -> Self:
        """Find the factors of ``X``. ``preprocessing`` says which features are one category."""
        X = self._training_rows(X, preprocessing)
        self.check(*X.shape)
        model = fit_factors_above_noise(X, self._schema, self.n_components)
        # These are copies, since other fits may share the cached model.
        self.mean_ = model.mean.copy()
        self.components_ = model.loadings.copy()
        self.noise_variance_ = model.noise_variance.copy()
        self.n_components_ = self.n_components
        return self

    def _encode(self, X: np.ndarray) -> np.ndarray:
        # E[z | the observed values of x]
        model = FactorModel(self.mean_, self.components_, self.noise_variance_)
        used_codes = posterior_codes(X, model.without_unused_factors())
        codes = np.zeros((len(X), self.n_components_), X.dtype)
        codes[:, : used_codes.shape[1]] = used_codes
        return codes * self._code_scale().astype(X.dtype)

    def _decode(self, codes: np.ndarray) -> np.ndarray:
        # x_hat = W z + mean
        rows = (codes / self._code_scale()) @ self.components_ + self.mean_
        if self.preprocessing_ and self._schema.levels:
            rows = _with_valid_probabilities(rows, self.preprocessing_)
        return rows.astype(codes.dtype, copy=False)

    def _code_scale(self) -> np.ndarray:
        """What z is multiplied by: (k,). The columns of W are orthogonal, as PCA's axes are."""
        lengths = np.linalg.norm(self.components_, axis=1)
        return np.where(self.whiten | (lengths == 0), 1, lengths)

    def sample(self, n: int = 1, random_state: Seed = None, *, noise: bool = True) -> np.ndarray:
        """Draw ``n`` rows from the model. ``noise=False`` adds no noise to the features."""
        check_is_fitted(self)
        check_count("n", n)
        generator = as_generator(random_state)
        z = generator.standard_normal((n, self.n_components_))
        rows = self._decode(z * self._code_scale())
        if noise:
            return rows + np.sqrt(self.noise_variance_) * generator.standard_normal(rows.shape)
        return rows


def _with_valid_probabilities(rows: np.ndarray, preprocessing: Preprocessing) -> np.ndarray:
    """The scaled ``rows``, with the probabilities of each category positive and summing to 1.

    A linear model can give a level a negative probability.
    """
    schema = preprocessing.schema
    offset = preprocessing.offset
    scale = preprocessing.scale
    probabilities = (rows * scale + offset).clip(min=MIN_PROBABILITY)
    probabilities /= schema.repeat_per_feature(schema.sum_per_column(probabilities))
    # A constant feature has the scale 0, and becomes 0.
    rescaled = (probabilities - offset) / np.where(scale > 0, scale, np.inf)
    return np.where(schema.is_one_hot, rescaled, rows)
