"""Likelihoods p(x|z): how probable a row is, given the decoder's output (sections 4.3 and 5.1)."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pca2vae.data.preprocessing import Preprocessing

LOG_2PI = math.log(2 * math.pi)
MIN_VARIANCE = 1e-6  # a perfect reconstruction would otherwise have an infinite likelihood
MIN_COUNTED_SHARE = 1e-9  # avoids 0 / 0 in a batch where no value counts
VARIANCE_UPDATE = 0.2  # the weight of each batch in the moving average of a learned variance
MIN_PROBABILITY = 1e-3  # of a level; a linear model can predict 0 or less, which has no logarithm
MAX_LOGIT = 30  # keeps exp(logit) finite and above zero in float32


def squared_error(x_hat: Tensor, x: Tensor) -> Tensor:
    """||x - x_hat||^2 over the observed values of ``x``: (..., features) -> (...)."""
    is_observed = ~x.isnan()
    return ((x_hat - x.nan_to_num()).square() * is_observed).sum(dim=-1)


def batch_mean(values: Tensor, counted: Tensor | None = None) -> Tensor:
    """The mean over a batch, for each network of a stack: (..., rows, features) -> (...).

    ``counted`` is a mask of ones and zeros. A value with a zero enters the mean as 0.
    """
    if counted is not None:
        values = values * counted
    return values.mean(dim=(-2, -1))


class Likelihood(nn.Module):
    """A distribution of rows, whose parameters are the decoder's output.

    Outputs and rows both have the shape (..., features).
    """

    def nll(self, output: Tensor, x: Tensor) -> Tensor:
        """The negative log-likelihood -log p(x|z) of each value in nats, with all constants."""
        raise NotImplementedError

    def loss(self, output: Tensor, x: Tensor, counted: Tensor | None = None) -> Tensor:
        """The ``batch_mean`` of ``nll``, up to a constant."""
        return batch_mean(self.nll(output.to(x.dtype), x), counted)

    def mean(self, output: Tensor) -> Tensor:
        """The mean of p(x|z)."""
        return output

    def link(self, mean: Tensor) -> Tensor:
        """The inverse of ``mean``, as in a generalized linear model: the output with this mean.

        Only a network that starts from a linear model needs it. Its numeric columns are Gaussian,
        for which the link is the identity.
        """
        return mean

    def sample(self, mean: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        """Draw a row from the distribution around each row of ``mean``."""
        raise NotImplementedError


class Gaussian(Likelihood):
    """N(activation(output), variance). With the variance 1/2, its loss is the MSE."""

    variance: float | Tensor

    def __init__(self, variance: float = 0.5, activation: nn.Module | None = None) -> None:
        super().__init__()
        self.variance = variance
        self.activation = activation or nn.Identity()

    def nll(self, output: Tensor, x: Tensor) -> Tensor:
        """Minus the log of the normal density at each value."""
        variance = torch.as_tensor(self.variance, dtype=x.dtype)
        return 0.5 * ((x - self.mean(output)).square() / variance + variance.log() + LOG_2PI)

    def loss(self, output: Tensor, x: Tensor, counted: Tensor | None = None) -> Tensor:
        """The part of the mean ``nll`` that depends on the output."""
        return batch_mean(self.errors(output, x), counted) / (2 * self.variance)

    def errors(self, output: Tensor, x: Tensor) -> Tensor:
        """(x - x_hat)^2 for each value."""
        return functional.mse_loss(self.mean(output).to(x.dtype), x, reduction="none")

    def mean(self, output: Tensor) -> Tensor:
        """The output after its activation."""
        return self.activation(output)

    def sample(self, mean: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        """Add Gaussian noise to ``mean``."""
        return mean + math.sqrt(self.variance) * generator.standard_normal(mean.shape, np.float32)


class FittedGaussian(Gaussian):
    """A Gaussian whose variance is set from the data, and so is saved with the weights."""

    variance: Tensor

    def __init__(self, variance: float = 0.5) -> None:
        super().__init__()
        del self.variance  # a plain number, which a buffer replaces
        self.register_buffer("variance", torch.tensor(variance))


class LearnedGaussian(FittedGaussian):
    """A Gaussian with the maximum-likelihood variance, which is the mean squared error.

    Adam's steps of 0.001 would need thousands of epochs to reach that variance. So each batch
    uses its own, and a moving average of those is kept for use after training.
    """

    def loss(self, output: Tensor, x: Tensor, counted: Tensor | None = None) -> Tensor:
        """The mean ``nll`` at the batch's best variance. In training it updates the average."""
        error = batch_mean(self.errors(output, x), counted)
        counted_share: float | Tensor = 1.0
        if counted is not None:
            counted_share = batch_mean(counted).clamp(min=MIN_COUNTED_SHARE)
        variance = (error.detach() / counted_share).clamp(min=MIN_VARIANCE)
        if self.training:
            self.variance.mul_(1 - VARIANCE_UPDATE).add_(VARIANCE_UPDATE * variance)
        return 0.5 * (error / variance + counted_share * (variance.log() + LOG_2PI))


