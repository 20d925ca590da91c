"""The base class of every autoencoder's network, and the paper's dense layers."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from pca2vae.models.likelihoods import Gaussian, Likelihood, TableLikelihood
from pca2vae.models.neural.losses import mean_squared_error, squared_error
from pca2vae.training.network import Terms, Trainable

BATCH_NORMS = ("before", "after", "none")  # where BatchNorm stands, relative to the ReLU


class Network(Trainable):
    """An encoder, a decoder and a likelihood p(x|z).

    A subclass writes its whole ``loss``. One that only adds a penalty to the mean squared error
    may instead write ``penalty``, and set ``weight``.
    """

    encoder: nn.Module
    decoder: nn.Module
    #: The factor on the penalty in the loss.
    weight: float = 0.0

    def __init__(self, likelihood: Likelihood | None = None) -> None:
        super().__init__()
        self.likelihood = likelihood or Gaussian()

    def encode(self, x: Tensor) -> Tensor:
        """The codes of rows: (rows, features) -> (rows, k)."""
        return self.encoder(self.visible(x)).to(x.dtype)

    def visible(self, x: Tensor) -> Tensor:
        """The encoder's input. A table's missing values become 0, which is their column's mean."""
        return x.nan_to_num() if isinstance(self.likelihood, TableLikelihood) else x

    def output(self, z: Tensor) -> Tensor:
        """The parameters of p(x|z), such as means or logits: (rows, k) -> (rows, features)."""
        return self.decoder(z)

    def decode(self, z: Tensor) -> Tensor:
        """The reconstruction, which is the mean of p(x|z): (rows, k) -> (rows, features)."""
        return self.likelihood.mean(self.output(z))

    def score(self, x: Tensor, *noise: Any, **unused: Any) -> Tensor:
        """The squared reconstruction error: (rows, features) -> (rows,)."""
        return squared_error(self.decode(self.encode(x)), x)

    def loss(self, x: Tensor, *noise: Any, **unused: Any) -> Terms:
        """The mean squared error plus ``weight`` times the penalty."""
        error, penalty = self(self.visible(x), *noise)
        return Terms(error + self.weight * penalty, reconstruction=error, penalty=penalty)

    def forward(self, x: Tensor, *noise: Tensor) -> tuple[Tensor, Tensor]:
        """The two terms of the default ``loss``: the mean squared error and the penalty."""
        z = self.encode(x)
        return mean_squared_error(self.decode(z), x), self.penalty(x, z, *noise)

    def penalty(self, x: Tensor, z: Tensor, *noise: Tensor) -> Tensor:
        """A number to add to the default ``loss`` of the rows ``x``, whose codes are ``z``."""
        return z.new_zeros(())


class DenseNetwork(Network):
    """The paper's layers: features -> hidden -> k, and their mirror image (section 6).

    ``on_code`` are layers that end the encoder, such as an activation.
    """

    encoder: nn.Sequential
    capturable = True

    def __init__(
        self,
        features: int,
        k: int,
        hidden: Sequence[int],
        batch_norm: str,
        on_code: Sequence[nn.Module] = (),
        likelihood: Likelihood | None = None,
        dropout: float = 0.0,
    ) -> None:
        super().__init__(likelihood)
        self.features = features
        self.k = k
        self.encoder = dense_layers([features, *hidden, k], batch_norm, dropout).extend(on_code)
        self.decoder = dense_layers([k, *reversed(hidden), features], batch_norm, dropout)


def dense_layers(widths: Sequence[int], batch_norm: str, dropout: float) -> nn.Sequential:
    """Hidden layers up to the last width but one, and then a linear layer to the last."""
    layers = hidden_layers(widths[:-1], batch_norm, dropout)
    return layers.append(nn.Linear(widths[-2], widths[-1]))


def hidden_layers(widths: Sequence[int], batch_norm: str, dropout: float) -> nn.Sequential:
    """Linear, BatchNorm and ReLU from each width to the next."""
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

    #: The training run sets this.
    generator: torch.Generator | None = None

    def __init__(self, probability: float) -> None:
        super().__init__()
        self.probability = probability

    def forward(self, x: Tensor) -> Tensor:
        """In training, zero some values at random and scale up the rest to keep the mean."""
        if not self.training:
            return x
        uniform = torch.rand(x.shape, generator=self.generator, device=x.device)
        is_kept = uniform >= self.probability
        return x * is_kept / (1 - self.probability)


def normal(generator: torch.Generator, *shape: int) -> Tensor:
    """Draw standard normal numbers on the generator's device."""
    return torch.randn(shape, generator=generator, device=generator.device)
