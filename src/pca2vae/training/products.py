"""Sending a dense layer's large CPU products to the faster library."""

from functools import cache
from typing import Any

import torch
from torch import Tensor, nn


@cache
def prefers_onednn() -> bool:
    """torch multiplies with MKL: the faster on Intel, but under half oneDNN's rate on some AMD."""
    has_both = torch.backends.mkldnn.is_available() and torch.backends.mkl.is_available()
    if not (has_both and "AMD" in torch.cpu.get_capabilities().get("cpu_name", "")):
        return False
    try:  # the call is private, so another torch may lack it
        return bool(onednn_product(torch.ones(1, 2), torch.ones(1, 2)) == 2)
    except (AttributeError, RuntimeError, TypeError):
        return False


def linear(layer: nn.Linear, emulates_bf16: bool, x: Tensor) -> Tensor:
    """What ``layer(x)`` gives, on the CPU."""
    if not torch.is_autocast_enabled("cpu"):
        return _product(x, layer.weight, layer.bias)
    if not emulates_bf16:
        return nn.functional.linear(x, layer.weight, layer.bias)
    # A bf16 product is a float32 product of rounded factors, rounded in turn. Written so, it
    # is many times faster than torch's own emulation.
    with torch.autocast("cpu", enabled=False):
        rounded = (tensor.bfloat16().float() for tensor in (x, layer.weight, layer.bias))
        return _product(*rounded).bfloat16()


def _product(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    large = x.numel() * len(weight) >= 2**21  # below this the call costs what it saves
    if large and x.dtype == torch.float32 and x.ndim == 2 and prefers_onednn():
        return _OneDnnLinear.apply(x, weight, bias)
    return nn.functional.linear(x, weight, bias)


def onednn_product(a: Tensor, b: Tensor, bias: Tensor | None = None) -> Tensor:
    """a @ b.T + bias"""
    return torch.ops.mkldnn._linear_pointwise(a, b, bias, "none", [], "")


class _OneDnnLinear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        return onednn_product(x, weight, bias)

    @staticmethod
    def backward(ctx: Any, delta: Tensor) -> tuple[Tensor | None, ...]:
        # dL/dx = delta W, dL/dW = delta^T x and dL/db = delta, section 4.4.2
        x, weight = ctx.saved_tensors
        for_x, for_weight, for_bias = ctx.needs_input_grad
        # Only torch's own product can be differentiated again.
        product = nn.functional.linear if torch.is_grad_enabled() else onednn_product
        return (
            product(delta, weight.T) if for_x else None,
            product(delta.T, x.T) if for_weight else None,
            delta.sum(dim=0) if for_bias else None,
        )