class Bernoulli(Likelihood):
    """For data in [0, 1]. The output is the logit of the probability of a 1."""

    def nll(self, output: Tensor, x: Tensor) -> Tensor:
        """The binary cross-entropy of each value."""
        # -x log p - (1 - x) log(1 - p), with p = sigmoid(output)
        return functional.softplus(output) - x * output

    def mean(self, output: Tensor) -> Tensor:
        """The probability of a 1."""
        return output.sigmoid()

    def sample(self, mean: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        """Draw ones with the probabilities ``mean``, and zeros otherwise."""
        return (generator.random(mean.shape) < mean).astype(mean.dtype)


class TableLikelihood(Likelihood):
    """The likelihood of a table's row, which may have categories and missing values.

    A category has one feature for each level, and a softmax over them (section 4.3). The numeric
    columns have the likelihood ``numbers``. A missing value adds nothing.

    The features of levels are scaled like all others: x * scale + offset is their 0 or 1.
    """

    member: Tensor  # 1 where a feature is a level of a category: (categories + 1, features)
    is_level: Tensor  # 1 where a feature is a level of any category: (features,)
    offset: Tensor  # (features,)
    scale: Tensor  # (features,)

    def __init__(self, numbers: Likelihood, preprocessing: Preprocessing) -> None:
        super().__init__()
        self.numbers = numbers
        schema = preprocessing.schema
        self.has_categories = bool(schema.levels)
        if not self.has_categories:
            return
        is_category = [bool(levels) for levels in schema.levels]
        category_columns = np.eye(len(schema.levels))[is_category]  # (categories, columns)
        # The last category is empty. With only one, a product by ``member`` would be an outer
        # product, which torch 2.13 cannot compute on CUDA without a C compiler.
        category_columns = np.pad(category_columns, [(0, 1), (0, 0)])
        constants = {
            "member": schema.repeat_per_feature(category_columns),
            "is_level": schema.is_one_hot,
            "offset": preprocessing.offset,
            "scale": preprocessing.scale,
        }
        for name, value in constants.items():
            self.register_buffer(name, torch.tensor(value, dtype=torch.float64), persistent=False)

    def nll(self, output: Tensor, x: Tensor) -> Tensor:
        """The cross-entropy for a level, the ``nll`` of ``numbers`` for a number, 0 if missing."""
        is_observed = ~x.isnan()
        x = x.nan_to_num()
        nll = self.numbers.nll(output, x)
        if self.has_categories:
            nll = self._merge(levels=self._cross_entropy(output, x), numbers=nll)
        return is_observed * nll

    def loss(self, output: Tensor, x: Tensor, counted: Tensor | None = None) -> Tensor:
        """The cross-entropy of the observed levels plus the loss of the observed numbers."""
        is_observed = (~x.isnan()).to(x.dtype)
        counted = is_observed if counted is None else is_observed * counted
        x = x.nan_to_num()
        if not self.has_categories:
            return self.numbers.loss(output, x, counted)
        cross_entropy = self._cross_entropy(output.to(x.dtype), x)
        level_loss = batch_mean(cross_entropy * counted * self.is_level)
        number_loss = self.numbers.loss(output, x, counted * (1 - self.is_level))
        return level_loss + number_loss

    def errors(self, output: Tensor, x: Tensor) -> Tensor:
        """Each number's squared error and each level's cross-entropy. ``x`` must have no NaN."""
        squared_errors = functional.mse_loss(output.to(x.dtype), x, reduction="none")
        if not self.has_categories:
            return squared_errors
        return self._merge(levels=self._cross_entropy(output, x), numbers=squared_errors)

    def mean(self, output: Tensor) -> Tensor:
        """The means of the numbers, and the scaled probabilities of the levels."""
        if not self.has_categories:
            return self.numbers.mean(output)
        probabilities = self._log_softmax(output).exp()
        scale = self.scale.where(self.scale > 0, torch.inf)  # a constant feature is scaled to 0
        scaled = (probabilities - self.offset) / scale
        return self._merge(levels=scaled, numbers=self.numbers.mean(output))

    def link(self, mean: Tensor) -> Tensor:
        """``mean``, with the scaled probabilities of the levels turned into logits."""
        if not self.has_categories:
            return mean
        probabilities = self._unscale(mean).clamp(min=MIN_PROBABILITY)
        return self._merge(levels=probabilities.log(), numbers=mean)

    def sample(self, mean: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        """Draw the numbers. The levels keep their probabilities."""
        samples = self.numbers.sample(mean, generator)
        if not self.has_categories:
            return samples
        return np.where(self.is_level.numpy() > 0, mean, samples)

    def _merge(self, levels: Tensor, numbers: Tensor) -> Tensor:
        """Take the features that are levels from ``levels``, and the others from ``numbers``."""
        return torch.where(self.is_level > 0, levels, numbers)

    def _unscale(self, x: Tensor) -> Tensor:
        return x * self.scale + self.offset

    def _log_softmax(self, output: Tensor) -> Tensor:
        """The log-probability of each level within its category."""
        logits = output.to(self.member.dtype).clamp(-MAX_LOGIT, MAX_LOGIT)
        with torch.autocast(output.device.type, enabled=False):
            # log p_i = logit_i - log sum_j exp(logit_j), over the levels j of i's category
            sums = logits.exp() @ self.member.mT  # (..., categories + 1)
            log_sums = sums.clamp(min=math.exp(-MAX_LOGIT)).log()  # the empty one has 0
            return logits - log_sums @ self.member

    def _cross_entropy(self, output: Tensor, x: Tensor) -> Tensor:
        return -self._unscale(x) * self._log_softmax(output)
