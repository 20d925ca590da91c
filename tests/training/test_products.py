"""The faster matrix products give torch's results."""

import pytest
import torch
from torch.testing import assert_close

from pca2vae.training import products


@pytest.fixture
def draw():
    """Draws standard normal float64 tensors of a given shape."""
    generator = torch.Generator().manual_seed(0)
    return lambda *shape: torch.randn(shape, generator=generator, dtype=torch.float64)


@pytest.mark.parametrize(
    ("name", "has_avx512", "expected"),
    [("AMD EPYC", True, True), ("AMD EPYC", False, False), ("Intel Xeon", True, False)],
)
def test_products_go_to_onednn_only_on_amd_with_avx512(monkeypatch, name, has_avx512, expected):
    capabilities = {"cpu_name": name, "avx512_f": has_avx512}
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: capabilities)
    monkeypatch.setattr(torch.backends.mkl, "is_available", lambda: True)
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: True)
    assert products.prefers_onednn.__wrapped__() is expected
    monkeypatch.setattr(products, "onednn_product", lambda *_: torch.ops.mkldnn.gone)
    assert not products.prefers_onednn.__wrapped__()


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="torch lacks oneDNN")
def test_onednn_products_have_torchs_values_and_gradients(draw, monkeypatch):
    layer = torch.nn.Linear(300, 200)
    x = draw(64, 300).float().requires_grad_()
    monkeypatch.setattr(products, "prefers_onednn", lambda: True)
    inputs = (x, layer.weight, layer.bias)
    delta = draw(64, 200).float()
    with products.faster_linear_layers([layer]):
        actual = layer(x)
    expected = layer(x)
    assert "OneDnn" not in expected.grad_fn.name()
    assert "OneDnn" in actual.grad_fn.name()
    assert_close(actual, expected, atol=1e-4, rtol=1e-4)
    gradients = [torch.autograd.grad(output, inputs, delta) for output in (actual, expected)]
    assert_close(*gradients, atol=1e-4, rtol=1e-4)


def test_emulated_bf16_products_are_torchs(draw):
    layer = torch.nn.Linear(300, 200)
    x = draw(64, 300).float().requires_grad_()
    inputs = (x, layer.weight, layer.bias)
    delta = draw(64, 200).bfloat16()
    with torch.autocast("cpu", torch.bfloat16):
        outputs = products.linear(layer, True, x), layer(x)
    ours, torchs = ((y, *torch.autograd.grad(y, inputs, delta)) for y in outputs)
    for actual, expected in zip(ours, torchs, strict=True):
        assert actual.dtype == expected.dtype
        # The order of a sum can tip a rounding. Unrounded factors would change half the entries.
        assert (actual == expected).float().mean() > 0.98
