"""The imputer's predictions of a missing value, which ``blend.py`` averages.

They come from the column's mean, factor analysis, its corrections by similar rows, a kernel
regression for each column and, in a time series, interpolation. All are on a ``CommonScale``.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from pca2vae.apply.imputer.kernel import KernelRegression, correlation_weights
from pca2vae.apply.imputer.similar_rows import Neighbours
from pca2vae.apply.imputer.timeline import Interpolation, Timeline
from pca2vae.data.preprocessing import Preprocessing
from pca2vae.data.split import subsample
from pca2vae.models.common.factor_model import FactorModel, expected_features
from pca2vae.models.common.factors import column_of_each_feature, fit_factor_model

# The regressions of all columns share this many rows, which bounds their time.
ROWS_FOR_ALL_REGRESSIONS = 100_000


class Rows(NamedTuple):
    """Rows in the user's units, and their interpolation if the table is a time series."""

    values: np.ndarray  # (rows, columns)
    interpolation: Interpolation | None  # on the common scale

    def take(self, rows: np.ndarray) -> "Rows":
        """These rows only."""
        return Rows(self.values[rows], self.interpolation and self.interpolation.take(rows))


class CommonScale:
    """The scale of all predictions: standardized features, with skewed ones transformed first."""

    def __init__(self, values: np.ndarray, preprocessing: Preprocessing) -> None:
        self.preprocessing = preprocessing
        self.schema = preprocessing.schema
        self.untransformed = Preprocessing.fit_standardizer(values, self.schema, impute_mean=False)
        X = preprocessing.transform(values)
        self.low = np.nan_to_num(np.fmin.reduce(X))
        self.high = np.nan_to_num(np.fmax.reduce(X))
        self.column_of_feature = column_of_each_feature(self.schema, X.shape[1])

    def convert(self, X: np.ndarray, source: Preprocessing) -> np.ndarray:
        """Convert ``X`` from the scale ``source`` to this one, clipped to each feature's range."""
        return self.preprocessing.convert(X, source).clip(self.low, self.high)

    def with_time(self, values: np.ndarray, timeline: Timeline | None) -> Rows:
        """The rows with their interpolation, which is linear in the user's units."""
        if timeline is None:
            return Rows(values, None)
        *predictions, distance = timeline.interpolate(self.untransformed.transform(values))
        converted = [self.convert(prediction, self.untransformed) for prediction in predictions]
        return Rows(values, Interpolation._make([*converted, distance]))


@dataclass(frozen=True)
class LinearModel:
    """Factor analysis of the columns, after some of them are transformed."""

    preprocessing: Preprocessing
    model: FactorModel

    @classmethod
    def fit(cls, values: np.ndarray, preprocessing: Preprocessing, k: int) -> Self:
        """Fit ``k`` factors."""
        X = preprocessing.transform(values)
        return cls(preprocessing, fit_factor_model(X, preprocessing.schema, k))

    def refit(self, values: np.ndarray) -> Self:
        """The same kind of model, fitted to other values of the same table."""
        return self.fit(values, self.preprocessing, self.k)

    @property
    def k(self) -> int:
        """The number of factors."""
        return len(self.model.loadings)

    def standardize(self, values: np.ndarray) -> np.ndarray:
        """The model's input. In float32, a row's result would depend on the size of its batch."""
        return self.preprocessing.transform(values).astype(np.float64)

    def predict(self, X: np.ndarray) -> np.ndarray:
        """The expected value of each feature, given the row's observed ones."""
        return expected_features(X, self.model.without_unused_factors())


