"""The VAE's posterior and likelihood estimate, against closed forms."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal

from pca2vae import VAE

LINEAR = {"hidden": (), "learning_rate": 0.01, "precision": "float32"}


def test_transform_is_the_posterior_mean(X):
    model = VAE(hidden=(8,), epochs=5).fit(X)
    assert_allclose(model.transform(X), model.posterior(X)[0])


def test_a_large_beta_collapses_the_posterior(X):
    with pytest.warns(UserWarning, match=r"collapsed.*Lower beta \(now 1000\)"):
        mean, log_var = VAE(beta=1000, epochs=500, **LINEAR).fit(X).posterior(X)
    assert np.abs(mean).max() < 0.1
    assert np.abs(log_var).max() < 0.1


@pytest.mark.filterwarnings("error")
def test_the_warnings_remedy_works_and_a_short_fit_is_not_called_collapsed(X):
    small = X / 20  # beside which the paper's variance of 1/2 is huge
    with pytest.warns(UserWarning, match='likelihood="matched"'):
        VAE(hidden=(16,), learning_rate=0.01, epochs=100).fit(small)
    VAE(hidden=(16,), learning_rate=0.01, epochs=100, likelihood="matched").fit(small)
    VAE(hidden=(16,), epochs=2).fit(small)


@pytest.mark.parametrize(
    ("settings", "variance"),
    [({}, 0.5), ({"reduction": "half_sum"}, 1.0), ({"likelihood": "gaussian"}, None)],
)
def test_the_estimate_approaches_a_linear_decoders_closed_form(X, settings, variance):
    model = VAE(epochs=300, **LINEAR, **settings).fit(X)
    model.network_.log_var.bias += 1  # a poor posterior, so that one draw is not enough
    layer = model.network_.decoder[0]
    weight = layer.weight.double().numpy()
    bias = layer.bias.double().numpy()
    noise = (variance or float(model.network_.likelihood.variance)) * np.eye(12)
    exact = multivariate_normal(bias, weight @ weight.T + noise).logpdf(X[:20])
    errors = [np.abs(model.log_likelihood(X[:20], n) - exact).mean() for n in (1, 100, 50_000)]
    assert errors[0] > errors[1] > errors[2]
    assert errors[2] < 0.02


def test_the_learned_variance_is_the_noise_in_the_data(rng):
    signal = rng.standard_normal((500, 2)) @ rng.standard_normal((2, 20))
    rows = signal + 0.3 * rng.standard_normal(signal.shape)
    model = VAE(likelihood="gaussian", epochs=1500, **LINEAR).fit(rows)
    assert float(model.network_.likelihood.variance) == pytest.approx(0.09, rel=0.1)
    added = model.sample(2000, 0, noise=True) - model.sample(2000, 0)
    assert added.var() == pytest.approx(0.09, rel=0.1)


def test_bernoulli_probabilities_add_up_to_one(rng):
    model = VAE(1, likelihood="bernoulli", epochs=100, **LINEAR).fit(rng.integers(0, 2, (50, 3)))
    every_row = torch.cartesian_prod(*[torch.arange(2.0)] * 3).numpy()
    assert np.exp(model.log_likelihood(every_row, 20_000)).sum() == pytest.approx(1, abs=0.01)
    assert set(model.sample(20, 0, noise=True).ravel()) == {0, 1}


def test_bernoulli_refuses_data_outside_the_unit_interval(X):
    model = VAE(likelihood="bernoulli", epochs=1, **LINEAR)
    with pytest.raises(ValueError, match=r"needs data in \[0, 1\]"):
        model.fit(X)
    with pytest.raises(ValueError, match=r"needs data in \[0, 1\]"):
        model.fit(X > 0).log_likelihood(X)


def test_a_rows_estimate_does_not_depend_on_the_other_rows(X):
    model = VAE(hidden=(512,), epochs=2).fit(X)
    assert_allclose(model.log_likelihood(X, 200)[:2], model.log_likelihood(X[:2], 200))
