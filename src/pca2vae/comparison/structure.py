"""What every goal has, and the default goal for a table: do K numbers predict hidden values?"""

from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd

from pca2vae.comparison.losses import MEAN_BASELINE, Candidate
from pca2vae.data.dataset import Dataset
from pca2vae.data.prepared import Prepared, Split
from pca2vae.data.split import subsample
from pca2vae.metrics.scaled_model import ScaledModel, mean_of_observed

N_ROUNDS = 5  # each round hides a fifth of a row's columns, so that each is hidden once
N_PATTERNS = 16  # ways to assign the columns to rounds. Rows with one pattern share their algebra

# A large split is scored on a sample of about so many cells, within these numbers of rows.
SCORED_CELLS = 1_000_000
MIN_SCORED_ROWS = 500
MAX_SCORED_ROWS = 5000

RIDGE_PENALTY = 1e-6  # of a regressor's sum of squares. It keeps a constant one from failing


class Losses(NamedTuple):
    """The loss of each held-out row, or NaN if it is not scored, and perhaps of each column."""

    rows: np.ndarray
    columns: np.ndarray = np.empty(0)


class Goal:
    """What a reduction is for. It gives each held-out row a loss, and lower is better.

    all_rows: every row, standardized. Its scale is the unit of the errors of every fold.
    dataset: the same rows as they were read, with any extreme cells still in.
    """

    name: ClassVar[str]
    #: For the summary: how a model is tested, what its score is called, and the mean baseline.
    description: ClassVar[str]
    measure: str
    mean_baseline_title = "each column's mean"

    #: Whether the loss is a squared error, which a single row can dominate. Otherwise it is
    #: 1 - a score on the label, by which the folds are then stratified.
    loss_is_squared_error = True
    #: Whether the loss stops falling at some K, so that this K can be searched for.
    has_best_k = True
    #: Two K are always as good if their losses differ by this share of the mean baseline's.
    min_tolerance = 0.002
    linear_model = "pca"
    #: The one network that can take this goal's test. None lets those of ``--models`` take it.
    network_model: str | None = None

    def __init__(self, all_rows: Prepared, dataset: Dataset) -> None:
        self.all_rows = all_rows
        self.dataset = dataset

    def losses(self, scaled_model: ScaledModel) -> Losses:
        """The model's losses on the held-out rows of its data."""
        raise NotImplementedError

    def baseline_losses(self, fold: Prepared) -> dict[Candidate, Losses]:
        """The same for each method that reduces nothing. The mean baseline is always among them."""
        raise NotImplementedError

    def to_score(self, loss: float) -> float:
        """A mean loss as the score that ``measure`` names."""
        return loss if self.loss_is_squared_error else 1 - loss

    def error_weights(self, fold: Prepared) -> np.ndarray:
        """What turns squared errors in one fold's units into those of all rows: (features,)."""
        common_scale = self.all_rows.preprocessing.scale
        divisor = np.where(common_scale > 0, common_scale, np.inf)  # a constant has no error
        return np.square(fold.preprocessing.scale / divisor)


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
    # What tells rows apart can be a tiny share of the variance, as in spectra. So a small error is
    # not good enough while it still falls, and only rounding is excused.
    min_tolerance = 1e-9
    linear_model = "ppca"  # factor analysis
    network_model = "masked"

    def losses(self, scaled_model: ScaledModel) -> Losses:
        """The mean squared errors of the cells, each predicted while it was hidden."""
        return self.score(scaled_model.data, scaled_model)

    def baseline_losses(self, fold: Prepared) -> dict[Candidate, Losses]:
        """The same without a model."""
        return {MEAN_BASELINE: self.score(fold, None)}

    def score(self, fold: Prepared, model: ScaledModel | None) -> Losses:
        """The losses of a model, or of the baseline, on a sample of the held-out rows."""
        X = fold.splits["test"].X
        rows = _rows_to_score(X)
        errors = np.square(self.predict(fold, rows, model) - X[rows], dtype=np.float64)
        cell_losses = fold.schema.sum_per_column(errors * self.error_weights(fold))
        row_losses = np.full(len(X), np.nan)
        row_losses[rows] = mean_of_observed(cell_losses)
        return Losses(row_losses, mean_of_observed(cell_losses, axis=0))

    def predict(self, fold: Prepared, rows: np.ndarray, model: ScaledModel | None) -> np.ndarray:
        """The prediction of these held-out rows: (rows, features). A column's mean is 0."""
        X = fold.splits["test"].X[rows]
        return _predict_hidden(model, X) if model else np.zeros_like(X)


