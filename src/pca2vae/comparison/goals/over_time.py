"""The goal ``structure`` for rows that follow one another in time.

Unrelated series that wander look related over any period, and a network can learn their joint
path. So the question becomes: do the other columns say anything that a column's last known value
does not? Every prediction is given that value, as in an autoregressive distributed-lag model:

    x[t] = a x[t-1] + b m[t] + c m[t-1] + constant

Here m is the model's prediction of the column from the other columns. The coefficients are fitted
for each column on the training rows. The baseline has no m.
"""

import numpy as np
import pandas as pd

from pca2vae.comparison.candidates import MEAN_BASELINE, Candidate
from pca2vae.comparison.goals.structure import Structure, predict_masked, rows_to_score
from pca2vae.data.dataset import Dataset
from pca2vae.data.prepared import Prepared, Split
from pca2vae.metrics.scaled_model import ScaledModel

RIDGE_PENALTY = 1e-6  # of a regressor's sum of squares. It keeps a constant one from failing


class StructureOverTime(Structure):
    """Predict a hidden value from the rest of its row, and from the row before it in its series."""

    description = (
        "Each model was shown later rows with some values left out, and each column's last known "
        "value, and predicted the values that were left out."
    )
    mean_baseline_title = "the last known value"
    has_diminishing_returns = False  # the first components may hold only what the past foretells

    def __init__(self, all_rows: Prepared, dataset: Dataset) -> None:
        super().__init__(all_rows, dataset)
        self.last_known = last_known_values(all_rows.train.X, dataset.times, dataset.groups)

    def losses(self, scaled_model: ScaledModel) -> np.ndarray:
        """Each row's mean squared error."""
        return self._regression_losses(scaled_model.data, scaled_model)

    def baseline_losses(self, fold: Prepared) -> dict[Candidate, np.ndarray]:
        """The same without a model. Where the past says nothing, this is the column's mean."""
        return {MEAN_BASELINE: self._regression_losses(fold, None)}

    def _regression_losses(self, fold: Prepared, scaled_model: ScaledModel | None) -> np.ndarray:
        train = fold.train
        train_rows = rows_to_score(train.X)
        coefficients = _least_squares(
            self._regressors(fold, train, train_rows, scaled_model), train.X[train_rows]
        )
        test = fold.splits["test"]
        rows = rows_to_score(test.X)
        regressors = self._regressors(fold, test, rows, scaled_model)
        return self.row_losses(fold, rows, (regressors * coefficients).sum(axis=-1))

    def _regressors(
        self, fold: Prepared, split: Split, rows: np.ndarray, scaled_model: ScaledModel | None
    ) -> np.ndarray:
        """1, x[t-1], m[t] and m[t-1]: (rows, features, regressors)."""
        assert split.rows is not None
        previous = self.last_known[split.rows[rows]]
        previous = fold.preprocessing.convert(previous, self.all_rows.preprocessing)
        previous = np.nan_to_num(previous)  # before a series' first value, the mean
        regressors = [np.ones_like(previous), previous]
        if scaled_model is not None:
            regressors.append(predict_masked(scaled_model, split.X[rows]))
            regressors.append(predict_masked(scaled_model, previous))
        return np.stack(regressors, axis=-1, dtype=np.float64)


def last_known_values(
    X: np.ndarray, times: np.ndarray | None, groups: np.ndarray | None
) -> np.ndarray:
    """For each cell, the latest value of its column in the earlier rows of its group, or NaN."""
    assert times is not None
    in_time_order = np.argsort(times, kind="stable")
    series = np.zeros(len(X)) if groups is None else groups[in_time_order]
    table = pd.DataFrame(X[in_time_order], index=in_time_order)
    earlier = table.groupby(series).ffill().groupby(series).shift(1)
    return earlier.sort_index().to_numpy()


def _least_squares(regressors: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """A regression for each feature, on the rows that have it: (features, regressors)."""
    regressors = regressors * ~np.isnan(targets)[..., None]
    # (A^T A + penalty) coefficients = A^T y
    gram = np.einsum("nfi,nfj->fij", regressors, regressors)
    moments = np.einsum("nfi,nf->fi", regressors, np.nan_to_num(targets))
    penalty = RIDGE_PENALTY * len(targets) * np.eye(regressors.shape[-1])
    return np.linalg.solve(gram + penalty, moments[..., None])[..., 0]
