"""An outlier score for any row, from a table with no labels, and the cells that are to blame."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from pca2vae.apply.outliers.cells import CellModel
from pca2vae.apply.outliers.distances import Neighbours, fit_robust_model, mahalanobis_distances
from pca2vae.apply.screening import FAR, Limits
from pca2vae.data.dataset import Dataset
from pca2vae.data.preprocessing import Preprocessing, chunks
from pca2vae.data.schema import Schema
from pca2vae.data.split import subsample
from pca2vae.data.transforms import numeric_columns
from pca2vae.io.categories import MAX_LEVELS
from pca2vae.models.common.factor_model import FactorModel, expected_features
from pca2vae.models.common.factors import impute_em

SUPPORT_FRACTION = 0.75  # in a table that may hold outliers, this share is taken as normal
MAX_NORMAL_SHARE = 0.998  # scales are measured at the support fraction, or at most at this quantile
# The models are fitted to at most so many rows and cells, to bound the time.
MAX_FITTED_ROWS = 10_000
MAX_FITTED_CELLS = 3_000_000

# A distance may be 0, whose logarithm is infinite, so an offset is added first.
OFFSET_SHARE = 0.01  # of the median distance
MIN_OFFSET = 1e-3
MIN_LOG_IQR = 0.1  # where most distances are equal, a small difference must not get a high score

UNKNOWN_LEVEL = -1  # the value of a category's cell that is none of the schema's levels
RARE_COUNT = 5  # a level, or a far group of values, is rare if fewer rows have it
# The share of rows with a rare level estimates the chance of a new one (after Good and Turing).
MAX_NEW_LEVEL_CHANCE = 0.001
MIN_ROWS_TO_KNOW_VALUES = 20  # fewer cells do not show that a column takes no other values
SAME_VALUE_RTOL = 1e-6  # a smaller relative difference is float32 rounding

MAX_WORST_CELLS = 3  # cells named in a row
ORDINARY_Z = 3  # a cell with less is named only if it is its row's worst
NO_COLUMN = -1


class Cells(NamedTuple):
    """How each cell of some rows compares with what the rest of its row predicts."""

    worst_columns: np.ndarray  # (rows, MAX_WORST_CELLS): the worst first, then NO_COLUMN
    expected: np.ndarray  # (rows, columns): a value that the column can take, in the user's units
    #: (rows, columns): the surprise. NaN for a gap, and infinite for a new value in a closed column
    z_scores: np.ndarray


@dataclass(frozen=True)
class Scorer:
    """What is learnt from a table in order to score rows, which are given in the user's units."""

    preprocessing: Preprocessing
    cell_model: CellModel
    robust_model: FactorModel
    neighbours: Neighbours
    #: (columns,): whether it is unlikely to take a value that the table lacks, since it is constant
    #: or a category without rare levels. Elsewhere a new level counts as missing.
    is_closed: np.ndarray
    calibration: np.ndarray  # (3, distances): the offset, and the median and the IQR of the log
    new_value_score: float  # the least score of a row with a new value in a closed column

    @classmethod
    def fit(cls, dataset: Dataset, support_fraction: float) -> Self:
        """Learn from a table of which the share ``support_fraction`` is surely normal."""
        schema = dataset.schema
        values = without_far_values(dataset, support_fraction)
        preprocessing = _standardizer(values, schema)
        n_rows = min(MAX_FITTED_ROWS, MAX_FITTED_CELLS // len(preprocessing.mean))
        X = preprocessing.transform(values[subsample(len(values), max(2, n_rows))])

        complete = impute_em(X, schema)[: len(X)]  # it repeats a small table
        normal_share = min(support_fraction, MAX_NORMAL_SHARE)
        cell_model = CellModel.fit(complete, schema, normal_share)
        scorer = cls(
            preprocessing,
            cell_model,
            fit_robust_model(complete, schema, support_fraction),
            Neighbours.fit(np.where(np.isnan(X), expected_features(X, cell_model.gaussian), X)),
            _closed_columns(values, preprocessing),
            calibration=np.empty(0),
            new_value_score=0,
        )
        # A row with many copies has no local distance, and must not make the others' look large.
        none_common = replace(
            scorer.neighbours, is_common=np.zeros_like(scorer.neighbours.is_common)
        )
        distances = replace(scorer, neighbours=none_common)._distances(X)
        calibration = _calibrate(distances, normal_share)
        highest = _largest_z_score(distances, calibration).max()
        return replace(scorer, calibration=calibration, new_value_score=highest + 1)

    def scores(self, values: np.ndarray) -> np.ndarray:
        """The largest of each row's three distances, each relative to a typical row's: (rows,)."""
        scores = np.empty(len(values))
        for rows in chunks(len(values), len(self.preprocessing.mean)):
            X, is_new = self.standardize(values[rows])
            z = _largest_z_score(self._distances(X), self.calibration)
            scores[rows] = np.where(is_new.any(axis=1), self.new_value_score + z.clip(min=0), z)
        return scores

    def cells(self, values: np.ndarray) -> Cells:
        """For each cell, the value to expect from the rest of its row, and how far off it is.

        One wrong cell spoils the predictions of the others, so a row's worst cells are hidden
        from them in turn.
        """
        worst_columns = np.full((len(values), MAX_WORST_CELLS), NO_COLUMN)
        cells = Cells(worst_columns, np.empty(values.shape), np.empty(values.shape))
        for rows in chunks(len(values), len(self.preprocessing.mean)):
            for whole, part in zip(cells, self._cells(values[rows]), strict=True):
                whole[rows] = part
        return cells

    def _cells(self, values: np.ndarray) -> Cells:
        # Wrong cells that agree, such as three sizes of 0, make a right one look worst. So there is
        # a second account of each row, which blames its most extreme cells, and the likelier wins.
        cells, cost = self._blame(values, by_extremeness=False)
        rows = np.flatnonzero((cells.z_scores >= ORDINARY_Z).any(axis=1))
        if len(rows):
            others, other_cost = self._blame(values[rows], by_extremeness=True)
            is_likelier = (other_cost < cost[rows]) & (others.worst_columns[:, 1] != NO_COLUMN)
            for whole, part in zip(cells, others, strict=True):
                whole[rows[is_likelier]] = part[is_likelier]
        return cells

    def _blame(self, values: np.ndarray, by_extremeness: bool) -> tuple[Cells, np.ndarray]:
        """The cells, and the cost of this account: the rest's squared distance, plus 3² a cell."""
        schema = self.preprocessing.schema
        X, is_new = self.standardize(values)
        z_scores, expected = self._compare(X, values)
        from_mean = np.sqrt(schema.sum_per_column(X**2))
        z_scores[is_new] = from_mean[is_new] = np.inf
        suspicion = from_mean if by_extremeness else z_scores
        is_hidden = np.zeros(values.shape, bool)
        worst_columns = np.full((len(X), MAX_WORST_CELLS), NO_COLUMN)
        for rank in range(MAX_WORST_CELLS):
            candidates = np.where(is_hidden | np.isnan(suspicion), -1, suspicion)
            rows = np.flatnonzero(candidates.max(axis=1) >= (ORDINARY_Z if rank else 0))
            worst_columns[rows, rank] = candidates[rows].argmax(axis=1)
            is_hidden[rows, worst_columns[rows, rank]] = True
            X[schema.repeat_per_feature(is_hidden)] = np.nan
            z, expected[rows] = self._compare(X[rows], values[rows])
            z_scores[rows] = np.where(np.isnan(z), z_scores[rows], z)  # a hidden cell keeps its own
        z_scores[is_hidden] = np.fmax(z_scores, suspicion)[is_hidden]
        if by_extremeness:  # the worst still comes first
            order = np.argsort(np.where(is_hidden, -z_scores, np.inf))[:, :MAX_WORST_CELLS]
            is_named = worst_columns != NO_COLUMN
            worst_columns[is_named] = order[is_named[:, : order.shape[1]]]
        distances = mahalanobis_distances(X, self.cell_model.gaussian)  # per observed feature
        cost = distances**2 * (~np.isnan(X)).sum(axis=1) + ORDINARY_Z**2 * is_hidden.sum(axis=1)
        return Cells(worst_columns, expected, z_scores), cost

    def _compare(self, X: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's z-score, and the possible value that is nearest to its prediction."""
        preprocessing = self.preprocessing
        assert preprocessing.ranges
        z_scores, predicted = self.cell_model.compare(X, preprocessing.schema)
        expected = preprocessing.ranges.nearest_possible(preprocessing.inverse_transform(predicted))
        # A count of 0 is no surprise where the Gaussian predicts -3.
        numbers = numeric_columns(values, preprocessing.schema)
        z_scores[:, numbers] *= (expected != values)[:, numbers]
        return z_scores, expected

    def standardize(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The standardized rows, and which cells hold a new value in a closed column.

        No distance can be measured to a value that the table never had, so it becomes NaN.
        """
        schema = self.preprocessing.schema
        mean = self.preprocessing.mean
        features = schema.one_hot(values)
        is_constant = self.preprocessing.deviation == 0
        has_changed = is_constant & (np.abs(features - mean) > SAME_VALUE_RTOL * np.abs(mean))
        is_unseen = schema.sum_per_column(has_changed) > 0
        if schema.levels:
            # A level's mean is its frequency, and an unknown level's one-hot features are all 0.
            is_category = schema.sum_per_column(schema.is_one_hot) > 0
            is_unseen |= is_category & (schema.sum_per_column(features * mean) == 0)
        X = self.preprocessing.transform(np.where(is_unseen, np.nan, values))
        return X, is_unseen & self.is_closed

    def _distances(self, X: np.ndarray) -> np.ndarray:
        """The local distance, the Mahalanobis distance and the worst cell's z-score: (rows, 3)."""
        z_scores, expected = self.cell_model.compare(X, self.preprocessing.schema)
        imputed = np.where(np.isnan(X), expected.astype(X.dtype), X)
        local = self.neighbours.local_distances(X, imputed)
        # On a log scale, the chance differences between small z-scores would count for too much.
        worst_cell = ORDINARY_Z + np.nan_to_num(z_scores).max(axis=1)
        return np.column_stack([local, mahalanobis_distances(X, self.robust_model), worst_cell])


def without_far_values(dataset: Dataset, support_fraction: float) -> np.ndarray:
    """The values, with NaN for placeholders and for far values, which would distort every scale."""
    limits = Limits.fit(dataset)
    is_placeholder = limits.is_placeholder(dataset.values)
    is_far = limits.is_beyond(dataset.values, FAR) & ~is_placeholder
    if support_fraction == 1:  # a history's small groups are normal
        is_far &= is_far.sum(axis=0) < RARE_COUNT
    return np.where(is_placeholder | is_far, np.nan, dataset.values)


def _standardizer(values: np.ndarray, schema: Schema) -> Preprocessing:
    """Levels stay 0 and 1, so that a rare one is no further from the others than a common one."""
    scale = "each" if schema.is_table else "shared"
    fitted = Preprocessing.fit_standardizer(values, schema, scale, impute_mean=False)
    if not schema.levels:
        return fitted
    deviation = np.where(schema.is_one_hot, fitted.deviation > 0, fitted.deviation)
    return replace(fitted, deviation=deviation)


def _calibrate(distances: np.ndarray, normal_share: float) -> np.ndarray:
    """The offset, and the median and the interquartile range (IQR) of log(distance + offset).

    The IQR is that of a Gaussian which holds the same ``normal_share`` of the rows.
    """
    offset = np.maximum(OFFSET_SHARE * np.median(distances, axis=0), MIN_OFFSET)
    share = max(normal_share, SUPPORT_FRACTION)
    lower, median, upper = np.quantile(np.log(distances + offset), [0.25, 0.5, share], axis=0)
    iqr = (upper - lower) * 2 * ndtri(0.75) / (ndtri(share) + ndtri(0.75))
    return np.stack([offset, median, iqr.clip(min=MIN_LOG_IQR)])


def _largest_z_score(distances: np.ndarray, calibration: np.ndarray) -> np.ndarray:
    offset, median, iqr = calibration
    return ((np.log(distances + offset) - median) / iqr).max(axis=1)


def _closed_columns(values: np.ndarray, preprocessing: Preprocessing) -> np.ndarray:
    schema = preprocessing.schema
    n_observed = np.count_nonzero(~np.isnan(values), axis=0)
    is_closed = schema.sum_per_column(preprocessing.deviation) == 0
    for column, levels in enumerate(schema.levels):
        if 0 < len(levels) < MAX_LEVELS:  # the reader keeps no more, so there may have been others
            counts = np.bincount(values[values[:, column] >= 0, column].astype(int))
            is_closed[column] = (
                counts[counts < RARE_COUNT].sum() < MAX_NEW_LEVEL_CHANCE * counts.sum()
            )
    return is_closed & (n_observed >= MIN_ROWS_TO_KNOW_VALUES)
