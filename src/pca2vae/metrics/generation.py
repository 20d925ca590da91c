"""Metrics of generated samples, measured against real rows."""

import numpy as np
from sklearn.metrics import pairwise_distances

NEIGHBOURS = 3  # as in Kynkaanniemi et al. (2019)


def precision_and_recall(samples: np.ndarray, real: np.ndarray) -> tuple[float, float]:
    """The share of samples that lie among the real rows, and of real rows among the samples.

    A row lies among a set if it is as close to some member as that member's third nearest
    neighbour is. This follows Kynkaanniemi et al. (2019), but on the features themselves.
    Both shares depend on the sizes of the sets.
    """
    precision = _share_among(samples, real)
    recall = _share_among(real, samples)
    return precision, recall


def _share_among(rows: np.ndarray, members: np.ndarray) -> float:
    sorted_distances = np.sort(pairwise_distances(members), axis=1)
    radii = sorted_distances[:, NEIGHBOURS]  # column 0 is the member's distance to itself
    within_radius = pairwise_distances(rows, members) <= radii  # (rows, members)
    return float(within_radius.any(axis=1).mean())


def nearest_training_rows(rows: np.ndarray, train: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the index of the nearest training row, and their mean squared difference."""
    mean_squares = pairwise_distances(rows, train) ** 2 / train.shape[1]
    return mean_squares.argmin(axis=1), mean_squares.min(axis=1)


def sharpness(images: np.ndarray) -> float:
    """The mean variance of the Laplacian of (images, height, width, ...). Blur lowers it."""
    # Laplacian = d^2/dy^2 + d^2/dx^2, at the pixels that are not on the border
    vertical = np.diff(images, n=2, axis=1)[:, :, 1:-1]
    horizontal = np.diff(images, n=2, axis=2)[:, 1:-1]
    laplacian = vertical + horizontal
    return float(laplacian.reshape(len(images), -1).var(axis=1).mean())
