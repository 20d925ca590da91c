"""An outlier score for any row, from a table with no labels, and a threshold for that score."""

import math
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
from sklearn.model_selection import GroupKFold

from pca2vae.apply.duplicates import group_related_rows
from pca2vae.apply.outliers.distances import (
    Neighbours,
    fit_robust_model,
    impute,
    mahalanobis_distances,
    with_noise_floor,
)
from pca2vae.apply.screening import mask_extreme_values
from pca2vae.data.dataset import Dataset
from pca2vae.data.preprocessing import Preprocessing, chunks
from pca2vae.data.schema import Schema
from pca2vae.data.split import subsample
from pca2vae.errors import UserError
from pca2vae.io.categories import MAX_LEVELS
from pca2vae.models.common.factor_model import FactorModel
from pca2vae.models.common.factors import fit_factor_model_quickly, impute_em
from pca2vae.support.files import Arrays, with_prefix, without_prefix

SUPPORT_FRACTION = 0.75  # by default, the robust fit leaves out a quarter of the rows
MAX_FITTED_ROWS = 10_000  # the distances are measured from this many rows, to bound the time

# The least noise variance of a standardized feature. With none, any departure from an exact
# relation would be at an infinite distance.
MIN_NOISE = 1e-3
# The robust fit may hold only the usual level of a category, or only the zeros of a column that is
# mostly zero. Another value is no outlier in itself, so this share of the variance is added.
DISCRETE_NOISE_SHARE = 0.1

# A distance may be 0, whose logarithm is infinite, so an offset is added first.
OFFSET_SHARE = 0.01  # of the median distance
MIN_OFFSET = 1e-3
MIN_LOG_IQR = 0.1  # where most distances are equal, a small difference must not get a high score

UNKNOWN_LEVEL = -1  # the value of a category's cell that is none of the schema's levels
# The share of rows whose level occurs once estimates the chance of a new level (Good and Turing).
# Above this, new levels are to be expected, and count as missing values.
MAX_NEW_LEVEL_CHANCE = 0.005
MIN_ROWS_TO_KNOW_VALUES = 20  # fewer cells do not show that a column takes no other values
SAME_VALUE_RTOL = 1e-6  # a smaller relative difference is float32 rounding

FOLDS = 5


