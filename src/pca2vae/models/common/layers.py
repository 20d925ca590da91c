"""A network's encoder and decoder, and the paper's dense layers."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from pca2vae.errors import check_amount, check_choice
from pca2vae.models.common.likelihoods import Gaussian, Likelihood, TableLikelihood

CODE_ACTIVATIONS = {"linear": nn.Identity, "relu": nn.ReLU}


class Network(nn.Module):
    """An encoder and a decoder, each a torch module, and a likelihood p(x|z).

    The likelihood says what the decoder's output stands for. By default that is the reconstruction
    itself, and ``likelihood.loss(output, x)`` is the mean squared error. For a table, that loss
    also takes categories and missing values. A VAE's network has ``posterior(x)`` too, which gives
    the mean and the log-variance of q(z|x).
    """

    def __init__(
        self, encoder: Any = None, decoder: Any = None, likelihood: Likelihood | None = None
    ) -> None:
        super().__init__()
        self.encoder = encoder
        self.decoder = decoder
        self.likelihood = likelihood or Gaussian()

    def encode(self, x: Tensor) -> Tensor:
        """The codes of rows: (rows, features) -> (rows, k)."""
        return self.encoder(self.visible(x)).to(x.dtype)

    def output(self, z: Tensor) -> Tensor:
        """The parameters of p(x|z), such as means or logits: (rows, k) -> (rows, features)."""
        return self.decoder(z)

    def decode(self, z: Tensor) -> Tensor:
        """The reconstruction, which is the mean of p(x|z): (rows, k) -> (rows, features)."""
        return self.likelihood.mean(self.output(z))

    def visible(self, x: Tensor) -> Tensor:
        """The encoder's input. A table's missing values become 0, which is their column's mean."""
        return x.nan_to_num() if isinstance(self.likelihood, TableLikelihood) else x


def check_dense_settings(batch_norm: str, code_activation: str, dropout: float) -> None:
    """Refuse a bad value for one of the choices that the paper leaves open."""
    check_choice("batch_norm", batch_norm, ("before", "after", "none"))
    check_choice("code_activation", code_activation, CODE_ACTIVATIONS)
    check_amount("dropout", dropout, below=1)


def dense_layers(widths: Sequence[int], batch_norm: str, dropout: float) -> nn.Sequential:
    """Hidden layers up to the last width but one, and then a linear layer to the last."""
    layers = hidden_layers(widths[:-1], batch_norm, dropout)
    return layers.append(nn.Linear(widths[-2], widths[-1]))


def hidden_layers(widths: Sequence[int], batch_norm: str, dropout: float) -> nn.Sequential:
    """Linear, BatchNorm and ReLU from each width to the next (section 6)."""
    layers = nn.Sequential()
    for inputs, outputs in pairwise(widths):
        layers.append(nn.Linear(inputs, outputs))
        if batch_norm == "before":
            layers.append(nn.BatchNorm1d(outputs))
        layers.append(nn.ReLU())
        if batch_norm == "after":
            layers.append(nn.BatchNorm1d(outputs))
        if dropout:
            layers.append(Dropout(dropout))
    return layers


class Dropout(nn.Module):
    """``nn.Dropout`` that draws from the fit's generator, and not from torch's global one."""

    generator: torch.Generator | None = None  # set when the fit starts

    def __init__(self, probability: float) -> None:
        super().__init__()
        self.probability = probability

    def forward(self, x: Tensor) -> Tensor:
        """In training, zero some values at random and scale up the rest to keep the mean."""
        if not self.training:
            return x
        uniform = torch.rand(x.shape, generator=self.generator, dtype=torch.float32)
        is_kept = (uniform >= self.probability).to(x.device)
        return x * is_kept / (1 - self.probability)
