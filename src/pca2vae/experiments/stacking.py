"""Training several small networks at once, with their weights stacked along a first axis.

This only saves time: each network ends as it would have alone, up to rounding. One step of a
small network is mostly the cost of calling torch, which a stack pays once.
"""

import copy
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pca2vae.data.preprocessing import Preprocessing
from pca2vae.errors import UserError
from pca2vae.experiments import estimates
from pca2vae.models.common.neural import NeuralModel
from pca2vae.support.files import to_json
from pca2vae.training.checkpoint import Checkpoint
from pca2vae.training.hardware import pick_device, training_on
from pca2vae.training.loop import train
from pca2vae.training.run import Run, Terms
from pca2vae.training.watcher import Watcher

# The code of these allows for a first axis of networks, and for a K that is padded with zeros.
# That of a subclass may not, so a subclass is trained alone.
STACKABLE = (
    "pca2vae.models.ae.Autoencoder",
    "pca2vae.models.vae.VAE",
    "pca2vae.models.best.BestAutoencoder",
    "pca2vae.models.masked.MaskedAutoencoder",
)
# A stack with more weights than this does not fit in a CPU's cache, and saves no time.
CPU_STACK_WEIGHTS = 600_000


def plan_stacks(
    models: Sequence[NeuralModel], rows: int, features: int, stack_on_cpu: bool = False
) -> list[list[int]]:
    """Divide the networks into stacks, some of which hold just one. Returns their indices.

    Networks that differ only in K and seed go together, as many as memory allows. The stacks
    do not depend on the number of workers, so the results do not either.
    """
    groups: dict[str | int, list[int]] = {}
    for index, model in enumerate(models):
        key: str | int = index
        if _can_be_stacked(model, features, stack_on_cpu):
            others = model.get_params() | {"random_state": None, "n_components": None}
            key = to_json([type(model).__name__, others])
        groups.setdefault(key, []).append(index)

    stacks = []
    for indices in groups.values():
        max_size = _max_stack_size(models[indices[0]], rows, features) if indices[1:] else 1
        stacks += _split_evenly(indices, max_size)

    # The quickest of an odd number of stacks is halved, so that two cores share the work evenly.
    real_stacks = [indices for indices in stacks if len(indices) > 1]
    if len(real_stacks) % 2 and pick_device(models[real_stacks[0][0]].device).type == "cpu":
        costs = [estimates.seconds([models[i] for i in s], rows, features) for s in real_stacks]
        quickest = real_stacks[int(np.argmin(costs))]
        stacks.remove(quickest)
        stacks += _split_evenly(quickest, math.ceil(len(quickest) / 2))
    return stacks


def _can_be_stacked(model: NeuralModel, features: int, stack_on_cpu: bool) -> bool:
    settings = model.get_params()
    if f"{type(model).__module__}.{type(model).__name__}" not in STACKABLE:
        return False
    if settings.get("dropout") or settings.get("image_shape"):
        return False
    if pick_device(model.device).type != "cuda":
        return stack_on_cpu
    # A layer one unit wide would need an outer product, which torch 2.13 cannot compute for a
    # stack on CUDA without a C compiler.
    return min(estimates.layer_widths(model, features)) > 1


