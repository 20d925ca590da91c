"""How well a code keeps each row's nearest neighbours, as a search by similarity needs."""

from collections.abc import Callable

import numpy as np

from pca2vae.data.split import subsample

N_NEIGHBOURS = 10
MIN_ROWS = 3 * N_NEIGHBOURS  # with fewer, most rows are neighbours whatever the code
MAX_ROWS = 5000  # among which neighbours are sought
MAX_QUERIES = 500
TIE_TOLERANCE = 1e-6


def share_of_neighbours_kept(
    X: np.ndarray, encode: Callable[[np.ndarray], np.ndarray]
) -> float | None:
    """The share of a row's ten nearest codes that are among its ten nearest rows (recall at 10)."""
    if len(X) < MIN_ROWS:
        return None
    X = X[subsample(len(X), MAX_ROWS)]
    queries = subsample(len(X), MAX_QUERIES)
    between_rows = _squared_distances(np.nan_to_num(X), queries)
    between_codes = _squared_distances(encode(X), queries)

    found = np.argpartition(between_codes, N_NEIGHBOURS, axis=1)[:, :N_NEIGHBOURS]
    radius = np.partition(between_rows, N_NEIGHBOURS - 1, axis=1)[:, [N_NEIGHBOURS - 1]]
    # A row that ties with the tenth nearest counts as one of the ten.
    is_kept = np.take_along_axis(between_rows, found, axis=1) <= radius + TIE_TOLERANCE
    return float(is_kept.mean())


def _squared_distances(points: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """From each query to each point, and infinity to itself: (queries, points)."""
    points = points.astype(np.float64)
    norms = np.square(points).sum(axis=1)
    # |a - b|^2 = |a|^2 - 2 a.b + |b|^2
    distances = norms[queries, None] - 2 * points[queries] @ points.T + norms
    distances[np.arange(len(queries)), queries] = np.inf
    return distances
