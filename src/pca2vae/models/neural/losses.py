"""Squared errors (section 4.1)."""

from torch import Tensor
from torch.nn import functional


def squared_error(x_hat: Tensor, x: Tensor) -> Tensor:
    """||x - x_hat||^2 over the cells that are no gaps: (..., features) -> (...)."""
    return ((x_hat - x.nan_to_num()).square() * ~x.isnan()).sum(dim=-1)


def mean_squared_error(x_hat: Tensor, x: Tensor, counted: Tensor | None = None) -> Tensor:
    """The mean of (x - x_hat)^2 over rows and features, with 0 for cells not ``counted``."""
    if counted is None:
        return functional.mse_loss(x_hat.to(x.dtype), x)  # one pass over the output
    return ((x_hat - x).square() * counted).mean()
