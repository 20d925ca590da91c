"""The factor model: its posterior, imputation by EM, and the two names of its estimator."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from pca2vae.data.schema import Schema
from pca2vae.models.common.factor_model import FactorModel, posterior_codes
from pca2vae.models.common.factors import impute_em
from pca2vae.models.masked import grouped_posterior_mean
from pca2vae.models.ppca import FactorAnalysis


def test_the_posterior_is_the_conditional_of_the_joint_gaussian(rng):
    mean, row = rng.standard_normal((2, 5))
    loadings = rng.standard_normal((2, 5))
    noise = rng.uniform(0.5, 2, 5)
    row[[1, 3]] = np.nan
    observed = ~np.isnan(row)
    w = loadings.T[observed]
    gain = w.T @ np.linalg.inv(w @ w.T + np.diag(noise[observed]))
    expected_mean = gain @ (row - mean)[observed]

    model = FactorModel.from_arrays(mean, loadings, noise)
    assert_allclose(posterior_codes(row[None], model)[0], expected_mean)
    for n_groups in (1, 3):  # fewer than the factors, and more
        groups = torch.tensor(row - mean).nan_to_num(nan=99).expand(n_groups, 1, -1)
        masks = torch.tensor(observed).expand(n_groups, -1)
        in_torch = grouped_posterior_mean(
            groups, masks, torch.tensor(loadings), torch.tensor(noise)
        )
        assert_allclose(in_torch[-1, 0], expected_mean)
    draws = posterior_codes(np.tile(row, (20_000, 1)), model, rng)
    assert_allclose(np.cov(draws.T), np.eye(2) - gain @ w, atol=0.03)


def test_missing_values_are_drawn_where_a_column_is_constant_or_nearly_so(rng):
    X = np.column_stack([rng.standard_normal((9000, 2)), np.zeros(9000), np.eye(9000, 6)])
    X[10::10, 2:] = np.nan
    variances = impute_em(X, Schema()).var(axis=0)
    assert variances[2] == pytest.approx(0)
    assert variances[3:] == pytest.approx(1 / 8100, rel=0.3)


@pytest.mark.parametrize("rank", [0, 3])
def test_a_wide_table_of_few_rows_gets_as_many_factors_as_it_has(rng, rank):
    signal = rng.standard_normal((40, rank)) @ rng.standard_normal((rank, 2000))
    model = FactorAnalysis(8).fit(signal + rng.standard_normal(signal.shape))
    strengths = np.square(model.components_).mean(axis=1)
    assert np.count_nonzero(strengths > 0.1) == rank
    assert np.median(model.noise_variance_) == pytest.approx(1, rel=0.25)
