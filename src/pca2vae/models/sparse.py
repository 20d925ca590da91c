"""The sparse autoencoder (section 4.6.1)."""

from dataclasses import dataclass

from torch import Tensor, nn

from pca2vae.models.neural.dense import PenalizedModel
from pca2vae.models.neural.network import DenseNetwork
from pca2vae.training.network import Terms


class SparseNetwork(DenseNetwork):
    def loss(self, x: Tensor, *noise: Tensor) -> Terms:
        z = self.encode(x)
        error = self.likelihood.loss(self.decoder(z), x)
        # L1 over L2. Plain L1 is met by shrinking the code, which BatchNorm then undoes.
        density = z.abs().mean() / (z.square().mean() + 1e-8).sqrt()
        return Terms(error + self.weight * density, reconstruction=error, density=density)


@dataclass(repr=False, eq=False, kw_only=True)
class SparseAutoencoder(PenalizedModel):
    """A ReLU code, penalized so that each row switches on few of its units."""

    strength: float = 0.1
    code_activation: str = "relu"

    _network_class = SparseNetwork

    def _on_code(self) -> nn.Module:
        return nn.BatchNorm1d(self.n_components)  # its shift is each unit's threshold
