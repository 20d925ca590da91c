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
    def __init__(self, noise: float, **layers: Any) -> None:
        super().__init__(**layers)
        self.noise = noise

    def draw(self, rows: int, generator: torch.Generator) -> tuple[Tensor, ...]:
        return (self.noise * normal(generator, rows, self.features),)

    def loss(self, x: Tensor, *noise: Tensor) -> Terms:
        error = self.likelihood.loss(self.decoder(self.encode(x + noise[0])), x)
        return Terms(error, reconstruction=error)


@dataclass(repr=False, eq=False, kw_only=True)
class DenoisingAutoencoder(DenseModel):
    """Learns to give back each row from a copy with Gaussian noise of deviation ``noise``."""

    noise: float = 0.5

    def check(self, rows: int, features: int) -> None:
        super().check(rows, features)
        check_amount("noise", self.noise)

    def _network(self, features: int) -> Network:
        return DenoisingNetwork(self.noise, **self._layers(features))
