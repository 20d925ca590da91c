"""What every model has: scikit-learn's interface, and checks of its input."""

import warnings
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from pca2vae.data.preprocessing import Preprocessing
from pca2vae.data.schema import Schema
from pca2vae.errors import UserError, check_count
from pca2vae.support.files import Arrays

FLOATS = [np.float64, np.float32]
Seed = int | np.random.RandomState | None
UNSCALED = (
    "These rows look unscaled, but this model was fitted to scaled ones. pca2vae.load_pipeline "
    "reads the same file with its scaling, and matches columns by name."
)

CLASSES: dict[str, type["Model"]] = {}


class Model(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Maps rows to ``n_components`` numbers and back. It does not scale its input."""

    n_components: int
    n_components_: int
    n_features_in_: int
    device_ = "cpu"  # where it was fitted,
    precision_ = "float64"  # and in what
    terms_: tuple[str, ...] = ()  # of a network's loss: the names of the columns of ``history_``
    #: How the training rows were made from the user's values, where ``fit`` was told.
    preprocessing_: Preprocessing | None

    #: Names of the fitted attributes that ``save`` keeps, each an array or a number.
    _stored: ClassVar[tuple[str, ...]] = ()
    _allows_nan: ClassVar[bool] = False

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        CLASSES[cls.__name__] = cls

    def fit(
        self,
        X: ArrayLike,
        y: None = None,
        *,
        preprocessing: Preprocessing | None = None,
        checkpoint: str | PathLike[str] | None = None,
    ) -> Self:
        """Fit to ``X``, of shape (rows, features).

        ``preprocessing`` says how ``X`` was scaled, and is saved with the model. A network keeps
        its progress in the file ``checkpoint``, and goes on from there if it was interrupted.
        """
        self._fit(self._start_fit(X, preprocessing), Path(checkpoint) if checkpoint else None)
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """(rows, features) -> codes, (rows, n_components)."""
        rows = self._check_input(X)
        if self.preprocessing_ and self.preprocessing_.looks_unscaled(rows):
            warnings.warn(UNSCALED, stacklevel=3)
        return self._encode(rows)

    def inverse_transform(self, X: ArrayLike) -> np.ndarray:
        """Codes, (rows, n_components) -> (rows, features)."""
        check_is_fitted(self)
        codes = check_array(X, dtype=FLOATS)
        if codes.shape[1] != self.n_components_:
            raise UserError(
                f"The codes have {codes.shape[1]} columns, but this model has "
                f"n_components={self.n_components_}."
            )
        return self._decode(codes)

    def score(self, X: ArrayLike, y: None = None) -> float:
        """Minus the mean squared reconstruction error, so that a search maximizes it."""
        rows = self._check_input(X)
        return -float(np.nanmean((self._decode(self._encode(rows)) - rows) ** 2, dtype=np.float64))

    def sample(self, n: int = 1, random_state: Seed = None) -> np.ndarray:
        """``n`` new rows."""
        raise NotImplementedError

    def save(self, path: str | PathLike[str]) -> None:
        """Write one safetensors file, atomically. ``pca2vae.load`` reads it."""
        from pca2vae.models.common import storage  # which rebuilds models, and so imports this

        check_is_fitted(self)
        storage.save(self, Path(path))

    def check(self, rows: int, features: int) -> None:
        """Refuse bad settings for data of this shape, before any work is done."""
        self._check_k(features, f"n_features={features}")

    @property
    def needs_unit_interval(self) -> bool:
        """Whether the input must lie in [0, 1] rather than be standardized."""
        return False

    def _fit(self, X: np.ndarray, checkpoint: Path | None) -> None:
        raise NotImplementedError

    def _encode(self, X: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _decode(self, codes: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _start_fit(self, X: ArrayLike, preprocessing: Preprocessing | None) -> np.ndarray:
        self.__dict__.pop("n_components_", None)  # a fit that fails leaves the model unfitted
        self.preprocessing_ = preprocessing
        rows = self._validated(X, ensure_min_samples=2)
        self.check(*rows.shape)
        return rows

    def _check_input(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return self._validated(X, reset=False)

    def _validated(self, X: ArrayLike, **options: Any) -> np.ndarray:
        """NaN is a gap to a model that is made for gaps, or that was told how rows are made."""
        finite = "allow-nan" if self._allows_nan or self.preprocessing_ else True
        rows = validate_data(self, X, dtype=FLOATS, order="C", ensure_all_finite=finite, **options)
        return (
            self.preprocessing_.filled(rows)
            if self.preprocessing_ and not self._allows_nan
            else rows
        )

    @property
    def _schema(self) -> Schema:
        return self.preprocessing_.schema if self.preprocessing_ else Schema()

    def _check_k(self, most: int, because: str) -> None:
        check_count("n_components", self.n_components)
        if self.n_components > most:
            raise UserError(
                f"n_components={self.n_components} must be between 1 and {most}, since {because}."
            )

    def _arrays(self) -> Arrays:
        return {name: np.asarray(getattr(self, name)) for name in self._stored}

    def _restore(self, arrays: Arrays) -> None:
        for name in self._stored:
            setattr(self, name, arrays[name] if arrays[name].ndim else arrays[name].item())

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "n_components_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.input_tags.allow_nan = self._allows_nan
        return tags


def as_generator(seed: Seed) -> np.random.Generator:
    """A stream of one's own. ``None`` takes fresh entropy, never the global stream."""
    if isinstance(seed, np.random.RandomState):
        return np.random.default_rng(seed.randint(2**31))
    if seed is not None:
        check_count("random_state", seed, minimum=0)
    return np.random.default_rng(seed)
