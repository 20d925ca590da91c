"""The equations of sections 4 and 5."""

import math

import torch
from torch import Tensor
from torch.nn import functional

LOG_2PI = math.log(2 * math.pi)


def squared_error(x_hat: Tensor, x: Tensor) -> Tensor:
    """||x - x_hat||^2: (..., features) -> (...)."""
    return (x_hat - x).square().sum(dim=-1)


def mean_squared_error(x_hat: Tensor, x: Tensor) -> Tensor:
    """The mean of (x - x_hat)^2 over rows and features, in one pass over the output."""
    return functional.mse_loss(x_hat.to(x.dtype), x)


def kl_to_standard_normal(mean: Tensor, log_var: Tensor) -> Tensor:
    """KL(q(z|x) || N(0, I)) in nats: (batch, k) -> (batch,)."""
    # 1/2 sum(mu^2 + sigma^2 - log sigma^2 - 1), section 5.3
    return 0.5 * (mean.square() + log_var.exp() - log_var - 1).sum(dim=-1)


def reparameterize(mean: Tensor, log_var: Tensor, epsilon: Tensor) -> Tensor:
    """z = mu + sigma * epsilon: a draw from q(z|x) that gradients can pass through."""
    return mean + torch.exp(0.5 * log_var) * epsilon


def gaussian_nll(squared_distance: Tensor, variance: Tensor, features: int) -> Tensor:
    """-log N(x; x_hat, variance I) in nats, from ||x - x_hat||^2."""
    return 0.5 * (squared_distance / variance + features * (variance.log() + LOG_2PI))


def bernoulli_nll(logits: Tensor, x: Tensor) -> Tensor:
    """Binary cross-entropy from logits, in nats: (..., features) -> (...)."""
    # -x log p - (1 - x) log(1 - p), with p = sigmoid(logits)
    logits = logits.to(x.dtype)
    return (functional.softplus(logits) - x * logits).sum(dim=-1)
