"""Metrics of latent codes."""

import numpy as np
import pytest
from scipy.linalg import hadamard

from pca2vae import mutual_information_gap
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
    assert trustworthiness(X, rng.permutation(X)) == pytest.approx(0.5, abs=0.03)


def test_mig_is_near_one_for_the_factors_and_near_zero_for_an_even_mixture(rng):
    factors = rng.uniform(size=(5000, 4))
    spare_units = rng.normal(size=(5000, 2))
    assert mutual_information_gap(np.hstack([factors, spare_units]), factors) > 0.99
    assert mutual_information_gap(factors @ hadamard(4), factors) < 0.01


def test_mig_by_hand():
    side = [0, 0, 1, 1]
    corner = [0, 1, 2, 3]  # two bits, of which the side is one
    assert mutual_information_gap(np.c_[corner, side], np.c_[corner]) == pytest.approx(0.5)
    assert mutual_information_gap(np.c_[side, side], np.c_[side]) == 0


def test_mig_ignores_the_order_and_the_scale_of_the_code(rng):
    factors = rng.uniform(size=(1000, 3))
    codes = factors @ (np.eye(3) + 0.3 * rng.normal(size=(3, 3)))
    gap = mutual_information_gap(codes, factors)
    assert 0.1 < gap < 0.9
    changed = codes[:, [2, 0, 1]] * [1000, -1, 0.001]
    assert mutual_information_gap(changed, factors) == pytest.approx(gap)
