"""Judging samples against real rows that the model never saw."""

import numpy as np
from sklearn.metrics import pairwise_distances

NEIGHBOURS = 3


def precision_and_recall(samples: np.ndarray, real: np.ndarray) -> tuple[float, float]:
    """The share of samples that lie among the real rows, and of real rows among the samples.

    "Among" a set is within some member's distance to its third nearest neighbour, as in
    Kynkaanniemi et al. (2019), but on the features themselves. Both depend on the sets' sizes.
    """
    return _share_among(samples, real), _share_among(real, samples)


def _share_among(rows: np.ndarray, others: np.ndarray) -> float:
    radii = np.sort(pairwise_distances(others), axis=1)[:, NEIGHBOURS]  # column 0 is the row itself
    return float((pairwise_distances(rows, others) <= radii).any(axis=1).mean())


def nearest(rows: np.ndarray, train: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the nearest training row and the mean squared difference from it."""
    squares = pairwise_distances(rows, train) ** 2 / train.shape[1]
    return squares.argmin(axis=1), squares.min(axis=1)


def sharpness(images: np.ndarray) -> float:
    """The variance of the Laplacian, averaged over (images, height, width, ...). Blur lowers it."""
    laplacian = np.diff(images, 2, axis=1)[:, :, 1:-1] + np.diff(images, 2, axis=2)[:, 1:-1]
    return float(laplacian.reshape(len(images), -1).var(axis=1).mean())
