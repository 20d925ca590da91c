"""A network that starts as PCA and learns corrections to it."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from pca2vae.data.preprocessing import Preprocessing
from pca2vae.data.schema import Schema
from pca2vae.models.common.factors import impute_em
from pca2vae.models.common.layers import Network
from pca2vae.models.common.likelihoods import squared_error
from pca2vae.models.pca import Spectrum, decompose

# The least variance of a component, as a share of the first one's. Dividing by less would give a
# new row a huge score along an axis on which the training rows hardly vary.
MIN_VARIANCE_SHARE = 1e-4
# Keeps 0 / 0 out of the scores of the components that pad a stack, which are all zeros.
MIN_SPREAD = 1e-30

# Adam's settings for refining a code.
REFINE_RATE = 0.1  # in standard deviations of a code unit
REFINE_MEAN_UPDATE = 0.2  # 1 - beta1; a short memory, since there are few steps
REFINE_SQUARE_UPDATE = 0.001  # 1 - beta2
REFINE_EPSILON = 1e-4  # a code whose gradient is far below this stays where it is


class ResidualNetwork(Network):
    """PCA plus two learned corrections, which both start at zero.

    code = PCA's scores + encoder(x), and output = PCA's reconstruction + decoder(code).
    """

    mean: Tensor  # (features,)
    axes: Tensor  # the principal axes: (k, features)
    spread: Tensor  # the standard deviation along each axis: (k,)

    def __init__(self, features: int, k: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("axes", torch.zeros(k, features))
        self.register_buffer("spread", torch.ones(k))

    def start_as_pca(
        self, X: np.ndarray, preprocessing: Preprocessing | None, generator: np.random.Generator
    ) -> None:
        """Fit the PCA to ``X``, after imputing its missing values."""
        schema = preprocessing.schema if preprocessing else Schema()
        self._start_from(decompose(impute_em(X, schema), "svd"))

    def _start_from(self, spectrum: Spectrum) -> None:
        k = len(self.axes)
        # Constant data has no variance at all, and then any scale will do.
        min_variance = (MIN_VARIANCE_SHARE * spectrum.variances[0]) or 1.0
        spread = np.sqrt(np.maximum(spectrum.variances[:k], min_variance))
        _fill_start(self.mean, spectrum.mean)
        _fill_start(self.axes, spectrum.axes[:k])
        _fill_start(self.spread, spread)

    def draw_augmentation(self, x: Tensor, generator: torch.Generator) -> tuple[Tensor, ...]:
        """Draw the random numbers that ``augmented`` needs for the batch ``x``."""
        return ()

    def augmented(self, x: Tensor, *noise: Tensor) -> Tensor:
        """The rows to train on in place of ``x``. A network for images distorts them."""
        return x

    def scores(self, x: Tensor) -> Tensor:
        """PCA's scores, scaled to unit variance: (rows, features) -> (rows, k)."""
        with torch.autocast(x.device.type, enabled=False):
            return (x - self.mean) @ self.axes.mT / self.spread.clamp(min=MIN_SPREAD)

    def projection(self, z: Tensor) -> Tensor:
        """PCA's reconstruction from scaled scores: (rows, k) -> (rows, features)."""
        with torch.autocast(z.device.type, enabled=False):
            return (z * self.spread) @ self.axes + self.mean

    def refined(self, x: Tensor, steps: int) -> Tensor:
        """The encoder's codes, after ``steps`` steps of Adam on each row's reconstruction error.

        The decoder still gets K numbers and nothing else. Each row keeps its best code, so none
        ends worse than it began. The steps are written out, since they are a part of the saved
        model: ``torch.optim`` rounds differently, which would move its codes in the fourth digit.
        """
        z = self.encode(x)
        best_z = z
        best_error = torch.full_like(z[:, :1], torch.inf)
        first_moment = torch.zeros_like(z)
        second_moment = torch.zeros_like(z)
        for step in range(1, steps + 1):
            with torch.enable_grad():
                z = z.detach().requires_grad_()
                error = squared_error(self.decode(z), x)[:, None]
                (gradient,) = torch.autograd.grad(error.sum(), z)
            best_z = torch.where(error < best_error, z, best_z)
            best_error = torch.minimum(error, best_error)

            # Adam: moving averages of the gradient and its square, corrected for starting at 0
            first_moment.lerp_(gradient, REFINE_MEAN_UPDATE)
            second_moment.lerp_(gradient.square(), REFINE_SQUARE_UPDATE)
            mean = first_moment / (1 - (1 - REFINE_MEAN_UPDATE) ** step)
            mean_square = second_moment / (1 - (1 - REFINE_SQUARE_UPDATE) ** step)
            direction = mean / (mean_square.sqrt() + REFINE_EPSILON)
            learning_rate = REFINE_RATE * (1 - step / steps)
            z = z - learning_rate * direction
        return best_z


def _fill_start(buffer: Tensor, values: np.ndarray) -> None:
    """Copy ``values`` to the start of ``buffer``. Data with few rows has fewer than K axes."""
    buffer[: len(values)] = torch.tensor(np.ascontiguousarray(values))


class DenseResidualNetwork(ResidualNetwork):
    """A residual network for tables, whose corrections are dense layers."""

    def __init__(self, features: int, k: int, hidden: Sequence[int]) -> None:
        super().__init__(features, k)
        self.encoder = correction([features, *hidden, k])
        self.decoder = correction([k, *reversed(hidden), features])

    def encode(self, x: Tensor) -> Tensor:
        """PCA's scores plus the encoder's correction."""
        x = self.visible(x)
        return self.scores(x) + self.encoder(x)

    def output(self, z: Tensor) -> Tensor:
        """PCA's reconstruction plus the decoder's correction."""
        return self.likelihood.link(self.projection(z)) + self.decoder(z)


def correction(widths: Sequence[int]) -> nn.Sequential:
    """Dense layers through these widths, whose output is zero until they are trained."""
    layers = smooth_stack(widths[:-1])
    return layers.append(zeroed(nn.Linear(widths[-2], widths[-1])))


def smooth_stack(widths: Sequence[int]) -> nn.Sequential:
    """Linear and SiLU from each width to the next."""
    layers = nn.Sequential()
    for inputs, outputs in pairwise(widths):
        layers.extend([nn.Linear(inputs, outputs), nn.SiLU()])
    return layers


def zeroed(layer: nn.Module) -> nn.Module:
    """Set the layer's weights and biases to zero, and return it."""
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer
