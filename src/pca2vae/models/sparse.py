"""The sparse autoencoder (section 4.6.1)."""

from torch import Tensor, nn

from pca2vae.errors import check_amount
from pca2vae.models.ae import Autoencoder
from pca2vae.models.common.layers import Network
from pca2vae.training.run import Terms

# Avoids a division by zero where every unit of the code is off.
MEAN_SQUARE_FLOOR = 1e-8


class SparseAutoencoder(Autoencoder):
    """An autoencoder with a ReLU code, penalized so that each row switches on few of its units."""

    code_activation: str = "relu"
    strength: float = 0.1

    def build(self, features: int) -> Network:
        """The paper's layers, with a BatchNorm whose shift is the threshold of the code's ReLU."""
        network = super().build(features)
        network.encoder.insert(-1, nn.BatchNorm1d(self.n_components))
        return network

    def loss(self, network: Network, x: Tensor) -> Terms:
        """The reconstruction loss plus the ratio of the code's L1 norm to its L2 norm."""
        # L = mean (x - x_hat)^2 + strength mean |z| / sqrt(mean z^2)
        # The ratio does not depend on the code's scale. L1 alone could be lowered by shrinking
        # the code, which the decoder's BatchNorm would undo.
        z = network.encode(x)
        error = network.likelihood.loss(network.decoder(z), x)
        density = z.abs().mean() / (z.square().mean() + MEAN_SQUARE_FLOOR).sqrt()
        total = error + self.strength * density
        return {"loss": total, "reconstruction": error, "density": density}

    def check(self, rows: int, features: int) -> None:
        """Also refuse a negative ``strength``."""
        super().check(rows, features)
        check_amount("strength", self.strength)
