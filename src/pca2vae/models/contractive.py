"""The contractive autoencoder (section 4.6.1)."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from pca2vae.models.neural.dense import PenalizedModel
from pca2vae.models.neural.network import DenseNetwork, normal
from pca2vae.training.network import Terms


class ContractiveNetwork(DenseNetwork):
    """A dense autoencoder with a penalty on the encoder's Jacobian, J = dz/dx."""

    def draw(self, rows: int, generator: torch.Generator) -> tuple[Tensor, ...]:
        """Random signs v, each -1 or 1: (rows, k)."""
        return (normal(generator, rows, self.k).sign(),)

    def loss(self, x: Tensor, v: Tensor) -> Terms:
        """The reconstruction loss plus an unbiased estimate of the Jacobian's squared norm."""
        # L = mean (x - x_hat)^2 + weight ||J||_F^2 / K
        # For random signs, E ||v^T J||^2 = ||J||_F^2 (Hutchinson's estimator). That takes one
        # backward pass, where the whole of J takes K.
        z, v_jacobian = self.encode_with_vector_jacobian(x, v)
        jacobian = v_jacobian.square().sum(dim=1).mean() / self.k
        reconstruction = self.likelihood.loss(self.decoder(z), x)
        total = reconstruction + self.weight * jacobian
        return Terms(total, reconstruction=reconstruction, jacobian=jacobian)

    def encode_with_vector_jacobian(self, x: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
        """The code (batch, k), and the product v^T J of each row (batch, features).

        The chain rule is written out, because autograd would also differentiate BatchNorm's batch
        statistics, which depend on the other rows.
        """
        layer_inputs = []
        hidden = self.visible(x)
        for layer in self.encoder:
            layer_inputs.append(hidden)
            hidden = layer(hidden)
        z = hidden

        for layer, layer_input in zip(reversed(self.encoder), reversed(layer_inputs), strict=True):
            if isinstance(layer, nn.Linear):
                v = v @ layer.weight
            elif isinstance(layer, nn.BatchNorm1d):
                # The slope of BatchNorm is gamma / sqrt(variance + eps).
                variance = layer.running_var
                if variance is None or self.training:
                    variance = layer_input.to(x.dtype).var(dim=0, correction=0)
                gamma = layer.weight if layer.affine else 1
                v = v * (variance + layer.eps).rsqrt() * gamma
            elif isinstance(layer, nn.ReLU):
                v = v * (layer_input > 0)
        return z.to(x.dtype), v.to(x.dtype)


@dataclass(repr=False, eq=False, kw_only=True)
class ContractiveAutoencoder(PenalizedModel):
    """Penalizes ||dz/dx||^2 / K, so that a small change of the input moves the code little."""

    strength: float = 1.0

    _network_class = ContractiveNetwork