class Predictors:
    """All the models whose predictions are averaged, built on a fitted linear model."""

    def __init__(
        self,
        rows: Rows,
        scale: CommonScale,
        linear: LinearModel,
        uses_neighbours: bool,
        regressed_columns: list[int],
    ) -> None:
        self.scale = scale
        self.linear = linear
        self.neighbours = None
        if uses_neighbours:
            self.neighbours = Neighbours(linear.standardize(rows.values), linear.predict)

        self.change_model = None
        if rows.interpolation:
            self.change_model = fit_factor_model(self._changes(rows), scale.schema, linear.k)

        self.regressions = {}
        for column in regressed_columns:
            known = np.flatnonzero(~np.isnan(rows.values[:, column]))
            n_rows = ROWS_FOR_ALL_REGRESSIONS // len(regressed_columns)
            sample = rows.take(known[subsample(len(known), n_rows)])
            self.regressions[column] = ColumnRegression(sample, column, linear, scale)

    def predict(self, rows: Rows) -> dict[str, np.ndarray]:
        """Each model's predictions, (rows, features), by name. Valid only at missing values."""
        X = self.linear.standardize(rows.values)
        factor_prediction = self.linear.predict(X)
        linear_prediction = self.scale.convert(factor_prediction, self.linear.preprocessing)
        predictions = {"mean": np.zeros_like(linear_prediction), "linear": linear_prediction}

        if self.neighbours:
            corrections = self.neighbours.corrections(X, factor_prediction)
            for index, correction in enumerate(np.moveaxis(corrections, -1, 0)):
                corrected = self.scale.convert(
                    factor_prediction + correction, self.linear.preprocessing
                )
                predictions[f"neighbours {index}"] = corrected

        if self.regressions:
            direct = linear_prediction.copy()
            corrected = linear_prediction.copy()
            for column, regression in self.regressions.items():
                missing = np.flatnonzero(np.isnan(rows.values[:, column]))
                if len(missing) > 0:
                    cells = np.ix_(missing, regression.features)
                    direct[cells], corrected[cells] = regression.predict(rows.take(missing))
            predictions["regression"] = direct.clip(self.scale.low, self.scale.high)
            predictions["regression of the error"] = corrected.clip(self.scale.low, self.scale.high)

        for name, prediction in self._predictions_in_time(rows).items():
            within_range = prediction.clip(self.scale.low, self.scale.high)
            predictions[name] = np.where(np.isnan(prediction), linear_prediction, within_range)
        return predictions

    def _predictions_in_time(self, rows: Rows) -> dict[str, np.ndarray]:
        """The predictions by interpolation. They are NaN where a series has no other value."""
        if not rows.interpolation or not self.change_model:
            return {}
        interpolated = rows.interpolation.linear
        wider = rows.interpolation.wider  # between the second-nearest known values
        # For a lone gap in evenly spaced times, this is the cubic through the four nearest values.
        cubic = interpolated + (interpolated - wider) / 3
        # An hour that is warmer than those around it is likely to be drier than they are, too.
        change = expected_features(self._changes(rows), self.change_model)
        return {
            "interpolation": interpolated,
            "adjusted interpolation": interpolated + change,
            "wider interpolation": wider,  # averages out the noise of single values
            "cubic interpolation": cubic,
        }

    def _changes(self, rows: Rows) -> np.ndarray:
        """How far each value is from its interpolation: (rows, features)."""
        assert rows.interpolation
        return self.scale.preprocessing.transform(rows.values) - rows.interpolation.linear


class ColumnRegression:
    """Predicts one column from the rest of its row, where the relation is not linear.

    It makes two predictions. One is direct, and the other corrects a baseline: the linear model's
    prediction or, in a time series, the interpolation. The linear model imputes the missing inputs,
    so one fit is enough, with no iteration over the columns.
    """

    def __init__(self, rows: Rows, column: int, linear: LinearModel, scale: CommonScale) -> None:
        self.linear = linear
        self.scale = scale
        self.features = np.flatnonzero(scale.column_of_feature == column)
        inputs, baseline = self._inputs_and_baseline(rows)
        target = scale.preprocessing.transform(rows.values)[:, self.features]
        targets = np.hstack([target, target - baseline])
        self.regression = KernelRegression.fit(inputs, targets, correlation_weights(inputs, target))

    def predict(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """Both predictions on the common scale: (rows, the column's features) each."""
        inputs, baseline = self._inputs_and_baseline(rows)
        direct, correction = np.hsplit(self.regression.predict(inputs), 2)
        return direct, baseline + correction

    def _inputs_and_baseline(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """The rows, with this column hidden and every missing value imputed, and the baseline."""
        X = self.linear.standardize(rows.values)
        X[:, self.features] = np.nan
        factor_prediction = self.linear.predict(X)
        inputs = np.where(np.isnan(X), factor_prediction, X)
        linear_prediction = self.scale.convert(factor_prediction, self.linear.preprocessing)[
            :, self.features
        ]
        if not rows.interpolation:
            return inputs, linear_prediction
        interpolated = rows.interpolation.linear[:, self.features]
        wider = rows.interpolation.wider[:, self.features]
        interpolated = np.where(np.isnan(interpolated), linear_prediction, interpolated)
        wider = np.where(np.isnan(wider), linear_prediction, wider)
        return np.hstack([inputs, interpolated, wider]), interpolated
