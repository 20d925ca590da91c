"""Running one network's code on the stacked weights of several.

Every stacked tensor, batch and result has a first axis of networks. Most of a network's code
broadcasts over that axis. Only the layers that have weights are replaced.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional


class StackedLinear(nn.Module):
    """The same linear layer of several networks."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        # These are views in the shapes that the product takes, which saves reshaping in each step.
        self.transposed_weight = nn.Parameter(weight.mT)  # (networks, inputs, outputs)
        self.bias = nn.Parameter(bias[:, None])  # (networks, 1, outputs)

    def forward(self, x: Tensor) -> Tensor:
        """x W^T + b: (networks, rows, inputs) -> (networks, rows, outputs)."""
        return torch.baddbmm(self.bias, x, self.transposed_weight)


class StackedBatchNorm(nn.Module):
    """The same BatchNorm of several networks.

    BatchNorm treats each unit separately, so the units of all networks pass as one wide layer.
    """

    def __init__(
        self,
        weight: Tensor,
        bias: Tensor,
        running_mean: Tensor,
        running_var: Tensor,
        num_batches_tracked: Tensor,
    ) -> None:
        super().__init__()
        self.weight = nn.Parameter(weight.view(-1))  # (networks * units,)
        self.bias = nn.Parameter(bias.view(-1))
        self.running_mean = running_mean.view(-1)
        self.running_var = running_var.view(-1)
        self.num_batches_tracked = num_batches_tracked

    def forward(self, x: Tensor) -> Tensor:
        """Normalize each unit over the rows: (networks, rows, units) -> the same shape."""
        networks, _, units = x.shape
        if self.training:
            self.num_batches_tracked += 1
        side_by_side = x.transpose(0, 1).flatten(1)  # (rows, networks * units)
        normalized = functional.batch_norm(
            side_by_side, self.running_mean, self.running_var, self.weight, self.bias, self.training
        )
        return normalized.unflatten(1, (networks, units)).transpose(0, 1)


def use_stacked_tensors(network: nn.Module, tensors: dict[str, Tensor]) -> None:
    """Make ``network`` compute with the stacked ``tensors``, which have the names of its own.

    Its layers share their memory with those tensors, so training it changes them. Only linear
    layers and BatchNorm with its default settings may have weights.
    """
    for layer_name, layer in list(network.named_modules()):
        prefix = f"{layer_name}." if layer_name else ""
        if isinstance(layer, nn.Linear | nn.BatchNorm1d):
            stacked_class = StackedLinear if isinstance(layer, nn.Linear) else StackedBatchNorm
            arguments = {name: tensors[prefix + name] for name in layer.state_dict()}
            network.set_submodule(layer_name, stacked_class(**arguments))
            continue
        for name, buffer in list(layer.named_buffers(recurse=False)):
            stacked = tensors[prefix + name]
            if buffer.ndim == 1:
                stacked = stacked[:, None]  # (networks, 1, features), to broadcast over the rows
            setattr(layer, name, stacked)
