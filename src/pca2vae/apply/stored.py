"""Saving ``Imputer`` and ``OutlierDetector``, whose fitted parts are dataclasses of arrays.

The names of those dataclasses' fields are the names of the arrays in the file.
"""

from dataclasses import fields, is_dataclass
from os import PathLike
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin

import numpy as np

from pca2vae import __version__
from pca2vae.data.preprocessing import Preprocessing
from pca2vae.data.schema import Schema
from pca2vae.support.files import Arrays, with_prefix, without_prefix, write_arrays


def save(path: str | PathLike[str], estimator: Any, arrays: Arrays, **metadata: Any) -> None:
    """Write the arrays and the metadata, with what ``models.common.storage`` needs to load them."""
    metadata |= {
        "class": type(estimator).__name__,
        "version": __version__,
        "settings": estimator.get_params(),
        "n_features": estimator.n_features_in_,
        "feature_names": getattr(estimator, "feature_names_in_", None),
    }
    write_arrays(Path(path), "model", arrays, metadata)


def to_arrays(parts: Any) -> Arrays:
    """The arrays and numbers within a dataclass, or a dictionary of them, by their paths."""
    if isinstance(parts, Preprocessing):
        return parts.arrays()
    if is_dataclass(parts):
        parts = {field.name: getattr(parts, field.name) for field in fields(parts)}
    arrays: Arrays = {}
    for name, part in parts.items():
        if is_dataclass(part) or isinstance(part, dict):
            arrays |= with_prefix(name, to_arrays(part))
        elif part is not None:
            arrays[name] = np.asarray(part)
    return arrays


def from_arrays(kind: Any, arrays: Arrays, schema: Schema) -> Any:
    """Undo ``to_arrays``, given the type. A dictionary's keys are integers."""
    if isinstance(kind, UnionType):  # with None
        return from_arrays(get_args(kind)[0], arrays, schema) if arrays else None
    if kind is Preprocessing:
        return Preprocessing.from_arrays(arrays, schema, impute_mean=False)

    def part(name: str, part_kind: Any) -> Any:
        if name in arrays:
            return arrays[name][()]
        return from_arrays(part_kind, without_prefix(name, arrays), schema)

    if get_origin(kind) is dict:
        keys = dict.fromkeys(name.partition(".")[0] for name in arrays)
        return {int(key): part(key, get_args(kind)[1]) for key in keys}
    return kind(**{field.name: part(field.name, field.type) for field in fields(kind)})
