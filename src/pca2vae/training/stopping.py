"""Early stopping on rows set aside from the training rows."""

import torch
from torch import Tensor

from pca2vae.training.learners import Learner


class EarlyStopping:
    """Remembers each member's weights with the lowest score, the untrained ones included.

    A member that is out of patience has ended, although its stack may train on.
    """

    def __init__(self, learner: Learner, patience: int) -> None:
        self.learner, self.patience = learner, patience
        self.weights: dict[str, Tensor] = {}
        if learner.validates:
            self.weights = {name: tensor.detach().clone() for name, tensor in learner.state.items()}
            self.best = torch.stack(
                [learner.scores(), torch.zeros(learner.size)], 1
            )  # score, epoch

    @torch.no_grad()
    def should_stop(self, epoch: int) -> bool:
        if not self.weights:
            return False
        scores, (least, since) = self.learner.scores(), self.best.unbind(dim=1)
        better = (scores < least) & (epoch - since <= self.patience)
        if better.any():
            least[better], since[better] = scores[better], epoch
            members = ... if better.all() else better.nonzero()[:, 0]
            for name, tensor in self.learner.state.items():
                self.weights[name][members] = tensor[members]
        return bool((epoch - since >= self.patience).all())

    @torch.no_grad()
    def finish(self, epochs: int) -> list[int]:
        """Put the best weights back, and say how many epochs each member ran."""
        if not self.weights:
            return [epochs] * self.learner.size
        for name, tensor in self.learner.state.items():
            tensor.copy_(self.weights[name])
        return (self.best[:, 1] + self.patience).clamp(max=epochs).int().tolist()

    def state(self) -> dict[str, Tensor]:
        kept = {f"best.{name}": tensor for name, tensor in self.weights.items()}
        return kept | {"best": self.best} if kept else {}
