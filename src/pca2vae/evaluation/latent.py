"""How well a code keeps labels and neighbours apart."""

import numpy as np
from sklearn.manifold import trustworthiness
from sklearn.metrics import silhouette_score
from sklearn.neighbors import NearestNeighbors

from pca2vae.data.split import thinned

MOST_ROWS = 2000  # these scores are quadratic in the rows, so more are thinned at random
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
    rows = thinned(len(codes), MOST_ROWS)
    if not 2 <= len(np.unique(labels[rows])) < len(rows):
        return None
    return float(silhouette_score(codes[rows].astype(np.float64), labels[rows]))


def trust(X: np.ndarray, codes: np.ndarray) -> float | None:
    """1 where a code's nearest neighbours are also near in the input; about 0.5 by chance."""
    rows = thinned(len(codes), MOST_ROWS)
    if len(rows) <= 2 * NEIGHBOURS:
        return None
    return float(trustworthiness(X[rows], codes[rows].astype(np.float64), n_neighbors=NEIGHBOURS))
