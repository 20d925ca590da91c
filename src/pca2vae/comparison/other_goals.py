"""The goals ``compress``, ``predict`` and ``outliers``. The models of ``--models`` take these."""

import numpy as np
import pandas as pd

from pca2vae.comparison.losses import ALL_COLUMNS, MEAN_BASELINE, Candidate
from pca2vae.comparison.structure import Goal, Losses
from pca2vae.data.dataset import Dataset
from pca2vae.data.prepared import Prepared
from pca2vae.data.preprocessing import chunks
from pca2vae.data.split import subsample
from pca2vae.errors import UserError
from pca2vae.io.options import NO_LABEL
from pca2vae.metrics.scaled_model import ScaledModel, mean_of_observed

MAX_TRAINING_ROWS = 20_000  # of a classifier, a regression or an outlier detector

MAX_CLASSES = 20  # a label with more whole numbers than this is an amount
IMBALANCED_SHARE = 0.8  # with one class above this, accuracy would reward never naming the others
RIDGE_PENALTIES = np.logspace(-2, 4, 7)

MIN_OUTLIERS = 5
NEIGHBOUR_RANK = 50  # the neighbour whose distance is a baseline's score


class Compress(Goal):
    """Encode a held-out row and decode it again, as the paper does."""

    name = "compress"
    description = (
        "Each model reconstructed rows that it was not fitted to. A gain here need not mean "
        "structure, since a network can fold even noise into few numbers."
    )
    measure = "reconstruction error"
    has_best_k = False
    min_tolerance = 0.01

    def losses(self, scaled_model: ScaledModel) -> Losses:
        """Each row's mean squared reconstruction error."""
        fold = scaled_model.data
        X = fold.splits["test"].X
        codes = scaled_model.codes("test")
        return Losses(scaled_model.row_errors(X, codes, self.error_weights(fold)))

    def baseline_losses(self, fold: Prepared) -> dict[Candidate, Losses]:
        """The same for the mean, which is 0."""
        X = fold.splits["test"].X
        row_losses = []
        for rows in chunks(*X.shape):
            errors = np.square(X[rows], dtype=np.float64) * self.error_weights(fold)
            row_losses.append(mean_of_observed(fold.schema.sum_per_column(errors)))
        return {MEAN_BASELINE: Losses(np.concatenate(row_losses))}


class Predict(Goal):
    """Fit logistic or ridge regression to the codes. The model that reduces never sees a label."""

    name = "predict"
    description = (
        "From each model's K numbers, logistic or ridge regression predicted the label of rows "
        "that neither was fitted to. Higher is better, and 1 is perfect."
    )
    mean_baseline_title = "always giving the same answer"
    loss_is_squared_error = False

    def __init__(self, all_rows: Prepared, dataset: Dataset) -> None:
        super().__init__(all_rows, dataset)
        self.shares = _label_shares(dataset)
        if len(self.shares) < 2:
            raise UserError("--goal predict needs a label with at least two values. Pass --label.")
        numbers = pd.to_numeric(self.shares.index.str.replace(",", "."), errors="coerce")
        self.number_of_label = pd.Series(numbers, self.shares.index)
        are_numbers = len(numbers) > 2 and not (numbers.hasnans or dataset.label_is_categorical)
        if are_numbers and (len(numbers) > MAX_CLASSES or (numbers % 1 != 0).any()):
            self.measure = "R²"
        elif len(self.shares) > len(dataset.values) / 2:
            raise UserError("Most labels occur only once, so there are no classes to predict.")
        else:
            is_imbalanced = self.shares.max() > IMBALANCED_SHARE
            self.measure = "balanced accuracy" if is_imbalanced else "accuracy"

    def losses(self, scaled_model: ScaledModel) -> Losses:
        """Each row's loss when its label is predicted from its code."""
        codes = scaled_model.codes
        return self._prediction_losses(scaled_model.data, codes("train"), codes("test"))

    def baseline_losses(self, fold: Prepared) -> dict[Candidate, Losses]:
        """The same predictor on a feature that is always zero, and on every column."""
        X_train = np.nan_to_num(fold.train.X)
        X_test = np.nan_to_num(fold.splits["test"].X)
        return {
            MEAN_BASELINE: self._prediction_losses(fold, 0 * X_train[:, :1], 0 * X_test[:, :1]),
            ALL_COLUMNS: self._prediction_losses(fold, X_train, X_test),
        }

    def _prediction_losses(self, fold: Prepared, X_train: np.ndarray, X_test: np.ndarray) -> Losses:
        from sklearn.linear_model import LogisticRegression, RidgeCV  # slow to import

        labelled = np.flatnonzero(fold.train.labels != NO_LABEL)
        labelled = labelled[subsample(len(labelled), MAX_TRAINING_ROWS)]
        y_train = pd.Series(fold.train.labels)[labelled]
        y_test = pd.Series(fold.splits["test"].labels)
        # One scale for all features, so that a faint one is not magnified.
        mean = X_train.mean(axis=0)
        scale = np.sqrt(X_train.var(axis=0).mean()) or 1
        X_train = (X_train[labelled] - mean).astype(np.float64) / scale
        X_test = (X_test - mean).astype(np.float64) / scale

        if self.measure == "R²":
            ridge = RidgeCV(RIDGE_PENALTIES).fit(X_train, y_train.map(self.number_of_label))
            errors = ridge.predict(X_test) - y_test.map(self.number_of_label).to_numpy(float)
            return Losses(errors**2 / np.cov(self.number_of_label, aweights=self.shares, ddof=0))

        is_balanced = self.measure == "balanced accuracy"  # which gives each class equal weight
        predicted = y_train.iloc[0]
        if y_train.nunique() > 1:
            class_weight = "balanced" if is_balanced else None
            classifier = LogisticRegression(class_weight=class_weight, tol=1e-3, max_iter=1000)
            predicted = classifier.fit(X_train, y_train).predict(X_test)
        shares = y_test.map(self.shares).to_numpy(float)  # NaN for a row without a label
        cost = 1 / (shares * len(self.shares) if is_balanced else np.ceil(shares))
        return Losses(cost * (y_test.to_numpy() != predicted))


