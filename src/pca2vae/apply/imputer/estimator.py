"""``Imputer``: a scikit-learn transformer that fills missing values, and says how well."""

import warnings
from collections.abc import Hashable
from dataclasses import dataclass
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from pca2vae import io
from pca2vae.apply import stored
from pca2vae.apply.imputer.model import ImputationModel
from pca2vae.data.schema import Schema
from pca2vae.io import filling
from pca2vae.io.cells import as_written
from pca2vae.io.table import Table
from pca2vae.models.common.base import FLOATS, Seed, as_generator
from pca2vae.support.files import Arrays

JSON_SCALARS = (int, float, np.number, np.bool_)  # a saved level of any other type becomes text


@dataclass(repr=False, eq=False)
class Imputer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Fills each missing value with the one to expect, given the rest of its row.

    A DataFrame comes back with the same index, columns and dtypes, and an array as an array. A
    fill lies within the range that its column had in ``fit``, and is whole if that column was.
    A DataFrame is read as the command reads a file, and new rows' columns are matched by name.

    time: the column that gives each row's time. The rows before and after a gap then help to
        fill it. Without a time, no row's result depends on the other rows given to ``transform``.
    group: the column that says to which series a row belongs. Without a time, it is a category.
    random_state: decides the trees, and which way each fill is rounded.

    After ``fit``: ``report_``, a DataFrame with a row for each column that can be filled. It has
    the number of missing values, the error to expect and the error of the mean. An error is the
    RMSE in the column's units, or the share of wrong levels. ``n_components_`` is the number of
    factors.
    """

    time: Hashable | None = None
    group: Hashable | None = None
    random_state: Seed = 0

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the model. ``X`` need not have missing values."""
        X = self._validated(X, reset=True)
        roles: dict[str, Any] = {"time": self.time, "group": self.group}
        self.roles_ = {  # as the reader names them, which numbers an array's columns from 1
            role: as_written(name if isinstance(X, pd.DataFrame) else name + 1)
            for role, name in roles.items()
            if name is not None
        }
        table = self._read(X, like=None)
        self.schema_ = table.dataset.schema
        self.level_cells_ = filling.level_cells(table)
        self.model_ = ImputationModel.fit(table.dataset, as_generator(self.random_state))

        names = pd.DataFrame(X).columns[np.subtract(table.columns, table.sheet.n_index_columns)]
        self.report_ = pd.DataFrame({"column": names, "filled": table.is_gap.sum(axis=0)})
        self.report_[["expected_error", "error_of_mean"]] = self.model_.filler.errors[: len(names)]
        return self

    def transform(self, X: Any) -> pd.DataFrame | np.ndarray:
        """A copy of ``X`` with its missing values filled, and every other cell as it was."""
        check_is_fitted(self, "model_")
        X = self._validated(X, reset=False)
        if len(X) == 0:
            return X.copy()
        table = self._read(X, self.schema_)
        values, messages = self.model_.fill(table.dataset)
        for message in messages:
            warnings.warn(message, stacklevel=3)  # scikit-learn wraps this method
        ranges = self.model_.filler.ranges
        filled = filling.filled_frame(pd.DataFrame(X), table, values, ranges, self.level_cells_)
        if not isinstance(X, pd.DataFrame):
            return filled.to_numpy(copy=True)
        # After set_output, scikit-learn labels the columns in the order that they had in the fit.
        output = getattr(self, "_sklearn_output_config", {}).get("transform")
        if (output or get_config()["transform_output"]) != "default":
            return filled[getattr(self, "feature_names_in_", filled.columns)]
        return filled

    @property
    def n_components_(self) -> int:
        """The number of factors."""
        return len(self.model_.factors.loadings)

    def save(self, path: str | PathLike[str]) -> None:
        """Write one safetensors file for ``pca2vae.load``. Its trees reveal training values."""
        check_is_fitted(self, "model_")
        levels = [
            [column, level, cell if isinstance(cell, JSON_SCALARS) else str(cell)]
            for column, cells in self.level_cells_.items()
            for level, cell in cells.items()
        ]
        schemas = [self.schema_.to_dict(), self.model_.filler.preprocessing.schema.to_dict()]
        report = self.report_.to_dict("split", index=False)
        metadata = {"roles": self.roles_, "schemas": schemas, "levels": levels, "report": report}
        stored.save(path, self, stored.to_arrays(self.model_), **metadata)

    def _restore(self, arrays: Arrays, metadata: dict[str, Any]) -> None:
        self.schema_, with_groups = (Schema(**fields) for fields in metadata["schemas"])
        self.model_ = stored.from_arrays(ImputationModel, arrays, with_groups)
        self.roles_ = metadata["roles"]
        self.report_ = pd.DataFrame(**metadata["report"])
        self.level_cells_ = {}
        for column, level, cell in metadata["levels"]:
            self.level_cells_.setdefault(column, {})[level] = cell

    def _validated(self, X: Any, reset: bool) -> pd.DataFrame | np.ndarray:
        """Check the input as scikit-learn does, but leave a DataFrame's columns to the reader."""
        if isinstance(X, pd.DataFrame):
            return validate_data(self, X, skip_check_array=True) if reset else X
        return validate_data(self, X, reset=reset, dtype=FLOATS, ensure_all_finite="allow-nan")

    def _read(self, X: pd.DataFrame | np.ndarray, like: Schema | None) -> Table:
        """Read ``X`` as the command reads a file, and warn of what is left out."""
        settings: dict[str, Any] = dict(self.roles_)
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
