"""The goal ``structure``: do K numbers predict cells that the model was not shown?"""

import numpy as np

from pca2vae.data.split import subsample
from pca2vae.metrics.scaled_model import ScaledModel, mean_of_observed
from pca2vae.selection.goals.base import Goal

N_ROUNDS = 5  # each round hides a fifth of a row's columns, so that each is hidden once
N_PATTERNS = 16  # ways to assign the columns to rounds. Rows with one pattern share their algebra

# A large split is scored on a sample of about so many cells, within these numbers of rows.
SCORED_CELLS = 1_000_000
MIN_SCORED_ROWS = 500
MAX_SCORED_ROWS = 5000


class Structure(Goal):
    """Hide some cells of a held-out row, encode the rest, and predict the hidden ones.

    A network can reconstruct even pure noise better than PCA, by bending its K dimensions through
    more. It cannot predict a cell that it never saw, unless the columns are related.
    """

    name = "structure"
    description = (
        "The test: hide a fifth of a held-out row's cells, and predict them from the K numbers. "
        "The error is in standardized units."
    )
    measure = "error on hidden cells"
    max_k = 128
    linear_model = "ppca"
    network_model = "masked"

    def losses(self, scaled_model: ScaledModel) -> np.ndarray:
        """Each row's mean squared error over its cells, each predicted while it was hidden."""
        fold = scaled_model.data
        X_test = fold.splits["test"].X
        n_rows, n_features = X_test.shape
        n_scored = np.clip(SCORED_CELLS // n_features, MIN_SCORED_ROWS, MAX_SCORED_ROWS)
        scored_rows = subsample(n_rows, int(n_scored))
        X = X_test[scored_rows]

        n_columns = len(fold.schema.levels) or n_features
        round_of_cell = _assign_rounds(len(X), n_columns)
        weights = self.error_weights(fold)
        cell_errors = np.empty((len(X), n_columns))
        for round_number in range(min(N_ROUNDS, n_columns)):
            hidden = round_of_cell == round_number
            X_masked = np.where(fold.schema.repeat_per_feature(hidden), np.nan, X)
            codes = scaled_model.encode(X_masked)
            cell_errors[hidden] = scaled_model.cell_errors(X, codes, weights)[hidden]

        row_losses = np.full(n_rows, np.nan)
        row_losses[scored_rows] = mean_of_observed(cell_errors)
        return row_losses


def _assign_rounds(n_rows: int, n_columns: int) -> np.ndarray:
    """The round in which each cell is hidden, the same for every model: (rows, columns)."""
    in_order = np.tile(np.arange(n_columns) % N_ROUNDS, (N_PATTERNS, 1))
    patterns = np.random.default_rng(0).permuted(in_order, axis=1)
    return patterns[np.arange(n_rows) % N_PATTERNS]
