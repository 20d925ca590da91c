"""A hash of all that some results depend on, by which a run knows its own folder."""

import ast
import hashlib
import pickle
import sys
import sysconfig
from collections.abc import Collection, Mapping
from dataclasses import fields, is_dataclass
from functools import cache, partial
from importlib.util import resolve_name
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.frozen import FrozenEstimator

from pca2vae.data.schema import Schema
from pca2vae.experiments.provenance import PACKAGE, VERSIONS
from pca2vae.support.files import to_json

CORE = ("data", "training", "models", "metrics")  # the folders whose code computes a fit's numbers
# The code in these places is known by its version, or else is that of the core.
LIBRARIES = (
    PACKAGE,
    *(Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")),
)


def fingerprint(*values: Any) -> str:
    """The hash of these values, of the code that defines them, and of the libraries' versions."""
    return _hash(to_json([VERSIONS, _core_source(), _describe(values)]).encode())


@cache
def _core_source() -> list[str]:
    paths = [path for folder in CORE for path in (PACKAGE / folder).rglob("[!.]*.py")]
    return [_hash(path.read_bytes()) for path in sorted(paths)]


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
        return _describe([type(value), fields_of(value)])
    try:
        return joblib.hash(value)
    except (pickle.PicklingError, TypeError):
        return repr(value)  # with its address, so a later run starts anew rather than wrongly


def _describe_code(value: type | partial[Any] | FunctionType | CodeType) -> Any:
    if isinstance(value, type):
        return [_describe_class(base) for base in value.__mro__]
    if isinstance(value, partial):
        return _describe([value.func, value.args, value.keywords])
    if isinstance(value, FunctionType):
        return _describe([value.__module__, value.__code__, _bound_values(value)])
    return _describe([value.co_qualname, value.co_code.hex(), value.co_consts, value.co_names])


def _describe_class(cls: type) -> Any:
    """A library's class by its name, and a user's by its source too."""
    name = f"{cls.__module__}.{cls.__qualname__}"
    if cls.__module__ == "__main__":  # as in a notebook, where it has no file
        methods = [item for item in vars(cls).values() if isinstance(item, FunctionType)]
        return [name, _describe([method.__code__ for method in methods])]
    return [name, sorted(_hash(path.read_bytes()) for path in _users_files(cls.__module__, set()))]


def _users_files(module_name: str, found: set[Path]) -> set[Path]:
    """Add to ``found`` the file of a user's module, and those of the user's that it imports."""
    module = sys.modules.get(module_name)
    path = Path(getattr(module, "__file__", None) or "")
    if path.suffix != ".py" or path in found or any(map(path.is_relative_to, LIBRARIES)):
        return found
    found.add(path)
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            parent = resolve_name(
                "." * node.level + (node.module or ""), vars(module)["__package__"]
            )
            names = [parent, *(f"{parent}.{alias.name}" for alias in node.names)]
        else:
            continue
        for name in names:
            _users_files(name, found)
    return found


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


def fields_of(instance: Any, without: Collection[str] = ()) -> dict[str, Any]:
    """The fields that decide whether two instances of a dataclass are equal."""
    return {
        field.name: getattr(instance, field.name)
        for field in fields(instance)
        if field.compare and field.name not in without
    }


def _hash(content: Any) -> str:
    return hashlib.sha256(content).hexdigest()
