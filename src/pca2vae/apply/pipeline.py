"""A fitted model together with its scaling, as a scikit-learn Pipeline in the user's units."""

import copy
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.pipeline import Pipeline

from pca2vae import io
from pca2vae.data.preprocessing import Preprocessing
from pca2vae.io.tables import table_schema
from pca2vae.models.common.base import Model
from pca2vae.models.common.storage import load


class Columns(TransformerMixin, BaseEstimator):
    """Matches a DataFrame's columns by name, or an array's by order, and scales them."""

    def __init__(self, preprocessing: Preprocessing) -> None:
        self.preprocessing = preprocessing

    def fit(self, X: Any, y: None = None) -> Self:
        """The scaling stays that of the saved model."""
        return self

    def transform(self, X: Any) -> np.ndarray:
        dataset = io.read(X, self.preprocessing.schema)
        return self.preprocessing.transform(dataset.values, keep_missing=True)

    def inverse_transform(self, X: np.ndarray) -> pd.DataFrame | np.ndarray:
        """A table comes back as a DataFrame, and images as rows of pixels."""
        values, schema = self.preprocessing.inverse_transform(X), self.preprocessing.schema
        return values if schema.image_shape else schema.to_frame(values)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        numbered = [f"x{n}" for n in range(len(self.preprocessing.mean))]
        return np.array(self.preprocessing.schema.feature_names or numbered, dtype=object)

    def __sklearn_is_fitted__(self) -> bool:
        return True


def load_pipeline(path: str | PathLike[str]) -> Pipeline:
    """A saved model that takes and returns rows in the units of the data that it was fitted to."""
    return as_pipeline(load(path))


def as_pipeline(model: Model) -> Pipeline:
    model, preprocessing = unpacked(model)
    return Pipeline([("columns", Columns(preprocessing)), ("model", model)])


def unpacked(model: Model) -> tuple[Model, Preprocessing]:
    """The model, and what makes its input. One fitted from Python takes its input as it is."""
    model = copy.copy(model)
    width, names = model.n_features_in_, model.__dict__.pop("feature_names_in_", None)
    schema = table_schema(None if names is None else tuple(names), width)
    plain = Preprocessing(
        np.zeros(width), np.ones(width), schema, impute_mean=not model._allows_nan
    )
    model.preprocessing_ = model.preprocessing_ or plain
    return model, model.preprocessing_
