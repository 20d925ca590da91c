"""The Adam optimizer: torch's fused update, without ``torch.optim.Optimizer``.

``torch.optim.Adam(fused=True)`` takes the same steps through the same operator. But it imports
torch's compiler, and avoiding that saves 17% of a short job (4.4 s of CPU time against 5.3 s).
"""

from collections.abc import Iterable

import torch
from torch import Tensor

from pca2vae.training.settings import DEFAULT_BETAS

EPSILON = 1e-8  # torch's default


class Adam:
    """Adam. With ``decoupled`` weight decay it is AdamW.

    Its state exists before the first step, so that a checkpoint can be loaded into it in place.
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
        self.parameters = list(parameters)
        self.weight_decay = weight_decay
        self.decoupled = decoupled
        self.beta1, self.beta2 = betas
        self.first_moments = [torch.zeros_like(tensor) for tensor in self.parameters]
        self.second_moments = [torch.zeros_like(tensor) for tensor in self.parameters]
        self.step_count = torch.zeros((), device=self.parameters[0].device)
        self.step_counts = [self.step_count] * len(self.parameters)  # torch wants one for each
        self._axis_orders = {
            index: sorted(range(tensor.ndim), key=tensor.stride, reverse=True)
            for index, tensor in enumerate(self.parameters)
            if not tensor.is_contiguous()
        }
        self._weight_views = self._in_memory_order([tensor.detach() for tensor in self.parameters])
        self._first_moment_views = self._in_memory_order(self.first_moments)
        self._second_moment_views = self._in_memory_order(self.second_moments)

    def zero_grad(self) -> None:
        """Discard the gradients of the last step."""
        for parameter in self.parameters:
            parameter.grad = None

    def step(self) -> None:
        """Update the parameters from their gradients. A missing gradient counts as zero."""
        gradients = [
            torch.zeros_like(parameter) if parameter.grad is None else parameter.grad
            for parameter in self.parameters
        ]
        self.step_count += 1
        fused_update = torch._fused_adamw_ if self.decoupled else torch._fused_adam_
        with torch.no_grad():
            fused_update(
                self._weight_views,
                self._in_memory_order(gradients),
                self._first_moment_views,
                self._second_moment_views,
                max_exp_avg_sqs=[],
                state_steps=self.step_counts,
                lr=self.learning_rate,
                beta1=self.beta1,
                beta2=self.beta2,
                weight_decay=self.weight_decay,
                eps=EPSILON,
                amsgrad=False,
                maximize=False,
            )

    def _in_memory_order(self, tensors: list[Tensor]) -> list[Tensor]:
        """Views with their axes permuted to be contiguous. torch would copy any other tensor."""
        views = list(tensors)
        for index, axes in self._axis_orders.items():
            views[index] = tensors[index].permute(axes)
        return views

    def state(self) -> dict[str, Tensor]:
        """The tensors that a checkpoint saves and restores in place."""
        tensors = [*self.first_moments, *self.second_moments, *self.step_counts]
        return {f"adam.{index}": tensor for index, tensor in enumerate(tensors)}
