"""A network that begins as PCA and learns only what PCA leaves."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from pca2vae.data.preprocessing import Preprocessing
from pca2vae.data.schema import Schema
from pca2vae.models.common.factors import impute_em
from pca2vae.models.common.spectrum import Spectrum, decompose
from pca2vae.models.likelihoods import Likelihood
from pca2vae.models.neural.losses import squared_error
from pca2vae.models.neural.network import Network
from pca2vae.training.network import Terms

REFINE_RATE = 0.1  # in deviations of a code unit


class ResidualNetwork(Network):
    """code = PCA's scores + encoder(x), and output = PCA's reconstruction + decoder(code).

    The scores are scaled to unit variance. Both corrections start at zero.
    """

    mean: Tensor
    axes: Tensor
    spread: Tensor

    def __init__(self, features: int, k: int, likelihood: Likelihood | None = None) -> None:
        super().__init__(likelihood)
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("axes", torch.zeros(k, features))
        self.register_buffer("spread", torch.ones(k))

    def start_as_pca(
        self, X: np.ndarray, preprocessing: Preprocessing | None, generator: np.random.Generator
    ) -> None:
        self._start_from(
            decompose(impute_em(X, preprocessing.schema if preprocessing else Schema()), "svd")
        )

    def augmented(self, x: Tensor, *noise: Tensor) -> Tensor:
        return x

    def _start_from(self, spectrum: Spectrum) -> None:
        k, (mean, axes, variances) = (
            len(self.axes),
            (spectrum.mean, spectrum.axes, spectrum.variances),
        )
        # An axis along which the training rows hardly vary must not blow up a new row's score.
        spread = np.sqrt(np.maximum(variances[:k], 1e-4 * variances[0] or 1.0))
        for buffer, value in ((self.mean, mean), (self.axes, axes[:k]), (self.spread, spread)):
            buffer[: len(value)] = torch.tensor(
                np.ascontiguousarray(value)
            )  # few rows have fewer axes

    def loss(self, x: Tensor, *noise: Tensor) -> Terms:
        x = self.augmented(x, *noise)
        error = self.likelihood.loss(self.output(self.encode(x)), x)
        return Terms(error, reconstruction=error)

    def scores(self, x: Tensor) -> Tensor:
        with torch.autocast(x.device.type, enabled=False):
            return (x - self.mean) @ self.axes.T / self.spread.clamp(min=1e-30)  # 0 pads a stack

    def projection(self, z: Tensor) -> Tensor:
        with torch.autocast(z.device.type, enabled=False):
            return (z * self.spread) @ self.axes + self.mean

    def refined(self, x: Tensor, steps: int) -> Tensor:
        """The encoder's code, improved row by row by Adam on the reconstruction error.

        The decoder still gets K numbers and nothing else. No row ends worse than it began.
        """
        z = best = self.encode(x)
        least = torch.full_like(z[:, :1], torch.inf)
        first, second = torch.zeros_like(z), torch.zeros_like(z)
        for step in range(1, steps + 1):
            with torch.enable_grad():
                z = z.detach().requires_grad_()
                error = squared_error(self.decode(z), x)[:, None]
                (gradient,) = torch.autograd.grad(error.sum(), z)
            best, least = torch.where(error < least, z, best), torch.minimum(error, least)
            first.lerp_(gradient, 0.2)
            second.lerp_(gradient.square(), 0.001)
            direction = first / (1 - 0.8**step) / ((second / (1 - 0.999**step)).sqrt() + 1e-4)
            z = z - REFINE_RATE * (1 - step / steps) * direction
        return best


class DenseResidualNetwork(ResidualNetwork):
    def __init__(
        self, features: int, k: int, hidden: Sequence[int], likelihood: Likelihood
    ) -> None:
        super().__init__(features, k, likelihood)
        self.encoder = correction([features, *hidden, k])
        self.decoder = correction([k, *reversed(hidden), features])

    def encode(self, x: Tensor) -> Tensor:
        x = self.visible(x)
        return self.scores(x) + self.encoder(x)

    def output(self, z: Tensor) -> Tensor:
        return self.likelihood.output_for(self.projection(z)) + self.decoder(z)


def correction(widths: Sequence[int]) -> nn.Sequential:
    """Smooth dense layers whose output starts at zero."""
    return smooth_stack(widths[:-1]).append(zeroed(nn.Linear(widths[-2], widths[-1])))


def smooth_stack(widths: Sequence[int]) -> nn.Sequential:
    layers = nn.Sequential()
    for inputs, outputs in pairwise(widths):
        layers.extend([nn.Linear(inputs, outputs), nn.SiLU()])
    return layers


def zeroed(layer: nn.Module) -> nn.Module:
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer
