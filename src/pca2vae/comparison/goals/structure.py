"""The goal ``structure``: do K numbers predict cells that the model was not shown?"""

from functools import lru_cache

import numpy as np

from pca2vae.comparison.goals.base import Goal
from pca2vae.data.prepared import Prepared
from pca2vae.data.split import subsample
from pca2vae.metrics.scaled_model import ScaledModel, mean_of_observed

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
        "Each model was shown rows that it was not fitted to, with some values left out, and "
        "predicted those values."
    )
    measure = "prediction error"
    has_diminishing_returns = True
    max_k = 128
    linear_model = "ppca"  # factor analysis
    network_model = "masked"

    def losses(self, scaled_model: ScaledModel) -> np.ndarray:
        """Each row's mean squared error over its cells, each predicted while it was hidden."""
        X = scaled_model.data.splits["test"].X
        rows = rows_to_score(X)
        return self.row_losses(scaled_model.data, rows, predict_masked(scaled_model, X[rows]))

    def row_losses(self, fold: Prepared, rows: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """The losses of all held-out rows, from the predictions for some. The others get NaN."""
        X = fold.splits["test"].X
        squared_errors = np.square(predicted - X[rows], dtype=np.float64) * self.error_weights(fold)
        losses = np.full(len(X), np.nan)
        losses[rows] = mean_of_observed(fold.schema.sum_per_column(squared_errors))
        return losses


def rows_to_score(X: np.ndarray) -> np.ndarray:
    """All rows or, of very many, the same sample for every model."""
    n_rows, n_features = X.shape
    n_scored = np.clip(SCORED_CELLS // n_features, MIN_SCORED_ROWS, MAX_SCORED_ROWS)
    return subsample(n_rows, int(n_scored))


def predict_masked(scaled_model: ScaledModel, X: np.ndarray) -> np.ndarray:
    """Each value as the model predicts it while it is hidden: (rows, features)."""
    schema = scaled_model.data.schema
    n_columns = len(schema.levels) or X.shape[1]
    round_of_cell = schema.repeat_per_feature(_assign_rounds(len(X), n_columns))
    rounds = range(min(N_ROUNDS, n_columns))
    return scaled_model.predict_hidden(X, [round_of_cell == number for number in rounds])


def _assign_rounds(n_rows: int, n_columns: int) -> np.ndarray:
    """The round in which each cell is hidden, the same for every model: (rows, columns)."""
    return _round_patterns(min(n_rows, N_PATTERNS), n_columns)[np.arange(n_rows) % N_PATTERNS]


@lru_cache(maxsize=2)  # each model asks for the same patterns, which are slow to draw if wide
def _round_patterns(n_patterns: int, n_columns: int) -> np.ndarray:
    """Random ways to give each round equally many columns: (patterns, columns)."""
    in_order = np.tile(np.arange(n_columns) % N_ROUNDS, (n_patterns, 1))
    return np.random.default_rng(0).permuted(in_order, axis=1).astype(np.int8)
