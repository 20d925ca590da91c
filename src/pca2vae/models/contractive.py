"""The contractive autoencoder (section 4.6.1)."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from pca2vae.models.neural.dense import PenalizedModel
from pca2vae.models.neural.network import DenseNetwork, normal
from pca2vae.training.network import Terms


class ContractiveNetwork(DenseNetwork):
    def draw(self, rows: int, generator: torch.Generator) -> tuple[Tensor, ...]:
        return (normal(generator, rows, self.k).sign(),)

    def loss(self, x: Tensor, *noise: Tensor) -> Terms:
        # For random signs v, E ||v^T J||^2 = ||J||_F^2: one pass back in place of K passes.
        z, pulled_back = self.encode_and_pull_back(x, *noise)
        jacobian = pulled_back.square().sum(dim=1).mean() / self.k
        error = self.likelihood.loss(self.decoder(z), x)
        return Terms(error + self.weight * jacobian, reconstruction=error, jacobian=jacobian)

    def encode_and_pull_back(self, x: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
        """The code, and v^T dz/dx for each row.

        By the chain rule and not by autograd, which would also follow BatchNorm's batch
        statistics into the other rows.
        """
        activations = [self.visible(x)]
        for layer in self.encoder:
            activations.append(layer(activations[-1]))
        z = activations.pop()
        for layer, before in zip(reversed(self.encoder), reversed(activations), strict=True):
            if isinstance(layer, nn.Linear):
                v = v @ layer.weight
            elif isinstance(layer, nn.BatchNorm1d):
                variance = layer.running_var
                if variance is None or self.training:
                    variance = before.to(x.dtype).var(dim=0, correction=0)
                v = v * (variance + layer.eps).rsqrt() * (layer.weight if layer.affine else 1)
            elif isinstance(layer, nn.ReLU):
                v = v * (before > 0)
        return z.to(x.dtype), v.to(x.dtype)


@dataclass(repr=False, eq=False, kw_only=True)
class ContractiveAutoencoder(PenalizedModel):
    """Penalizes ||dz/dx||^2 / K, so that a small change of the input moves the code little."""

    strength: float = 1.0

    _network_class = ContractiveNetwork
