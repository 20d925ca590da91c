"""p(x|z): how a decoder's output accounts for a row (sections 4.3 and 5.1)."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pca2vae.models.neural.losses import mean_squared_error

LOG_2PI = math.log(2 * math.pi)
LEAST_VARIANCE = 1e-6


class Likelihood(nn.Module):
    """Outputs and rows are (..., features)."""

    def nll(self, output: Tensor, x: Tensor) -> Tensor:
        """-log p(x|z) of each cell in nats, with all constants."""
        raise NotImplementedError

    def loss(self, output: Tensor, x: Tensor, counted: Tensor | None = None) -> Tensor:
        """The mean of ``nll`` over a batch's cells, up to a constant. Only ``counted`` add."""
        cells = self.nll(output.to(x.dtype), x)
        return (cells if counted is None else cells * counted).mean()

    def mean(self, output: Tensor) -> Tensor:
        return output

    def sample(self, mean: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        """Rows drawn from the distributions that have this ``mean``."""
        raise NotImplementedError


class Gaussian(Likelihood):
    """N(output, variance). With the variance 1/2, the loss is the mean squared error."""

    variance: float | Tensor

    def __init__(self, variance: float = 0.5) -> None:
        super().__init__()
        self.variance = variance

    def nll(self, output: Tensor, x: Tensor) -> Tensor:
        variance = torch.as_tensor(self.variance).to(x)
        return 0.5 * ((x - output).square() / variance + variance.log() + LOG_2PI)

    def loss(self, output: Tensor, x: Tensor, counted: Tensor | None = None) -> Tensor:
        return mean_squared_error(output, x, counted) / (2 * self.variance)

    def sample(self, mean: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        return mean + math.sqrt(self.variance) * generator.standard_normal(mean.shape, np.float32)


class LearnedGaussian(Gaussian):
    """A Gaussian whose variance is the one that fits best: the mean squared error itself.

    Adam's steps of 0.001 would need thousands of epochs to get there, so it is set directly, and
    averaged for later use.
    """

    variance: Tensor

    def __init__(self, variance: float = 0.5) -> None:
        Likelihood.__init__(self)
        self.register_buffer("variance", torch.tensor(variance))

    def loss(self, output: Tensor, x: Tensor, counted: Tensor | None = None) -> Tensor:
        error = mean_squared_error(output, x, counted)
        share = 1.0 if counted is None else counted.mean().clamp(min=1e-9)
        variance = (error.detach() / share).clamp(min=LEAST_VARIANCE)
        if self.training:
            self.variance.mul_(0.8).add_(0.2 * variance)
        return 0.5 * (error / variance + share * (variance.log() + LOG_2PI))


class Bernoulli(Likelihood):
    """For data in [0, 1]. The output is a logit."""

    def nll(self, output: Tensor, x: Tensor) -> Tensor:
        # -x log p - (1 - x) log(1 - p), with p = sigmoid(output)
        return functional.softplus(output) - x * output

    def mean(self, output: Tensor) -> Tensor:
        return output.sigmoid()

    def sample(self, mean: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        return (generator.random(mean.shape) < mean).astype(mean.dtype)
