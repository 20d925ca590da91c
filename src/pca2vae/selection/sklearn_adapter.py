"""Any scikit-learn transformer, fitted and scored as one of our models."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone

from pca2vae.errors import UserError
from pca2vae.models.common.base import Model, Seed, as_generator
from pca2vae.models.neural.mixture import sample_mixture


@dataclass(repr=False, eq=False)
class SklearnAdapter(Model):
    """A gap shows the transformer 0, which is its column's mean. It cannot be saved."""

    n_components: int = 2
    transformer: Any = None
    random_state: int = 0

    @staticmethod
    def sizes(transformer: Any) -> list[str]:
        """The setting that gives K: its own, or that of a pipeline's last step that has one."""
        names = transformer.get_params()
        return [name for name in names if name.rpartition("__")[2] == "n_components"][-1:]

    def check(self, rows: int, features: int) -> None:
        """Its limits are its own."""

    def sample(self, n: int = 1, random_state: Seed = None) -> np.ndarray:
        return self._decode(sample_mixture(self.codes_, n, as_generator(random_state)))

    def _fit(self, X: np.ndarray, checkpoint: Path | None) -> None:
        own = clone(self.transformer)
        unseeded = [
            n for n, v in own.get_params().items() if n.endswith("random_state") and v is None
        ]
        own.set_params(**dict.fromkeys(self.sizes(own), self.n_components))
        own.set_params(**dict.fromkeys(unseeded, self.random_state))
        if "fit_inverse_transform" in own.get_params():  # KernelPCA decodes only if told to
            own.set_params(fit_inverse_transform=True)
        try:
            self.transformer_ = own.fit(np.nan_to_num(X))
        except (ValueError, TypeError, np.linalg.LinAlgError) as error:
            raise UserError(str(error)) from None
        self.codes_ = self._encode(X[:: 1 + len(X) // 500])
        self.n_components_ = self.n_components

    def _encode(self, X: np.ndarray) -> np.ndarray:
        return np.asarray(self.transformer_.transform(np.nan_to_num(X)))

    def _decode(self, codes: np.ndarray) -> np.ndarray:
        return np.asarray(self.transformer_.inverse_transform(codes))