def _label_shares(dataset: Dataset) -> pd.Series:
    """Each label's share of the labelled rows."""
    labels = pd.Series([] if dataset.labels is None else dataset.labels, dtype=object)
    return labels[labels != NO_LABEL].value_counts(normalize=True).sort_index()


class Outliers(Goal):
    """Rank held-out rows by reconstruction error. The commonest label marks the normal rows."""

    name = "outliers"
    description = (
        "Each model ranked rows that it was not fitted to by their reconstruction error. The AUC "
        "is the chance that a labelled outlier ranks above a normal row."
    )
    measure = "AUC"
    mean_baseline_title = "chance"
    loss_is_squared_error = False

    def __init__(self, all_rows: Prepared, dataset: Dataset) -> None:
        super().__init__(all_rows, dataset)
        shares = _label_shares(dataset)
        self.normal_label = max(shares.index, key=shares.get, default=NO_LABEL)
        labels = np.asarray([] if dataset.labels is None else dataset.labels, dtype=object)
        n_outliers = np.count_nonzero((labels != self.normal_label) & (labels != NO_LABEL))
        if not MIN_OUTLIERS <= n_outliers <= len(labels) / 2:
            raise UserError(
                "--goal outliers needs a --label whose commonest value marks the normal rows, and "
                f"at least {MIN_OUTLIERS} other rows. Without labels, run `pca2vae outliers`."
            )

    def losses(self, scaled_model: ScaledModel) -> Losses:
        """Each row's part in 1 - AUC."""
        X = self._unscreened_test_rows(scaled_model.data)
        scores = scaled_model.row_errors(X, scaled_model.encode(X))
        return self._ranking_losses(scaled_model.data, scores)

    def baseline_losses(self, fold: Prepared) -> dict[Candidate, Losses]:
        """The same for a constant score, and for two usual outlier detectors."""
        from sklearn.ensemble import IsolationForest  # slow to import, and only this goal needs it
        from sklearn.neighbors import NearestNeighbors

        X_train = np.nan_to_num(fold.train.X[subsample(len(fold.train.X), MAX_TRAINING_ROWS)])
        X_test = np.nan_to_num(self._unscreened_test_rows(fold))
        forest = IsolationForest(random_state=0).fit(X_train)
        n_neighbors = min(NEIGHBOUR_RANK, len(X_train) // 2)
        distances, _ = NearestNeighbors().fit(X_train).kneighbors(X_test, n_neighbors)
        scores = {
            MEAN_BASELINE: np.zeros(len(X_test)),
            Candidate("an isolation forest", 0): -forest.score_samples(X_test),
            Candidate("a neighbour distance", 0): distances[:, -1],
        }
        return {baseline: self._ranking_losses(fold, scores[baseline]) for baseline in scores}

    def _unscreened_test_rows(self, fold: Prepared) -> np.ndarray:
        """The held-out rows with their extreme cells, which are what marks many outliers."""
        values = self.dataset.values[fold.splits["test"].rows]
        return fold.preprocessing.transform(values, keep_missing=True)

    def _ranking_losses(self, fold: Prepared, scores: np.ndarray) -> Losses:
        labels = np.asarray(fold.splits["test"].labels)
        labelled = labels != NO_LABEL
        is_outlier = labels[labelled] != self.normal_label
        row_losses = np.full(len(scores), np.nan)
        if is_outlier.any() and not is_outlier.all():
            row_losses[labelled] = auc_losses(is_outlier, np.nan_to_num(scores[labelled]))
        return Losses(row_losses)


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
