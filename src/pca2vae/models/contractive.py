"""The contractive autoencoder (section 4.6.1)."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from pca2vae.errors import check_amount
from pca2vae.models.ae import Autoencoder
from pca2vae.models.common.layers import Dropout, Network
from pca2vae.training.run import Terms


class ContractiveAutoencoder(Autoencoder):
    """Penalizes ||dz/dx||^2 / K, so that a small change of the input moves the code little."""

    strength: float = 1.0

    def build(self, features: int) -> Network:
        """The paper's layers, with the code held at unit variance, so that it cannot shrink."""
        network = super().build(features)
        network.encoder.insert(-1, nn.BatchNorm1d(self.n_components, affine=False))
        return network

    def draw(self, network: Network, x: Tensor, generator: torch.Generator) -> tuple[Tensor]:
        """Random signs v, each -1 or 1: (batch, k)."""
        return (torch.randn(len(x), self.n_components, generator=generator, dtype=x.dtype).sign(),)

    def loss(self, network: Network, x: Tensor, v: Tensor) -> Terms:
        """The reconstruction loss plus an unbiased estimate of the Jacobian's squared norm."""
        # L = mean (x - x_hat)^2 + strength ||J||_F^2 / K, where J = dz/dx
        # For random signs, E ||v^T J||^2 = ||J||_F^2 (Hutchinson's estimator). That takes one
        # backward pass, where the whole of J takes K.
        z, v_jacobian = encode_with_vector_jacobian(network.encoder, network.visible(x), v)
        jacobian = v_jacobian.square().sum(dim=1).mean() / self.n_components
        error = network.likelihood.loss(network.decoder(z), x)
        total = error + self.strength * jacobian
        return {"loss": total, "reconstruction": error, "jacobian": jacobian}

    def check(self, rows: int, features: int) -> None:
        """Also refuse a negative ``strength``."""
        super().check(rows, features)
        check_amount("strength", self.strength)


def encode_with_vector_jacobian(
    encoder: nn.Sequential, x: Tensor, v: Tensor
) -> tuple[Tensor, Tensor]:
    """The code (batch, k), and the product v^T J of each row (batch, features).

    The chain rule is written out, because autograd would also differentiate BatchNorm's batch
    statistics, which depend on the other rows.
    """
    activations = [x]
    for layer in encoder:
        activations.append(layer(activations[-1]))
    z = activations[-1]

    steps = zip(encoder, pairwise(activations), strict=True)
    for layer, (layer_input, layer_output) in reversed(list(steps)):
        if isinstance(layer, nn.Linear):
            v = v @ layer.weight
        elif isinstance(layer, nn.BatchNorm1d):
            # The slope of BatchNorm is gamma / sqrt(variance + eps).
            variance = layer.running_var
            if variance is None or layer.training:
                variance = layer_input.to(x.dtype).var(dim=0, correction=0)
            gamma = layer.weight if layer.affine else 1
            v = v * (variance + layer.eps).rsqrt() * gamma
        elif isinstance(layer, nn.ReLU):
            v = v * (layer_input > 0)
        elif isinstance(layer, Dropout) and layer.training:
            v = v * (layer_output != 0) / (1 - layer.probability)
    return z.to(x.dtype), v.to(x.dtype)
