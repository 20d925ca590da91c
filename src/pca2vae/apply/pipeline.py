"""A fitted model together with its scaling, as a scikit-learn Pipeline in the user's units."""

import copy
import warnings
from dataclasses import replace
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.pipeline import Pipeline
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_array, check_is_fitted

from pca2vae import io
from pca2vae.apply.new_data import check_new_data, is_identity
from pca2vae.apply.screening import mask_extreme_values
from pca2vae.data.dataset import Dataset
from pca2vae.data.preprocessing import Preprocessing
from pca2vae.data.schema import Schema
from pca2vae.errors import UserError, quoted_list
from pca2vae.io.categories import encode_category
from pca2vae.io.options import are_unnamed, unnamed_columns
from pca2vae.io.writing import unused_name
from pca2vae.models.common.base import Model
from pca2vae.models.common.storage import load_model


class Columns(TransformerMixin, BaseEstimator):
    """Matches a DataFrame's columns by name, or an array's by order, and scales them.

    template: says which columns there are, which are categories, and how they are transformed and
        scaled. ``fit`` takes none of its statistics.
    """

    preprocessing_: Preprocessing
    #: Whether missing values stay NaN for the next step. Otherwise they become the mean.
    keeps_missing_: bool

    def __init__(self, template: Preprocessing) -> None:
        self.template = template

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the levels, transforms, scaling and ranges. Missing values will become the mean."""
        self.warn_of_kept_columns()
        self._fit(X)
        self.keeps_missing_ = False
        return self

    def fit_for(self, model: Model, X: Any) -> np.ndarray:
        """Fit, and return the rows in the units that ``model`` needs, with NaN where missing."""
        values = self._fit(X)
        self.keeps_missing_ = True
        if not is_identity(self.preprocessing_):
            standardizer = replace(self.preprocessing_, bounds=None)
            standardized = standardizer.transform(values, keep_missing=True)
            self.preprocessing_ = standardizer.for_model(standardized, model.data_range is not None)
        return self.preprocessing_.transform(values, keep_missing=True)

    def warn_of_kept_columns(self) -> None:
        """Say that they are lost, where this step is not in a pipeline that hands them on."""
        if self.template.kept:
            names = [self.template.schema.columns[column] for column in self.template.kept]
            warnings.warn(
                f"The code alone leaves out {quoted_list(names)}. To keep them, nest the pipeline "
                "whole in your own, and do not copy its steps or add to them.",
                stacklevel=3,
            )

    def transform(self, X: Any) -> np.ndarray:
        """Turn rows in the user's units into the model's input, and warn of unlikely values."""
        preprocessing = self.preprocessing
        dataset, messages = check_new_data(_read(X, preprocessing.schema), preprocessing)
        for message in [*messages, *dataset.warnings]:
            warnings.warn(message, stacklevel=3)  # scikit-learn wraps this method
        if self.keeps_missing_:
            return preprocessing.transform(dataset.values, keep_missing=True)
        return replace(preprocessing, impute_mean=True).transform(dataset.values)

    def inverse_transform(self, X: Any) -> pd.DataFrame | np.ndarray:
        """Return to the user's units: a DataFrame for a table, and rows of pixels for images."""
        values = self.preprocessing.inverse_transform(np.asarray(X))
        schema = self.preprocessing.schema
        return values if schema.image_shape else schema.to_frame(values)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the model's features, or x0, x1, ... where they have none."""
        names = self.preprocessing.schema.feature_names
        if not names:
            names = [f"x{index}" for index in range(self.n_features_in_)]
        return np.array(names, dtype=object)

    @property
    def preprocessing(self) -> Preprocessing:
        """The fitted preprocessing."""
        check_is_fitted(self)
        return self.preprocessing_

    @property
    def n_features_in_(self) -> int:
        """How many columns, or pixel values, of a row the model uses."""
        return len(self.preprocessing.schema.columns) or len(self.preprocessing.mean)

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The names of those columns. As in scikit-learn, it is absent where they have none."""
        schema = self.preprocessing.schema
        if schema.channels or are_unnamed(schema.columns):
            raise AttributeError("This model's columns have no names.")
        return np.array(schema.columns, dtype=object)

    def _fit(self, X: Any) -> np.ndarray:
        """Set ``preprocessing_``. Returns the values that it was fitted to: (rows, columns)."""
        dataset = _with_levels_found_again(_read(X, self.template.schema))
        if is_identity(self.template):
            self.preprocessing_ = self.template
            return dataset.values
        if self.template.typical_total is None:  # not counts, where large values are normal
            dataset, messages = mask_extreme_values(dataset)
            for message in messages:
                warnings.warn(message, stacklevel=3)
        self.preprocessing_ = self.template.refit(dataset.values, dataset.schema)
        return dataset.values

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "preprocessing_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags


class ModelPipeline(Pipeline):
    """A Pipeline whose ``fit`` gives the model the preprocessing that the first step has fitted.

    A plain Pipeline passes on only an array, from which a model cannot tell that some features are
    the levels of one category, or how to undo the scaling of an image.

    The kept columns follow the code in its output, in the form that an estimator needs: scaled,
    with a feature for each level, and with the mean in a gap.
    """

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Fit every step to ``X``, which is in the user's units."""
        if not self._starts_with_columns_and_model():  # a slice, or a step was replaced
            return super().fit(X, y, **params)
        _, columns = self.steps[0]
        name, model = self.steps[1]
        if len(self) > 2:
            columns.warn_of_kept_columns()
        rows = columns.fit_for(model, X)
        params[f"{name}__preprocessing"] = columns.preprocessing
        with config_context(enable_metadata_routing=False):  # routing refuses `step__name`
            Pipeline(self.steps[1:], verbose=self.verbose).fit(rows, y, **params)
        return self

    def fit_transform(self, X: Any, y: Any = None, **params: Any) -> Any:
        """Fit every step to ``X``, and return its codes."""
        return self.fit(X, y, **params).transform(X)

    @available_if(lambda pipeline: hasattr(pipeline[-1], "transform"))
    def transform(self, X: Any, **params: Any) -> Any:
        """Each row's code, and then the features of its kept columns."""
        if not self._keeps_columns():
            return super().transform(X, **params)
        rows = self[0].transform(X)
        codes = self[1].transform(rows)
        preprocessing = replace(self[0].preprocessing, impute_mean=True)
        kept = preprocessing.fill_missing(np.asarray(rows))[:, preprocessing.is_kept]
        if isinstance(codes, np.ndarray):
            return np.hstack([codes, kept])
        codes[self.get_feature_names_out()[codes.shape[1] :].tolist()] = kept  # after `set_output`
        return codes

    @available_if(lambda pipeline: hasattr(pipeline[-1], "inverse_transform"))
    def inverse_transform(self, X: Any, **params: Any) -> Any:
        """Rows in the user's units, from what ``transform`` gave."""
        if not self._keeps_columns():
            return super().inverse_transform(X, **params)
        k = self[1].n_components_
        is_kept = self[0].preprocessing.is_kept
        codes, kept = np.hsplit(check_array(X), [k])
        if kept.shape[1] != is_kept.sum():
            raise UserError(
                f"The rows have {k + kept.shape[1]} columns, but this pipeline gives "
                f"{k + is_kept.sum()}: a code of {k}, and the features of the kept columns."
            )
        rows = self[1].inverse_transform(codes)
        rows[:, is_kept] = kept
        return self[0].inverse_transform(rows)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the code's numbers, and then those of the kept columns' features."""
        names = super().get_feature_names_out(input_features)
        if not self._keeps_columns():
            return names
        kept_names = self[0].get_feature_names_out()[self[0].preprocessing.is_kept]
        return np.append(names, [unused_name(name, list(names)) for name in kept_names])

    def _keeps_columns(self) -> bool:
        is_whole = len(self) == 2 and self._starts_with_columns_and_model()
        return is_whole and bool(self[0].preprocessing.kept)

    def _starts_with_columns_and_model(self) -> bool:
        return len(self) > 1 and isinstance(self[0], Columns) and isinstance(self[1], Model)


def load_pipeline(path: str | PathLike[str]) -> Pipeline:
    """Load a saved model as a Pipeline that takes and returns rows in the data's original units."""
    return as_pipeline(load_model(path))


