"""How well a code keeps labels and neighbours apart."""

import numpy as np
from sklearn.metrics import pairwise_distances, silhouette_score
from sklearn.neighbors import NearestNeighbors

from pca2vae.data.split import subsample
from pca2vae.support.cache import cached_per_array

MAX_ROWS = 2000  # these scores are quadratic in the rows, so more are thinned at random
NEIGHBOURS = 5


def neighbour_accuracy(
    train_codes: np.ndarray,
    train_labels: np.ndarray,
    test: tuple[np.ndarray, np.ndarray] | None = None,
) -> float | None:
    """How often the nearest training code has the right label.

    Without ``test`` (codes, labels), each training row is judged by the others. Labels that
    training never saw cannot be recognised there, so such test rows are judged by one another.
    """
    if test is not None and not np.isin(test[1], train_labels).any():
        return neighbour_accuracy(*test)
    if len(train_codes) < 2:
        return None
    codes, labels = test or (None, train_labels)
    search = NearestNeighbors(n_neighbors=1).fit(train_codes)
    nearest = search.kneighbors(codes, return_distance=False)[:, 0]
    return float(np.mean(train_labels[nearest] == labels))


def silhouette(codes: np.ndarray, labels: np.ndarray) -> float | None:
    rows = subsample(len(codes), MAX_ROWS)
    if not 2 <= len(np.unique(labels[rows])) < len(rows):
        return None
    return float(silhouette_score(codes[rows].astype(np.float64), labels[rows]))


def trust(X: np.ndarray, codes: np.ndarray) -> float | None:
    """Trustworthiness: 1 where a code's nearest neighbours are also near in the input, and about
    0.5 by chance. ``codes`` may be those of ``thinned`` rows alone."""
    rows = subsample(len(codes), MAX_ROWS)
    n, k = len(rows), NEIGHBOURS
    if n <= 2 * k:
        return None
    search = NearestNeighbors(n_neighbors=k).fit(codes[rows].astype(np.float64))
    ranks = np.take_along_axis(_ranks(X, len(codes)), search.kneighbors(return_distance=False), 1)
    return 1 - float((ranks - k).clip(min=0).sum()) * 2 / (n * k * (2 * n - 3 * k - 1))


@cached_per_array
def _ranks(X: np.ndarray, encoded: int) -> np.ndarray:
    """How near each row is to each other one, from 1. Every fit needs the same, and it is slow."""
    rows = subsample(len(X), encoded)[subsample(encoded, MAX_ROWS)]
    distances = pairwise_distances(np.nan_to_num(X[rows]))
    np.fill_diagonal(distances, np.inf)
    ranks = np.empty(distances.shape, np.int16)
    np.put_along_axis(ranks, distances.argsort(axis=1), np.arange(1, len(rows) + 1), axis=1)
    return ranks