def _rows_to_score(X: np.ndarray) -> np.ndarray:
    """All rows or, of very many, the same sample for every model."""
    n_scored = np.clip(SCORED_CELLS // X.shape[1], MIN_SCORED_ROWS, MAX_SCORED_ROWS)
    return subsample(len(X), int(n_scored))


def _predict_hidden(model: ScaledModel, X: np.ndarray) -> np.ndarray:
    """Each value as the model predicts it while it is hidden. Every model gets the same masks."""
    schema = model.data.schema
    n_columns = len(schema.levels) or X.shape[1]
    in_order = np.tile(np.arange(n_columns) % N_ROUNDS, (N_PATTERNS, 1))
    patterns = np.random.default_rng(0).permuted(in_order, axis=1).astype(np.int8)
    round_of_cell = schema.repeat_per_feature(patterns[np.arange(len(X)) % N_PATTERNS])
    rounds = range(min(N_ROUNDS, n_columns))
    return model.predict_hidden(X, [round_of_cell == number for number in rounds])


class StructureOverTime(Structure):
    """Do the other columns say anything that a column's last known value does not?

    Unrelated series that wander look related over any period, and a network can learn their joint
    path. So every prediction is given that value, as in an autoregressive distributed-lag model:

        x[t] = a x[t-1] + b m[t] + c m[t-1] + constant

    Here m is the model's prediction of the column from the other columns. The coefficients are
    fitted for each column on the training rows. The baseline has no m.
    """

    description = (
        "Each model was shown later rows with some values left out, and each column's last known "
        "value, and predicted the values that were left out."
    )
    mean_baseline_title = "the last known value"

    def __init__(self, all_rows: Prepared, dataset: Dataset) -> None:
        super().__init__(all_rows, dataset)
        assert dataset.times is not None
        self.last_known = last_known_values(all_rows.train.X, dataset.times, dataset.groups)

    def predict(self, fold: Prepared, rows: np.ndarray, model: ScaledModel | None) -> np.ndarray:
        """A regression for each feature, fitted on the training rows that have it."""
        train_rows = _rows_to_score(fold.train.X)
        targets = fold.train.X[train_rows]
        regressors = self._regressors(fold, fold.train, train_rows, model)
        regressors *= ~np.isnan(targets)[..., None]
        # (A^T A + penalty) coefficients = A^T y
        gram = np.einsum("nfi,nfj->fij", regressors, regressors)
        moments = np.einsum("nfi,nf->fi", regressors, np.nan_to_num(targets))
        penalty = RIDGE_PENALTY * len(targets) * np.eye(regressors.shape[-1])
        coefficients = np.linalg.solve(gram + penalty, moments[..., None])[..., 0]
        return (self._regressors(fold, fold.splits["test"], rows, model) * coefficients).sum(-1)

    def _regressors(
        self, fold: Prepared, split: Split, rows: np.ndarray, model: ScaledModel | None
    ) -> np.ndarray:
        """1, x[t-1], m[t] and m[t-1]: (rows, features, regressors)."""
        assert split.rows is not None
        previous = self.last_known[split.rows[rows]]
        previous = fold.preprocessing.convert(previous, self.all_rows.preprocessing)
        previous = np.nan_to_num(previous)  # before a series' first value, the mean
        regressors = [np.ones_like(previous), previous]
        if model:
            regressors += [_predict_hidden(model, split.X[rows]), _predict_hidden(model, previous)]
        return np.stack(regressors, axis=-1, dtype=np.float64)


def last_known_values(X: np.ndarray, times: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """For each cell, the latest value of its column in the earlier rows of its group, or NaN."""
    in_time_order = np.argsort(times, kind="stable")
    series = np.zeros(len(X)) if groups is None else groups[in_time_order]
    table = pd.DataFrame(X[in_time_order], index=in_time_order)
    earlier = table.groupby(series).ffill().groupby(series).shift(1)
    return earlier.sort_index().to_numpy()
