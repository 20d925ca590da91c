"""The settings that the dense models share."""

from dataclasses import dataclass
from typing import Any, ClassVar

from torch import nn

from pca2vae.errors import check_amount, check_choice, check_count
from pca2vae.models.likelihoods import Likelihood
from pca2vae.models.neural.estimator import NeuralModel
from pca2vae.models.neural.network import BATCH_NORMS, DenseNetwork, Network


@dataclass(repr=False, eq=False, kw_only=True)
class DenseModel(NeuralModel):
    """A model on the paper's dense layers, with the choices that the paper leaves open."""

    batch_norm: str = "before"
    code_activation: str = "linear"
    dropout: float = 0.0
    record_every: int = 0

    def check(self, rows: int, features: int) -> None:
        super().check(rows, features)
        check_amount("dropout", self.dropout, below=1)
        check_count("record_every", self.record_every, minimum=0)
        check_choice("batch_norm", self.batch_norm, BATCH_NORMS)
        check_choice("code_activation", self.code_activation, ("linear", "relu"))

    def _layers(
        self, features: int, *on_code: nn.Module, numbers: Likelihood | None = None
    ) -> dict[str, Any]:
        """The arguments of ``DenseNetwork``."""
        activation = [nn.ReLU()] if self.code_activation == "relu" else []
        return {
            "features": features,
            "k": self.n_components,
            "hidden": self.hidden,
            "batch_norm": self.batch_norm,
            "on_code": [*on_code, *activation],
            "dropout": self.dropout,
            "likelihood": self._likelihood(numbers),
        }


@dataclass(repr=False, eq=False, kw_only=True)
class PenalizedModel(DenseModel):
    """A dense autoencoder whose loss is the MSE plus ``strength`` times its network's penalty."""

    strength: float = 1.0

    _network_class: ClassVar[type[DenseNetwork]]

    def check(self, rows: int, features: int) -> None:
        super().check(rows, features)
        check_amount("strength", self.strength)

    def _network(self, features: int) -> Network:
        network = self._network_class(**self._layers(features, self._on_code()))
        network.weight = self.strength
        return network

    def _on_code(self) -> nn.Module:
        # The code is held at unit variance, or shrinking it would meet any penalty for free.
        return nn.BatchNorm1d(self.n_components, affine=False)
