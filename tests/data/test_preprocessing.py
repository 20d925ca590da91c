"""Standardizing columns that are constant or far from zero."""

import numpy as np
from numpy.testing import assert_allclose

from pca2vae.data.preprocessing import Preprocessing
from pca2vae.data.schema import Schema


def test_constant_and_large_features_are_safe(rng):
    values = np.column_stack([np.full(30, 0.1), 1e6 + 0.001 * rng.standard_normal(30)])
    preprocessing = Preprocessing.fit_standardizer(values, Schema())
    X = preprocessing.transform(values)
    assert_allclose(X.std(axis=0), [0, 1], atol=1e-6)
    assert_allclose(X.mean(axis=0), 0, atol=1e-6)
    assert_allclose(preprocessing.inverse_transform(X), values, atol=1e-8, rtol=0)


def test_a_column_that_varies_by_rounding_alone_is_constant():
    values = np.array([[0.3], [0.1 + 0.2]] * 5)
    assert np.abs(Preprocessing.fit_standardizer(values, Schema()).transform(values)).max() < 1e-9
