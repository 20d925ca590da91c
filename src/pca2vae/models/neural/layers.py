"""The dense layers of the paper's networks."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from pca2vae.models.neural.hardware import has_native_bf16, prefers_onednn

BATCH_NORMS = ("before", "after", "none")  # where BatchNorm stands, relative to the ReLU


def dense_stack(widths: Sequence[int], batch_norm: str = "before") -> nn.Sequential:
    """Linear-BatchNorm-ReLU from each width to the next."""
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        norm, relu = nn.BatchNorm1d(outputs), nn.ReLU()
        rest: dict[str, list[nn.Module]] = {
            "before": [norm, relu],
            "after": [relu, norm],
            "none": [relu],
        }
        layers += [Linear(inputs, outputs), *rest[batch_norm]]
    return nn.Sequential(*layers)


class Linear(nn.Linear):
    """``nn.Linear`` with its large float32 CPU products sent to the faster library."""

    onednn = prefers_onednn()
    emulates_bf16 = not has_native_bf16(torch.device("cpu"))

    def forward(self, x: Tensor) -> Tensor:
        if not (x.is_cpu and torch.is_autocast_enabled("cpu")):
            return self._product(x, self.weight, self.bias)
        if not self.emulates_bf16:
            return super().forward(x)
        # A bf16 product is a float32 product of rounded factors, rounded in turn. Written so, it
        # is many times faster than torch's own emulation.
        with torch.autocast("cpu", enabled=False):
            rounded = (tensor.bfloat16().float() for tensor in (x, self.weight, self.bias))
            return self._product(*rounded).bfloat16()

    def _product(self, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        if (
            self.onednn
            and x.is_cpu
            and x.dtype == torch.float32
            and x.ndim == 2
            and x.numel() * self.out_features >= 2**21  # below this the call costs what it saves
        ):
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
