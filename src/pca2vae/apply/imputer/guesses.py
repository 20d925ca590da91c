"""The imputer's guesses at a missing value, which ``blend.py`` averages.

They are the column's mean, factor analysis, its corrections by similar rows, a kernel
regression for each column and, for rows in time, interpolation. All are given on one scale.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from pca2vae.apply.imputer.kernel import KernelRegression, correlation_weights
from pca2vae.apply.imputer.similar_rows import Neighbours
from pca2vae.apply.imputer.timeline import Interpolation, Timeline
from pca2vae.data.preprocessing import Preprocessing
from pca2vae.data.split import subsample
from pca2vae.models.common.factor_model import FactorModel, posterior_codes
from pca2vae.models.common.factors import column_of_each_feature, fit_factor_model

# The regressions of all columns share this many rows, which bounds their time.
ROWS_FOR_ALL_REGRESSIONS = 100_000


class Rows(NamedTuple):
    """Rows in the user's units, with their neighbours in time if they have a time."""

    values: np.ndarray  # (rows, columns)
    interpolation: Interpolation | None  # on the common scale

    def take(self, rows: np.ndarray) -> "Rows":
        """These rows only."""
        return Rows(self.values[rows], self.interpolation and self.interpolation.take(rows))


class Scale:
    """The common scale of all guesses: standardized features, a few of them transformed first."""

    def __init__(self, values: np.ndarray, preprocessing: Preprocessing) -> None:
        self.preprocessing = preprocessing
        self.schema = preprocessing.schema
        self.untransformed = Preprocessing.fit_standardizer(values, self.schema, impute_mean=False)
        X = preprocessing.transform(values)
        self.low = np.nan_to_num(np.fmin.reduce(X))
        self.high = np.nan_to_num(np.fmax.reduce(X))
        self.column_of_feature = column_of_each_feature(self.schema, X.shape[1])

    def convert(self, X: np.ndarray, source: Preprocessing) -> np.ndarray:
        """Guesses on the scale ``source`` as guesses on this one, within each feature's range."""
        return self.preprocessing.convert(X, source).clip(self.low, self.high)

    def with_time(self, values: np.ndarray, timeline: Timeline | None) -> Rows:
        """The rows with their interpolation, which is linear in the user's units."""
        if timeline is None:
            return Rows(values, None)
        *guesses, distance = timeline.interpolate(self.untransformed.transform(values))
        converted = [self.convert(guess, self.untransformed) for guess in guesses]
        return Rows(values, Interpolation._make([*converted, distance]))


@dataclass(frozen=True)
class Linear:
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
        return expected_features(X, self.model)


def expected_features(X: np.ndarray, model: FactorModel) -> np.ndarray:
    """W E[z | the observed values] + mean: (rows, features) -> (rows, features)."""
    return (posterior_codes(X, model) @ model.loadings + model.mean).numpy()


class Guesser:
    """The models that build on a linear one, fitted to a table."""

    def __init__(
        self,
        rows: Rows,
        scale: Scale,
        linear: Linear,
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

    def guess(self, rows: Rows) -> dict[str, np.ndarray]:
        """Each guess by name: (rows, features). Only those at missing values mean anything."""
        X = self.linear.standardize(rows.values)
        prediction = self.linear.predict(X)
        linear_guess = self.scale.convert(prediction, self.linear.preprocessing)
        guesses = {"mean": np.zeros_like(linear_guess), "linear": linear_guess}

        if self.neighbours:
            corrections = self.neighbours.corrections(X, prediction)
            for index, correction in enumerate(np.moveaxis(corrections, -1, 0)):
                corrected = self.scale.convert(prediction + correction, self.linear.preprocessing)
                guesses[f"neighbours {index}"] = corrected

        if self.regressions:
            direct = linear_guess.copy()
            corrected = linear_guess.copy()
            for column, regression in self.regressions.items():
                missing = np.flatnonzero(np.isnan(rows.values[:, column]))
                if len(missing) > 0:
                    cells = np.ix_(missing, regression.features)
                    direct[cells], corrected[cells] = regression.predict(rows.take(missing))
            guesses["regression"] = direct.clip(self.scale.low, self.scale.high)
            guesses["regression of the error"] = corrected.clip(self.scale.low, self.scale.high)

        for name, guess in self._guesses_in_time(rows).items():
            within_range = guess.clip(self.scale.low, self.scale.high)
            guesses[name] = np.where(np.isnan(guess), linear_guess, within_range)
        return guesses

    def _guesses_in_time(self, rows: Rows) -> dict[str, np.ndarray]:
        """The guesses that need a time. They are NaN where a series has no other value."""
        if not rows.interpolation or not self.change_model:
            return {}
        linear, wider, _ = rows.interpolation
        # An hour that is warmer than those around it is likely to be drier than they are, too.
        change = expected_features(self._changes(rows), self.change_model)
        return {
            "interpolation": linear,
            "adjusted interpolation": linear + change,
            "wider interpolation": wider,  # averages out the noise of single values
            "cubic interpolation": linear + (linear - wider) / 3,  # exact for evenly spaced times
        }

    def _changes(self, rows: Rows) -> np.ndarray:
        """How far each value is from its interpolation: (rows, features)."""
        assert rows.interpolation
        return self.scale.preprocessing.transform(rows.values) - rows.interpolation.linear


class ColumnRegression:
    """Predicts one column from the rest of its row, where the relation is not linear.

    It makes two guesses. One predicts the column, and the other corrects a first guess: the
    linear model's or, in a time series, the interpolation. The linear model completes the inputs,
    so one fit is enough, with no iteration over the columns.
    """

    def __init__(self, rows: Rows, column: int, linear: Linear, scale: Scale) -> None:
        self.linear = linear
        self.scale = scale
        self.features = np.flatnonzero(scale.column_of_feature == column)
        inputs, first_guess = self._inputs_and_first_guess(rows)
        target = scale.preprocessing.transform(rows.values)[:, self.features]
        targets = np.hstack([target, target - first_guess])
        self.regression = KernelRegression.fit(inputs, targets, correlation_weights(inputs, target))

    def predict(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """Both guesses on the common scale: (rows, the column's features) each."""
        inputs, first_guess = self._inputs_and_first_guess(rows)
        direct, correction = np.hsplit(self.regression.predict(inputs), 2)
        return direct, first_guess + correction

    def _inputs_and_first_guess(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """The rows as the linear model completes them without this column, and the first guess."""
        X = self.linear.standardize(rows.values)
        X[:, self.features] = np.nan
        prediction = self.linear.predict(X)
        inputs = np.where(np.isnan(X), prediction, X)
        linear_guess = self.scale.convert(prediction, self.linear.preprocessing)[:, self.features]
        if not rows.interpolation:
            return inputs, linear_guess
        linear, wider, _ = (array[:, self.features] for array in rows.interpolation)
        linear = np.where(np.isnan(linear), linear_guess, linear)
        wider = np.where(np.isnan(wider), linear_guess, wider)
        return np.hstack([inputs, linear, wider]), linear
