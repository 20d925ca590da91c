"""The Laplacian autoencoder (section 4.6.1)."""

import torch
from torch import Tensor, nn

from pca2vae.errors import check_amount
from pca2vae.models.ae import Autoencoder
from pca2vae.models.common.layers import Network
from pca2vae.training.run import Terms

# Each row is joined to this many rows of its batch. Few, so that only local structure is kept.
N_NEIGHBOURS = 5


class LaplacianAutoencoder(Autoencoder):
    """Penalizes the distance between the codes of rows that are neighbours in the input."""

    strength: float = 0.1

    def build(self, features: int) -> Network:
        """The paper's layers, with the code held at unit variance, so that it cannot shrink."""
        network = super().build(features)
        network.encoder.insert(-1, nn.BatchNorm1d(self.n_components, affine=False))
        return network

    def loss(self, network: Network, x: Tensor) -> Terms:
        """The reconstruction loss plus the mean squared distance between neighbours' codes."""
        # L = mean (x - x_hat)^2 + strength mean (z_i - z_j)^2, over each row i and its neighbours j
        z = network.encode(x)
        error = network.likelihood.loss(network.decoder(z), x)
        neighbours = nearest_neighbours(network.visible(x))
        # z[neighbours]: (batch, neighbours, k)
        neighbour_codes = z.index_select(0, neighbours.flatten()).unflatten(0, neighbours.shape)
        distance = (z[:, None] - neighbour_codes).square().mean()
        total = error + self.strength * distance
        return {"loss": total, "reconstruction": error, "distance": distance}

    def check(self, rows: int, features: int) -> None:
        """Also refuse a negative ``strength``."""
        super().check(rows, features)
        check_amount("strength", self.strength)


def nearest_neighbours(x: Tensor) -> Tensor:
    """The indices of each row's nearest other rows: (batch, features) -> (batch, neighbours)."""
    with torch.autocast(x.device.type, enabled=False):  # bfloat16 is too coarse to rank distances
        distances = torch.cdist(x, x)
    distances.fill_diagonal_(torch.inf)  # a row is not its own neighbour
    return distances.topk(min(N_NEIGHBOURS, len(x) - 1), largest=False).indices
