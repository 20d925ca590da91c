"""The goal ``predict``: does a linear model on the K numbers predict the label?"""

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

ALL_COLUMNS = Candidate("no reduction", 0)

MAX_TRAINING_ROWS = 20_000  # of the classifier or regression
MAX_CLASSES = 20  # a label with more whole numbers than this is an amount
IMBALANCED_SHARE = 0.8  # with one class above this, accuracy would reward never naming the others
RIDGE_PENALTIES = np.logspace(-2, 4, 7)


class Predict(Goal):
    """Fit logistic or ridge regression to the codes. The model that reduces never sees a label."""

    name = "predict"
    description = (
        "From each model's K numbers, logistic or ridge regression predicted the label of rows "
        "that neither was fitted to."
    )
    how_to_read = "Higher is better, and 1 is perfect."
    mean_baseline_title = "always giving the same answer"
    loss_is_squared_error = False
    needs_labels = True
    needs_decoder = False

    def __init__(self, all_rows: Prepared, dataset: Dataset) -> None:
        super().__init__(all_rows, dataset)
        labels = all_rows.train.labels
        if labels is None or len(set(labels) - {NO_LABEL}) < 2:
            raise UserError("--goal predict needs a label with at least two values. Pass --label.")
        frequencies = pd.Series(labels[labels != NO_LABEL]).value_counts(normalize=True)
        numbers = pd.to_numeric(frequencies.index.str.replace(",", "."), errors="coerce")

        self.task: Regression | Classification
        if _are_amounts(numbers) and not dataset.label_is_categorical:
            self.task = Regression(frequencies, numbers)
        elif len(frequencies) > len(labels) / 2:
            raise UserError("Most labels occur only once, so there are no classes to predict.")
        else:
            self.task = Classification(frequencies)
        self.measure = self.task.measure

    def losses(self, scaled_model: ScaledModel) -> np.ndarray:
        """Each row's loss when its label is predicted from its code."""
        train_codes = scaled_model.codes("train")
        test_codes = scaled_model.codes("test")
        return self._prediction_losses(scaled_model.data, train_codes, test_codes)

    def baseline_losses(self, fold: Prepared) -> dict[Candidate, np.ndarray]:
        """The same predictor on no feature at all, and on every column."""
        X_train = np.nan_to_num(fold.train.X)
        X_test = np.nan_to_num(fold.splits["test"].X)
        blank_train = np.zeros((len(X_train), 1))
        blank_test = np.zeros((len(X_test), 1))
        return {
            MEAN_BASELINE: self._prediction_losses(fold, blank_train, blank_test),
            ALL_COLUMNS: self._prediction_losses(fold, X_train, X_test),
        }

    def to_score(self, loss: float) -> float:
        """The accuracy, or R²."""
        return 1 - loss

    def _prediction_losses(
        self, fold: Prepared, X_train: np.ndarray, X_test: np.ndarray
    ) -> np.ndarray:
        train_labels = pd.Series(fold.train.labels)
        test_labels = pd.Series(fold.splits["test"].labels)
        labelled = np.flatnonzero(train_labels != NO_LABEL)
        labelled = labelled[subsample(len(labelled), MAX_TRAINING_ROWS)]

        # One scale for all features, so that a faint one is not magnified.
        mean = X_train.mean(axis=0)
        scale = np.sqrt(X_train.var(axis=0).mean()) or 1
        X_train = (X_train[labelled] - mean).astype(np.float64) / scale
        X_test = (X_test - mean).astype(np.float64) / scale
        return self.task.losses(X_train, train_labels[labelled], X_test, test_labels)


def _are_amounts(distinct_labels: pd.Index) -> bool:
    """Whether labels, read as numbers with NaN for text, are amounts rather than classes."""
    if distinct_labels.isna().any() or len(distinct_labels) <= 2:
        return False
    has_fractions = (distinct_labels % 1 != 0).any()
    return bool(has_fractions or len(distinct_labels) > MAX_CLASSES)


class Regression:
    """Ridge regression. ``numbers`` are the values of the labels that index ``frequencies``."""

    measure = "R²"

    def __init__(self, frequencies: pd.Series, numbers: pd.Index) -> None:
        self.number_of_label = dict(zip(frequencies.index, numbers, strict=True))
        self.variance = np.cov(numbers, aweights=frequencies, ddof=0)

    def losses(
        self, X_train: np.ndarray, y_train: pd.Series, X_test: np.ndarray, y_test: pd.Series
    ) -> np.ndarray:
        """Squared errors over the label's variance, whose mean is 1 - R²."""
        from sklearn.linear_model import RidgeCV  # slow to import, and only this goal needs it

        ridge = RidgeCV(RIDGE_PENALTIES).fit(X_train, y_train.map(self.number_of_label))
        truth = y_test.map(self.number_of_label).to_numpy(float)
        return np.square(ridge.predict(X_test) - truth) / self.variance


class Classification:
    """Logistic regression. Where one class is nearly all, each class is given equal weight."""

    def __init__(self, frequencies: pd.Series) -> None:
        if frequencies.max() > IMBALANCED_SHARE:
            self.measure = "balanced accuracy"
            self.class_weight: str | None = "balanced"
            self.cost_of_mistake = 1 / (len(frequencies) * frequencies)
        else:
            self.measure = "accuracy"
            self.class_weight = None
            self.cost_of_mistake = pd.Series(1.0, frequencies.index)

    def losses(
        self, X_train: np.ndarray, y_train: pd.Series, X_test: np.ndarray, y_test: pd.Series
    ) -> np.ndarray:
        """The cost of each row's mistake, if it has one. The mean is 1 - accuracy."""
        from sklearn.linear_model import LogisticRegression

        if y_train.nunique() > 1:
            classifier = LogisticRegression(class_weight=self.class_weight, tol=1e-3, max_iter=1000)
            predicted = classifier.fit(X_train, y_train).predict(X_test)
        else:
            predicted = np.full(len(X_test), y_train.iloc[0])
        is_wrong = predicted != y_test.to_numpy()
        return is_wrong * y_test.map(self.cost_of_mistake).to_numpy(float)
