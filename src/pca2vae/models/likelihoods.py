"""p(x|z): how a decoder's output accounts for a row (sections 4.3 and 5.1)."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pca2vae.data.preprocessing import Preprocessing
from pca2vae.models.neural.losses import mean_squared_error

LOG_2PI = math.log(2 * math.pi)
MIN_VARIANCE = 1e-6
MIN_CHANCE = 1e-3  # of a level, where a linear model gives it none or less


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

    def output_for(self, mean: Tensor) -> Tensor:
        """An output that has this ``mean``, for a network that starts from a linear model."""
        return mean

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


class Squashed(Gaussian):
    """A Gaussian around the sigmoid or the tanh of the output."""

    def __init__(self, squash: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.squash = squash

    def nll(self, output: Tensor, x: Tensor) -> Tensor:
        return super().nll(self.mean(output), x)

    def loss(self, output: Tensor, x: Tensor, counted: Tensor | None = None) -> Tensor:
        return super().loss(self.mean(output), x, counted)

    def mean(self, output: Tensor) -> Tensor:
        return self.squash(output)


class FittedGaussian(Gaussian):
    """A Gaussian whose variance is set from the data, and so is saved with the weights."""

    variance: Tensor

    def __init__(self, variance: float = 0.5) -> None:
        Likelihood.__init__(self)
        self.register_buffer("variance", torch.tensor(variance))


class LearnedGaussian(FittedGaussian):
    """A Gaussian whose variance is the one that fits best: the mean squared error itself.

    Adam's steps of 0.001 would need thousands of epochs to get there, so it is set directly, and
    averaged for later use.
    """

    def loss(self, output: Tensor, x: Tensor, counted: Tensor | None = None) -> Tensor:
        error = mean_squared_error(output, x, counted)
        share = 1.0 if counted is None else counted.mean().clamp(min=1e-9)
        variance = (error.detach() / share).clamp(min=MIN_VARIANCE)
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


class Table(Likelihood):
    """A row of a table: a softmax over each category's levels (section 4.3), ``numbers`` for
    the other columns, and nothing for a gap. Levels come and go in the model's scaled units."""

    member: Tensor
    is_level: Tensor
    offset: Tensor
    scale: Tensor

    def __init__(self, numbers: Likelihood, preprocessing: Preprocessing) -> None:
        super().__init__()
        self.numbers, schema = numbers, preprocessing.schema
        self.mixed = bool(schema.levels)
        if self.mixed:
            categories = np.eye(len(schema.levels))[[bool(levels) for levels in schema.levels]]
            constants = {
                "member": schema.repeat_per_feature(categories),  # (categories, features)
                "is_level": schema.is_one_hot,
                "offset": preprocessing.offset,
                "scale": preprocessing.scale,
            }
            for name, value in constants.items():
                self.register_buffer(name, torch.tensor(value).float(), persistent=False)

    def nll(self, output: Tensor, x: Tensor) -> Tensor:
        seen, x = ~x.isnan(), x.nan_to_num()
        cells = self.numbers.nll(output, x)
        return seen * (
            self._by_kind(self._cross_entropy(output, x), cells) if self.mixed else cells
        )

    def loss(self, output: Tensor, x: Tensor, counted: Tensor | None = None) -> Tensor:
        seen = (~x.isnan()).to(x.dtype)
        counted, x = seen if counted is None else seen * counted, x.nan_to_num()
        if not self.mixed:
            return self.numbers.loss(output, x, counted)
        levels = (self._cross_entropy(output.to(x.dtype), x) * counted * self.is_level).mean()
        return levels + self.numbers.loss(output, x, counted * (1 - self.is_level))

    def mean(self, output: Tensor) -> Tensor:
        if not self.mixed:
            return self.numbers.mean(output)
        chances = self._log_softmax(output).exp()
        scaled = (chances - self.offset) / self.scale.where(self.scale > 0, torch.inf)
        return self._by_kind(scaled, self.numbers.mean(output))

    def output_for(self, mean: Tensor) -> Tensor:
        if not self.mixed:
            return mean
        return self._by_kind((mean * self.scale + self.offset).clamp(min=MIN_CHANCE).log(), mean)

    def sample(self, mean: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        """Levels keep their chances."""
        drawn = self.numbers.sample(mean, generator)
        return np.where(self.is_level.numpy() > 0, mean, drawn) if self.mixed else drawn

    def _by_kind(self, for_levels: Tensor, for_numbers: Tensor) -> Tensor:
        return torch.where(self.is_level > 0, for_levels, for_numbers)

    def _log_softmax(self, output: Tensor) -> Tensor:
        logits = output.to(self.member.dtype).clamp(-30, 30)
        with torch.autocast(output.device.type, enabled=False):
            return logits - (logits.exp() @ self.member.T).log() @ self.member

    def _cross_entropy(self, output: Tensor, x: Tensor) -> Tensor:
        return -(x * self.scale + self.offset) * self._log_softmax(output)
