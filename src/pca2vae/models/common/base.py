"""The base class of every model: scikit-learn's interface, checks of the input, and saving."""

import copy
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, dataclass_transform

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from pca2vae import __version__
from pca2vae.data.preprocessing import Preprocessing
from pca2vae.data.schema import Schema
from pca2vae.errors import UserError, check_count
from pca2vae.support.files import Arrays, with_prefix, write_arrays

Seed = int | np.random.RandomState | None

# Input of either type is used as it is. Any other type is converted to the first.
FLOATS = [np.float64, np.float32]
RANGE_TOLERANCE = 1e-6  # MinMaxScaler can exceed its range by a rounding error

UNSCALED_WARNING = (
    "These rows look unscaled, but this model was fitted to scaled ones. pca2vae.load_pipeline "
    "reads the same file with its scaling, and matches columns by name."
)

# Every subclass of Model that has been imported, by name. A saved file names its class.
MODEL_CLASSES: dict[str, type["Model"]] = {}


class DataRange(NamedTuple):
    """The bounds that the data must lie within, and the setting that requires it."""

    setting: str
    low: float
    high: float


@dataclass_transform(eq_default=False)
class Model(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """An estimator that encodes each row as ``n_components`` numbers, and decodes them again.

    It does not scale its input. A subclass lists its settings with their types and defaults, as a
    dataclass does. It writes ``fit``, ``_encode``, ``_decode`` and ``sample``, and names its fitted
    attributes in ``_stored``.
    """

    n_components: int
    n_components_: int
    n_features_in_: int
    #: The device on which the model was fitted.
    device_ = "cpu"
    #: The floating-point precision in which it was fitted.
    precision_ = "float64"
    #: The names of the terms of a network's loss, which are the columns of ``history_``.
    terms_: tuple[str, ...] = ()
    #: How the training rows were made from the user's values, if ``fit`` was given that.
    preprocessing_: Preprocessing | None

    #: The settings at the time of ``fit``, to which the fitted attributes belong.
    _fitted_settings: Mapping[str, Any] = {}

    #: The names of the fitted attributes that ``save`` writes, each an array or a number.
    _stored: ClassVar[tuple[str, ...]] = ()
    #: Whether the model itself handles missing values (NaN).
    _allows_nan: ClassVar[bool] = False
    #: Whether it is a ``NeuralModel``. Unlike ``isinstance``, this needs no import of torch.
    _is_network: ClassVar[bool] = False

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        MODEL_CLASSES[cls.__name__] = cls
        # Either of these would be ignored, and the parent model fitted under a new name.
        if hasattr(cls, "loss") and not cls._is_network:
            raise TypeError(f"{cls.__name__} has a loss, but only a network is trained on one.")
        if hasattr(cls, "_network_class"):
            raise TypeError(f"{cls.__name__} must write `build` and `loss`, not `_network_class`.")
        # A line such as `beta = 4` is a new default too, although it names no type.
        for name in vars(cls).keys() & getattr(cls, "__dataclass_fields__", {}).keys():
            cls.__annotations__.setdefault(name, cls.__dataclass_fields__[name].type)
        if cls.__annotations__:
            dataclass(repr=False, eq=False)(cls)  # writes `__init__`

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Encode rows as latent codes: (rows, features) -> (rows, n_components)."""
        rows = self._checked(X)
        if self.preprocessing_ and self.preprocessing_.looks_unscaled(rows):
            # scikit-learn wraps this method, so the caller is three frames up.
            warnings.warn(UNSCALED_WARNING, stacklevel=3)
        return self._encode(rows)

    def inverse_transform(self, X: ArrayLike) -> np.ndarray:
        """Reconstruct rows from latent codes: (rows, n_components) -> (rows, features)."""
        check_is_fitted(self)
        codes = check_array(X, dtype=FLOATS)
        if codes.shape[1] != self.n_components_:
            raise UserError(
                f"The codes have {codes.shape[1]} columns, but this model has "
                f"n_components={self.n_components_}."
            )
        return self._decode(codes)

    def score(self, X: ArrayLike, y: Any = None) -> float:
        """Minus the mean squared reconstruction error, since scikit-learn maximizes a score."""
        rows = self._checked(X)
        reconstruction = self._decode(self._encode(rows))
        return -float(np.nanmean((reconstruction - rows) ** 2, dtype=np.float64))

    def sample(self, n: int = 1, random_state: Seed = None) -> np.ndarray:
        """Generate new rows, of shape (n, features)."""
        raise NotImplementedError

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as one safetensors file, atomically. ``pca2vae.load`` reads it.

        The file has the settings that the model was fitted with, whatever they were set to since.
        """
        check_is_fitted(self)
        as_fitted = copy.copy(self).set_params(**self._fitted_settings)
        arrays = as_fitted._arrays()
        if self.preprocessing_:
            arrays |= with_prefix("preprocessing", self.preprocessing_.arrays())
        write_arrays(Path(path), "model", arrays, as_fitted._file_metadata())

    def check(self, rows: int, features: int) -> None:
        """Raise ``UserError`` if the settings do not suit data of this shape."""
        self._check_k(features, f"n_features={features}")

    def is_active(self, codes: np.ndarray) -> np.ndarray:
        """Which units of the code are in use: (rows, k) -> (k,)."""
        return codes.var(axis=0) > 0

    @property
    def can_decode(self) -> bool:
        """Whether it can reconstruct rows. Another library's transformer may only encode."""
        return True

    @property
    def data_range(self) -> DataRange | None:
        """The bounds on the data, if the model's output is bounded."""
        return None

    # What a subclass writes. The arguments have been checked.

    def _encode(self, X: np.ndarray) -> np.ndarray:
        """(rows, features) -> (rows, n_components)."""
        raise NotImplementedError

    def _decode(self, codes: np.ndarray) -> np.ndarray:
        """(rows, n_components) -> (rows, features)."""
        raise NotImplementedError

    # Checks of the input and the settings.

    def _training_rows(self, X: ArrayLike, preprocessing: Preprocessing | None) -> np.ndarray:
        """Forget any earlier fit, and return ``X`` as an array. Every ``fit`` starts with this."""
        # A fit that fails must leave the model unfitted, so each sets `n_components_` last.
        if hasattr(self, "n_components_"):
            del self.n_components_
        self.preprocessing_ = preprocessing
        self._fitted_settings = self.get_params(deep=False)
        return self._validate_rows(X, ensure_min_samples=2)

    def _checked(self, X: ArrayLike) -> np.ndarray:
        """Check that the model is fitted and that ``X`` has its features. Return an array."""
        check_is_fitted(self)
        if self.preprocessing_ and hasattr(X, "columns") and not hasattr(self, "feature_names_in_"):
            X = np.asarray(X)  # after `set_output`, a pipeline's first step hands on a DataFrame
        return self._validate_rows(X, reset=False)

    def _validate_rows(self, X: ArrayLike, **options: Any) -> np.ndarray:
        """``X`` as an array of floats. ``options`` go to scikit-learn's ``validate_data``.

        NaN is accepted if the model handles missing values itself, or if it has a preprocessing,
        which says what is to be done with them.
        """
        finite = "allow-nan" if self._allows_nan or self.preprocessing_ else True
        rows = validate_data(self, X, dtype=FLOATS, order="C", ensure_all_finite=finite, **options)
        if self.preprocessing_ and not self._allows_nan:
            rows = self.preprocessing_.fill_missing(rows)
        if self.data_range:
            _check_range(rows, self.data_range)
        return rows

    def _check_k(self, max_k: int, reason: str) -> None:
        """Raise ``UserError`` unless ``n_components`` is a whole number from 1 to ``max_k``."""
        check_count("n_components", self.n_components)
        if self.n_components > max_k:
            raise UserError(
                f"n_components={self.n_components} must be between 1 and {max_k}, since {reason}."
            )

    @property
    def _schema(self) -> Schema:
        """What the features are. Without a preprocessing, each is a column of numbers."""
        return self.preprocessing_.schema if self.preprocessing_ else Schema()

    # What a saved file holds. storage.py reads it.

    def _file_metadata(self) -> dict[str, Any]:
        """Everything in the model's file that is not an array. It is written as JSON."""
        settings = self.get_params()
        if isinstance(settings.get("random_state"), np.random.RandomState):
            settings["random_state"] = None  # it has no JSON form
        metadata = {
            "class": type(self).__name__,
            "version": __version__,
            "settings": settings,
            "n_features": self.n_features_in_,
            "n_components": self.n_components_,
            "feature_names": getattr(self, "feature_names_in_", None),
            "terms": self.terms_,
            "precision": self.precision_,
        }
        if self.preprocessing_:
            metadata["layout"] = self.preprocessing_.schema.to_dict()
            metadata["fills"] = self.preprocessing_.impute_mean
        return metadata

    def _arrays(self) -> Arrays:
        """The fitted attributes, by name."""
        return {name: np.asarray(getattr(self, name)) for name in self._stored}

    def _restore(self, arrays: Arrays) -> None:
        """Set the fitted attributes from what ``_arrays`` returned."""
        self._fitted_settings = self.get_params(deep=False)
        for name in self._stored:
            array = arrays[name]
            is_number = array.ndim == 0
            setattr(self, name, array.item() if is_number else array)

    # What scikit-learn asks of an estimator.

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


def _check_range(rows: np.ndarray, data_range: DataRange) -> None:
    setting, low, high = data_range
    smallest = np.nanmin(rows)
    largest = np.nanmax(rows)
    if smallest < low - RANGE_TOLERANCE or largest > high + RANGE_TOLERANCE:
        raise UserError(
            f"{setting} needs data in [{low}, {high}], but it runs from {smallest:.4g} to "
            f"{largest:.4g}. Scale it first, as MinMaxScaler(({low}, {high}), clip=True) does."
        )


def as_generator(seed: Seed) -> np.random.Generator:
    """A new random generator for ``random_state``.

    ``None`` seeds it from the operating system. NumPy's global generator is never used.
    """
    if isinstance(seed, np.random.RandomState):
        return np.random.default_rng(seed.randint(2**31))
    if seed is not None:
        check_count("random_state", seed, minimum=0)
    return np.random.default_rng(seed)
