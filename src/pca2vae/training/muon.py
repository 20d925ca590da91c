"""The Muon optimizer (Jordan et al., 2024), for the kernels of convolutions.

A layer's gradient is a matrix, in which a few directions are far stronger than the others. Muon
sets all its singular values to about 1, so that a step moves as far along the weak directions as
along the strong ones. A short run then learns about as much as a much longer one with Adam.
"""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

MOMENTUM_UPDATE = 0.3  # the weight of each gradient in the moving average: 1 - momentum
# The root mean square of a step, in learning rates. Adam's is at most about 1.
STEP_SIZE = 0.8
# A kernel from or to fewer channels reads the pixels or writes them, and is left to Adam.
MIN_CHANNELS = 16

# The polynomial a s + b s^3 + c s^5. Applied so many times, it takes 0.02 <= s <= 1 to about 1.
NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.7750, 2.0315)
NEWTON_SCHULZ_ITERATIONS = 3  # the usual 5 reach weaker directions, but train no better here
MIN_NORM = 1e-12  # keeps a gradient of zeros from being divided by zero


class Muon(torch.optim.Adam):
    """Muon for the inner kernels of a network, and Adam for all its other parameters.

    ``torch.optim.Muon`` takes matrices only, and no kernels. ``settings`` are Adam's, but the
    kernels' weight decay is always decoupled.
    """

    def __init__(self, parameters: Iterable[Tensor], **settings: Any) -> None:
        parameters = list(parameters)
        others = [tensor for tensor in parameters if not _is_inner_kernel(tensor)]
        kernels = [tensor for tensor in parameters if _is_inner_kernel(tensor)]
        super().__init__([{"params": others}, {"params": kernels}], **settings)
        for kernel in kernels:
            # Adam expects a count of steps in every state that it loads.
            self.state[kernel] = {"momentum": torch.zeros_like(kernel), "step": torch.zeros(())}

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        """Update the parameters from their gradients."""
        _, group = self.param_groups
        for kernel in group["params"]:
            momentum = self.state[kernel]["momentum"]
            momentum.lerp_(kernel.grad, MOMENTUM_UPDATE)
            look_ahead = momentum.lerp(kernel.grad, MOMENTUM_UPDATE)  # Nesterov's momentum
            direction = orthogonalized(look_ahead.flatten(1))  # a row for each output channel
            # The entries of an orthogonal matrix are about 1 / sqrt(its longer side).
            scale = STEP_SIZE * math.sqrt(max(direction.shape))
            kernel.mul_(1 - group["lr"] * group["weight_decay"])
            kernel.sub_(direction.view(kernel.shape), alpha=group["lr"] * scale)
            kernel.grad = None  # so that Adam leaves it alone
        super().step()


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
