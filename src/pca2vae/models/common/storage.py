"""Reading the safetensors file that ``Model.save`` writes.

The file holds the fitted arrays, and the class, its settings and the schema as JSON metadata.
"""

import pkgutil
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from pca2vae import models
from pca2vae.data.preprocessing import Preprocessing
from pca2vae.data.schema import Schema
from pca2vae.errors import UserError
from pca2vae.models.common.base import MODEL_CLASSES, Model
from pca2vae.support.files import Arrays, read_arrays, without_prefix

# The files of ``pca2vae.models`` that need no torch. A class is looked for in these first.
LINEAR_MODULES = ("pca", "ppca")
TOOLS = {"Imputer": "an imputer", "OutlierDetector": "an outlier detector"}


def load(path: str | PathLike[str]) -> Any:
    """Read any saved model, imputer or detector. No code from the file is run, nor a GPU needed."""
    arrays, metadata = read_arrays(Path(path), "model")
    if metadata["class"] in TOOLS:
        # They are built on the models, which can therefore only import them when they are needed.
        tool = _unfitted(getattr(import_module("pca2vae"), metadata["class"]), metadata)
        tool._restore(arrays, metadata)
        return tool
    _import_models_until_found(metadata["class"])
    if metadata["class"] not in MODEL_CLASSES:
        raise UserError(
            f"{path} holds a {metadata['class']}. Import that class, or upgrade pca2vae."
        )
    return _build_model(MODEL_CLASSES[metadata["class"]], arrays, metadata)


def load_model(path: str | PathLike[str]) -> Model:
    """Read a saved model that encodes rows, and refuse an imputer or an outlier detector."""
    loaded = load(path)
    if not isinstance(loaded, Model):
        raise UserError(
            f"{path} holds {TOOLS[type(loaded).__name__]}, which has no code to give. Read it with "
            "pca2vae.load, or name a model that compare wrote."
        )
    return loaded


def _import_models_until_found(class_name: str) -> None:
    """Import files of ``pca2vae.models``, each of which enters its classes in ``MODEL_CLASSES``."""
    all_modules = [module.name for module in pkgutil.iter_modules(models.__path__)]
    for module in [*LINEAR_MODULES, *all_modules]:
        if class_name in MODEL_CLASSES:
            return
        import_module(f"{models.__name__}.{module}")


def _unfitted(estimator_class: Any, metadata: dict[str, Any]) -> Any:
    """An estimator with the file's settings, which knows no more than the shape of its input."""
    # JSON turned each tuple into a list.
    settings = {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in metadata["settings"].items()
    }
    estimator = estimator_class(**settings)
    estimator.n_features_in_ = metadata["n_features"]
    if metadata["feature_names"]:
        estimator.feature_names_in_ = np.array(metadata["feature_names"], dtype=object)
    return estimator


def _build_model(model_class: type[Model], arrays: Arrays, metadata: dict[str, Any]) -> Model:
    """A fitted model from the contents of its file."""
    model = _unfitted(model_class, metadata)
    model.n_components_ = metadata["n_components"]
    model.terms_ = tuple(metadata["terms"])
    model.precision_ = metadata["precision"]
    model.preprocessing_ = _build_preprocessing(arrays, metadata)
    model._restore(arrays)
    return model


def _build_preprocessing(arrays: Arrays, metadata: dict[str, Any]) -> Preprocessing | None:
    """The preprocessing that was saved with the model, if there was one."""
    if "layout" not in metadata:
        return None
    return Preprocessing.from_arrays(
        without_prefix("preprocessing", arrays),
        Schema(**metadata["layout"]),
        impute_mean=metadata["fills"],
    )
