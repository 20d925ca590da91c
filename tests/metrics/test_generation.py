"""Metrics of generated samples."""

import numpy as np
import pytest
from scipy import ndimage

from pca2vae.metrics.generation import nearest_training_rows, precision_and_recall, sharpness


def test_precision_and_recall_see_a_dropped_mode(rng):
    one_mode = rng.standard_normal((100, 2))
    two_modes = np.concatenate([one_mode, one_mode + 100])
    assert precision_and_recall(one_mode, two_modes) == (1, 0.5)
    assert precision_and_recall(two_modes, one_mode) == (0.5, 1)


def test_nearest_gives_the_row_and_the_mean_square():
    rows, mean_squares = nearest_training_rows(
        np.array([[9.0, 8.0]]), np.array([[0, 0], [10, 10.0]])
    )
    assert rows[0] == 1
    assert mean_squares[0] == pytest.approx(2.5)


def test_sharpness_is_the_variance_of_the_laplacian(rng):
    image = rng.random((9, 7))
    assert sharpness(image[None]) == pytest.approx(ndimage.laplace(image)[1:-1, 1:-1].var())
