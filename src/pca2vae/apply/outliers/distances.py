"""Two distances of a standardized row from the rows of a table, which find different outliers.

The local distance finds an isolated row, whatever the shape of the data. It misses outliers
that form a cluster, since they are one another's neighbours. The Mahalanobis distance finds those,
and rows that break the correlations, provided that its model is fitted without them.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.metrics import euclidean_distances
from sklearn.neighbors import NearestNeighbors

from pca2vae.data.preprocessing import chunks
from pca2vae.data.schema import Schema
from pca2vae.data.split import subsample
from pca2vae.metrics.scaled_model import mean_of_observed
from pca2vae.models.common.factor_model import FactorModel, expected_features
from pca2vae.models.common.factors import fit_factor_model_quickly

NEIGHBOURS = 10
MIN_ROWS_PER_NEIGHBOUR = 4  # in a small table, a neighbourhood is at most a quarter of the rows
SAME_ROW_DISTANCE = 1e-4  # rows that are closer differ by float32 rounding
# A row is common, and not a record that was copied, if it occurs more often than both of these.
COMMON_COUNT = 10
COMMON_SHARE = 0.01

# The robust fit starts from the rows with the smallest radius that holds this share of the table.
# For a row in a smaller cluster, that radius reaches outside the cluster, so the row is left out.
BULK_SHARE = 0.3
MAX_BULK_ROWS = 1000
# Its first fits take only half of the rows, the fewest that still represent the table.
FIRST_FRACTION = 0.5
MIN_SUPPORT_ROWS = 3


@dataclass(frozen=True)
class Neighbours:
    """A table's distinct rows, and how densely they lie."""

    rows: np.ndarray  # (rows, features), with no missing values
    is_common: np.ndarray  # (rows,)
    spacing: np.ndarray  # (rows,): the mean distance to a row's own neighbours
    fitted_distances: np.ndarray  # (rows,): the local distance of each

    @classmethod
    def fit(cls, complete: np.ndarray) -> Self:
        """Keep each row once, since its copies would pass for its neighbours."""
        # Each row is viewed as one string of bytes, which sorts much faster than with axis=0.
        keys = np.ascontiguousarray(complete).view(f"V{complete[0].nbytes}")[:, 0]
        _, first_rows, counts = np.unique(keys, return_index=True, return_counts=True)
        if len(first_rows) == 1:  # a row that is the only one must be its own neighbour
            first_rows = np.repeat(first_rows, 2)
            counts = np.repeat(counts, 2)
        rows = complete[first_rows]
        is_common = counts > max(COMMON_COUNT, COMMON_SHARE * len(complete))
        distances, nearest, _ = _nearest_other_rows(rows, rows)
        spacing = distances.mean(axis=1)
        return cls(rows, is_common, spacing, _local_distance(distances, spacing[nearest]))

    def local_distances(self, X: np.ndarray, model: FactorModel) -> np.ndarray:
        """Each row's distance to its neighbours, adjusted for their spacing: (rows,)."""
        distances, nearest, same_row = _nearest_other_rows(impute(X, model), self.rows)
        # An imputed value is an average, which may lie where no row does. So an incomplete row is
        # also measured on its observed values alone, and the smaller distance is used.
        incomplete = np.flatnonzero(np.isnan(X).any(axis=1))
        for rank in range(nearest.shape[1]):
            differences = X[incomplete] - self.rows[nearest[incomplete, rank]]
            mean_square = np.nan_to_num(mean_of_observed(np.square(differences)))
            observed_distance = np.sqrt(X.shape[1] * mean_square)
            distances[incomplete, rank] = np.minimum(distances[incomplete, rank], observed_distance)
        is_common = (same_row >= 0) & self.is_common[same_row]
        return np.where(is_common, 0, _local_distance(distances, self.spacing[nearest]))


