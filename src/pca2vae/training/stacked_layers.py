"""Running one network's code on the stacked weights of several.

Every stacked tensor, batch and result has a first axis of networks. Most of a network's code
broadcasts over that axis. Only the layers that have weights need another ``forward``.
"""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional


def use_stacked_tensors(network: nn.Module, tensors: dict[str, Tensor]) -> None:
    """Make ``network`` compute with the stacked ``tensors``, which have the names of its own."""
    for name, buffer in list(network.named_buffers()):
        stacked = tensors[name]
        if buffer.ndim == 1:
            stacked = stacked[:, None]  # (networks, 1, features), which broadcasts over the rows
        module_name, _, buffer_name = name.rpartition(".")
        setattr(network.get_submodule(module_name), buffer_name, stacked)

    for name, layer in network.named_modules():
        if isinstance(layer, nn.Linear):
            forward = partial(_linear, tensors[f"{name}.weight"], tensors[f"{name}.bias"])
            layer.forward = forward  # type: ignore[method-assign]
        elif isinstance(layer, nn.BatchNorm1d):
            forward = partial(
                _batch_norm, layer, tensors[f"{name}.weight"], tensors[f"{name}.bias"]
            )
            layer.forward = forward  # type: ignore[method-assign]


def _linear(weight: Tensor, bias: Tensor, x: Tensor) -> Tensor:
    """x W^T + b for each network: (networks, rows, inputs) -> (networks, rows, outputs)."""
    return torch.baddbmm(bias[:, None], x, weight.mT)


def _batch_norm(layer: nn.BatchNorm1d, weight: Tensor, bias: Tensor, x: Tensor) -> Tensor:
    """BatchNorm for each network: (networks, rows, units) -> the same shape.

    It treats each unit separately, so the units of all networks can pass as one wide layer.
    """
    networks, _, units = x.shape
    if layer.training:
        layer.get_buffer("num_batches_tracked").add_(1)
    normalized = functional.batch_norm(
        x.transpose(0, 1).flatten(1),  # (rows, networks * units)
        layer.get_buffer("running_mean").view(-1),
        layer.get_buffer("running_var").view(-1),
        weight.flatten(),
        bias.flatten(),
        training=layer.training,
    )
    return normalized.unflatten(1, (networks, units)).transpose(0, 1)
