"""Two ways to run one network's code on the stacked weights of several.

Every stacked tensor, batch and result has a first axis of networks. The exception is an x that
all the networks share, which only ``VmappedNetworks`` takes.
"""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from pca2vae.training.network import Terms, Trainable


class VmappedNetworks:
    """Uses ``torch.vmap``, which hides the first axis from the network's code."""

    def __init__(self, network: Trainable, tensors: dict[str, Tensor]) -> None:
        self.caller = _MethodCaller(network)
        self.tensors = {f"network.{name}": tensor for name, tensor in tensors.items()}

    def loss(self, *batch: Tensor) -> Terms:
        """Each network's loss and terms: (networks,)."""
        total, named = self._call_each("loss", *batch)
        return Terms(total, **named)

    def score(self, *batch: Tensor) -> Tensor:
        """Each network's score of each row: (networks, rows)."""
        return self._call_each("score", *batch)

    def _call_each(self, method: str, x: Tensor, *extras: Tensor) -> Any:
        def call_one(tensors: dict[str, Tensor], *batch: Tensor) -> Any:
            arguments = (method, *batch)
            return torch.func.functional_call(self.caller, tensors, arguments, tie_weights=False)

        x_axis = 0 if x.ndim == 3 else None  # None: the networks share x
        extra_axes = [0] * len(extras)
        return torch.vmap(call_one, in_dims=(0, x_axis, *extra_axes))(self.tensors, x, *extras)


class _MethodCaller(nn.Module):
    """Reaches ``loss`` and ``score`` through ``forward``, which ``functional_call`` runs."""

    def __init__(self, network: Trainable) -> None:
        super().__init__()
        self.network = network

    def forward(self, method: str, *batch: Tensor) -> Tensor | tuple[Tensor, dict[str, Tensor]]:
        if method == "score":
            return self.network.score(*batch)
        terms = self.network.loss(*batch)
        return terms.total, terms.named  # vmap can return tuples and dicts, but not Terms


def with_stacked_tensors(network: Trainable, tensors: dict[str, Tensor]) -> Trainable:
    """Make a network that ``broadcasts`` compute with the stacked tensors, and return it.

    Its linear layers get a new ``forward``, and its buffers are replaced. On a small table, a
    step then takes half as long as through ``vmap``.
    """
    for name, layer in network.named_modules():
        if isinstance(layer, nn.Linear):
            forward = partial(_stacked_linear, tensors[f"{name}.weight"], tensors[f"{name}.bias"])
            layer.forward = forward  # type: ignore[method-assign]

    for name, buffer in list(network.named_buffers()):
        stacked = tensors[name]
        if buffer.ndim == 1:
            stacked = stacked[:, None]  # (networks, 1, features), which broadcasts over the rows
        module_name, _, buffer_name = name.rpartition(".")
        setattr(network.get_submodule(module_name), buffer_name, stacked)
    return network


def _stacked_linear(weight: Tensor, bias: Tensor, x: Tensor) -> Tensor:
    """x W^T + b for each network: (networks, rows, inputs) -> (networks, rows, outputs)."""
    return torch.baddbmm(bias[:, None], x, weight.mT)
