"""Early stopping: choosing the validation rows, and keeping the weights that do best on them."""

import numpy as np
import torch
from torch import Tensor

from pca2vae.training.run import TrainingRun


def split_validation_rows(
    rows: int, n_validation: int, groups: np.ndarray | None, generator: torch.Generator
) -> tuple[Tensor, Tensor]:
    """Split the row numbers at random into training rows and validation rows.

    ``groups`` gives each row's group. The validation rows then grow to take whole groups, up to
    half of all rows.
    """
    order = torch.randperm(rows, generator=generator, device=generator.device)
    if groups is not None and len(np.unique(groups)) < rows:
        # Move each row up to where its group first occurs, so that a group's rows are adjacent.
        _, first_positions, group_numbers = np.unique(
            groups[order.cpu()], return_index=True, return_inverse=True
        )
        positions = first_positions[group_numbers]
        order = order[np.argsort(positions, kind="stable")]
        # Move the cut to the end of the group that it falls in.
        positions = np.sort(positions)
        group_end = np.searchsorted(positions, positions[n_validation - 1], side="right")
        n_validation = min(int(group_end), rows // 2)
    return order[n_validation:], order[:n_validation]


class EarlyStopping:
    """Keeps each network's weights with the lowest validation error, the untrained ones included.

    It does nothing for a run with no validation rows. In a stack, a network that is out of
    patience keeps its best weights while the others train on.
    """

    def __init__(self, run: TrainingRun, patience: int) -> None:
        self.run = run
        self.patience = patience
        self.enabled = run.has_validation_rows
        if not self.enabled:
            return
        self.best_weights = {name: tensor.detach().clone() for name, tensor in run.state.items()}
        # A checkpoint stores the errors and the epochs as the two columns of one tensor.
        self._best = torch.stack([run.validation_errors(), torch.zeros(run.n_networks)], dim=1)
        self.best_error = self._best[:, 0]
        self.best_epoch = self._best[:, 1]

    @torch.no_grad()
    def validate(self, epoch: int) -> None:
        """Score the validation rows, and keep the weights of each network that has improved."""
        if not self.enabled:
            return
        errors = self.run.validation_errors()
        is_running = epoch - self.best_epoch <= self.patience
        improved = is_running & (errors < self.best_error)
        if not improved.any():
            return
        self.best_error[improved] = errors[improved]
        self.best_epoch[improved] = epoch
        if improved.all():
            for name, tensor in self.run.state.items():
                self.best_weights[name].copy_(tensor)
        else:  # a stack, whose tensors have a first axis of networks
            networks = improved.nonzero()[:, 0]
            for name, tensor in self.run.state.items():
                self.best_weights[name][networks] = tensor[networks]

    def is_out_of_patience(self, epoch: int) -> bool:
        """Whether no network has improved in the last ``patience`` epochs."""
        return self.enabled and bool((epoch - self.best_epoch >= self.patience).all())

    @torch.no_grad()
    def restore_best_weights(self) -> None:
        """Overwrite the run's weights with the best ones."""
        if self.enabled:
            for name, tensor in self.run.state.items():
                tensor.copy_(self.best_weights[name])

    def split_history(self, history: list[Tensor]) -> list[Tensor]:
        """Each network's history, (epochs, terms), up to where it ran out of patience.

        ``history`` has a tensor of shape (networks, terms) for each epoch.
        """
        histories = torch.stack(history, dim=1).cpu()
        if not self.enabled:
            return list(histories)
        last_epochs = (self.best_epoch + self.patience).clamp(max=len(history)).int().tolist()
        return [terms[:epochs] for terms, epochs in zip(histories, last_epochs, strict=True)]

    def state(self) -> dict[str, Tensor]:
        """The tensors that a checkpoint saves and restores in place."""
        if not self.enabled:
            return {}
        weights = {f"best.{name}": tensor for name, tensor in self.best_weights.items()}
        return weights | {"best": self._best}
