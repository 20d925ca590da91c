"""What the training loop needs from a network."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, nn


class Terms:
    """The loss of a batch: the ``total`` to minimize, and its ``named`` terms for the history."""

    def __init__(self, total: Tensor, **named: Tensor) -> None:
        self.total = total
        self.named = named


class Trainable(nn.Module):
    """A network with a loss.

    ``draw`` makes the random numbers of a step, and the loop passes them to ``loss``. The loss
    itself draws nothing, so several networks can compute it at once (``stack.py``), or a CUDA
    graph can replay it. A network whose noise depends on the rows overrides ``make_batch`` instead.

    A subclass names the tensors that its ``draw`` returns, as in ``loss(x, epsilon)``. The
    signatures here end in ``*Any, **Any`` because that tells a type checker to allow it.
    """

    #: The number of training rows, for a loss that weighs a prior against the data.
    rows: int = 1
    #: Whether a CUDA graph can capture the loss. It cannot if the loss reads a value on the host,
    #: copies from the host, or makes a tensor whose shape depends on the values.
    capturable: bool = False

    def draw(self, rows: int, generator: torch.Generator) -> tuple[Tensor, ...]:
        """Draw the random numbers for a batch of ``rows`` rows."""
        return ()

    def make_batch(self, x: Tensor, generator: torch.Generator) -> tuple[Tensor, ...]:
        """The arguments of ``loss`` and ``score`` for the rows ``x``."""
        return x, *self.draw(len(x), generator)

    def make_batches(
        self, x: Tensor, batch_indices: Sequence[Tensor], generator: torch.Generator
    ) -> Iterator[tuple[Tensor, ...]]:
        """Yield a batch for each tensor of row numbers."""
        for indices in batch_indices:
            yield self.make_batch(x.index_select(0, indices), generator)

    def loss(self, x: Tensor, *noise: Any, **unused: Any) -> Terms:
        """The loss of the batch ``x``, (rows, features), given the ``noise`` from ``draw``."""
        raise NotImplementedError

    def score(self, x: Tensor, *noise: Any, **unused: Any) -> Tensor:
        """The error that early stopping minimizes: (rows, features) -> (rows,)."""
        raise NotImplementedError

    def stored_name(self, name: str) -> str:
        """The name in model files and checkpoints of the tensor that torch calls ``name``."""
        return name

    def stored_tensors(self) -> dict[str, Tensor]:
        """The tensors of ``state_dict``, under their stored names. They are not copies."""
        return {self.stored_name(name): tensor for name, tensor in self.state_dict().items()}
