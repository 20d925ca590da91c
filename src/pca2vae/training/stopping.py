"""Early stopping: choosing the validation rows, and keeping the weights that do best on them."""

from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from pca2vae.data.preprocessing import chunks

if TYPE_CHECKING:
    from pca2vae.training.run import Run

VALIDATION_CELLS = 2**19  # rows x features that are scored at once, which bounds the memory used
# About how often an annealed fit is validated if it cannot stop early. Each validation costs a
# pass over the validation rows, and then serves only to pick the best weights.
VALIDATIONS_PER_FIT = 15


def split_validation_rows(
    rows: int, n_validation: int, groups: np.ndarray | None, generator: torch.Generator
) -> tuple[Tensor, Tensor]:
    """Split the row numbers at random into training rows and validation rows.

    ``groups`` gives each row's group. The validation rows then grow to take whole groups, up to
    half of all rows.
    """
    order = torch.randperm(rows, generator=generator)
    if groups is not None and len(np.unique(groups)) < rows:
        # Move each row up to where its group first occurs, so that a group's rows are adjacent.
        _, first_positions, group_numbers = np.unique(
            groups[order], return_index=True, return_inverse=True
        )
        positions = first_positions[group_numbers]
        order = order[np.argsort(positions, kind="stable")]
        # Move the cut to the end of the group that it falls in.
        positions = np.sort(positions)
        group_end = np.searchsorted(positions, positions[n_validation - 1], side="right")
        n_validation = min(int(group_end), rows // 2)
    return order[n_validation:], order[:n_validation]


class EarlyStopping:
    """Keeps a run's weights with the lowest validation error, the untrained ones included."""

    def __init__(self, run: "Run") -> None:
        self.model = run.model
        self.network = run.network
        # The noise is drawn once, so that two epochs' errors differ by the weights alone.
        self.batch = run.batch(run.validation_rows, torch.Generator().manual_seed(0))
        self._keep(epoch=0, error=self._validation_error())

    def validate(self, epoch: int, epochs_left: int) -> None:
        """Score the validation rows, and keep the weights if they are the best so far."""
        epochs = epoch + epochs_left
        is_full_length = self.model.annealed and self.model.patience >= epochs
        if is_full_length and epochs_left % max(1, epochs // VALIDATIONS_PER_FIT):
            return
        error = self._validation_error()
        if error < self.best_error:
            self._keep(epoch, error)

    def _keep(self, epoch: int, error: float) -> None:
        self.best_epoch = epoch
        self.best_error = error
        weights = self.network.state_dict()
        self.best_weights = {name: tensor.clone() for name, tensor in weights.items()}

    @torch.no_grad()
    def _validation_error(self) -> float:
        total = 0.0
        self.network.eval()
        n_rows, n_features = self.batch[0].shape
        for rows in chunks(n_rows, n_features, cells=VALIDATION_CELLS):
            batch = [tensor[rows] for tensor in self.batch]
            total += float(self.model.validation_errors(self.network, *batch).sum())
        self.network.train()
        return total
