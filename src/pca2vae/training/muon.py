"""The Muon optimizer (Jordan et al., 2024), for the kernels of convolutions.

A layer's gradient is a matrix, in which a few directions are far stronger than the others. Muon
sets all its singular values to about 1, so that a step moves as far along the weak directions as
along the strong ones. A short run then learns about as much as a much longer one with Adam.
"""

import math
from collections.abc import Iterable

import torch
from torch import Tensor

from pca2vae.training.adam import Adam
from pca2vae.training.settings import DEFAULT_BETAS

MOMENTUM_UPDATE = 0.3  # the weight of each gradient in the moving average: 1 - momentum
# The root mean square of a step, in learning rates. Adam's is at most about 1.
STEP_SIZE = 0.8
# A kernel from or to fewer channels reads the pixels or writes them, and is left to Adam.
MIN_CHANNELS = 16

# The polynomial a s + b s^3 + c s^5. Applied so many times, it takes 0.02 <= s <= 1 to about 1.
NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.7750, 2.0315)
NEWTON_SCHULZ_ITERATIONS = 3  # the usual 5 reach weaker directions, but train no better here
MIN_NORM = 1e-12  # keeps a gradient of zeros from being divided by zero


class Muon:
    """Muon for the inner kernels of a network, and ``Adam`` for all its other parameters.

    ``decoupled`` and ``betas`` are Adam's. The kernels' weight decay is always decoupled.
    """

    #: The training loop sets this before each step.
    learning_rate: float

    def __init__(
        self,
        parameters: Iterable[Tensor],
        weight_decay: float,
        decoupled: bool,
        betas: tuple[float, float] = DEFAULT_BETAS,
    ) -> None:
        parameters = list(parameters)
        others = [tensor for tensor in parameters if not _is_inner_kernel(tensor)]
        self.adam = Adam(others, weight_decay, decoupled, betas)
        self.weight_decay = weight_decay
        self.kernels = [tensor for tensor in parameters if _is_inner_kernel(tensor)]
        self.momenta = [torch.zeros_like(kernel) for kernel in self.kernels]

    def zero_grad(self) -> None:
        """Discard the gradients of the last step."""
        self.adam.zero_grad()
        for kernel in self.kernels:
            kernel.grad = None

    @torch.no_grad()
    def step(self) -> None:
        """Update the parameters from their gradients."""
        self.adam.learning_rate = self.learning_rate
        self.adam.step()
        for kernel, momentum in zip(self.kernels, self.momenta, strict=True):
            assert kernel.grad is not None
            momentum.lerp_(kernel.grad, MOMENTUM_UPDATE)
            look_ahead = momentum.lerp(kernel.grad, MOMENTUM_UPDATE)  # Nesterov's momentum
            direction = orthogonalized(look_ahead.flatten(1))  # a row for each output channel
            # The entries of an orthogonal matrix are about 1 / sqrt(its longer side).
            scale = STEP_SIZE * math.sqrt(max(direction.shape))
            kernel.mul_(1 - self.learning_rate * self.weight_decay)
            kernel.sub_(direction.view(kernel.shape), alpha=self.learning_rate * scale)

    def state(self) -> dict[str, Tensor]:
        """The tensors that a checkpoint saves and restores in place."""
        momenta = {f"muon.{index}": tensor for index, tensor in enumerate(self.momenta)}
        return self.adam.state() | momenta


def orthogonalized(matrix: Tensor) -> Tensor:
    """About U V^T, where ``matrix`` = U S V^T. Newton-Schulz iteration is faster than an SVD."""
    a, b, c = NEWTON_SCHULZ_COEFFICIENTS
    x = matrix / matrix.norm().clamp(min=MIN_NORM)  # no singular value is now above 1
    for _ in range(NEWTON_SCHULZ_ITERATIONS):
        # This keeps U and V, and turns each singular value s into a s + b s^3 + c s^5.
        gram = x @ x.T
        polynomial = torch.addmm(gram, gram, gram, beta=b, alpha=c)  # b gram + c gram^2
        x = torch.addmm(x, polynomial, x, beta=a)  # a x + polynomial x
    return x


def _is_inner_kernel(parameter: Tensor) -> bool:
    """A kernel has the shape (output channels, input channels, height, width)."""
    return parameter.ndim == 4 and min(parameter.shape[:2]) >= MIN_CHANNELS
