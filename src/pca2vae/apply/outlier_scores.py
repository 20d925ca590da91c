"""An outlier score for each row, with no labels, and the cells that are most responsible for it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from sklearn.neighbors import NearestNeighbors

from pca2vae.data.prepared import Prepared
from pca2vae.data.preprocessing import Preprocessing, chunks
from pca2vae.data.split import subsample
from pca2vae.metrics.scaled_model import mean_of_observed
from pca2vae.models.common.factors import (
    MAX_FACTORS,
    FactorModel,
    fit_factor_model,
    posterior_codes,
)

# The local distance is the mean distance to a few neighbours. It finds a row that is alone.
LOCAL_NEIGHBOURS = 10
MAX_LOCAL_ROWS = 10_000  # neighbours are sought among this many rows, to bound the time

# The bulk distance reaches past this share of the rows. It finds a small cluster of outliers.
BULK_SHARE = 0.05
MIN_BULK_NEIGHBOURS = 2 * LOCAL_NEIGHBOURS
MAX_BULK_ROWS = 2000

# The Mahalanobis distance is that of a factor model. Outliers would distort its fit, so it is
# fitted to this share of the rows: those with the smallest bulk distance.
INLIER_SHARE = 0.75

# A column that is constant among the inliers has no noise, which would put every other value at
# an infinite distance. So its noise is at least this share of its variance over all rows.
MIN_NOISE_SHARE = 1e-3
MIN_NOISE = 1e-12  # for a column that is constant in all rows
CATEGORY_NOISE_FACTOR = 100  # a higher floor for levels, since a rare level is no outlier in itself

# Duplicate rows have a distance of 0, whose logarithm is infinite, so an offset is added first.
OFFSET_SHARE = 0.01  # of the median distance
MIN_OFFSET = 1e-3
MIN_LOG_IQR = 0.1  # where most distances are equal, a small difference must not get a high score

MAX_FAULTS = 3  # cells named in a row
MIN_FAULT_Z = 3  # standard deviations from the expected value, for any cell but a row's worst


@dataclass(frozen=True)
class Faults:
    """The cells of some rows that agree least with the rest of their row."""

    columns: np.ndarray  # (rows, MAX_FAULTS): their columns, the worst first, padded with -1
    expected: np.ndarray  # (rows, MAX_FAULTS): the values that the rest of the row predicts
    z_scores: np.ndarray  # (rows, columns): every cell's error, in standard deviations


@dataclass(frozen=True)
class OutlierScores:
    """The score of each row, with what is needed to explain it."""

    scores: np.ndarray  # (rows,): 0 is the median row, and 1 is an interquartile range above it
    X: np.ndarray  # (rows, features): the standardized rows
    model: FactorModel
    preprocessing: Preprocessing

    def faults(self, rows: np.ndarray) -> Faults:
        """Find the cells most responsible for the scores of the rows with these indices."""
        parts = [
            _find_faults(self.X[rows[chunk]], self.model, self.preprocessing)
            for chunk in chunks(len(rows), self.X.shape[1])
        ]
        return Faults(
            columns=np.concatenate([part.columns for part in parts]),
            expected=np.concatenate([part.expected for part in parts]),
            z_scores=np.concatenate([part.z_scores for part in parts]),
        )


def outlier_scores(data: Prepared, values: np.ndarray) -> OutlierScores:
    """Score each row by the largest of three distances, each relative to the typical row's.

    An outlier can be far from its nearest neighbours, far from the bulk of the rows, or at odds
    with the correlations between the columns.

    ``data`` has had its extreme values removed, and is what the rows are compared with. ``values``
    holds the same rows in the user's units with those values still in, and is what is scored.
    """
    X = data.preprocessing.transform(values, keep_missing=True)
    reference = data.train.X
    k = _number_of_factors(*X.shape)
    model = fit_factor_model(reference, data.schema, k)
    noise_floor = _noise_floor(data, model)

    X_complete, reference_complete = _impute_both(X, reference, model)
    local = _local_distances(X_complete, reference_complete)
    bulk = _bulk_distances(X_complete, reference_complete)

    inliers = reference[bulk <= np.quantile(bulk, INLIER_SHARE)]
    inlier_model = fit_factor_model(inliers, data.schema, k)
    mahalanobis = _mahalanobis_distances(X, _with_noise_floor(inlier_model, noise_floor))

    z_scores = [_robust_z_scores(distances) for distances in (local, bulk, mahalanobis)]
    scores = np.max(z_scores, axis=0)
    return OutlierScores(scores, X, _with_noise_floor(model, noise_floor), data.preprocessing)


def _number_of_factors(n_rows: int, n_features: int) -> int:
    """Two thirds of the features, so that some variance is left as noise, with 4 rows a factor."""
    return max(1, min(MAX_FACTORS, 2 * n_features // 3, n_rows // 4))


def _noise_floor(data: Prepared, model: FactorModel) -> torch.Tensor:
    """The least noise variance that each feature may have: (features,)."""
    variance = np.nan_to_num(mean_of_observed(np.square(data.train.X), axis=0))
    floor = torch.tensor(variance * MIN_NOISE_SHARE + MIN_NOISE)
    if not data.schema.levels:
        return floor
    category_floor = CATEGORY_NOISE_FACTOR * floor + model.noise_variance
    return torch.where(torch.tensor(data.schema.is_one_hot), category_floor, floor)


def _with_noise_floor(model: FactorModel, floor: torch.Tensor) -> FactorModel:
    return FactorModel(model.mean, model.loadings, torch.maximum(model.noise_variance, floor))


def _reconstruct(X: np.ndarray, model: FactorModel) -> np.ndarray:
    """W z + mean, where z is the expected code given each row's observed values."""
    return (posterior_codes(X, model) @ model.loadings + model.mean).numpy()


