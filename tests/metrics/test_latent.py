"""Metrics of latent codes."""

import numpy as np
import pytest
from sklearn import manifold

from pca2vae.metrics.latent import LabelledCodes, neighbour_accuracy, silhouette, trustworthiness

TWO_PAIRS = np.array([[0.0], [1.0], [10.0], [11.0]])


def labelled(codes, letters):
    return LabelledCodes(codes, np.array(list(letters)))


def test_neighbour_accuracy_by_hand():
    train = labelled(TWO_PAIRS, "aabb")
    assert neighbour_accuracy(train) == 1
    assert neighbour_accuracy(labelled(TWO_PAIRS, "abab")) == 0  # a row is not its own neighbour
    assert neighbour_accuracy(train, labelled(TWO_PAIRS + 0.2, "abbb")) == 0.75
    assert neighbour_accuracy(train, labelled(TWO_PAIRS, "ccdd")) == 1  # labels new to training


def test_silhouette_by_hand():
    expected = (9.5 / 10.5 + 8.5 / 9.5) / 2
    assert silhouette(TWO_PAIRS, np.array(list("aabb"))) == pytest.approx(expected)
    assert silhouette(TWO_PAIRS, np.array(list("abcd"))) is None


def test_trustworthiness_is_one_for_a_copy_and_a_half_by_chance(rng):
    X = rng.standard_normal((500, 3))
    assert trustworthiness(X, 2 * X) == 1
    assert trustworthiness(X, X[:, :2]) == pytest.approx(manifold.trustworthiness(X, X[:, :2]))
    assert trustworthiness(X, rng.permutation(X)) == pytest.approx(0.5, abs=0.03)
