"""The VQ-VAE (van den Oord et al., 2017), whose code is one entry of a learned codebook.

The original has a grid of entries for each image. Here a row gets one, so whatever K is, its code
holds at most log2(entries) bits.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss

import pca2vae


class Quantizer(nn.Module):
    """Replaces each vector by the nearest entry of the codebook."""

    def __init__(self, entries: int, k: int) -> None:
        super().__init__()
        self.codebook = nn.Parameter(torch.randn(entries, k))

    def forward(self, vectors: Tensor) -> Tensor:
        """(batch, k) -> (batch, k)."""
        nearest = torch.cdist(vectors.to(self.codebook.dtype), self.codebook).argmin(dim=1)
        return self.codebook[nearest]


class VQVAE(pca2vae.Autoencoder):
    """An autoencoder with ``entries`` possible codes. ``commitment`` holds the encoder to them."""

    entries: int = 256
    commitment: float = 0.25

    def build(self, features: int) -> pca2vae.Network:
        """The paper's layers, and a quantizer that ends the encoder."""
        network = super().build(features)
        # At unit variance the vectors lie among the entries, so that few of those stay unused.
        network.encoder.append(nn.BatchNorm1d(self.n_components, affine=False))
        network.encoder.append(Quantizer(self.entries, self.n_components))
        return network

    def loss(self, network: pca2vae.Network, x: Tensor) -> dict[str, Tensor]:
        """The reconstruction error, and two terms that pull vectors and entries together."""
        layers, quantizer = network.encoder[:-1], network.encoder[-1]
        vectors = layers(network.visible(x)).to(x.dtype)
        entries = quantizer(vectors)
        # Choosing an entry has no gradient, so the decoder's passes straight through to the vector.
        z = vectors + (entries - vectors).detach()

        reconstruction = network.likelihood.loss(network.decoder(z), x)
        codebook = mse_loss(entries, vectors.detach())
        commitment = mse_loss(vectors, entries.detach())
        return {
            "loss": reconstruction + codebook + self.commitment * commitment,
            "reconstruction": reconstruction,
            "quantization": codebook,
        }
