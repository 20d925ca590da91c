"""The KL, the likelihoods and the gradients of whole losses, against known answers."""

import pytest
import torch
from torch.distributions import Bernoulli, Normal, kl_divergence
from torch.testing import assert_close

import pca2vae
from pca2vae.models.common import likelihoods
from pca2vae.models.vae import kl_to_standard_normal


@pytest.fixture
def draw():
    """Draws standard normal float64 tensors of a given shape."""
    generator = torch.Generator().manual_seed(0)
    return lambda *shape: torch.randn(shape, generator=generator, dtype=torch.float64)


def test_kl_matches_torch_distributions(draw):
    mean, log_var = draw(2, 7, 3)
    expected = kl_divergence(Normal(mean, (0.5 * log_var).exp()), Normal(0.0, 1.0)).sum(dim=-1)
    assert_close(kl_to_standard_normal(mean, log_var), expected)


def test_bernoulli_loss_matches_torch_distributions(draw):
    logits = 30 * draw(9, 5)
    x = (draw(9, 5) > 0).double()
    assert_close(likelihoods.Bernoulli().nll(logits, x), -Bernoulli(logits=logits).log_prob(x))


def test_gaussian_loss_matches_torch_distributions(draw):
    x_hat, x = draw(2, 6, 4)
    variance = torch.tensor(0.3, dtype=torch.float64)
    actual = likelihoods.Gaussian(0.3).nll(x_hat, x)
    assert_close(actual, -Normal(x_hat, variance.sqrt()).log_prob(x))


@pytest.mark.parametrize(("reduction", "factor"), [("sum", 1), ("half_sum", 0.5), ("mean", 1 / 4)])
def test_each_reduction_scales_the_summed_error(draw, reduction, factor):
    network = pca2vae.VAE(reduction=reduction).build(4)
    x_hat, x = draw(2, 6, 4)
    assert_close(4 * network.likelihood.loss(x_hat, x), factor * ((x_hat - x) ** 2).sum() / 6)


@pytest.mark.parametrize(
    "model",
    [
        pca2vae.Autoencoder(),
        pca2vae.VAE(beta=2.0),
        pca2vae.VAE(likelihood="gaussian"),
        pca2vae.VAE(likelihood="bernoulli"),
        pca2vae.SparseAutoencoder(),
        pca2vae.ContractiveAutoencoder(),
        pca2vae.LaplacianAutoencoder(),
        pca2vae.DenoisingAutoencoder(),
    ],
    ids=repr,
)
def test_gradients_match_finite_differences(draw, model):
    x = draw(9, 4).sigmoid()
    model.set_params(hidden=(3,), epochs=1, precision="float64").fit(x.numpy())
    network = model.network_.train().requires_grad_()
    noise = model.draw(network, x, torch.Generator().manual_seed(0))
    # gradcheck moves the weights in place, so the loss can read them from the network.
    weights = tuple(network.parameters())
    assert torch.autograd.gradcheck(lambda *_: model.loss(network, x, *noise)["loss"], weights)
