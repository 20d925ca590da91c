"""The generated squares."""

import numpy as np
from numpy.testing import assert_allclose

from pca2vae.data import shapes


def test_each_image_shows_its_factors():
    dataset = shapes.load(rows=50, side=40)
    images = dataset.values.reshape(50, 40, 40)
    x, y, size, brightness = dataset.factors.T
    assert_allclose(images.max(axis=(1, 2)), brightness)
    assert_allclose(images.mean(axis=(1, 2)), brightness * size**2)
    positions = (np.arange(40) + 0.5) / 40
    weights = images / images.sum(axis=(1, 2), keepdims=True)
    assert_allclose(weights.sum(axis=1) @ positions, x, atol=1e-3)
    assert_allclose(weights.sum(axis=2) @ positions, y, atol=1e-3)


def test_the_factors_are_independent():
    correlations = np.corrcoef(shapes.load(side=4).factors.T)
    assert_allclose(correlations, np.eye(4), atol=0.05)