def _impute_both(
    X: np.ndarray, reference: np.ndarray, model: FactorModel
) -> tuple[np.ndarray, np.ndarray]:
    """Impute both versions of the rows from ``reference``, which has no extreme values."""
    if not np.isnan(reference.sum()):
        return X, reference
    parts = [_reconstruct(reference[chunk], model) for chunk in chunks(*reference.shape)]
    prediction = np.concatenate(parts, dtype=np.float32)
    X_complete = np.where(np.isnan(X), prediction, X)
    reference_complete = np.where(np.isnan(reference), prediction, reference)
    return X_complete, reference_complete


def _local_distances(X: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Each row's mean distance to its nearest neighbours: (rows,)."""
    candidates = subsample(len(reference), MAX_LOCAL_ROWS)
    parts = _neighbour_distances(X, reference, candidates, LOCAL_NEIGHBOURS)
    return np.concatenate([distances.mean(axis=1) for distances in parts])


def _bulk_distances(X: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """The radius around each row that holds ``BULK_SHARE`` of the rows: (rows,)."""
    candidates = subsample(len(reference), MAX_BULK_ROWS)
    n_neighbours = max(MIN_BULK_NEIGHBOURS, int(BULK_SHARE * len(candidates)))
    parts = _neighbour_distances(X, reference, candidates, n_neighbours)
    return np.concatenate([distances.max(axis=1) for distances in parts])


def _neighbour_distances(
    X: np.ndarray, reference: np.ndarray, candidates: np.ndarray, n_neighbours: int
) -> Iterator[np.ndarray]:
    """Yield, for each chunk of rows, the distances to the nearest other rows: (rows, neighbours).

    Row i of ``X`` is row i of ``reference``, and ``candidates`` indexes the rows that are searched.
    """
    # In a small table, a neighbourhood is at most a quarter of the rows.
    n_neighbours = min(n_neighbours, max(1, len(candidates) // 4))
    # One more is sought, since a row may find itself.
    search = NearestNeighbors(n_neighbors=n_neighbours + 1).fit(reference[candidates])
    rows = np.arange(len(X))
    for chunk in chunks(len(X), n_neighbours):
        distances, nearest = search.kneighbors(X[chunk])
        # Drop the row itself, or the farthest neighbour if the row did not find itself.
        dropped = candidates[nearest] == rows[chunk, None]
        dropped[:, -1] |= ~dropped.any(axis=1)
        yield distances[~dropped].reshape(-1, n_neighbours)


def _mahalanobis_distances(X: np.ndarray, model: FactorModel) -> np.ndarray:
    """Each row's Mahalanobis distance from the mean, per observed feature: (rows,)."""
    mean = model.mean.numpy()
    noise = model.noise_variance.numpy()
    parts = []
    for chunk in chunks(*X.shape):
        x = X[chunk]
        # x^T C^-1 x = x^T (x - W z) / noise, for a centred x whose expected code is z
        parts.append(mean_of_observed((x - mean) * (x - _reconstruct(x, model)) / noise))
    squared_distances = np.nan_to_num(np.concatenate(parts))
    return np.sqrt(squared_distances.clip(min=0))


def _robust_z_scores(distances: np.ndarray) -> np.ndarray:
    """(log distance - its median) / its interquartile range, which makes distances comparable."""
    offset = max(OFFSET_SHARE * np.median(distances), MIN_OFFSET)
    log_distances = np.log(distances + offset)
    lower_quartile, median, upper_quartile = np.quantile(log_distances, [0.25, 0.5, 0.75])
    return (log_distances - median) / max(upper_quartile - lower_quartile, MIN_LOG_IQR)


def _find_faults(X: np.ndarray, model: FactorModel, preprocessing: Preprocessing) -> Faults:
    """Find the cell that the rest of its row predicts worst, hide it, and repeat.

    One wrong cell spoils the predictions for the others, so it is hidden before they are examined.
    """
    schema = preprocessing.schema
    residual_variance = _residual_variance(model)
    features_per_column = schema.sum_per_column(np.ones_like(residual_variance))
    n_columns = len(features_per_column)

    X = X.copy()
    fault_columns = np.full((len(X), MAX_FAULTS), -1)
    last_squared_z = np.full((len(X), n_columns), np.nan)  # before the cell was hidden
    for rank in range(MAX_FAULTS):
        by_feature = np.square(X - _reconstruct(X, model)) / residual_variance
        squared_z = schema.sum_per_column(by_feature) / features_per_column
        observed = ~np.isnan(squared_z)
        last_squared_z[observed] = squared_z[observed]

        squared_z[~observed] = -1  # below that of any observed cell
        is_fault = observed.any(axis=1) if rank == 0 else squared_z.max(axis=1) > MIN_FAULT_Z**2
        fault_columns[is_fault, rank] = squared_z.argmax(axis=1)[is_fault]

        hidden = np.arange(n_columns) == fault_columns[:, rank, None]
        X[schema.repeat_per_feature(hidden)] = np.nan

    predictions = preprocessing.inverse_transform(_reconstruct(X, model))
    expected = np.take_along_axis(predictions, fault_columns, axis=1)
    expected[fault_columns < 0] = np.nan
    return Faults(fault_columns, expected, z_scores=np.sqrt(last_squared_z))


def _residual_variance(model: FactorModel) -> np.ndarray:
    """The variance of each feature's residual in a complete row: (features,).

    As in regression, a residual over its standard deviation is the same whether or not the value
    was left out of the fit, so no code has to be computed again without it.
    """
    loadings = model.loadings.numpy()
    noise = model.noise_variance.numpy()
    # leverage = diag(W (I + W^T W / noise)^-1 W^T) / noise
    precision = np.eye(len(loadings)) + loadings / noise @ loadings.T
    leverage = (np.linalg.solve(precision, loadings) * loadings).sum(axis=0) / noise
    return noise * (1 - leverage).clip(min=1e-9)  # rounding can take a leverage to 1