def as_pipeline(model: Model) -> Pipeline:
    """Put a fitted model's preprocessing in front of it, as the steps "columns" and "model"."""
    model, preprocessing = model_and_preprocessing(model)
    columns = Columns(template=preprocessing)
    columns.preprocessing_ = preprocessing
    columns.keeps_missing_ = True
    return ModelPipeline([("columns", columns), ("model", model)])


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
            schema=Schema(column_names or unnamed_columns(n_features)),
            impute_mean=not model._allows_nan,
        )
    return model, model.preprocessing_


def _read(X: Any, schema: Schema) -> Dataset:
    """A file's rows of data. In memory all rows count, since scikit-learn pairs them with ``y``."""
    return io.read(X, schema, every_row=not isinstance(X, str | PathLike))


def _with_levels_found_again(dataset: Dataset) -> Dataset:
    """The dataset with each category's levels taken from its rows, and not from a fitted model."""
    values = dataset.values.copy() if dataset.schema.levels else dataset.values
    levels = list(dataset.schema.levels)
    for column, model_levels in enumerate(dataset.schema.levels):
        if not model_levels:
            continue
        is_missing = np.isnan(values[:, column])
        if dataset.is_unknown is not None:
            is_missing &= ~dataset.is_unknown[:, column]
        category = encode_category(dataset.texts[column], is_missing)
        if category.levels:  # a column that is empty in these rows stays a category
            levels[column] = category.levels
            values[:, column] = category.values
    return replace(dataset, values=values, schema=replace(dataset.schema, levels=tuple(levels)))
