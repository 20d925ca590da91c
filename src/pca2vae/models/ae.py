"""The paper's autoencoder (section 4)."""

from typing import Any

from torch import Tensor, nn

from pca2vae.errors import check_choice
from pca2vae.models.common.base import DataRange
from pca2vae.models.common.layers import (
    CODE_ACTIVATIONS,
    Network,
    check_dense_settings,
    dense_layers,
)
from pca2vae.models.common.likelihoods import Gaussian
from pca2vae.models.common.neural import NeuralModel
from pca2vae.training.run import Terms

OUTPUT_ACTIVATIONS = {"linear": nn.Identity, "sigmoid": nn.Sigmoid, "tanh": nn.Tanh}


class Autoencoder(NeuralModel):
    """A dense autoencoder that minimizes the mean squared error. The defaults are the paper's.

    ``hidden=()`` gives a linear autoencoder.

    batch_norm: ``"before"`` or ``"after"`` the ReLU, or ``"none"``.
    code_activation: ``"linear"`` or ``"relu"``.
    output: ``"linear"``, ``"sigmoid"`` for data in [0, 1], or ``"tanh"`` for [-1, 1] (section 4.3).
    dropout: the share of the hidden units that each step switches off.
    """

    batch_norm: str = "before"
    code_activation: str = "linear"
    output: str = "linear"
    dropout: float = 0.0

    def build(self, features: int) -> Network:
        """The encoder f, from the features through ``hidden`` to K, and its mirror image g."""
        widths = [features, *self.hidden, self.n_components]
        encoder = dense_layers(widths, self.batch_norm, self.dropout)
        encoder.append(CODE_ACTIVATIONS[self.code_activation]())
        decoder = dense_layers(widths[::-1], self.batch_norm, self.dropout)
        return Network(encoder, decoder, Gaussian(activation=OUTPUT_ACTIVATIONS[self.output]()))

    def loss(self, network: Network, x: Tensor, *noise: Any, **unused: Any) -> Terms:
        """The reconstruction error of a batch ``x``, (rows, features)."""
        # L = mean (x - g(f(x)))^2, section 4.1, which is the loss of a Gaussian likelihood
        z = network.encode(x)
        error = network.likelihood.loss(network.decoder(z), x)
        return {"loss": error, "reconstruction": error}

    def check(self, rows: int, features: int) -> None:
        """Refuse bad settings for data of this shape."""
        super().check(rows, features)
        check_dense_settings(self.batch_norm, self.code_activation, self.dropout)
        check_choice("output", self.output, OUTPUT_ACTIVATIONS)

    @property
    def data_range(self) -> DataRange | None:
        """The range of the output's activation."""
        if self.output == "sigmoid":
            return DataRange('output="sigmoid"', low=0, high=1)
        if self.output == "tanh":
            return DataRange('output="tanh"', low=-1, high=1)
        return None
