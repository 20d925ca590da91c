"""Factor analysis of tables that have both many rows and many features."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from pca2vae import Imputer
from pca2vae.data.preprocessing import Preprocessing
from pca2vae.data.schema import Schema
from pca2vae.models.common import factor_solver, factors

N_ROWS = 400
N_COLUMNS = 60
RANK = 3


@pytest.fixture(autouse=True)
def short_em(monkeypatch):
    monkeypatch.setattr(factors, "EM_ROWS", N_ROWS)
    monkeypatch.setattr(factors, "EM_ITERATIONS", 2)


@pytest.fixture
def signal(rng):
    return rng.normal(size=(N_ROWS, RANK)) @ rng.normal(size=(RANK, N_COLUMNS))


def test_subspace_iteration_agrees_with_the_exact_solver(rng, signal, monkeypatch):
    values = signal + rng.normal(size=signal.shape) * np.geomspace(2, 0.2, N_COLUMNS)
    values[:, 0] = np.digitize(values[:, 0], [-3, 0])  # a category
    values[:, 1] = 7
    values[:, 2] = np.nan
    values[rng.random(values.shape) < 0.03] = np.nan
    levels = (("low", "middle", "high"), *[()] * (N_COLUMNS - 1))
    schema = Schema(tuple(map(str, range(N_COLUMNS))), levels=levels)
    X = Preprocessing.fit_standardizer(values, schema, impute_mean=False).transform(values)

    monkeypatch.setattr(factor_solver, "CONVERGENCE_TOLERANCE", 0)
    exact = factors.fit_factors_above_noise(X, schema, RANK)
    monkeypatch.setattr(factors, "MAX_EXACT_SIZE", 0)
    model = factors.fit_factors_above_noise(X, schema, RANK)
    assert_allclose(model.mean, exact.mean, atol=1e-7)
    assert_allclose(model.noise_variance, exact.noise_variance, rtol=1e-3, atol=0)
    # The factors may be rotated, which leaves W W^T as it is.
    assert_allclose(
        model.loadings.T @ model.loadings, exact.loadings.T @ exact.loadings, rtol=0, atol=1e-3
    )


def test_a_large_table_is_filled_up_to_its_noise_without_the_exact_solver(rng, signal, monkeypatch):
    monkeypatch.setattr(factors, "MAX_EXACT_SIZE", N_COLUMNS - 1)
    monkeypatch.setattr(factors, "_imputed_moments", None)
    values = signal + rng.normal(0, 0.5, signal.shape)
    is_hidden = rng.random(values.shape) < 0.03
    filled = Imputer().fit_transform(np.where(is_hidden, np.nan, values))
    assert np.std((filled - values)[is_hidden]) == pytest.approx(0.5, rel=0.1)