def _local_distance(distances: np.ndarray, spacings: np.ndarray) -> np.ndarray:
    """From the distance to each neighbour, and its spacing: (rows, neighbours) -> (rows,)."""
    distance = distances.mean(axis=1)
    spacing = spacings.mean(axis=1).clip(min=SAME_ROW_DISTANCE)
    # The geometric mean of the distance and of distance / spacing, a local outlier factor.
    return distance / np.sqrt(spacing)


def _nearest_other_rows(
    X: np.ndarray, distinct_rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Find each row's nearest neighbours among ``distinct_rows``.

    Returns their distances and their indices, both (rows, neighbours), and the index of the row
    that equals the query, or -1. That row is skipped, so a fitted row is scored as a new one is.
    """
    n_neighbours = min(NEIGHBOURS, max(1, len(distinct_rows) // MIN_ROWS_PER_NEIGHBOUR))
    # Given float32, scikit-learn fills large float64 buffers, which is slow for few, wide rows.
    search = NearestNeighbors(n_neighbors=n_neighbours + 1).fit(distinct_rows.astype(np.float64))
    distances, nearest = search.kneighbors(X.astype(np.float64))
    is_same = distances[:, :1] < SAME_ROW_DISTANCE
    return (
        np.where(is_same, distances[:, 1:], distances[:, :-1]),
        np.where(is_same, nearest[:, 1:], nearest[:, :-1]),
        np.where(is_same, nearest[:, :1], -1)[:, 0],
    )


def fit_robust_model(
    complete: np.ndarray, schema: Schema, support_fraction: float, noise_floor: np.ndarray
) -> FactorModel:
    """A factor model of the ``support_fraction`` of the rows that fit it best.

    It is fitted to the closest rows, the rows closest to that fit are chosen, and so on. These are
    the concentration steps of the minimum covariance determinant (Rousseeuw and Van Driessen).
    """
    distances = _bulk_distances(complete)
    for fraction in (FIRST_FRACTION, FIRST_FRACTION, support_fraction, support_fraction):
        n_support = max(MIN_SUPPORT_ROWS, round(fraction * len(complete)))
        support = complete[np.argsort(distances, kind="stable")[:n_support]]
        model = with_noise_floor(fit_factor_model_quickly(support, schema), noise_floor)
        distances = mahalanobis_distances(complete, model)
    return model


def _bulk_distances(complete: np.ndarray) -> np.ndarray:
    """The radius around each row that holds ``BULK_SHARE`` of the rows: (rows,)."""
    sample = complete[subsample(len(complete), MAX_BULK_ROWS)]
    return np.quantile(euclidean_distances(complete, sample), BULK_SHARE, axis=1, method="higher")


def with_noise_floor(model: FactorModel, floor: np.ndarray) -> FactorModel:
    """The model with at least the noise variance ``floor``, (features,)."""
    noise = np.maximum(model.noise_variance, floor)
    return FactorModel(model.mean, model.loadings, noise)


def impute(X: np.ndarray, model: FactorModel) -> np.ndarray:
    """``X`` with the expected value in place of each missing one."""
    complete = X.copy()
    incomplete_rows = np.flatnonzero(np.isnan(X).any(axis=1))
    for chunk in chunks(len(incomplete_rows), X.shape[1]):
        rows = incomplete_rows[chunk]
        complete[rows] = np.where(np.isnan(X[rows]), expected_features(X[rows], model), X[rows])
    return complete


def mahalanobis_distances(X: np.ndarray, model: FactorModel) -> np.ndarray:
    """Each row's Mahalanobis distance from the mean, per observed feature: (rows,)."""
    mean = model.mean
    noise = model.noise_variance
    parts = []
    for chunk in chunks(*X.shape):
        x = X[chunk]
        # x^T C^-1 x = x^T (x - W z) / noise, for a centred x whose expected code is z
        parts.append(mean_of_observed((x - mean) * (x - expected_features(x, model)) / noise))
    squared_distances = np.nan_to_num(np.concatenate(parts))
    return np.sqrt(squared_distances.clip(min=0))
