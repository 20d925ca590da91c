"""The imputer's guesses at a missing value, which ``imputer_blend.py`` averages.

They are the column's mean, factor analysis, its corrections by similar rows, a forest of
regression trees and, for rows in time, interpolation. All are given on one scale.
"""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor

from pca2vae.apply.imputation import MIN_ROWS, Neighbours, impute_with_model
from pca2vae.apply.imputer_time import Interpolation, Timeline
from pca2vae.data.preprocessing import Preprocessing
from pca2vae.data.split import subsample
from pca2vae.models.common.factor_model import FactorModel, posterior_codes
from pca2vae.models.common.factors import column_of_each_feature, fit_factor_model

N_TREES = 30
MIN_LEAF_ROWS = 3
SPLIT_FEATURE_SHARE = 0.5  # of the inputs, among which a tree chooses each split
MAX_FOREST_INPUTS = 16  # the features that correlate most with the column
MAX_FOREST_LEVELS = 20  # each leaf stores a number for each level
MAX_FOREST_CELLS = 60_000  # rows times columns with a forest, which bounds the time of all forests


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

    def standardize(self, values: np.ndarray) -> np.ndarray:
        """The model's input. In float32, a row's result would depend on the size of its batch."""
        return self.preprocessing.transform(values).astype(np.float64)

    def predict(self, X: np.ndarray) -> np.ndarray:
        """The expected value of each feature, given the row's observed ones."""
        return expected_features(X, self.model)


def expected_features(X: np.ndarray, model: FactorModel) -> np.ndarray:
    """W E[z | the observed values] + mean: (rows, features) -> (rows, features)."""
    return (posterior_codes(X, model) @ model.loadings + model.mean).numpy()


@dataclass(frozen=True)
class Recipe:
    """Which guesses are made."""

    #: The input of each linear model. The neighbours and the forests build on the first.
    preprocessings: list[Preprocessing]
    k: int
    uses_neighbours: bool = True
    forest_columns: list[int] = field(default_factory=list)
    seed: int = 0


class Guesser:
    """The models of a recipe, fitted to a table."""

    def __init__(self, rows: Rows, scale: Scale, recipe: Recipe) -> None:
        self.scale = scale
        self.linears = [Linear.fit(rows.values, each, recipe.k) for each in recipe.preprocessings]
        self.linear = self.linears[0]
        self.neighbours = None
        if recipe.uses_neighbours:
            self.neighbours = Neighbours(self.linear.standardize(rows.values), self.linear.predict)

        self.change_model = None
        if rows.interpolation:
            self.change_model = fit_factor_model(self._changes(rows), scale.schema, recipe.k)

        self.forests = {}
        if recipe.forest_columns:
            most_rows = MAX_FOREST_CELLS // len(recipe.forest_columns)
            for column in recipe.forest_columns:
                known = np.flatnonzero(~np.isnan(rows.values[:, column]))
                sample = rows.take(known[subsample(len(known), most_rows)])
                self.forests[column] = Forest(sample, column, self.linear, scale, recipe.seed)

    def guess(self, rows: Rows) -> dict[str, np.ndarray]:
        """Each guess by name: (rows, features). Only those at missing values mean anything."""
        X = self.linear.standardize(rows.values)
        prediction = self.linear.predict(X)
        linear_guess = self.scale.convert(prediction, self.linear.preprocessing)
        guesses = {"mean": np.zeros_like(linear_guess), "linear": linear_guess}

        for other in self.linears[1:]:
            other_prediction = other.predict(other.standardize(rows.values))
            guesses["second linear"] = self.scale.convert(other_prediction, other.preprocessing)

        if self.neighbours:
            corrections = self.neighbours.corrections(X, prediction)
            for index, correction in enumerate(np.moveaxis(corrections, -1, 0)):
                corrected = self.scale.convert(prediction + correction, self.linear.preprocessing)
                guesses[f"neighbours {index}"] = corrected

        if self.forests:
            guesses["forest"] = linear_guess.copy()
            for column, forest in self.forests.items():
                missing = np.flatnonzero(np.isnan(rows.values[:, column]))
                if len(missing) > 0:
                    cells = np.ix_(missing, forest.features)
                    guesses["forest"][cells] = forest.predict(rows.take(missing))

        if rows.interpolation and self.change_model:
            interpolated = rows.interpolation.linear
            # An hour that is warmer than those around it is likely to be drier than they are, too.
            adjusted = interpolated + expected_features(self._changes(rows), self.change_model)
            adjusted = adjusted.clip(self.scale.low, self.scale.high)
            guesses["interpolation"] = np.where(np.isnan(interpolated), linear_guess, interpolated)
            guesses["adjusted interpolation"] = np.where(np.isnan(adjusted), linear_guess, adjusted)
        return guesses

    def _changes(self, rows: Rows) -> np.ndarray:
        """How far each value is from its interpolation: (rows, features)."""
        assert rows.interpolation
        return self.scale.preprocessing.transform(rows.values) - rows.interpolation.linear


def columns_for_forests(values: np.ndarray, scale: Scale, columns: np.ndarray) -> list[int]:
    """Those of the columns that have enough known values for a forest, and not too many levels."""
    n_known = (~np.isnan(values)).sum(axis=0)
    n_levels = np.bincount(scale.column_of_feature)
    is_suited = (n_known >= MIN_ROWS) & (n_levels <= MAX_FOREST_LEVELS)
    return columns[is_suited[columns]].tolist()


class Forest:
    """Regression trees that predict one column from the rest of its row.

    They find what a linear model cannot, such as that a ride paid in cash has no tip. Their inputs
    are completed by the linear model, so one fit is enough, with no iteration over the columns.
    """

    def __init__(self, rows: Rows, column: int, linear: Linear, scale: Scale, seed: int) -> None:
        self.linear = linear
        self.scale = scale
        self.features = np.flatnonzero(scale.column_of_feature == column)
        inputs = self._inputs(rows)
        target = scale.preprocessing.transform(rows.values)[:, self.features]
        self.used_inputs = _most_correlated(inputs, target)
        self.trees = ExtraTreesRegressor(
            N_TREES,
            min_samples_leaf=MIN_LEAF_ROWS,
            max_features=SPLIT_FEATURE_SHARE,
            random_state=seed,
        )
        self.trees.fit(inputs[:, self.used_inputs], target.squeeze())

    def predict(self, rows: Rows) -> np.ndarray:
        """The column's features on the common scale: (rows, its features)."""
        inputs = self._inputs(rows)[:, self.used_inputs]
        return self.trees.predict(inputs).reshape(len(inputs), -1)

    def _inputs(self, rows: Rows) -> np.ndarray:
        """The rows as the linear model completes them without this column: (rows, inputs)."""
        X = self.linear.standardize(rows.values)
        X[:, self.features] = np.nan
        completed = impute_with_model(X, self.linear.predict)
        if not rows.interpolation:
            return completed
        *in_time, _ = rows.interpolation
        return np.hstack([completed, *(np.nan_to_num(each[:, self.features]) for each in in_time)])


def _most_correlated(inputs: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The indices of the inputs that explain most of the target's variance, each alone."""
    centred = inputs - inputs.mean(axis=0)
    norms = np.linalg.norm(centred, axis=0)
    explained = np.linalg.norm(target.T @ centred, axis=0) / np.where(norms > 0, norms, np.inf)
    return np.argsort(-explained)[:MAX_FOREST_INPUTS]
