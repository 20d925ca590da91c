"""The sparse autoencoder (section 4.6.1)."""

from dataclasses import dataclass

from torch import Tensor, nn

from pca2vae.models.neural.dense import PenalizedModel
from pca2vae.models.neural.network import DenseNetwork


class SparseNetwork(DenseNetwork):
    def penalty(self, x: Tensor, z: Tensor, *noise: Tensor) -> Tensor:
        # L1 over L2. Plain L1 is met by shrinking the code, which BatchNorm then undoes.
        return z.abs().mean() / (z.square().mean() + 1e-8).sqrt()


@dataclass(repr=False, eq=False, kw_only=True)
class SparseAutoencoder(PenalizedModel):
    """A ReLU code, penalized so that each row switches on few of its units."""

    strength: float = 0.1
    code_activation: str = "relu"

    _network_class = SparseNetwork

    def _on_code(self) -> nn.Module:
        return nn.BatchNorm1d(self.n_components)  # its shift is each unit's threshold
