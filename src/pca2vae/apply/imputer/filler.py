"""Filling a table's gaps, given a model that predicts each row from its known values.

Each column is hidden in turn, and a blend of guesses is fitted to its known cells. That blend gives
the expected value of a gap, which is then rounded at random so that sums and shares are kept.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from pandas.util import hash_array

from pca2vae.apply.duplicates import row_hashes
from pca2vae.apply.imputer.blend import Blend, Clues
from pca2vae.apply.imputer.forest import N_PARTS
from pca2vae.apply.imputer.timeline import Timeline
from pca2vae.data.dataset import Dataset
from pca2vae.data.preprocessing import Preprocessing, chunks
from pca2vae.data.ranges import ColumnRanges
from pca2vae.data.split import subsample

#: Takes standardized rows with NaN, and their indices in the table. Gives each feature's mean.
Predict = Callable[[np.ndarray, np.ndarray], np.ndarray]

MAX_FOREST_COLUMNS = 100  # a wider table gets no forests, and its columns are hidden in few turns
WIDE_TABLE_TURNS = 10
# To bound the time, all columns share this many known cells, within these limits for each.
FITTED_CELLS = 100_000
FITTED_ROWS = (1000, 10_000)
PRIOR_GAPS = 10  # so few gaps do not yet show which columns go missing together
N_RUNS = 4 * N_PARTS  # a series is dealt into parts in long runs, since adjacent rows are alike
MAX_DECIMALS = 6  # a column with more is not rounded


@dataclass(frozen=True)
class Filler:
    """The fitted blends of a table's columns."""

    preprocessing: Preprocessing
    decimals: np.ndarray  # (columns,): the fewest that write all known values, or -1
    seed: int
    blends: dict[int, Blend]  # a column with too few known values has none
    errors: np.ndarray  # (columns, 2): of the fills and of the mean, on cells that were held out

    @classmethod
    def fit(
        cls,
        dataset: Dataset,
        predict: Predict,
        preprocessing: Preprocessing,
        is_wanted: np.ndarray,
        seed: int,
    ) -> Self:
        """Fit the columns that are wanted. None of them depends on which others are."""
        n_columns = len(is_wanted)
        errors = np.full((n_columns, 2), np.nan)
        filler = cls(preprocessing, _decimals(dataset.values), seed, {}, errors)
        X = preprocessing.transform(dataset.values, dtype=float)
        is_gap = np.isnan(dataset.values)
        timeline = _timeline(dataset)
        has_forests = n_columns <= MAX_FOREST_COLUMNS
        n_turns = n_columns if has_forests else WIDE_TABLE_TURNS
        is_wanted = is_wanted & ((~is_gap).sum(axis=0) >= N_PARTS)

        for turn in np.unique(np.flatnonzero(is_wanted) % n_turns).tolist():
            columns = np.arange(turn, n_columns, n_turns)
            rows = np.flatnonzero(~is_gap[:, columns].all(axis=1))
            rows = rows[subsample(len(rows), np.clip(FITTED_CELLS // n_columns, *FITTED_ROWS))]
            chance = dataset.schema.repeat_per_feature(_chance_to_hide(is_gap, columns))
            is_hidden = np.random.default_rng([seed, turn]).random((len(rows), 1)) < chance
            complete = _completed(np.where(is_hidden, np.nan, X[rows]), rows, predict)

            has_known_cells = ~is_gap[np.ix_(rows, columns)].all(axis=0)
            for column in columns[is_wanted[columns] & has_known_cells].tolist():
                generator = np.random.default_rng([seed, n_turns + column])
                is_known = ~is_gap[rows, column]
                known = rows[is_known]
                clues = filler._clues(column, X, known, complete[is_known], timeline, generator)
                parts = _deal_into_parts(known, timeline, generator)
                truth = X[known, filler._features(column)]
                blend, expected = Blend.fit(clues, truth, parts, generator if has_forests else None)
                fills = filler._draw(column, expected, generator.random(len(known)))
                filler.blends[column] = blend
                filler.errors[column] = filler._errors(column, fills, dataset.values[known, column])
        return filler

    def fill(self, dataset: Dataset, predict: Predict, copies_differ: bool = False) -> np.ndarray:
        """The values with a fill in place of each NaN.

        A hash of a row's own values stands in for its random numbers, so the other rows play no
        part. With ``copies_differ`` equal rows are numbered, so that they too keep the shares.
        """
        filled = dataset.values.astype(float)
        X = self.preprocessing.transform(filled, dtype=float)
        timeline = _timeline(dataset)
        keys = row_hashes(X.astype(np.float32)) + np.uint64(self.seed)
        if timeline:
            keys += timeline.position.astype(np.uint64)
        elif copies_differ:
            keys += pd.Series(keys).groupby(keys).cumcount().to_numpy(np.uint64)
        keys = hash_array(keys)

        incomplete = np.flatnonzero(np.isnan(filled).any(axis=1))
        for chunk in chunks(len(incomplete), X.shape[1]):
            rows = incomplete[chunk]
            complete = _completed(X[rows], rows, predict)
            for column, gaps in enumerate(np.isnan(filled[rows]).T):
                if gaps.any():
                    clues = self._clues(column, X, rows[gaps], complete[gaps], timeline, None)
                    blend = self.blends.get(column)
                    expected = blend.predict(clues) if blend else clues.baseline
                    uniform = hash_array(keys[rows[gaps]] + np.uint64(column)) / 2**64
                    filled[rows[gaps], column] = self._draw(column, expected, uniform)
        return filled

    @property
    def ranges(self) -> ColumnRanges:
        """Those within which the fills lie."""
        assert self.preprocessing.ranges
        return self.preprocessing.ranges

    def _clues(
        self,
        column: int,
        X: np.ndarray,
        rows: np.ndarray,
        complete: np.ndarray,
        timeline: Timeline | None,
        generator: np.random.Generator | None,
    ) -> Clues:
        """The clues to a column in these rows of ``X``, which the model has made ``complete``."""
        features = self._features(column)
        predicted = complete[:, features]
        inputs = self.preprocessing.schema.from_one_hot(complete)
        if not timeline:
            return Clues(inputs, predicted, predicted, np.zeros(len(rows), bool))
        line, distance, is_short = timeline.interpolate(X[:, features], rows, generator)
        baseline = np.where(np.isnan(line), predicted, line)
        return Clues(np.column_stack([inputs, baseline, distance]), predicted, baseline, is_short)

    def _draw(self, column: int, expected: np.ndarray, uniform: np.ndarray) -> np.ndarray:
        """A possible value for each cell, whose mean over ``uniform`` is the expected value."""
        features = self._features(column)
        fitted = self.preprocessing
        values = expected * fitted.deviation[features] + fitted.mean[features]
        if self._is_category(column):
            cumulative = values.clip(min=0).cumsum(axis=1)
            return (cumulative < uniform[:, None] * cumulative[:, -1:]).sum(axis=1)
        values = values[:, 0]
        if self.decimals[column] >= 0:  # 2.3 becomes 3 in three cases of ten, and otherwise 2
            steps = 10 ** self.decimals[column]
            values = np.floor(values * steps + uniform) / steps
        return values.clip(self.ranges.minimum[column], self.ranges.maximum[column])

    def _errors(self, column: int, fills: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
        """The RMSE of the fills and of the mean, or how often they and the commonest level err."""
        if self._is_category(column):
            return np.mean(fills != truth), 1 - np.bincount(truth.astype(int)).max() / len(truth)
        return np.sqrt(np.mean((fills - truth) ** 2)), truth.std(dtype=float)

    def _features(self, column: int) -> slice:
        schema = self.preprocessing.schema
        if not schema.levels:
            return slice(column, column + 1)
        start = schema.first_features[column]
        return slice(start, start + schema.widths[column])

    def _is_category(self, column: int) -> bool:
        levels = self.preprocessing.schema.levels
        return bool(levels and levels[column])


def _completed(X: np.ndarray, rows: np.ndarray, predict: Predict) -> np.ndarray:
    return np.where(np.isnan(X), predict(X, rows), X)


def _chance_to_hide(is_gap: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """1 for these columns. Any other is hidden as often as it goes missing together with them."""
    rows_to_fill = is_gap[is_gap[:, columns].any(axis=1)]
    usually = is_gap.sum(axis=0) / (len(is_gap) + PRIOR_GAPS)
    beside_gaps = rows_to_fill.sum(axis=0) / (len(rows_to_fill) + PRIOR_GAPS)
    # Hiding so many of a column's known cells raises its share of gaps from the one to the other.
    chance = (beside_gaps - usually) / (1 - usually)
    chance[columns] = 1
    return chance


def _deal_into_parts(
    rows: np.ndarray, timeline: Timeline | None, generator: np.random.Generator
) -> np.ndarray:
    if not timeline:
        return generator.permutation(len(rows)) % N_PARTS
    ranks = timeline.position[rows].argsort().argsort()
    return ranks // max(1, len(rows) // N_RUNS) % N_PARTS


def _decimals(values: np.ndarray) -> np.ndarray:
    decimals = np.full(values.shape[1], -1)
    for n in range(MAX_DECIMALS, -1, -1):
        decimals[((values.round(n) == values) | np.isnan(values)).all(axis=0)] = n
    return decimals


def _timeline(dataset: Dataset) -> Timeline | None:
    return None if dataset.times is None else Timeline(dataset.times, dataset.groups)
