"""What the loop trains: a network together with its rows and its random numbers."""

import math
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn

from pca2vae.data.preprocessing import chunks
from pca2vae.training.network import Trainable

VALIDATION_CELLS = 2**19  # rows x features that are scored at once, which bounds the memory used


class TrainingRun:
    """One network with its training rows ``x``, its validation rows and its random generator.

    The subclass ``Stack`` trains several networks at once. So that the loop can treat both alike,
    losses and scores have a first axis of networks, which here has length 1.
    """

    n_networks = 1

    def __init__(
        self, network: Trainable, generator: torch.Generator, x: Tensor, validation: Tensor
    ) -> None:
        self.network = network.train()
        self.generator = generator
        self.x = x
        self.device = x.device
        self.rows = len(x)
        #: The network's tensors, which checkpoints and early stopping read and overwrite.
        self.state = network.stored_tensors()
        #: The names of the loss's terms, which are known after the first step.
        self.term_names: tuple[str, ...] = ()

        network.rows = len(x)
        # Layers such as dropout draw random numbers themselves, from the run's generator.
        self._random_layers: list[Any] = [
            layer for layer in network.modules() if hasattr(layer, "generator")
        ]
        for layer in self._random_layers:
            layer.generator = generator
        #: Whether a CUDA graph can capture a step. It cannot capture a draw from our generator.
        self.capturable = network.capturable and not self._random_layers

        # The noise is drawn once, so that two epochs' scores differ by the weights alone.
        fixed_generator = torch.Generator(x.device).manual_seed(0)
        self.validation_batch = network.make_batch(validation, fixed_generator)
        self.has_validation_rows = len(validation) > 0

    def parameters(self) -> list[Tensor]:
        """The tensors that the optimizer updates."""
        return list(self.network.parameters())

    def layers_to_speed_up(self) -> list[nn.Module]:
        """The layers whose matrix products may be replaced by faster ones."""
        return list(self.network.modules())

    def batches(self, sizes: list[int]) -> Iterator[tuple[Tensor, ...]]:
        """Yield the batches of one epoch, each as (x, *noise)."""
        if sizes == [self.rows]:  # the order within a full batch changes nothing
            yield self.network.make_batch(self.x, self.generator)
        else:
            yield from self.network.make_batches(self.x, self._shuffled(sizes), self.generator)

    def _shuffled(self, sizes: list[int]) -> tuple[Tensor, ...]:
        """The row numbers in a random order, split into batches of these sizes."""
        order = torch.randperm(self.rows, generator=self.generator, device=self.device)
        # In a stack, a network with fewer rows than the others sees some of them twice.
        rows_needed = sum(sizes)
        order = order.repeat(math.ceil(rows_needed / self.rows))[:rows_needed]
        return order.split(sizes)

    def loss(self, *batch: Tensor) -> tuple[Tensor, Tensor]:
        """The number to minimize, and its terms: (networks, terms)."""
        terms = self.network.loss(*batch)
        self.term_names = tuple(terms.named)
        return terms.total, history_columns(terms.named).unsqueeze(0)

    @torch.no_grad()
    def validation_errors(self) -> Tensor:
        """The network's ``score``, summed over the validation rows: (networks,)."""
        x = self.validation_batch[0]
        errors = []
        self.network.eval()
        for rows in chunks(len(x), x[0].numel(), cells=VALIDATION_CELLS):
            batch = [tensor[rows] for tensor in self.validation_batch]
            errors.append(float(self.network.score(*batch).sum()))
        self.network.train()
        return torch.tensor([sum(errors)], dtype=torch.float64)

    def finish(self) -> None:
        """Take the generator back from the layers, so that the fitted network does not hold it."""
        for layer in self._random_layers:
            del layer.generator


def history_columns(named_terms: dict[str, Tensor]) -> Tensor:
    """Stack a loss's terms along a last axis. A loss with no penalty gets a column of zeros."""
    columns = list(named_terms.values())
    if len(columns) == 1:
        columns.append(torch.zeros_like(columns[0]))
    return torch.stack(columns, dim=-1)
