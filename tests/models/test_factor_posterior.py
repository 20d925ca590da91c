"""The factor model's posterior, by a system of either size, against the Gaussian formula."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from pca2vae.data.schema import Schema
from pca2vae.models.common import factor_model
from pca2vae.models.common.factor_model import FactorModel, posterior_codes
from pca2vae.models.common.factors import impute_em

K = 4
FEATURES = 9


@pytest.fixture
def model(rng):
    loadings = rng.standard_normal((K, FEATURES))
    noise = rng.uniform(0.1, 2, FEATURES)
    return FactorModel.from_arrays(rng.standard_normal(FEATURES), loadings, noise)


@pytest.fixture(params=["Woodbury", "by pattern", "by pattern, row by row"])
def each_method(request, monkeypatch):
    """Run the test with each way of solving, whatever the number of patterns."""
    monkeypatch.setattr(factor_model, "FEW_PATTERNS", 0 if request.param == "Woodbury" else np.inf)
    is_row_by_row = request.param.endswith("row by row")
    monkeypatch.setattr(factor_model, "MIN_ROWS_PER_PATTERN", np.inf if is_row_by_row else 1)


def gaussian_posterior(row, model):
    observed = ~np.isnan(row)
    w = model.loadings.T[observed]
    gain = w.T @ np.linalg.inv(w @ w.T + np.diag(model.noise_variance[observed]))
    return gain @ (row - model.mean)[observed], np.eye(K) - gain @ w


@pytest.mark.usefixtures("each_method")
def test_rows_with_any_number_of_missing_values_get_the_gaussian_mean(model, rng):
    X = rng.standard_normal((60, FEATURES))
    for index, row in enumerate(X):
        row[rng.permutation(FEATURES)[: index % (FEATURES + 1)]] = np.nan
    expected = [gaussian_posterior(row, model)[0] for row in X]
    assert_allclose(posterior_codes(X, model), expected, atol=1e-10)


@pytest.mark.parametrize("n_missing", [0, 1, 3, 7, FEATURES])
@pytest.mark.usefixtures("each_method")
def test_draws_have_the_gaussian_mean_and_covariance(model, rng, n_missing):
    row = rng.standard_normal(FEATURES)
    row[:n_missing] = np.nan
    mean, covariance = gaussian_posterior(row, model)
    draws = posterior_codes(np.tile(row, (20_000, 1)), model, rng)
    assert_allclose(draws.mean(axis=0), mean, atol=0.03)
    assert_allclose(np.cov(draws.T), covariance, atol=0.03)


@pytest.mark.usefixtures("each_method")
def test_a_missing_feature_of_huge_variance_does_not_spoil_the_posterior(model, rng):
    model.loadings[:, 0] *= 1e9
    row = rng.standard_normal(FEATURES)
    row[0] = np.nan
    assert_allclose(posterior_codes(row[None], model)[0], gaussian_posterior(row, model)[0])


@pytest.mark.usefixtures("each_method")
def test_one_nearly_noiseless_value_is_reproduced_though_it_cannot_settle_all_factors(model, rng):
    noiseless = FactorModel(model.mean, model.loadings, np.full(FEATURES, 1e-20))
    X = np.where(np.eye(FEATURES), rng.standard_normal(FEATURES), np.nan)
    for generator in (None, rng):
        codes = posterior_codes(X, noiseless, generator)
        assert_allclose(np.diag(codes @ model.loadings + model.mean), np.diag(X), atol=1e-6)


def test_a_wide_table_is_imputed_by_principal_factors_with_its_own_noise(rng):
    signal = rng.standard_normal((400, 3)) @ rng.standard_normal((3, 320))
    noise_deviation = np.repeat([0.3, 1], 160)
    whole = signal + noise_deviation * rng.standard_normal(signal.shape)
    is_missing = rng.random(whole.shape) < 0.05
    drawn = impute_em(np.where(is_missing, np.nan, whole), Schema())[:400]
    errors = ((drawn - signal) / noise_deviation)[is_missing]
    assert errors.std() == pytest.approx(1, abs=0.1)
