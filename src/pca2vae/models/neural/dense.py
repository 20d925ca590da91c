"""The estimators that are built on the paper's dense layers."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from pca2vae.errors import check_amount, check_choice, check_count
from pca2vae.models.likelihoods import Likelihood
from pca2vae.models.neural.estimator import NeuralModel
from pca2vae.models.neural.network import BATCH_NORMS, DenseNetwork, Network
from pca2vae.training.run import TrainingRun


@dataclass(repr=False, eq=False, kw_only=True)
class DenseModel(NeuralModel):
    """A model on the paper's dense layers, with the choices that the paper leaves open.

    ``Autoencoder`` describes the settings.
    """

    batch_norm: str = "before"
    code_activation: str = "linear"
    dropout: float = 0.0
    record_every: int = 0

    def check(self, rows: int, features: int) -> None:
        """Refuse bad settings for data of this shape."""
        super().check(rows, features)
        check_amount("dropout", self.dropout, below=1)
        check_count("record_every", self.record_every, minimum=0)
        check_choice("batch_norm", self.batch_norm, BATCH_NORMS)
        check_choice("code_activation", self.code_activation, ("linear", "relu"))

    def _layers(
        self, features: int, *on_code: nn.Module, numbers: Likelihood | None = None
    ) -> dict[str, Any]:
        """The arguments of ``DenseNetwork``. ``numbers`` is the likelihood of numeric columns."""
        code_layers = list(on_code)
        if self.code_activation == "relu":
            code_layers.append(nn.ReLU())
        return {
            "features": features,
            "k": self.n_components,
            "hidden": self.hidden,
            "batch_norm": self.batch_norm,
            "on_code": code_layers,
            "dropout": self.dropout,
            "likelihood": self._likelihood(numbers),
        }

    def _prepare_run(self, X: np.ndarray, x: Tensor, groups: np.ndarray | None) -> TrainingRun:
        if self.record_every:
            self.curve_: dict[int, float] = {}
        return super()._prepare_run(X, x, groups)

    @torch.no_grad()
    def _after_epoch(self, run: TrainingRun, epochs_done: int) -> None:
        """Record in ``curve_`` the training error that the fit would have if it ended here."""
        if self.record_every and epochs_done % self.record_every == 0:
            run.network.eval()
            self.curve_[epochs_done] = float(run.network.score(run.x).sum()) / run.x.numel()
            run.network.train()


@dataclass(repr=False, eq=False, kw_only=True)
class PenalizedModel(DenseModel):
    """A dense autoencoder whose loss is the MSE plus ``strength`` times its network's penalty."""

    strength: float = 1.0

    _network_class: ClassVar[type[DenseNetwork]]

    def check(self, rows: int, features: int) -> None:
        """Refuse bad settings for data of this shape."""
        super().check(rows, features)
        check_amount("strength", self.strength)

    def _network(self, features: int) -> Network:
        network = self._network_class(**self._layers(features, self._on_code()))
        network.weight = self.strength
        return network

    def _on_code(self) -> nn.Module:
        """The layer that ends the encoder.

        It holds the code at unit variance. Otherwise the network could lower any penalty by
        shrinking the code, at no cost in error.
        """
        return nn.BatchNorm1d(self.n_components, affine=False)
