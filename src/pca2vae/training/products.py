"""Faster matrix products for ``nn.Linear`` on some CPUs. They give its results, up to rounding.

- On an AMD CPU with AVX-512 instructions, large float32 products go to the library oneDNN. It can
  be twice as fast there as torch's default, MKL. On Intel, and on AMD without AVX-512, a fit
  through oneDNN takes over 10% longer, so those keep MKL.
- On a CPU without bf16 instructions, bf16 products are computed in float32. A bf16 fit is then over
  four times as fast as with torch's own emulation (one thread, oneDNN limited to AVX2).
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from pca2vae.training.hardware import has_native_bf16

# Rows x inputs x outputs. For a smaller product, the call to oneDNN costs as much as it saves.
MIN_ONEDNN_MULTIPLICATIONS = 2**21


@contextmanager
def faster_linear_layers(modules: Sequence[nn.Module]) -> Iterator[None]:
    """Within this block, the plain linear layers among ``modules`` compute with ``linear``."""
    emulate_bf16 = not has_native_bf16(torch.device("cpu"))
    layers = [
        module
        for module in modules
        if type(module) is nn.Linear and module.weight.is_cpu and module.bias is not None
    ]
    for layer in layers:
        layer.forward = partial(linear, layer, emulate_bf16)  # type: ignore[method-assign]
    try:
        yield
    finally:
        for layer in layers:
            del layer.forward  # uncovers the method of the class


def linear(layer: nn.Linear, emulate_bf16: bool, x: Tensor) -> Tensor:
    """Compute ``layer(x)`` on the CPU, in bf16 if autocast is on."""
    if not torch.is_autocast_enabled("cpu"):
        return _float_linear(x, layer.weight, layer.bias)
    if not emulate_bf16:
        return functional.linear(x, layer.weight, layer.bias)
    # A bf16 product is the float32 product of factors rounded to bf16, rounded to bf16 in turn.
    with torch.autocast("cpu", enabled=False):
        rounded = [tensor.bfloat16().float() for tensor in (x, layer.weight, layer.bias)]
        return _float_linear(*rounded).bfloat16()


def _float_linear(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    is_large = x.numel() * len(weight) >= MIN_ONEDNN_MULTIPLICATIONS
    if is_large and x.dtype == torch.float32 and x.ndim == 2 and prefers_onednn():
        return _OneDnnLinear.apply(x, weight, bias)
    return functional.linear(x, weight, bias)


@cache
def prefers_onednn() -> bool:
    """Whether this is an AMD CPU with AVX-512, on which torch would use MKL and oneDNN works."""
    capabilities = torch.cpu.get_capabilities()
    is_amd = "AMD" in capabilities.get("cpu_name", "")
    if not (is_amd and capabilities.get("avx512_f")):
        return False
    if not (torch.backends.mkl.is_available() and torch.backends.mkldnn.is_available()):
        return False
    try:  # the call is private, so another version of torch may lack it
        return bool(onednn_product(torch.ones(1, 2), torch.ones(1, 2)) == 2)
    except (AttributeError, RuntimeError, TypeError):
        return False


def onednn_product(a: Tensor, b: Tensor, bias: Tensor | None = None) -> Tensor:
    """``a @ b.T + bias``, computed by oneDNN, which torch calls mkldnn."""
    return torch.ops.mkldnn._linear_pointwise(a, b, bias, "none", [], "")


class _OneDnnLinear(torch.autograd.Function):
    """A linear layer whose forward and backward products are oneDNN's."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        return onednn_product(x, weight, bias)

    @staticmethod
    def backward(ctx: Any, delta: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = ctx.saved_tensors
        needs_x, needs_weight, needs_bias = ctx.needs_input_grad
        # Only torch's own product can be differentiated a second time.
        product = functional.linear if torch.is_grad_enabled() else onednn_product
        # dL/dx = delta W, dL/dW = delta^T x and dL/db = delta summed over the rows, section 4.4.2
        return (
            product(delta, weight.T) if needs_x else None,
            product(delta.T, x.T) if needs_weight else None,
            delta.sum(dim=0) if needs_bias else None,
        )
