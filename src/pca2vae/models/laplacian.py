"""The Laplacian autoencoder (section 4.6.1)."""

from dataclasses import dataclass

import torch
from torch import Tensor

from pca2vae.models.neural.dense import PenalizedModel
from pca2vae.models.neural.network import DenseNetwork
from pca2vae.training.network import Terms

NEIGHBOURS = 5


class LaplacianNetwork(DenseNetwork):
    def loss(self, x: Tensor, *noise: Tensor) -> Terms:
        z = self.encode(x)
        error = self.likelihood.loss(self.decoder(z), x)
        # sum_ij W_ij ||z_i - z_j||^2, where W joins each row to its nearest rows in the batch
        with torch.autocast(x.device.type, enabled=False):
            distances = torch.cdist(self.visible(x), self.visible(x)).fill_diagonal_(torch.inf)
        nearest = distances.topk(min(NEIGHBOURS, len(x) - 1), largest=False).indices
        neighbours = z.index_select(0, nearest.flatten()).unflatten(0, nearest.shape)
        distance = (z[:, None] - neighbours).square().mean()
        return Terms(error + self.weight * distance, reconstruction=error, distance=distance)


@dataclass(repr=False, eq=False, kw_only=True)
class LaplacianAutoencoder(PenalizedModel):
    """Penalizes the distance between the codes of rows that are neighbours in the input."""

    strength: float = 0.1

    _network_class = LaplacianNetwork
