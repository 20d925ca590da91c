"""Two distances of a standardized row from the rows of a table, which find different outliers.

The local distance finds an isolated row, whatever the shape of the data. It misses outliers
that form a cluster, since they are one another's neighbours. The Mahalanobis distance finds those,
and rows that break the correlations, provided that its model is fitted without them.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from sklearn.metrics import euclidean_distances
from sklearn.neighbors import NearestNeighbors

from pca2vae.apply.duplicates import first_equal_row, is_common
from pca2vae.data.schema import Schema
from pca2vae.data.split import subsample
from pca2vae.metrics.scaled_model import mean_of_observed
from pca2vae.models.common.factor_model import FactorModel, expected_features
from pca2vae.models.common.principal_factors import fit_principal_factors
from pca2vae.support.blas_threads import one_blas_thread

NEIGHBOURS = 10
MIN_ROWS_PER_NEIGHBOUR = 4  # in a small table, a neighbourhood is at most a quarter of the rows
SAME_ROW_DISTANCE = 1e-4  # rows that are closer differ by float32 rounding
MIN_ROWS_PER_COMPONENT = 3  # so that a Gaussian cannot memorize its rows

# The robust fit starts from the rows with the smallest radius that holds this share of the table.
# For a row in a smaller cluster, that radius reaches outside the cluster, so the row is left out.
BULK_SHARE = 0.3
MAX_BULK_ROWS = 1000
# Its first fits take only half of the rows, the fewest that still represent the table.
FIRST_FRACTION = 0.5
MIN_SUPPORT_ROWS = 3
ROBUST_COMPONENTS = 32
MIN_NOISE = 1e-3  # of a standardized number. The cell model watches tighter relations
# The robust fit may hold only the zeros of a column that is mostly zero, or only the usual level.
# Another value is no outlier in itself, so such a column is taken to be this noisy.
DISCRETE_NOISE = 1.0


@dataclass(frozen=True)
class Neighbours:
    """A table's distinct rows, and how densely they lie."""

    rows: np.ndarray  # (rows, features), with no missing values
    is_common: np.ndarray  # (rows,)
    spacing: np.ndarray  # (rows,): the mean distance to a row's own neighbours

    @classmethod
    def fit(cls, complete: np.ndarray) -> Self:
        """Keep each row once, since its copies would pass for its neighbours."""
        first_equal = first_equal_row(complete)
        distinct = np.unique(first_equal)
        distinct = np.resize(distinct, max(2, len(distinct)))  # an only row is its own neighbour
        rows = complete[distinct]
        distances, _, _ = _nearest_other_rows(rows, rows)
        return cls(rows, is_common(first_equal)[distinct], distances.mean(axis=1))

    def local_distances(self, X: np.ndarray, imputed: np.ndarray) -> np.ndarray:
        """Each row's distance to its neighbours, adjusted for their spacing: (rows,)."""
        distances, nearest, same_row = _nearest_other_rows(imputed, self.rows)
        # An imputed value is an average, which may lie where no row does. So an incomplete row is
        # also measured on its observed values alone, and the smaller distance is used.
        incomplete = np.flatnonzero(np.isnan(X).any(axis=1))
        for rank in range(nearest.shape[1]):
            differences = X[incomplete] - self.rows[nearest[incomplete, rank]]
            mean_square = np.nan_to_num(mean_of_observed(np.square(differences)))
            observed_distance = np.sqrt(X.shape[1] * mean_square)
            distances[incomplete, rank] = np.minimum(distances[incomplete, rank], observed_distance)
        spacing = self.spacing[nearest].mean(axis=1).clip(min=SAME_ROW_DISTANCE)
        # The geometric mean of the distance and of distance / spacing, a local outlier factor.
        local = distances.mean(axis=1) / np.sqrt(spacing)
        return np.where((same_row >= 0) & self.is_common[same_row], 0, local)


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


@one_blas_thread()
def fit_gaussian(complete: np.ndarray, k: int, least_noise: np.ndarray | float) -> FactorModel:
    """The rows' covariance, as at most ``k`` principal components and each feature's noise."""
    rows, features = complete.shape
    k = min(k, features, max(1, rows // MIN_ROWS_PER_COMPONENT))
    model = fit_principal_factors(complete, np.ones(features), k)
    return replace(model, noise_variance=np.maximum(model.noise_variance, least_noise))


def fit_robust_model(complete: np.ndarray, schema: Schema, support_fraction: float) -> FactorModel:
    """A Gaussian of the ``support_fraction`` of the rows that fit it best.

    It is fitted to the closest rows, the rows closest to that fit are chosen, and so on. These are
    the concentration steps of the minimum covariance determinant (Rousseeuw and Van Driessen).
    """
    lower, median, upper = np.quantile(complete, [0.25, 0.5, 0.75], axis=0)
    is_discrete = (median == lower) | (median == upper)  # one value fills half of the column
    if schema.levels:
        is_discrete |= schema.is_one_hot
    least_noise = np.where(is_discrete, DISCRETE_NOISE, MIN_NOISE)

    sample = complete[subsample(len(complete), MAX_BULK_ROWS)]
    distances = np.quantile(euclidean_distances(complete, sample), BULK_SHARE, axis=1)
    for fraction in (FIRST_FRACTION, FIRST_FRACTION, support_fraction, support_fraction):
        n_support = max(MIN_SUPPORT_ROWS, round(fraction * len(complete)))
        support = complete[np.argsort(distances, kind="stable")[:n_support]]
        model = fit_gaussian(support, ROBUST_COMPONENTS, least_noise)
        distances = mahalanobis_distances(complete, model)
    return model


def mahalanobis_distances(X: np.ndarray, model: FactorModel) -> np.ndarray:
    """Each row's Mahalanobis distance from the mean, per observed feature: (rows,)."""
    # x^T C^-1 x = x^T (x - W z) / noise, for a centred x whose expected code is z
    terms = (X - model.mean) * (X - expected_features(X, model)) / model.noise_variance
    return np.sqrt(np.nan_to_num(mean_of_observed(terms)).clip(min=0))
