"""A hash of all that a comparison's results depend on, by which a run knows its own folder."""

import hashlib
import math
import pickle
from collections.abc import Collection, Mapping, Sequence
from dataclasses import fields, is_dataclass
from functools import partial
from types import CodeType, FunctionType
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.frozen import FrozenEstimator

from pca2vae.data.dataset import Dataset
from pca2vae.data.prepared import Prepared
from pca2vae.data.schema import Schema
from pca2vae.experiments.fits import VERSIONS, Fit
from pca2vae.selection import sizing
from pca2vae.selection.candidates import LINEAR_MODELS
from pca2vae.selection.settings import CompareSettings
from pca2vae.support.files import to_json
from pca2vae.support.settings import model_settings, read_config

# The fields of a dataset that say where it was read from. A file that has moved is the same data.
FIELDS_ON_ORIGIN = ("files", "source", "notes")
# The search for a verdict may fit these models even if they were not asked for.
SEARCHED_MODELS = (*LINEAR_MODELS, "masked")


def fingerprint_of(dataset: Dataset, settings: CompareSettings, fits: Sequence[Fit]) -> str:
    """The hash of the data, the settings, the configuration and the libraries' versions.

    Every field of ``settings`` counts, unless it is declared with ``field(compare=False)``.
    """
    folds = {fit.fold: fit.data for fit in fits}
    description = {
        "versions": VERSIONS,
        "settings": settings,
        "dataset": _fields_of(dataset, without=FIELDS_ON_ORIGIN),
        "folds": folds,
        "fits": {fit.name: fit.estimator for fit in fits},
        "searched": {name: _configuration(name, fits[0].data) for name in SEARCHED_MODELS},
        "defaults": read_config("compare"),
    }
    return _hash(to_json(_describe(description)).encode())


def _configuration(model: str, data: Prepared) -> list[Any]:
    """A model's file of settings, and its presets for data of this size."""
    n_rows, n_features = data.train.X.shape
    image_shape = data.schema.image_shape
    size = sizing.DataSize(n_rows, n_features, math.prod(image_shape[:2]) if image_shape else 0)
    batch_preset = sizing.batch_preset(model, size)
    preset = sizing.preset(model, size, batch_preset.get("batch_size"))
    return [model_settings(model), batch_preset, preset]


def _describe(value: Any) -> Any:
    """All of ``value``, in a form that JSON can hold and that is the same in every process.

    ``repr`` does not serve: it shortens arrays and estimators, and gives a function's address.
    """
    if value is None or isinstance(value, str | int | float | np.number | np.bool_):
        return value
    if isinstance(value, Mapping):
        return {str(key): _describe(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_describe(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(to_json(_describe(item)) for item in value)
    if isinstance(value, np.ndarray | pd.Series | pd.DataFrame):
        return _describe_array(value)
    return _describe_object(value)


def _describe_array(array: np.ndarray | pd.Series | pd.DataFrame) -> list[Any]:
    if not isinstance(array, np.ndarray):
        return [_describe_array(part.to_numpy()) for part in (array, *array.axes)]
    if array.dtype == object:  # its bytes are addresses
        return [_hash(repr(array.tolist()).encode())]
    content = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    return [str(array.dtype), array.shape, _hash(content)]


def _describe_object(value: Any) -> Any:
    """An estimator by its settings, a function by its code, and anything else by its state."""
    if isinstance(value, type | partial | FunctionType | CodeType):
        return _describe_code(value)
    # A frozen estimator is never refitted, so what it has learned counts too.
    if hasattr(value, "get_params") and not isinstance(value, FrozenEstimator):
        return _describe([type(value), value.get_params(deep=False)])
    if isinstance(value, Schema):  # JSON can hold its thousands of names as they are
        return [_describe(Schema), value.to_dict()]
    if is_dataclass(value):
        return _describe([type(value), _fields_of(value)])
    try:
        return joblib.hash(value)
    except (pickle.PicklingError, TypeError):
        return repr(value)  # with its address, so a later run starts anew rather than wrongly


def _describe_code(value: type | partial[Any] | FunctionType | CodeType) -> Any:
    if isinstance(value, type):
        return f"{value.__module__}.{value.__qualname__}"
    if isinstance(value, partial):
        return _describe([value.func, value.args, value.keywords])
    if isinstance(value, FunctionType):
        return _describe([value.__module__, value.__code__, _bound_values(value)])
    return _describe([value.co_qualname, value.co_code.hex(), value.co_consts, value.co_names])


def _bound_values(function: FunctionType) -> list[Any]:
    """A function's defaults, the variables that it encloses, and the global data that it names."""
    enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    named = [function.__globals__.get(name) for name in function.__code__.co_names]
    return [
        function.__defaults__,
        function.__kwdefaults__,
        [value for value in enclosed if value is not function],
        [value for value in named if isinstance(value, str | int | float | np.ndarray)],
    ]


def _fields_of(instance: Any, without: Collection[str] = ()) -> dict[str, Any]:
    """The fields that decide whether two instances of a dataclass are equal."""
    return {
        field.name: getattr(instance, field.name)
        for field in fields(instance)
        if field.compare and field.name not in without
    }


def _hash(content: Any) -> str:
    return hashlib.sha256(content).hexdigest()
