"""The Adam optimizer: torch's fused update, without ``torch.optim.Optimizer``.

``torch.optim.Adam(fused=True)`` takes the same steps at the same speed. But it imports torch's
compiler, and avoiding that saves 17% of a short job (4.4 s of CPU time against 5.3 s).
"""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.adam import adam


class Adam:
    """Adam with torch's default betas and epsilon. With ``decoupled`` weight decay it is AdamW.

    Its state exists before the first step, so that a checkpoint can be loaded into it in place.
    """

    #: The training loop sets this before each step.
    learning_rate: float

    def __init__(self, parameters: Iterable[Tensor], weight_decay: float, decoupled: bool) -> None:
        self.parameters = list(parameters)
        self.weight_decay = weight_decay
        self.decoupled = decoupled
        self.first_moments = [torch.zeros_like(tensor) for tensor in self.parameters]
        self.second_moments = [torch.zeros_like(tensor) for tensor in self.parameters]
        self.step_counts = [torch.zeros((), device=tensor.device) for tensor in self.parameters]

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
        with torch.no_grad():
            adam(
                params=self.parameters,
                grads=gradients,
                exp_avgs=self.first_moments,
                exp_avg_sqs=self.second_moments,
                max_exp_avg_sqs=[],
                state_steps=self.step_counts,
                fused=True,
                decoupled_weight_decay=self.decoupled,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=self.learning_rate,
                weight_decay=self.weight_decay,
                eps=1e-8,
                maximize=False,
            )

    def state(self) -> dict[str, Tensor]:
        """The tensors that a checkpoint saves and restores in place."""
        tensors = [*self.first_moments, *self.second_moments, *self.step_counts]
        return {f"adam.{index}": tensor for index, tensor in enumerate(tensors)}
