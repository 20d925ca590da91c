"""Metrics of latent codes: how well they separate labels and factors, and preserve neighbours."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import rankdata
from sklearn import manifold
from sklearn.metrics import mutual_info_score, silhouette_score
from sklearn.neighbors import NearestNeighbors

from pca2vae.data.split import subsample

MAX_ROWS = 2000  # the silhouette and trustworthiness take quadratic time, so more are subsampled
NEIGHBOURS = 5  # the default of scikit-learn's trustworthiness
BINS = 10  # from which a mutual information is estimated. With more, chance alone would give some


class LabelledCodes(NamedTuple):
    """The latent codes of some rows, with their labels."""

    codes: np.ndarray  # (rows, k)
    labels: np.ndarray  # (rows,)


def neighbour_accuracy(train: LabelledCodes, test: LabelledCodes | None = None) -> float | None:
    """The accuracy of a nearest-neighbour classifier on the codes, or None for a single row.

    Without ``test``, each training row is classified by the other training rows. If no test label
    occurs in training, as with new people, each test row is classified by the other test rows.
    """
    if test is not None and not np.isin(test.labels, train.labels).any():
        return neighbour_accuracy(test)
    if len(train.codes) < 2:
        return None
    search = NearestNeighbors(n_neighbors=1).fit(train.codes)
    if test is None:
        nearest = search.kneighbors(return_distance=False)  # leaves each row itself out
        true_labels = train.labels
    else:
        nearest = search.kneighbors(test.codes, return_distance=False)
        true_labels = test.labels
    return float(np.mean(train.labels[nearest[:, 0]] == true_labels))


def silhouette(codes: np.ndarray, labels: np.ndarray) -> float | None:
    """The silhouette coefficient of the labels, or None if they are all alike or all different."""
    rows = subsample(len(codes), MAX_ROWS)
    n_labels = len(np.unique(labels[rows]))
    if not 2 <= n_labels < len(rows):
        return None
    return float(silhouette_score(codes[rows].astype(np.float64), labels[rows]))


def mutual_information_gap(codes: ArrayLike, factors: ArrayLike) -> float:
    """How far each known factor is held by one number of the code alone (Chen et al., 2018).

    For each factor, it is the mutual information with the number that tells most about it, less
    that with the runner-up, as a share of the factor's entropy. The result is the mean over the
    factors. It is 1 at best, and 0 if two numbers always tell as much.

    ``codes`` is (rows, k) and ``factors`` is (rows, factors). Each column is cut into ten bins by
    rank, so its scale does not matter.
    """
    code_bins = _rank_bins(codes)
    gaps = []
    for factor in _rank_bins(factors):
        entropy = mutual_info_score(factor, factor)
        informations = sorted([0, 0, *(mutual_info_score(factor, unit) for unit in code_bins)])
        if entropy > 0:  # a constant is no factor
            gaps.append((informations[-1] - informations[-2]) / entropy)
    return float(np.mean(gaps))


def _rank_bins(values: ArrayLike) -> np.ndarray:
    """Each value's bin, with about as many rows in each: (rows, columns) -> (columns, rows)."""
    ranks = rankdata(values, axis=0)  # equal values share a rank, and so a bin
    return (BINS * (ranks - 0.5) / len(ranks)).astype(int).T


def trustworthiness(X: np.ndarray, codes: np.ndarray) -> float | None:
    """How far the nearest neighbours of each code are also near in ``X``, or None for few rows.

    It is 1 at best and about 0.5 by chance.
    """
    rows = subsample(len(codes), MAX_ROWS)
    if len(rows) <= 2 * NEIGHBOURS:
        return None
    filled = np.nan_to_num(X[rows])
    return manifold.trustworthiness(filled, codes[rows].astype(np.float64), n_neighbors=NEIGHBOURS)
