"""Training several small networks at once, with their weights stacked along a first axis.

This only saves time: each network ends as it would have alone, up to rounding.
"""

import copy
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from pca2vae.data.preprocessing import chunks
from pca2vae.training.run import TrainingRun, history_columns
from pca2vae.training.stacked_layers import use_stacked_tensors

# Networks x rows x features that are scored at once, which bounds the memory used.
VALIDATION_CELLS = 2**20


class Stack(TrainingRun):
    """Runs that differ only in seed, code size K and rows, which the loop trains as one.

    Each keeps its own BatchNorm statistics and random generator, and Adam updates each weight
    separately, so no run affects another. A smaller K is padded with zeros. A padded unit is zero
    and feeds the decoder through zeros, so it has no KL and no gradient, and stays zero.
    A run with fewer rows than the others sees some of them twice in an epoch.
    """

    def __init__(self, runs: Sequence[TrainingRun]) -> None:
        self.runs = runs
        self.n_networks = len(runs)
        self.device = runs[0].device
        self.rows = max(run.rows for run in runs)
        self.term_names = ()
        self.capturable = all(run.capturable for run in runs)

        # The widest network supplies the code that runs, and the stack supplies the weights.
        widest = max((run.network for run in runs), key=_count_weights)
        run_tensors = [_named_tensors(run.network) for run in runs]
        self.tensors = {
            name: _pad_and_stack([tensors[name].detach() for tensors in run_tensors])
            for name in run_tensors[0]
        }
        for name, _ in widest.named_parameters():
            self.tensors[name] = _stored_by_column(self.tensors[name])
        # The same tensors, under the names that checkpoints have for them.
        self.state = {widest.stored_name(name): tensor for name, tensor in self.tensors.items()}

        self.network = copy.deepcopy(widest)
        use_stacked_tensors(self.network, self.tensors)

        self.has_validation_rows = all(run.has_validation_rows for run in runs)
        self.validation_batch = _stack_batches([run.validation_batch for run in runs])
        ones = [torch.ones(len(run.validation_batch[0])) for run in runs]
        self.is_validation_row = _pad_and_stack(ones) > 0  # False for the padding

    def layers_to_speed_up(self) -> list[nn.Module]:
        """No layers: the faster products of ``products.py`` cannot take stacked weights."""
        return []

    def batches(self, sizes: list[int]) -> Iterator[tuple[Tensor, ...]]:
        """Yield the batches of one epoch, each as (x, *extras) with a first axis of networks.

        The extras are the other arguments of ``loss``, such as a VAE's noise.
        """
        for batches in zip(*(run.batches(sizes) for run in self.runs), strict=True):
            xs = [batch[0] for batch in batches]
            is_shared = all(x is xs[0] for x in xs)
            # A full batch of the same rows is not copied for each network.
            x = xs[0].expand(self.n_networks, -1, -1) if is_shared else torch.stack(xs)
            extras = _stack_batches([batch[1:] for batch in batches])
            yield x, *extras

    def loss(self, *batch: Tensor) -> tuple[Tensor, Tensor]:
        """The sum of the networks' losses, and their terms: (networks, terms)."""
        terms = self.network.loss(*batch)
        self.term_names = tuple(terms.named)
        return terms.total.sum(), history_columns(terms.named)

    @torch.no_grad()
    def validation_errors(self) -> Tensor:
        """Each network's ``score``, summed over its validation rows: (networks,)."""
        x = self.validation_batch[0]  # (networks, rows, features)
        parts = []
        self.network.eval()
        for rows in chunks(x.shape[1], x[:, 0].numel(), cells=VALIDATION_CELLS):
            batch = [tensor[:, rows] for tensor in self.validation_batch]
            parts.append(self.network.score(*batch))
        self.network.train()
        errors = torch.cat(parts, dim=1).cpu()
        return errors.where(self.is_validation_row, 0).double().sum(dim=1)

    @torch.no_grad()
    def finish(self) -> None:
        """Copy each network's trained weights back into it, without the padding."""
        for index, run in enumerate(self.runs):
            run.term_names = self.term_names
            for name, tensor in _named_tensors(run.network).items():
                unpadded = tuple(slice(length) for length in tensor.shape)
                tensor.copy_(self.tensors[name][index][unpadded])


def _count_weights(network: nn.Module) -> int:
    return sum(parameter.numel() for parameter in network.parameters())


def _stored_by_column(stacked: Tensor) -> Tensor:
    """The same values, with each matrix stored column by column.

    ``StackedLinear`` trains the transpose, which is then contiguous.
    """
    if stacked.ndim < 3:  # biases
        return stacked
    return stacked.mT.contiguous().mT


def _named_tensors(network: nn.Module) -> dict[str, Tensor]:
    return dict(network.named_parameters()) | dict(network.named_buffers())


def _stack_batches(batches: Sequence[tuple[Tensor, ...]]) -> tuple[Tensor, ...]:
    """Turn a tuple of tensors for each network into one tuple of stacked tensors."""
    return tuple(_pad_and_stack(tensors) for tensors in zip(*batches, strict=True))


def _pad_and_stack(tensors: Sequence[Tensor]) -> Tensor:
    """Stack tensors along a new first axis, after padding them with zeros to one shape."""
    shapes = {tensor.shape for tensor in tensors}
    if len(shapes) == 1:
        return torch.stack(list(tensors))
    full_shape = [max(lengths) for lengths in zip(*shapes, strict=True)]
    return torch.stack([_pad(tensor, full_shape) for tensor in tensors])


def _pad(tensor: Tensor, shape: Sequence[int]) -> Tensor:
    padding = []  # the zeros before and after each axis, starting from the last axis
    for axis in reversed(range(tensor.ndim)):
        padding += [0, shape[axis] - tensor.shape[axis]]
    return functional.pad(tensor, padding)
