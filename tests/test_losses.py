import pytest
import torch
from torch.distributions import Bernoulli, Normal, kl_divergence
from torch.testing import assert_close

import pca2vae
from pca2vae.models.neural import losses
from pca2vae.models.neural.adam import Adam
from pca2vae.models.neural.hardware import prefers_onednn
from pca2vae.models.neural.layers import Linear


@pytest.fixture
def draw():
    generator = torch.Generator().manual_seed(0)
    return lambda *shape: torch.randn(shape, generator=generator, dtype=torch.float64)


def test_kl_matches_torch_distributions(draw):
    mean, log_var = draw(2, 7, 3)
    expected = kl_divergence(Normal(mean, (0.5 * log_var).exp()), Normal(0.0, 1.0)).sum(dim=-1)
    assert_close(losses.kl_to_standard_normal(mean, log_var), expected)


def test_bernoulli_loss_matches_torch_distributions(draw):
    logits, x = 30 * draw(9, 5), (draw(9, 5) > 0).double()
    assert_close(losses.bernoulli_nll(logits, x), -Bernoulli(logits=logits).log_prob(x).sum(-1))


def test_gaussian_loss_matches_torch_distributions(draw):
    (x_hat, x), variance = draw(2, 6, 4), torch.tensor(0.3, dtype=torch.float64)
    found = losses.gaussian_nll(losses.squared_error(x_hat, x), variance, 4)
    assert_close(found, -Normal(x_hat, variance.sqrt()).log_prob(x).sum(-1))


@pytest.mark.parametrize(("reduction", "factor"), [("sum", 1), ("half_sum", 0.5), ("mean", 1 / 4)])
def test_each_reduction_scales_the_summed_error(draw, reduction, factor):
    network = pca2vae.VAE(reduction=reduction)._network(4)
    x_hat, x = draw(2, 6, 4)
    assert_close(network.reconstruction(x_hat, x), factor * ((x_hat - x) ** 2).sum() / 6)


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
    names, weights = zip(*network.named_parameters(), strict=True)

    def loss(*weights):
        state = dict(zip(names, weights, strict=True))
        reconstruction, penalty = torch.func.functional_call(network, state, (x, *noise))
        return reconstruction + network.weight * penalty

    assert torch.autograd.gradcheck(loss, weights)


@pytest.mark.parametrize(("name", "expected"), [("AMD EPYC", True), ("Intel Xeon", False)])
def test_products_go_to_onednn_on_amd_only(monkeypatch, name, expected):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"cpu_name": name})
    monkeypatch.setattr(torch.backends.mkl, "is_available", lambda: True)
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: True)
    assert prefers_onednn() is expected


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="torch lacks oneDNN")
def test_onednn_products_have_torchs_values_and_gradients(draw):
    layer, x = Linear(300, 200), draw(64, 300).float().requires_grad_()
    layer.onednn = True
    inputs, delta = (x, layer.weight, layer.bias), draw(64, 200).float()
    found, expected = layer(x), torch.nn.functional.linear(*inputs)
    assert "OneDnn" in found.grad_fn.name()
    assert_close(found, expected, atol=1e-4, rtol=1e-4)
    gradients = [torch.autograd.grad(output, inputs, delta) for output in (found, expected)]
    assert_close(*gradients, atol=1e-4, rtol=1e-4)


def test_emulated_bf16_products_are_torchs(draw):
    layer, x = Linear(300, 200), draw(64, 300).float().requires_grad_()
    layer.emulates_bf16 = True
    inputs, delta = (x, layer.weight, layer.bias), draw(64, 200).bfloat16()
    with torch.autocast("cpu", torch.bfloat16):
        outputs = layer(x), torch.nn.functional.linear(*inputs)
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
        optimizer.descend(ours.sin().sum(), 0.01)
        reference.zero_grad()
        theirs.sin().sum().backward()
        reference.step()
    assert_close(ours, theirs)
