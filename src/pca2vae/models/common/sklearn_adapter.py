"""An adapter that lets any scikit-learn transformer be fitted and scored like the other models."""

from os import PathLike
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from pca2vae.data.preprocessing import Preprocessing
from pca2vae.errors import UserError
from pca2vae.models.common.base import Model, Seed, as_generator
from pca2vae.models.common.mixture import sample_mixture

MAX_KEPT_CODES = 500  # training codes kept to fit the mixture that `sample` draws from


class SklearnAdapter(Model):
    """A scikit-learn transformer with the interface of ``Model``, except that it cannot be saved.

    The transformer sees 0 in place of a missing value, which is the mean of a standardized column.
    """

    n_components: int = 2
    transformer: Any = None
    random_state: int = 0

    @staticmethod
    def k_parameter_names(transformer: Any) -> list[str]:
        """The name of the parameter that sets K, in a list that is empty if there is none.

        In a pipeline it is the ``n_components`` of the last step that has one.
        """
        names = [
            name
            for name in transformer.get_params()
            if name == "n_components" or name.endswith("__n_components")
        ]
        return names[-1:]

    @property
    def can_decode(self) -> bool:
        """Whether the transformer has an ``inverse_transform``."""
        return hasattr(self.transformer, "inverse_transform")

    def save(self, path: str | PathLike[str]) -> None:
        """Refuse, since a model's file holds arrays and never code."""
        raise UserError("Another library's transformer has no model file. Pickle it instead.")

    def check(self, rows: int, features: int) -> None:
        """Accept any shape, since the transformer checks its own limits when it is fitted."""

    def sample(self, n: int = 1, random_state: Seed = None) -> np.ndarray:
        """Generate rows by decoding draws from a Gaussian mixture fitted to the codes."""
        codes = sample_mixture(self.codes_, n, as_generator(random_state))
        return self._decode(codes)

    def fit(
        self, X: ArrayLike, y: Any = None, *, preprocessing: Preprocessing | None = None
    ) -> Self:
        """Fit a copy of the transformer. Its own errors become those of a failed fit."""
        X = self._training_rows(X, preprocessing)
        transformer = self._configured_transformer()
        try:
            self.transformer_ = transformer.fit(np.nan_to_num(X))
        except (ValueError, TypeError, np.linalg.LinAlgError) as error:
            raise UserError(str(error)) from None
        stride = 1 + len(X) // MAX_KEPT_CODES
        self.codes_ = self._encode(X[::stride])
        self.n_components_ = self.n_components
        return self

    def _configured_transformer(self) -> Any:
        """An unfitted copy of the transformer that has this K, is seeded, and can decode."""
        transformer = clone(self.transformer)
        changes: dict[str, Any] = dict.fromkeys(
            self.k_parameter_names(transformer), self.n_components
        )
        for name, value in transformer.get_params().items():
            if name.endswith("random_state") and value is None:
                changes[name] = self.random_state
            elif name.endswith("fit_inverse_transform"):  # without it, KernelPCA cannot decode
                changes[name] = True
        transformer.set_params(**changes)
        return transformer

    def _encode(self, X: np.ndarray) -> np.ndarray:
        return np.asarray(self.transformer_.transform(np.nan_to_num(X)))

    def _decode(self, codes: np.ndarray) -> np.ndarray:
        return np.asarray(self.transformer_.inverse_transform(codes))
