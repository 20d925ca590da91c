"""A model as one safetensors file, with its settings and scaling as JSON."""

import pkgutil
from dataclasses import asdict
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from pca2vae import __version__, models
from pca2vae.data.preprocessing import Preprocessing
from pca2vae.data.schema import Schema
from pca2vae.errors import UserError
from pca2vae.models.common.base import CLASSES, Model
from pca2vae.support.files import (
    Arrays,
    damaged_file_error,
    read_arrays,
    with_prefix,
    without_prefix,
    write_arrays,
)

NEVER_ZERO = ("preprocessing.deviation", "n_samples_", "network.spread")


def save(model: Model, path: Path) -> None:
    settings = model.get_params()
    if isinstance(settings.get("random_state"), np.random.RandomState):
        settings["random_state"] = None
    about = {
        "class": type(model).__name__,
        "version": __version__,
        "settings": settings,
        "n_features": model.n_features_in_,
        "n_components": model.n_components_,
        "feature_names": getattr(model, "feature_names_in_", None),
        "terms": getattr(model, "terms_", None),
    }
    arrays = model._arrays()
    if model.preprocessing_:
        about["layout"] = asdict(model.preprocessing_.schema)
        about["fills"] = model.preprocessing_.impute_mean
        arrays |= with_prefix("preprocessing", model.preprocessing_.arrays())
    write_arrays(path, "model", arrays, about)


def load(path: str | PathLike[str]) -> Model:
    """Read any saved model. No code from the file is run, and no GPU is needed."""
    arrays, about = read_arrays(Path(path), "model")
    for module in pkgutil.iter_modules(models.__path__) if about["class"] not in CLASSES else []:
        import_module(f"{models.__name__}.{module.name}")
    if about["class"] not in CLASSES:
        raise UserError(f"{path} holds a {about['class']}. Import that class, or upgrade pca2vae.")
    # Format 1 has no checksum, but no whole file has a scale or a count of zero.
    if about["format"] == 1 and not all(np.all(arrays.get(name, 1)) for name in NEVER_ZERO):
        raise damaged_file_error(Path(path), "model")
    return _rebuilt(arrays, about)


def _rebuilt(arrays: Arrays, about: dict[str, Any]) -> Model:
    settings = {n: tuple(v) if isinstance(v, list) else v for n, v in about["settings"].items()}
    model = CLASSES[about["class"]](**settings)
    model.n_features_in_, model.n_components_ = about["n_features"], about["n_components"]
    if about["feature_names"]:
        model.feature_names_in_ = np.array(about["feature_names"], dtype=object)
    if about.get("terms"):
        model.terms_ = tuple(about["terms"])
    model.preprocessing_ = None
    if "layout" in about:
        schema = Schema(**about["layout"])
        model.preprocessing_ = Preprocessing(
            schema=schema,
            impute_mean=about.get("fills", True),
            **without_prefix("preprocessing", arrays),
        )
    model._restore(arrays)
    return model
