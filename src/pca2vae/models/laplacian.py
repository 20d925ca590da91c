"""The Laplacian autoencoder (section 4.6.1)."""

from dataclasses import dataclass

import torch
from torch import Tensor

from pca2vae.models.neural.dense import PenalizedModel
from pca2vae.models.neural.network import DenseNetwork
from pca2vae.training.network import Terms

# Each row is joined to this many rows of its batch. Few, so that only local structure is kept.
N_NEIGHBOURS = 5


class LaplacianNetwork(DenseNetwork):
    """A dense autoencoder with a penalty that keeps the codes of neighbouring rows close."""

    def loss(self, x: Tensor) -> Terms:
        """The reconstruction loss plus the mean squared distance between neighbours' codes."""
        # L = mean (x - x_hat)^2 + weight mean (z_i - z_j)^2, over each row i and its neighbours j
        z = self.encode(x)
        reconstruction = self.likelihood.loss(self.decoder(z), x)
        neighbours = nearest_neighbours(self.visible(x))
        # z[neighbours]: (batch, neighbours, k)
        neighbour_codes = z.index_select(0, neighbours.flatten()).unflatten(0, neighbours.shape)
        distance = (z[:, None] - neighbour_codes).square().mean()
        total = reconstruction + self.weight * distance
        return Terms(total, reconstruction=reconstruction, distance=distance)


def nearest_neighbours(x: Tensor) -> Tensor:
    """The indices of each row's nearest other rows: (batch, features) -> (batch, neighbours)."""
    with torch.autocast(x.device.type, enabled=False):  # bfloat16 is too coarse to rank distances
        distances = torch.cdist(x, x)
    distances.fill_diagonal_(torch.inf)  # a row is not its own neighbour
    return distances.topk(min(N_NEIGHBOURS, len(x) - 1), largest=False).indices


@dataclass(repr=False, eq=False, kw_only=True)
class LaplacianAutoencoder(PenalizedModel):
    """Penalizes the distance between the codes of rows that are neighbours in the input."""

    strength: float = 0.1

    _network_class = LaplacianNetwork
