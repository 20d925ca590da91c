"""The Bayesian autoencoder's KL term, sampling and uncertainty."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from sklearn.metrics import roc_auc_score
from torch.distributions import MultivariateNormal, kl_divergence
from torch.testing import assert_close

from pca2vae import (
    BayesianAutoencoder,
)
from pca2vae.models import bayesian


@pytest.mark.parametrize("correlated", [True, False])
def test_the_weights_kl_and_noise_match_torch_distributions(correlated, monkeypatch, rng):
    if not correlated:
        monkeypatch.setattr(bayesian, "MAX_CORRELATED_INPUTS", 0)
    layer = bayesian.BayesianLinear(4, 3, prior=1.5).double().requires_grad_(False)
    for parameter in layer.parameters():
        parameter.copy_(torch.tensor(rng.standard_normal(parameter.shape)))
    factor = layer.prior_std * layer.cholesky_factor()
    if not correlated:
        factor = factor.diag()

    posterior = MultivariateNormal(layer.weight, scale_tril=factor)
    prior = MultivariateNormal(torch.zeros(4).double(), 1.5**2 / 4 * torch.eye(4).double())
    assert_close(layer.kl(), kl_divergence(posterior, prior).sum())

    # With epsilon = 1, the output is one standard deviation from its mean.
    x = torch.tensor(rng.standard_normal((1, 4)))
    std = layer.sample_output(x, torch.ones(1, 3)) - layer(x)
    assert_close(std.square(), (x @ factor @ factor.T @ x.T).expand(1, 3))


def test_the_kl_is_shared_among_the_rows(X):
    def initial_kl(rows):
        model = BayesianAutoencoder(hidden=(8,), epochs=1, learning_rate=0).fit(rows)
        return model.history_[0, model.terms_.index("kl")]

    assert initial_kl(X) == pytest.approx(4 * initial_kl(np.tile(X, (4, 1))))


def test_rows_unlike_the_training_rows_are_uncertain(rng):
    axes = rng.standard_normal((2, 12))
    near_a_plane = rng.standard_normal((300, 2)) @ axes + 0.1 * rng.standard_normal((300, 12))
    train, inliers = np.split(near_a_plane, [250])
    model = BayesianAutoencoder(2, (32,), steps=300).fit(train)
    test = np.vstack([inliers, rng.standard_normal((50, 12))])
    is_outlier = np.arange(100) >= 50
    assert roc_auc_score(is_outlier, model.uncertainty(test)) > 0.9
    # A row's uncertainty does not depend on the rows that come with it.
    assert_allclose(model.uncertainty(test[:2]), model.uncertainty(test)[:2])
