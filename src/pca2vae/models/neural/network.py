"""What the training loop asks of a network, and the paper's dense one."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from pca2vae.models.neural.layers import Linear, dense_stack
from pca2vae.models.neural.losses import mean_squared_error


class Network(nn.Module):
    """An encoder, a decoder and a loss.

    A step's randomness is drawn by ``draw`` and passed to ``forward``, which is thereby a pure
    function: it can be mapped over stacked weights, and replayed from a CUDA graph.
    """

    encoder: nn.Module
    decoder: nn.Module
    #: What the penalty is multiplied by in the loss.
    weight: float = 0.0

    def encode(self, x: Tensor) -> Tensor:
        return self.encoder(x).to(x.dtype)

    def decode(self, z: Tensor) -> Tensor:
        return self.decoder(z)

    def draw(self, rows: int, generator: torch.Generator) -> tuple[Tensor, ...]:
        """The random numbers for a batch of ``rows``."""
        return ()

    def forward(self, x: Tensor, *noise: Tensor) -> tuple[Tensor, Tensor]:
        """The two terms of a batch's loss: reconstruction, and the penalty before weighting."""
        z = self.encode(x)
        return mean_squared_error(self.decode(z), x), self.penalty(x, z, *noise)

    def penalty(self, x: Tensor, z: Tensor, *noise: Tensor) -> Tensor:
        return z.new_zeros(())


class DenseNetwork(Network):
    """features -> hidden -> k, and its mirror (section 6). ``on_code`` ends the encoder."""

    encoder: nn.Sequential

    def __init__(
        self,
        features: int,
        k: int,
        hidden: Sequence[int],
        batch_norm: str,
        on_code: Sequence[nn.Module] = (),
    ) -> None:
        super().__init__()
        self.features, self.k = features, k
        inward, outward = [features, *hidden], [k, *reversed(hidden)]
        self.encoder = nn.Sequential(
            *dense_stack(inward, batch_norm), Linear(inward[-1], k), *on_code
        )
        self.decoder = nn.Sequential(
            *dense_stack(outward, batch_norm), Linear(outward[-1], features)
        )


def normal(generator: torch.Generator, *shape: int) -> Tensor:
    return torch.randn(shape, generator=generator, device=generator.device)
