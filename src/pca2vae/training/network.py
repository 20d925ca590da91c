"""What the loop asks of a network."""

import torch
from torch import Tensor, nn


class Terms:
    """A batch's loss, and the named terms that it is made of."""

    def __init__(self, total: Tensor, **named: Tensor) -> None:
        self.total, self.named = total, named


class Trainable(nn.Module):
    """A step's randomness is drawn by ``draw`` and passed to ``loss``, which is thereby a pure
    function: it can be mapped over stacked weights, and replayed from a CUDA graph."""

    #: How many rows it is trained on, for a loss that weighs a prior against the data.
    rows: int = 1

    def draw(self, rows: int, generator: torch.Generator) -> tuple[Tensor, ...]:
        """The random numbers for a batch of ``rows``."""
        return ()

    def loss(self, x: Tensor, *noise: Tensor) -> Terms:
        raise NotImplementedError

    def score(self, x: Tensor, *noise: Tensor) -> Tensor:
        """What early stopping minimizes: (rows, features) -> (rows,)."""
        raise NotImplementedError
