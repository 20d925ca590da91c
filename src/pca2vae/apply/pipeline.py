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
        """Do nothing, since the scaling must stay the one that the model was fitted with."""
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Turn rows in the user's units into the model's input. Missing values stay NaN."""
        dataset = io.read(X, self.preprocessing.schema)
        return self.preprocessing.transform(dataset.values, keep_missing=True)

    def inverse_transform(self, X: np.ndarray) -> pd.DataFrame | np.ndarray:
        """Return to the user's units: a DataFrame for a table, and rows of pixels for images."""
        values = self.preprocessing.inverse_transform(X)
        schema = self.preprocessing.schema
        return values if schema.image_shape else schema.to_frame(values)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the model's features, or x0, x1, ... where they have none."""
        names = self.preprocessing.schema.feature_names
        if not names:
            n_features = len(self.preprocessing.mean)
            names = [f"x{index}" for index in range(n_features)]
        return np.array(names, dtype=object)

    def __sklearn_is_fitted__(self) -> bool:
        return True


def load_pipeline(path: str | PathLike[str]) -> Pipeline:
    """Load a saved model as a Pipeline that takes and returns rows in the data's original units."""
    return as_pipeline(load(path))


def as_pipeline(model: Model) -> Pipeline:
    """Put a fitted model's preprocessing in front of it, as the steps "columns" and "model"."""
    model, preprocessing = model_and_preprocessing(model)
    return Pipeline([("columns", Columns(preprocessing)), ("model", model)])


def model_and_preprocessing(model: Model) -> tuple[Model, Preprocessing]:
    """A copy of the model that takes plain arrays, and the preprocessing that makes its input.

    A model that was fitted from Python may have no preprocessing. It is given the identity.
    """
    model = copy.copy(model)
    column_names = None
    if hasattr(model, "feature_names_in_"):
        # The preprocessing matches the columns by name, and hands the model an array without any.
        column_names = tuple(model.feature_names_in_)
        del model.feature_names_in_
    if model.preprocessing_ is None:
        n_features = model.n_features_in_
        model.preprocessing_ = Preprocessing(
            mean=np.zeros(n_features),
            deviation=np.ones(n_features),
            schema=table_schema(column_names, n_features),
            impute_mean=not model._allows_nan,
        )
    return model, model.preprocessing_
