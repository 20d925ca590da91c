"""The sparse autoencoder (section 4.6.1)."""

from dataclasses import dataclass

from torch import Tensor, nn

from pca2vae.models.neural.dense import PenalizedModel
from pca2vae.models.neural.network import DenseNetwork
from pca2vae.training.network import Terms

# Avoids a division by zero where every unit of the code is off.
MEAN_SQUARE_FLOOR = 1e-8


class SparseNetwork(DenseNetwork):
    """A dense autoencoder with a penalty on codes that have many units switched on."""

    def loss(self, x: Tensor) -> Terms:
        """The reconstruction loss plus the ratio of the code's L1 norm to its L2 norm."""
        # L = mean (x - x_hat)^2 + weight mean |z| / sqrt(mean z^2)
        # The ratio does not depend on the code's scale. L1 alone could be lowered by shrinking
        # the code, which the decoder's BatchNorm would undo.
        z = self.encode(x)
        reconstruction = self.likelihood.loss(self.decoder(z), x)
        density = z.abs().mean() / (z.square().mean() + MEAN_SQUARE_FLOOR).sqrt()
        total = reconstruction + self.weight * density
        return Terms(total, reconstruction=reconstruction, density=density)


@dataclass(repr=False, eq=False, kw_only=True)
class SparseAutoencoder(PenalizedModel):
    """An autoencoder with a ReLU code, penalized so that each row switches on few of its units."""

    strength: float = 0.1
    code_activation: str = "relu"

    _network_class = SparseNetwork

    def _on_code(self) -> nn.Module:
        # This BatchNorm has a learned shift, which sets the threshold of each unit's ReLU.
        return nn.BatchNorm1d(self.n_components)
