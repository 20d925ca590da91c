"""The goal ``outliers``: does reconstruction error rank the labelled outliers first?"""

import numpy as np
import pandas as pd

from pca2vae.comparison.candidates import MEAN_BASELINE, Candidate
from pca2vae.comparison.goals.base import Goal
from pca2vae.data.dataset import Dataset
from pca2vae.data.prepared import Prepared
from pca2vae.data.split import subsample
from pca2vae.errors import UserError
from pca2vae.io.options import NO_LABEL
from pca2vae.metrics.scaled_model import ScaledModel

ISOLATION_FOREST = Candidate("an isolation forest", 0)
NEIGHBOUR_DISTANCE = Candidate("a neighbour distance", 0)

MIN_OUTLIERS = 5
MAX_TRAINING_ROWS = 20_000  # of the two baselines
NEIGHBOUR_RANK = 50  # the neighbour whose distance is the score

NEEDS_LABELS = (
    "--goal outliers needs a --label whose commonest value marks the normal rows, and at least "
    f"{MIN_OUTLIERS} other rows. Without labels, run `pca2vae outliers`."
)


class Outliers(Goal):
    """Rank held-out rows by reconstruction error. The commonest label marks the normal rows."""

    name = "outliers"
    description = "Each model ranked rows that it was not fitted to by their reconstruction error."
    how_to_read = "The AUC is the chance that a labelled outlier ranks above a normal row."
    measure = "AUC"
    mean_baseline_title = "chance"
    loss_is_squared_error = False
    needs_labels = True

    def __init__(self, all_rows: Prepared, dataset: Dataset) -> None:
        super().__init__(all_rows, dataset)
        labels = all_rows.train.labels
        if labels is None or (labels == NO_LABEL).all():
            raise UserError(NEEDS_LABELS)
        known_labels = pd.Series(labels[labels != NO_LABEL])
        self.normal_label = known_labels.mode()[0]
        n_outliers = (known_labels != self.normal_label).sum()
        if not MIN_OUTLIERS <= n_outliers <= len(labels) / 2:
            raise UserError(NEEDS_LABELS)

    def losses(self, scaled_model: ScaledModel) -> np.ndarray:
        """Each row's part in 1 - AUC."""
        X = self._unscreened_test_rows(scaled_model.data)
        scores = scaled_model.row_errors(X, scaled_model.encode(X))
        return self._ranking_losses(scaled_model.data, scores)

    def baseline_losses(self, fold: Prepared) -> dict[Candidate, np.ndarray]:
        """The same for a constant score, and for two usual outlier detectors."""
        from sklearn.ensemble import IsolationForest  # slow to import, and only this goal needs it
        from sklearn.neighbors import NearestNeighbors

        X_train = np.nan_to_num(fold.train.X[subsample(len(fold.train.X), MAX_TRAINING_ROWS)])
        X_test = np.nan_to_num(self._unscreened_test_rows(fold))
        forest = IsolationForest(random_state=0).fit(X_train)
        n_neighbors = min(NEIGHBOUR_RANK, len(X_train) // 2)
        distances, _ = NearestNeighbors().fit(X_train).kneighbors(X_test, n_neighbors)
        return {
            MEAN_BASELINE: self._ranking_losses(fold, np.zeros(len(X_test))),
            ISOLATION_FOREST: self._ranking_losses(fold, -forest.score_samples(X_test)),
            NEIGHBOUR_DISTANCE: self._ranking_losses(fold, distances[:, -1]),
        }

    def to_score(self, loss: float) -> float:
        """The AUC."""
        return 1 - loss

    def _unscreened_test_rows(self, fold: Prepared) -> np.ndarray:
        """The held-out rows with their extreme cells, which are what marks many outliers."""
        values = self.dataset.values[fold.splits["test"].rows]
        return fold.preprocessing.transform(values, keep_missing=True)

    def _ranking_losses(self, fold: Prepared, scores: np.ndarray) -> np.ndarray:
        labels = np.asarray(fold.splits["test"].labels)
        labelled = labels != NO_LABEL
        is_outlier = labels[labelled] != self.normal_label
        row_losses = np.full(len(scores), np.nan)
        if is_outlier.any() and not is_outlier.all():
            row_losses[labelled] = auc_losses(is_outlier, np.nan_to_num(scores[labelled]))
        return row_losses


def auc_losses(is_outlier: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """A loss for each row, whose mean is 1 - AUC and whose spread gives DeLong's interval."""
    from scipy.stats import rankdata

    is_normal = ~is_outlier
    ranks = rankdata(scores)
    # A row's rank among all rows, less its rank in its class, counts the other class below it.
    normals_below = ranks[is_outlier] - rankdata(scores[is_outlier])
    outliers_below = ranks[is_normal] - rankdata(scores[is_normal])

    share_misranked = np.empty(len(scores))
    share_misranked[is_outlier] = 1 - normals_below / is_normal.sum()
    share_misranked[is_normal] = outliers_below / is_outlier.sum()

    # The mean is the same in both classes. A row of the rarer class moves it more.
    mean = share_misranked[is_outlier].mean()
    class_frequency = np.where(is_outlier, is_outlier.mean(), 1 - is_outlier.mean())
    return mean + (share_misranked - mean) / class_frequency
