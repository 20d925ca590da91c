"""Batches, early stopping and the recorded curve."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pca2vae import Autoencoder
from pca2vae.training import schedules


def test_a_last_batch_of_one_row_joins_the_one_before(X):
    assert Autoencoder(batch_size=16).batch_sizes(33) == [16, 17]
    assert Autoencoder(batch_size=16).batch_sizes(34) == [16, 16, 2]
    assert np.isfinite(Autoencoder(hidden=(8,), epochs=3, batch_size=59).fit(X).history_).all()


def test_the_default_batch_is_full_up_to_1024_rows():
    assert Autoencoder().batch_sizes(1024) == [1024]
    assert Autoencoder().batch_sizes(1030) == [512, 512, 6]
    assert Autoencoder(batch_size=None).batch_sizes(5000) == [5000]


def test_early_stopping_keeps_the_best_epoch(rng):
    noise = rng.standard_normal((60, 30))  # nothing to learn, so validation soon gets worse
    settings = {"hidden": (64,), "validation_fraction": 0.3, "patience": 5, "learning_rate": 0.01}
    stopped = Autoencoder(epochs=500, **settings).fit(noise)
    assert 5 < len(stopped.history_) < 100
    at_best = Autoencoder(epochs=len(stopped.history_) - 5, **settings).fit(noise)
    assert_array_equal(stopped.transform(noise), at_best.transform(noise))


def test_a_recorded_curve_is_the_error_of_a_shorter_fit_even_with_dropout(X):
    settings = {"hidden": (8,), "batch_size": 16, "dropout": 0.3, "precision": "float32"}
    curve = Autoencoder(epochs=6, record_every=3, **settings).fit(X).curve_
    assert curve == pytest.approx(
        {n: -Autoencoder(epochs=n, **settings).fit(X).score(X) for n in (3, 6)}
    )
    assert curve[6] != pytest.approx(
        -Autoencoder(epochs=6, **settings | {"dropout": 0}).fit(X).score(X)
    )


def test_the_trapezoid_rises_holds_until_half_way_and_falls_to_zero():
    rates = [schedules.trapezoid(progress) for progress in (0, 0.025, 0.05, 0.5, 0.75, 1)]
    assert rates == pytest.approx([0, 0.5, 1, 1, 0.5, 0])
