"""What every model has: scikit-learn's interface, checks of its input, and a file format."""

import pkgutil
import warnings
from collections.abc import Sequence
from dataclasses import asdict
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from pca2vae import __version__, models
from pca2vae.data.dataset import Layout
from pca2vae.data.preprocessing import Preprocessing
from pca2vae.errors import UserError, check_count
from pca2vae.files import Arrays, damaged, prefixed, read_arrays, under, write_arrays

FLOATS = [np.float64, np.float32]
Seed = int | np.random.RandomState | None
UNSCALED = (
    "These rows look unscaled, but this model was fitted to scaled ones. pca2vae.load_pipeline "
    "reads the same file with its scaling, and matches columns by name."
)

_CLASSES: dict[str, type["Model"]] = {}


class Model(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Maps rows to ``n_components`` numbers and back. It does not scale its input."""

    n_components: int
    n_components_: int
    n_features_in_: int
    #: How the training rows were made from the user's values, where ``fit`` was told.
    preprocessing_: Preprocessing | None

    #: Names of the fitted attributes that ``save`` keeps, each an array or a number.
    _stored: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        _CLASSES[cls.__name__] = cls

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
        self._fit(self._begin(X, preprocessing), Path(checkpoint) if checkpoint else None)
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """(rows, features) -> codes, (rows, n_components)."""
        rows = self._checked(X)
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
        rows = self._checked(X)
        return -float(np.mean((self._decode(self._encode(rows)) - rows) ** 2, dtype=np.float64))

    def sample(self, n: int = 1, random_state: Seed = None) -> np.ndarray:
        """``n`` new rows."""
        raise NotImplementedError

    def save(self, path: str | PathLike[str]) -> None:
        """Write one safetensors file, atomically. ``pca2vae.load`` reads it."""
        check_is_fitted(self)
        settings = self.get_params()
        if isinstance(settings.get("random_state"), np.random.RandomState):
            settings["random_state"] = None
        about = {
            "class": type(self).__name__,
            "version": __version__,
            "settings": settings,
            "n_features": self.n_features_in_,
            "n_components": self.n_components_,
            "feature_names": getattr(self, "feature_names_in_", None),
        }
        arrays = self._arrays()
        if self.preprocessing_:
            about["layout"] = asdict(self.preprocessing_.layout)
            arrays |= prefixed("preprocessing", self.preprocessing_.arrays())
        write_arrays(Path(path), "model", arrays, about)

    def check(self, rows: int, features: int) -> None:
        """Refuse bad settings for data of this shape, before any work is done."""
        self._check_k(features, f"n_features={features}")

    def training_bytes(self, rows: int, features: int) -> int:
        """A generous guess at the memory that a fit takes beside the data."""
        raise NotImplementedError

    @property
    def needs_unit_interval(self) -> bool:
        """Whether the input must lie in [0, 1] rather than be standardized."""
        return False

    @classmethod
    def bundles(cls, members: Sequence[Self], rows: int, features: int) -> list[list[Self]]:
        """``members`` in the sets that ``fit_together`` fits more cheaply than one by one."""
        return [[member] for member in members]

    @classmethod
    def fit_together(
        cls, members: Sequence[Self], X: np.ndarray, preprocessing: Preprocessing | None = None
    ) -> list[UserError | None]:
        """Fit one of ``bundles``. Returns, for each member, what went wrong with it alone."""
        raise NotImplementedError

    def _fit(self, X: np.ndarray, checkpoint: Path | None) -> None:
        raise NotImplementedError

    def _encode(self, X: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _decode(self, codes: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _begin(self, X: ArrayLike, preprocessing: Preprocessing | None) -> np.ndarray:
        self.__dict__.pop("n_components_", None)  # a fit that fails leaves the model unfitted
        rows = validate_data(self, X, dtype=FLOATS, order="C", ensure_min_samples=2)
        self.check(*rows.shape)
        self.preprocessing_ = preprocessing
        return rows

    def _checked(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, dtype=FLOATS, order="C", reset=False)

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
        return tags


def load(path: str | PathLike[str]) -> Model:
    """Read any saved model. No code from the file is run, and no GPU is needed."""
    arrays, about = read_arrays(Path(path), "model")
    for module in pkgutil.iter_modules(models.__path__):
        import_module(f"{models.__name__}.{module.name}")
    if about["class"] not in _CLASSES:
        raise UserError(f"{path} holds a {about['class']}. Import that class, or upgrade pca2vae.")
    try:
        return _rebuilt(arrays, about)
    except (KeyError, TypeError, ValueError, RuntimeError):
        raise damaged(Path(path), "model") from None


def _rebuilt(arrays: Arrays, about: dict[str, Any]) -> Model:
    # Format 1 has no checksum, but no whole file has a scale or a count of zero.
    sizes = [
        arrays.get(name, 1) for name in ("preprocessing.deviation", "n_samples_", "network.spread")
    ]
    if about["format"] == 1 and not all(np.all(size) for size in sizes):
        raise ValueError
    settings = {n: tuple(v) if isinstance(v, list) else v for n, v in about["settings"].items()}
    model = _CLASSES[about["class"]](**settings)
    model.n_features_in_, model.n_components_ = about["n_features"], about["n_components"]
    if about["feature_names"]:
        model.feature_names_in_ = np.array(about["feature_names"], dtype=object)
    model.preprocessing_ = None
    if "layout" in about:
        layout = Layout(**about["layout"])
        model.preprocessing_ = Preprocessing(layout=layout, **under("preprocessing", arrays))
    model._restore(arrays)
    return model


def as_generator(seed: Seed) -> np.random.Generator:
    """A stream of one's own. ``None`` takes fresh entropy, never the global stream."""
    if isinstance(seed, np.random.RandomState):
        return np.random.default_rng(seed.randint(2**31))
    if seed is not None:
        check_count("random_state", seed, minimum=0)
    return np.random.default_rng(seed)
