"""The denoising autoencoder (the robust autoencoder of section 4.6)."""

import torch
from torch import Tensor

from pca2vae.errors import check_amount
from pca2vae.models.ae import Autoencoder
from pca2vae.models.common.layers import Network
from pca2vae.training.run import Terms


class DenoisingAutoencoder(Autoencoder):
    """Learns to reconstruct each row from a copy with Gaussian noise added.

    noise: the standard deviation of that noise.
    """

    noise: float = 0.5

    def draw(self, network: Network, x: Tensor, generator: torch.Generator) -> tuple[Tensor]:
        """epsilon ~ N(0, I): (batch, features)."""
        return (torch.randn(x.shape, generator=generator, dtype=x.dtype),)

    def loss(self, network: Network, x: Tensor, epsilon: Tensor) -> Terms:
        """The loss of reconstructing the clean row from a noisy copy."""
        # L = mean (x - decode(encode(x + sigma epsilon)))^2
        z = network.encode(x + self.noise * epsilon)
        error = network.likelihood.loss(network.decoder(z), x)
        return {"loss": error, "reconstruction": error}

    def check(self, rows: int, features: int) -> None:
        """Also refuse a negative ``noise``."""
        super().check(rows, features)
        check_amount("noise", self.noise)