@dataclass(frozen=True)
class Scorer:
    """What is learnt from a table in order to score rows. Rows are given in the user's units.

    A column is *closed* if it is unlikely to take a value that the table lacks: it is constant, or
    a category whose levels are all known.
    """

    preprocessing: Preprocessing
    model: FactorModel  # of all rows. It imputes, and finds the worst cells
    robust_model: FactorModel
    neighbours: Neighbours
    calibration: np.ndarray  # (3, distances): the offset, and the median and the IQR of the log
    is_closed: np.ndarray  # (columns,)
    new_value_score: float  # the least score of a row with a new value in a closed column

    @classmethod
    def fit(cls, dataset: Dataset, support_fraction: float) -> Self:
        """Learn from the rows without their extreme values, which would distort every scale."""
        schema = dataset.schema
        values = mask_extreme_values(dataset)[0].values
        is_table = schema.columns and not schema.channels
        preprocessing = Preprocessing.fit_standardizer(
            values, schema, "each" if is_table else "shared", impute_mean=False
        )
        X = preprocessing.transform(values[subsample(len(values), MAX_FITTED_ROWS)])

        drawn = impute_em(X, schema)
        model = fit_factor_model_quickly(drawn, schema)
        noise_floor = _noise_floor(drawn, schema, model)
        model = with_noise_floor(model, noise_floor)
        # impute_em repeats a small table, and the first copy is enough here.
        robust_model = fit_robust_model(drawn[: len(X)], schema, support_fraction, noise_floor)
        neighbours = Neighbours.fit(impute(X, model))

        distances = [neighbours.fitted_distances, mahalanobis_distances(X, robust_model)]
        calibration = np.column_stack([_calibrate(distance) for distance in distances])
        highest = max(
            float(_z_scores(distance.max(), calibration[:, index]))
            for index, distance in enumerate(distances)
        )
        is_closed = _closed_columns(values, preprocessing)
        return cls(
            preprocessing, model, robust_model, neighbours, calibration, is_closed, highest + 1
        )

    def scores(self, values: np.ndarray) -> np.ndarray:
        """The larger of each row's two distances, each relative to the typical row's: (rows,).

        A distance scores 0 at its median, and 1 an interquartile range above it, on a log scale.
        """
        parts = [self._scores(values[chunk]) for chunk in chunks(*values.shape)]
        return np.concatenate(parts)

    def _scores(self, values: np.ndarray) -> np.ndarray:
        X, is_new = self.standardize(values)
        local = self.neighbours.local_distances(X, self.model)
        mahalanobis = mahalanobis_distances(X, self.robust_model)
        scores = _z_scores(np.column_stack([local, mahalanobis]), self.calibration).max(axis=1)
        return np.where(is_new.any(axis=1), self.new_value_score + scores.clip(min=0), scores)

    def standardize(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The standardized rows, and which cells hold a new value in a closed column.

        The shapes are (rows, features) and (rows, columns). No distance can be measured to a value
        that the table never had, so it is NaN among the standardized rows.
        """
        schema = self.preprocessing.schema
        mean = self.preprocessing.mean
        features = schema.one_hot(values)
        is_constant = self.preprocessing.deviation == 0
        has_changed = is_constant & (np.abs(features - mean) > SAME_VALUE_RTOL * np.abs(mean))
        is_unseen = schema.sum_per_column(has_changed) > 0
        if schema.levels:
            # A level's mean is its frequency, and an unknown level's one-hot features are all 0.
            frequency = schema.sum_per_column(features * mean)
            is_unseen |= _is_category(schema) & (frequency == 0)
        X = self.preprocessing.transform(np.where(is_unseen, np.nan, values))
        return X, is_unseen & self.is_closed

    def arrays(self) -> Arrays:
        """All but the schema, for storing in a file."""
        return {
            **with_prefix("preprocessing", self.preprocessing.arrays()),
            **with_prefix("model", _model_arrays(self.model)),
            **with_prefix("robust_model", _model_arrays(self.robust_model)),
            **with_prefix("neighbours", asdict(self.neighbours)),
            "calibration": self.calibration,
            "is_closed": self.is_closed,
            "new_value_score": np.asarray(self.new_value_score),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays, schema: Schema) -> Self:
        """Undo ``arrays``."""
        preprocessing = without_prefix("preprocessing", arrays)
        return cls(
            Preprocessing.from_arrays(preprocessing, schema, impute_mean=False),
            FactorModel.from_arrays(**without_prefix("model", arrays)),
            FactorModel.from_arrays(**without_prefix("robust_model", arrays)),
            Neighbours(**without_prefix("neighbours", arrays)),
            arrays["calibration"],
            arrays["is_closed"],
            float(arrays["new_value_score"]),
        )


def held_out_threshold(
    dataset: Dataset, scorer: Scorer, support_fraction: float, false_alarms: float
) -> float:
    """The score that a fresh row like those of ``dataset`` exceeds with chance ``false_alarms``.

    Each row is scored by a fit to the other folds. Copies and near-copies of a row are held out
    with it, since they would make it look more familiar than a fresh row does.
    """
    X, _ = scorer.standardize(dataset.values)
    groups, _ = group_related_rows(np.nan_to_num(X), dataset.groups)
    n_groups = len(np.unique(groups))
    # A fresh row is as likely to take any rank among n others, so the threshold is their score of
    # rank (n + 1) (1 - false_alarms), rounded up. Related rows count once towards n.
    rank = n_groups + 1 - math.floor((n_groups + 1) * false_alarms)
    needed = max(math.ceil(1 / false_alarms) - 1, 2 * FOLDS)
    if n_groups < needed:
        raise UserError(
            f"A share of {false_alarms:g} false alarms needs a history of at least {needed:,} rows "
            f"that are not copies of one another, and this has {n_groups:,}. Give a longer "
            "history, or allow more false alarms."
        )

    scores = np.empty(len(X))
    for train, held_out in GroupKFold(FOLDS, shuffle=True, random_state=0).split(X, groups=groups):
        fold_scorer = Scorer.fit(dataset.take(train), support_fraction)
        scores[held_out] = fold_scorer.scores(dataset.values[held_out])
    return float(np.quantile(scores, min(1, rank / n_groups), method="inverted_cdf"))


def _noise_floor(complete: np.ndarray, schema: Schema, model: FactorModel) -> np.ndarray:
    """The least noise variance that each feature may have: (features,)."""
    lower, median, upper = np.quantile(complete, [0.25, 0.5, 0.75], axis=0)
    # This holds wherever one value fills half of a column, as it does for each level.
    is_discrete = (median == lower) | (median == upper)
    if schema.levels:
        is_discrete |= schema.is_one_hot
    variance = complete.var(axis=0, dtype=np.float64)
    # The fitted noise of a constant feature is arbitrary, so it is capped at the variance.
    noise = np.minimum(model.noise_variance, variance)
    return MIN_NOISE + is_discrete * (noise + DISCRETE_NOISE_SHARE * variance)


def _calibrate(distances: np.ndarray) -> np.ndarray:
    """The offset, and the median and the interquartile range of log(distance + offset)."""
    offset = max(OFFSET_SHARE * np.median(distances), MIN_OFFSET)
    lower, median, upper = np.quantile(np.log(distances + offset), [0.25, 0.5, 0.75])
    return np.array([offset, median, max(upper - lower, MIN_LOG_IQR)])


def _z_scores(distances: np.ndarray, calibration: np.ndarray) -> np.ndarray:
    """Robust z-scores of the log distances, which makes two kinds of distance comparable."""
    offset, median, iqr = calibration
    return (np.log(distances + offset) - median) / iqr


def _closed_columns(values: np.ndarray, preprocessing: Preprocessing) -> np.ndarray:
    """Which columns are unlikely to take a value that these rows lack: (columns,)."""
    schema = preprocessing.schema
    n_observed = np.count_nonzero(~np.isnan(values), axis=0)
    is_closed = schema.sum_per_column(preprocessing.deviation) == 0
    if schema.levels:
        counts = np.round(preprocessing.mean * schema.repeat_per_feature(n_observed))
        n_singletons = schema.sum_per_column((counts == 1).astype(int))
        is_complete_list = _is_category(schema) & (schema.widths < MAX_LEVELS)
        is_closed |= is_complete_list & (n_singletons <= MAX_NEW_LEVEL_CHANCE * n_observed)
    return is_closed & (n_observed >= MIN_ROWS_TO_KNOW_VALUES)


def _is_category(schema: Schema) -> np.ndarray:
    return schema.sum_per_column(schema.is_one_hot) > 0


def _model_arrays(model: FactorModel) -> Arrays:
    return {
        "mean": model.mean,
        "loadings": model.loadings,
        "noise": model.noise_variance,
    }
