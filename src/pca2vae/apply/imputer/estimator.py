"""``Imputer``: a scikit-learn transformer that fills missing values, and chooses its own model.

``model.py`` describes the method.
"""

import warnings
from collections.abc import Hashable
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from pca2vae import io
from pca2vae.apply.imputer.model import ImputationModel
from pca2vae.data.dataset import Dataset
from pca2vae.data.schema import Schema
from pca2vae.errors import UserError
from pca2vae.io import filling
from pca2vae.io.categories import encode_category
from pca2vae.io.cells import as_written
from pca2vae.io.table import Table
from pca2vae.models.common.base import FLOATS, Seed, as_generator

MIN_FIT_ROWS = 2  # fewer have no variance


class Imputer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Fills missing values with a model that it chooses on known cells that it hides.

    A DataFrame comes back with the same index, columns and dtypes, and an array as an array. A
    fill lies within the range that its column had in ``fit``, and is whole if that column was.
    A DataFrame is read as the command reads a file. So identifiers, dates, free text, totals and
    notes are passed through as they are.

    time: the column that gives each row's time. The rows before and after a gap then help to
        fill it. Without a time, no row's result depends on the other rows given to ``transform``.
    group: the column that says to which series a row belongs. Without a time, it is a category.
    random_state: decides which cells are hidden.

    After ``fit``: ``report_``, a DataFrame with a row for each column that can be filled. It has
    the number of missing values, the error to expect and the error of the mean. An error is the
    RMSE in the column's units, or the share of wrong levels. ``n_components_`` is the chosen K,
    and ``transforms_`` the chosen transform of each column that has one.
    """

    def __init__(
        self, time: Hashable | None = None, group: Hashable | None = None, random_state: Seed = 0
    ) -> None:
        self.time = time
        self.group = group
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Choose and fit the model. ``X`` need not have missing values."""
        X = self._validated(X, reset=True)
        table = self._read(X, like=None)
        self.schema_ = table.dataset.schema
        self.level_cells_ = filling.level_cells(table)
        dataset = _with_groups_as_column(table.dataset)
        self.model_ = _fit_model(dataset, np.arange(dataset.values.shape[1]), self.random_state)

        positions = np.subtract(table.columns, table.sheet.n_index_columns)
        names = pd.DataFrame(X).columns[positions]
        self.report_ = _report(self.model_, names, table.is_gap.sum(axis=0))
        self.n_components_ = self.model_.predictors.linear.k
        transforms = self.model_.predictors.linear.preprocessing.transforms
        self.transforms_ = {names[column]: each.name for column, each in transforms.items()}
        return self

    def transform(self, X: Any) -> pd.DataFrame | np.ndarray:
        """A copy of ``X`` with its missing values filled, and every other cell as it was."""
        check_is_fitted(self, "model_")
        X = self._validated(X, reset=False)
        if len(X) == 0:
            return X.copy()
        table = self._read(X, self.schema_)
        dataset = _with_groups_as_column(table.dataset, self.model_.schema)
        values = self.model_.fill(dataset)[:, : len(table.columns)]
        frame = pd.DataFrame(X)
        filled = filling.filled_frame(frame, table, values, self.model_.ranges, self.level_cells_)
        return filled if isinstance(X, pd.DataFrame) else filled.to_numpy(copy=True)

    def _validated(self, X: Any, reset: bool) -> pd.DataFrame | np.ndarray:
        """Check the input as scikit-learn does, but leave a DataFrame's dtypes as they are."""
        if isinstance(X, pd.DataFrame):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        return validate_data(self, X, reset=reset, dtype=FLOATS, ensure_all_finite="allow-nan")

    def _read(self, X: pd.DataFrame | np.ndarray, like: Schema | None) -> Table:
        """Read ``X`` as the command reads a file, and warn of what is left out."""
        settings: dict[str, Any] = {}
        roles: dict[str, Any] = {"time": self.time, "group": self.group}
        for role, name in roles.items():
            if name is not None:  # the reader numbers an array's columns from 1
                settings[role] = as_written(name if isinstance(X, pd.DataFrame) else name + 1)
        if like and len(like.columns) == X.shape[1]:
            # Nothing but features, as in a pipeline, whose next step needs every row filled.
            settings["keep"] = (1 + np.flatnonzero(np.asarray(pd.isna(X)).all(axis=1))).tolist()
        table = io.read_table(X, like, **settings)
        for message in table.dataset.warnings:
            warnings.warn(message, stacklevel=3)
        return table

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class Imputation(NamedTuple):
    """A dataset's filled values, and how good the fills are."""

    values: np.ndarray  # (rows, columns). Only a column without any known value still has NaN.
    #: For each column that was filled: column, filled, expected_error and error_of_mean. The
    #: errors are NaN if the column has too few known values to hide any.
    report: pd.DataFrame


def impute_dataset(dataset: Dataset, random_state: Seed = 0) -> Imputation:
    """Fill a dataset's missing values as ``Imputer`` does, with its times and groups if any."""
    is_missing = np.isnan(dataset.values)
    n_missing = is_missing.sum(axis=0)
    columns = np.flatnonzero(is_missing.any(axis=0) & ~is_missing.all(axis=0))
    if len(columns) == 0:
        report = pd.DataFrame(columns=["column", "filled", "expected_error", "error_of_mean"])
        return Imputation(dataset.values.copy(), report)

    names = pd.Index(dataset.schema.columns)
    dataset = _with_groups_as_column(dataset)
    model = _fit_model(dataset, columns, random_state)
    report = _report(model, names, n_missing).iloc[columns].reset_index(drop=True)
    return Imputation(model.fill(dataset)[:, : len(names)], report)


def _fit_model(dataset: Dataset, columns: np.ndarray, random_state: Seed) -> ImputationModel:
    if len(dataset.values) < MIN_FIT_ROWS:
        raise UserError(
            f"Filling needs at least {MIN_FIT_ROWS} rows, and n_samples={len(dataset.values)}."
        )
    return ImputationModel(dataset, columns, as_generator(random_state))


def _report(model: ImputationModel, names: pd.Index, n_missing: np.ndarray) -> pd.DataFrame:
    columns = {
        "column": names,
        "filled": n_missing,
        "expected_error": model.errors.imputer[: len(names)],
        "error_of_mean": model.errors.mean[: len(names)],
    }
    return pd.DataFrame(columns)


def _with_groups_as_column(dataset: Dataset, fitted: Schema | None = None) -> Dataset:
    """If the rows have groups and no times, the dataset with the groups as one more category."""
    if dataset.groups is None or dataset.times is not None:
        return dataset
    known = fitted.levels[-1] if fitted and fitted.levels else ()
    groups = encode_category(dataset.groups, dataset.groups == "", known)
    columns = dataset.schema.columns
    levels = dataset.schema.levels or [() for _ in columns]
    schema = Schema((*columns, "group"), levels=(*levels, groups.levels))
    return replace(dataset, values=np.column_stack([dataset.values, groups.values]), schema=schema)
