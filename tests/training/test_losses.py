import pytest
import torch
from torch.distributions import Bernoulli, Normal, kl_divergence
from torch.testing import assert_close

import pca2vae
from pca2vae.models import likelihoods
from pca2vae.models.vae import kl_to_standard_normal
from pca2vae.training import hardware, products
from pca2vae.training.adam import Adam


@pytest.fixture
def draw():
    generator = torch.Generator().manual_seed(0)
    return lambda *shape: torch.randn(shape, generator=generator, dtype=torch.float64)


def test_kl_matches_torch_distributions(draw):
    mean, log_var = draw(2, 7, 3)
    expected = kl_divergence(Normal(mean, (0.5 * log_var).exp()), Normal(0.0, 1.0)).sum(dim=-1)
    assert_close(kl_to_standard_normal(mean, log_var), expected)


def test_bernoulli_loss_matches_torch_distributions(draw):
    logits, x = 30 * draw(9, 5), (draw(9, 5) > 0).double()
    assert_close(likelihoods.Bernoulli().nll(logits, x), -Bernoulli(logits=logits).log_prob(x))


def test_gaussian_loss_matches_torch_distributions(draw):
    (x_hat, x), variance = draw(2, 6, 4), torch.tensor(0.3, dtype=torch.float64)
    found = likelihoods.Gaussian(0.3).nll(x_hat, x)
    assert_close(found, -Normal(x_hat, variance.sqrt()).log_prob(x))


@pytest.mark.parametrize(("reduction", "factor"), [("sum", 1), ("half_sum", 0.5), ("mean", 1 / 4)])
def test_each_reduction_scales_the_summed_error(draw, reduction, factor):
    network = pca2vae.VAE(reduction=reduction)._network(4)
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
    model.set_params(hidden=(3,)).n_features_in_ = 4
    network = model._seeded_network(0).double()
    x = draw(9, 4).sigmoid()
    noise = tuple(tensor.double() for tensor in network.draw(9, torch.Generator().manual_seed(0)))
    network.forward = network.loss
    names, weights = zip(*network.named_parameters(), strict=True)

    def loss(*weights):
        state = dict(zip(names, weights, strict=True))
        return torch.func.functional_call(network, state, (x, *noise)).total

    assert torch.autograd.gradcheck(loss, weights)


@pytest.mark.parametrize(("name", "expected"), [("AMD EPYC", True), ("Intel Xeon", False)])
def test_products_go_to_onednn_on_amd_only(monkeypatch, name, expected):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"cpu_name": name})
    monkeypatch.setattr(torch.backends.mkl, "is_available", lambda: True)
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: True)
    assert products.prefers_onednn.__wrapped__() is expected
    monkeypatch.setattr(products, "onednn_product", lambda *_: torch.ops.mkldnn.gone)
    assert not products.prefers_onednn.__wrapped__()


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="torch lacks oneDNN")
def test_onednn_products_have_torchs_values_and_gradients(draw, monkeypatch):
    layer, x = torch.nn.Linear(300, 200), draw(64, 300).float().requires_grad_()
    monkeypatch.setattr(products, "prefers_onednn", lambda: True)
    inputs, delta = (x, layer.weight, layer.bias), draw(64, 200).float()
    with hardware.tuned([layer]):
        found = layer(x)
    expected = layer(x)
    assert "OneDnn" not in expected.grad_fn.name()
    assert "OneDnn" in found.grad_fn.name()
    assert_close(found, expected, atol=1e-4, rtol=1e-4)
    gradients = [torch.autograd.grad(output, inputs, delta) for output in (found, expected)]
    assert_close(*gradients, atol=1e-4, rtol=1e-4)


def test_emulated_bf16_products_are_torchs(draw):
    layer, x = torch.nn.Linear(300, 200), draw(64, 300).float().requires_grad_()
    inputs, delta = (x, layer.weight, layer.bias), draw(64, 200).bfloat16()
    with torch.autocast("cpu", torch.bfloat16):
        outputs = products.linear(layer, True, x), layer(x)
    ours, torchs = ((y, *torch.autograd.grad(y, inputs, delta)) for y in outputs)
    for found, expected in zip(ours, torchs, strict=True):
        assert found.dtype == expected.dtype
        # The order of a sum can tip a rounding. Unrounded factors would change half the entries.
        assert (found == expected).float().mean() > 0.98


@pytest.mark.parametrize("kind", [torch.optim.Adam, torch.optim.AdamW])
def test_adam_takes_torchs_steps(draw, kind):
    ours = draw(5, 3).float().requires_grad_()
    theirs = ours.detach().clone().requires_grad_()
    optimizer = Adam([ours], weight_decay=0.1, decoupled=kind is torch.optim.AdamW)
    reference = kind([theirs], lr=0.01, weight_decay=0.1)
    for _ in range(20):
        optimizer.zero_grad()
        ours.sin().sum().backward()
        optimizer.step(0.01)
        reference.zero_grad()
        theirs.sin().sum().backward()
        reference.step()
    assert_close(ours, theirs)
