"""The denoising autoencoder (the robust autoencoder of section 4.6)."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from pca2vae.errors import check_amount
from pca2vae.models.neural.dense import DenseModel
from pca2vae.models.neural.network import DenseNetwork, Network, normal
from pca2vae.training.network import Terms


class DenoisingNetwork(DenseNetwork):
    """A dense autoencoder whose encoder is trained on rows with noise added.

    ``layers`` are the arguments of ``DenseNetwork``.
    """

    def __init__(self, noise_std: float, **layers: Any) -> None:
        super().__init__(**layers)
        self.noise_std = noise_std

    def draw(self, rows: int, generator: torch.Generator) -> tuple[Tensor, ...]:
        """epsilon ~ N(0, I): (rows, features)."""
        return (normal(generator, rows, self.features),)

    def loss(self, x: Tensor, epsilon: Tensor) -> Terms:
        """The loss of reconstructing the clean row from a noisy copy."""
        # L = mean (x - decode(encode(x + sigma epsilon)))^2
        z = self.encode(x + self.noise_std * epsilon)
        reconstruction = self.likelihood.loss(self.decoder(z), x)
        return Terms(reconstruction, reconstruction=reconstruction)


@dataclass(repr=False, eq=False, kw_only=True)
class DenoisingAutoencoder(DenseModel):
    """Learns to reconstruct each row from a copy with Gaussian noise added.

    noise: the standard deviation of that noise.
    """

    noise: float = 0.5

    def check(self, rows: int, features: int) -> None:
        """Also refuse a negative ``noise``."""
        super().check(rows, features)
        check_amount("noise", self.noise)

    def _network(self, features: int) -> Network:
        return DenoisingNetwork(self.noise, **self._layers(features))
