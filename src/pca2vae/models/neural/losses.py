"""Squared errors (section 4.1), and the mean over a batch."""

from torch import Tensor
from torch.nn import functional

ROWS_AND_FEATURES = (-2, -1)  # the axes of a batch. A stack has an axis of networks before them


def squared_error(x_hat: Tensor, x: Tensor) -> Tensor:
    """||x - x_hat||^2 over the observed values of ``x``: (..., features) -> (...)."""
    is_observed = ~x.isnan()
    return ((x_hat - x.nan_to_num()).square() * is_observed).sum(dim=-1)


def mean_squared_error(x_hat: Tensor, x: Tensor, counted: Tensor | None = None) -> Tensor:
    """The mean of (x - x_hat)^2 over rows and features.

    ``counted`` is a mask of ones and zeros. A value with a zero enters the mean as an error of 0.
    """
    if counted is None:
        return functional.mse_loss(x_hat.to(x.dtype), x)
    return ((x_hat - x).square() * counted).mean()


def batch_mean(values: Tensor, counted: Tensor | None = None) -> Tensor:
    """The mean over a batch, for each network of a stack: (..., rows, features) -> (...).

    ``counted`` is as in ``mean_squared_error``.
    """
    if counted is not None:
        values = values * counted
    return values.mean(dim=ROWS_AND_FEATURES)
