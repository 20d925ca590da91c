"""Imputing missing values with a model's predictions, corrected with the help of similar rows."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import lsq_linear

from pca2vae.data.preprocessing import chunks
from pca2vae.data.schema import Schema
from pca2vae.data.split import subsample

#: Takes rows that may hold NaN, and returns the expected value of every feature.
Predict = Callable[[np.ndarray], np.ndarray]

MIN_ROWS = 50  # fewer rows have no close neighbours, so the model is used alone
MAX_REFERENCE_ROWS = 10_000  # neighbours are sought among this many rows, to bound the time
CALIBRATION_ROWS = 3000  # the corrections are weighted on this many rows, repeated if need be
HIDDEN_SHARE = 0.1  # of their observed values: few, so that the rows stay like the real ones
LARGE_ERROR = 3  # standard deviations; a larger error is weighted down, lest a few decide the fit
DISTANCE_POWERS = (2, 3)  # a neighbour's weight is its squared distance to the minus this power
DISTANCE_OFFSET = 0.003  # added to each squared distance, so that a duplicate's weight is finite


def impute_with_model(X: np.ndarray, predict: Predict) -> np.ndarray:
    """Replace each NaN in the standardized rows ``X`` with the model's prediction."""
    return np.where(np.isnan(X), predict(X), X)


def impute_with_neighbours(X: np.ndarray, predict: Predict, schema: Schema) -> np.ndarray:
    """Replace each NaN in the standardized rows ``X`` with a prediction that neighbours correct.

    A code of K numbers cannot hold all the local structure of a table, but similar rows show it.
    Their corrections are weighted by hiding observed values and predicting them, so a correction
    that does not help gets a weight of zero.
    """
    missing = np.isnan(X)
    if len(X) < MIN_ROWS or not missing.any():
        return impute_with_model(X, predict)

    prediction = predict(X)
    neighbours = Neighbours(np.where(missing, prediction, X), predict)
    weights = _fit_correction_weights(X, predict, neighbours, schema)

    incomplete_rows = np.flatnonzero(missing.any(axis=1))
    for chunk in chunks(len(incomplete_rows), X.shape[1]):
        rows = incomplete_rows[chunk]
        prediction[rows] += neighbours.corrections(X[rows], rows, prediction[rows]) @ weights
    return np.where(missing, prediction, X)


class Neighbours:
    """A table's rows, imputed by the model alone, as a source of corrections to its predictions."""

    def __init__(self, complete: np.ndarray, predict: Predict) -> None:
        self.predict = predict
        self.reference_rows = subsample(len(complete), MAX_REFERENCE_ROWS)
        self.reference = complete[self.reference_rows]
        self.centre = predict(self.reference.mean(axis=0, keepdims=True))

    def corrections(self, X: np.ndarray, rows: np.ndarray, prediction: np.ndarray) -> np.ndarray:
        """Candidate changes to ``prediction``: (rows, features) -> (rows, features, corrections).

        Each distance power gives two. One moves the prediction to the neighbours' mean. The other
        also adds what the model predicts from the row's difference from that mean. ``rows`` holds
        the index in the table of each row of ``X``.
        """
        corrections = []
        for local_mean in self._local_means(X, rows):
            # The model expects whole rows, so the difference is given to it around the centre.
            adjusted_mean = local_mean + self.predict(X - local_mean + self.centre) - self.centre
            corrections.append(local_mean - prediction)
            corrections.append(adjusted_mean - prediction)
        return np.stack(corrections, axis=-1)

    def _local_means(self, X: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Distance-weighted means of the other rows: (distance powers, rows, features)."""
        means = np.empty((len(DISTANCE_POWERS), *X.shape), np.float32)
        reference_squares = np.square(self.reference)
        for chunk in chunks(len(X), len(self.reference)):
            distances = _mean_squared_distances(X[chunk], self.reference, reference_squares)
            distances += DISTANCE_OFFSET
            is_same_row = rows[chunk, None] == self.reference_rows
            distances[is_same_row] = np.inf
            closeness = distances.min(axis=1, keepdims=True) / distances
            for index, power in enumerate(DISTANCE_POWERS):
                weights = closeness**power
                means[index, chunk] = weights @ self.reference / weights.sum(axis=1, keepdims=True)
        return means


def _mean_squared_distances(
    X: np.ndarray, reference: np.ndarray, reference_squares: np.ndarray
) -> np.ndarray:
    """Mean squared differences over each row's observed features: (rows, reference rows)."""
    observed = (~np.isnan(X)).astype(np.float32)
    X = np.nan_to_num(X)
    # sum (x - y)^2 = sum x^2 - 2 x.y + sum y^2, each sum over the features that x has
    row_squares = np.square(X).sum(axis=1, keepdims=True)
    sums = row_squares - 2 * X @ reference.T + observed @ reference_squares.T
    n_observed = observed.sum(axis=1, keepdims=True)
    return sums.clip(min=0) / n_observed.clip(min=1)


def _fit_correction_weights(
    X: np.ndarray, predict: Predict, neighbours: Neighbours, schema: Schema
) -> np.ndarray:
    """The weight in [0, 1] of each correction that best predicts observed values when hidden."""
    rows = np.resize(subsample(len(X), CALIBRATION_ROWS), CALIBRATION_ROWS)
    truth = X[rows]
    n_columns = len(schema.levels) or X.shape[1]
    hidden_columns = np.random.default_rng(0).random((len(rows), n_columns)) < HIDDEN_SHARE
    hidden = schema.repeat_per_feature(hidden_columns) & ~np.isnan(truth)
    masked = np.where(hidden, np.nan, truth)

    prediction = predict(masked)
    corrections = neighbours.corrections(masked, rows, prediction)[hidden]  # (values, corrections)
    residuals = (truth - prediction)[hidden]  # (values,)

    largest_correction = np.abs(corrections).max(axis=1, initial=0)
    correction_excess = np.maximum(1, largest_correction / LARGE_ERROR)
    residual_excess = np.maximum(1, np.abs(residuals) / LARGE_ERROR)
    damping = 1 / correction_excess / residual_excess
    # minimize || damping * (corrections @ weights - residuals) ||^2
    solution = lsq_linear(
        corrections.astype(float) * damping[:, None],
        residuals.astype(float) * damping,
        bounds=(0, 1),
    )
    return solution.x