def _max_stack_size(model: NeuralModel, rows: int, features: int) -> int:
    """How many such networks fit in half of the GPU's free memory, or in the CPU's cache."""
    if pick_device(model.device).type == "cuda":
        free_bytes, _ = torch.cuda.mem_get_info()
        return max(1, free_bytes // 2 // estimates.training_bytes(model, rows, features))
    return max(1, CPU_STACK_WEIGHTS // estimates.count_weights(model, features))


def _split_evenly(indices: list[int], max_size: int) -> list[list[int]]:
    """The fewest parts of at most ``max_size``, in similar sizes."""
    parts = math.ceil(len(indices) / max_size)
    size = math.ceil(len(indices) / parts)
    return [indices[start : start + size] for start in range(0, len(indices), size)]


def fit_stack(
    models: Sequence[NeuralModel],
    inputs: Sequence[tuple[np.ndarray, Preprocessing | None, np.ndarray | None]],
    watchers: Sequence[Watcher],
    checkpoint: Path | None = None,
    max_seconds: float = math.inf,
) -> list[UserError | None]:
    """Do what ``fit`` does, for several networks. Returns each one's error, or None.

    ``inputs`` are each model's rows, their preprocessing and their groups.
    """
    with training_on(pick_device(models[0].device)):
        runs = []
        Xs = []
        for model, (X, preprocessing, groups), watcher in zip(
            models, inputs, watchers, strict=True
        ):
            Xs.append(model._training_rows(X, preprocessing))
            runs.append(model._start(Xs[-1], groups))
            runs[-1].watcher = watcher
        train(Stack(runs), Checkpoint(checkpoint, runs, Xs) if checkpoint else None, max_seconds)

        errors: list[UserError | None] = []
        for run, X in zip(runs, Xs, strict=True):
            try:
                run.model._finish(run, X)
                errors.append(None)
            except UserError as error:
                errors.append(error)
        return errors


class Stack(Run):
    """Runs that differ only in seed, K and rows, which the loop trains as one.

    Each run's network becomes a view into the stacked tensors, so the run itself still draws its
    batches, keeps its history and stops early. Adam updates each weight separately, so no run
    affects another. A smaller K is padded with zeros. A padded unit is zero and feeds the decoder
    through zeros, so it has no KL and no gradient, and stays zero.
    """

    def __init__(self, runs: Sequence[Run]) -> None:
        self.runs = runs
        self.x = runs[0].x
        self.watcher = runs[0].watcher
        self.rows = max((run.rows for run in runs), key=len)
        self.is_finished = False

        # The widest network supplies the code that runs, and the stack supplies its tensors.
        widest = max(runs, key=lambda run: run.model.n_components)
        self.model = widest.model
        self.network = copy.deepcopy(widest.network)
        each_run = [dict(run.network.named_buffers()) | run.network.state_dict() for run in runs]
        stacked = {name: _pad_and_stack([own[name] for own in each_run]) for name in each_run[0]}
        for name, parameter in widest.network.named_parameters():
            if parameter.ndim == 2:  # so that the transpose, which is trained, is contiguous
                stacked[name] = stacked[name].mT.contiguous().mT
        _compute_with(self.network, stacked)

        for index, run in enumerate(runs):
            views = {
                name: stacked[name][index][tuple(map(slice, tensor.shape))]
                for name, tensor in run.network.state_dict().items()
            }
            run.network.load_state_dict(views, assign=True)

    def batches(self, sizes: list[int]) -> Iterator[tuple[Tensor, ...]]:
        """Yield the batches of one epoch. Each of their tensors has a first axis of networks."""
        for batches in zip(*(run.batches(sizes) for run in self.runs), strict=True):
            yield tuple(_pad_and_stack(tensors) for tensors in zip(*batches, strict=True))

    def loss(self, *batch: Tensor) -> Terms:
        """The terms of the loss, each with a value for each network."""
        return self.model.loss(self.network, *batch)

    def end_epoch(self, means: Terms, epochs_left: int) -> None:
        """Tell each run its terms. One that has finished keeps its history and its best weights."""
        for index, run in enumerate(self.runs):
            if not run.is_finished:
                run.end_epoch({name: values[index] for name, values in means.items()}, epochs_left)
        self.is_finished = all(run.is_finished for run in self.runs)

    def finish(self) -> None:
        """Give each network tensors of its own again."""
        for run in self.runs:
            run.finish()
            own = {
                name: tensor.clone(memory_format=torch.contiguous_format)
                for name, tensor in run.network.state_dict().items()
            }
            run.network.load_state_dict(own, assign=True)


def _pad_and_stack(tensors: Sequence[Tensor]) -> Tensor:
    """Stack tensors along a new first axis, after padding them with zeros to one shape."""
    shapes = {tensor.shape for tensor in tensors}
    if len(shapes) == 1:
        return torch.stack(list(tensors))
    full_shape = [max(lengths) for lengths in zip(*shapes, strict=True)]
    stacked = tensors[0].new_zeros([len(tensors), *full_shape])
    for padded, tensor in zip(stacked, tensors, strict=True):
        padded[tuple(map(slice, tensor.shape))] = tensor
    return stacked


def _compute_with(network: nn.Module, stacked: dict[str, Tensor]) -> None:
    """Make ``network`` compute with, and so train, the stacked tensors of the same names.

    Most of a network's code broadcasts over the axis of networks. Only its layers with weights
    are replaced, which must be linear layers and BatchNorm with its default settings.
    """
    for layer_name, layer in list(network.named_modules()):
        prefix = f"{layer_name}." if layer_name else ""
        if isinstance(layer, nn.Linear | nn.BatchNorm1d):
            stacked_class = StackedLinear if isinstance(layer, nn.Linear) else StackedBatchNorm
            tensors = {name: stacked[prefix + name] for name in layer.state_dict()}
            network.set_submodule(layer_name, stacked_class(**tensors))
            continue
        for name, buffer in list(layer.named_buffers(recurse=False)):
            tensor = stacked[prefix + name]
            if buffer.ndim == 1:
                tensor = tensor[:, None]  # (networks, 1, features), to broadcast over the rows
            setattr(layer, name, tensor)


class StackedLinear(nn.Module):
    """The same linear layer of several networks."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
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
        self.num_batches_tracked += 1
        side_by_side = x.transpose(0, 1).flatten(1)  # (rows, networks * units)
        normalized = functional.batch_norm(
            side_by_side, self.running_mean, self.running_var, self.weight, self.bias, training=True
        )
        return normalized.unflatten(1, (networks, units)).transpose(0, 1)
