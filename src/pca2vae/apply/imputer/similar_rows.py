"""Imputing missing values with a model's predictions, corrected with the help of similar rows."""

import zlib
from collections.abc import Callable
from functools import reduce
from itertools import repeat

import numpy as np
from scipy.optimize import lsq_linear

from pca2vae.data.preprocessing import chunks
from pca2vae.data.schema import Schema
from pca2vae.data.split import subsample

#: Takes rows that may hold NaN, and returns the expected value of every feature.
Predict = Callable[[np.ndarray], np.ndarray]

MIN_ROWS = 50  # fewer rows have no close neighbours, so the model is used alone
MAX_REFERENCE_ROWS = 10_000  # neighbours are sought among this many rows, to bound the time
CALIBRATION_ROWS = 3000  # the corrections' weights are fitted on this many rows, with repeats
HIDDEN_SHARE = 0.1  # of their observed values: few, so that the rows stay like the real ones
LARGE_ERROR = 3  # standard deviations; a larger error gets less weight, so it cannot dominate
DISTANCE_POWERS = (2, 3)  # a neighbour's weight is 1 / (its squared distance) ** power
DISTANCE_OFFSET = 0.003  # added to each squared distance, so that a duplicate's weight is finite
SAME_ROW_DISTANCE = 1e9  # gives no weight, yet is finite in a table whose rows are all the same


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
    neighbours = Neighbours(X, predict)
    weights = _fit_correction_weights(X, predict, neighbours, schema)

    incomplete_rows = np.flatnonzero(missing.any(axis=1))
    for chunk in chunks(len(incomplete_rows), X.shape[1]):
        rows = incomplete_rows[chunk]
        prediction[rows] += neighbours.corrections(X[rows], prediction[rows]) @ weights
    return np.where(missing, prediction, X)


class Neighbours:
    """A table's rows, imputed by the model alone, as a source of corrections to its predictions."""

    def __init__(self, X: np.ndarray, predict: Predict) -> None:
        incomplete = X[subsample(len(X), MAX_REFERENCE_ROWS)]
        self.predict = predict
        self.reference = impute_with_model(incomplete, predict)
        self.reference_hashes = _row_hashes(incomplete)
        self.centre = predict(self.reference.mean(axis=0, keepdims=True))

    def corrections(
        self, X: np.ndarray, prediction: np.ndarray, unmasked: np.ndarray | None = None
    ) -> np.ndarray:
        """Candidate changes to ``prediction``: (rows, features) -> (rows, features, corrections).

        Each distance power gives two corrections. One moves the prediction to the neighbours' mean.
        The other also adds what the model predicts from the row's difference from that mean.

        A row is no neighbour of itself. If values of ``X`` were hidden for a test, ``unmasked``
        holds the rows as they are in the table.
        """
        hashes = _row_hashes(X if unmasked is None else unmasked)
        corrections = []
        for local_mean in self._local_means(X, hashes):
            # The model expects rows and not differences, so the centre is added and then removed.
            adjusted_mean = local_mean + self.predict(X - local_mean + self.centre) - self.centre
            corrections.append(local_mean - prediction)
            corrections.append(adjusted_mean - prediction)
        return np.stack(corrections, axis=-1)

    def _local_means(self, X: np.ndarray, hashes: np.ndarray) -> np.ndarray:
        """Distance-weighted means of the other rows: (distance powers, rows, features)."""
        means = np.empty((len(DISTANCE_POWERS), *X.shape), X.dtype)
        reference_squares = np.square(self.reference)
        for chunk in chunks(len(X), len(self.reference)):
            distances = _mean_squared_distances(X[chunk], self.reference, reference_squares)
            distances += DISTANCE_OFFSET
            distances[hashes[chunk, None] == self.reference_hashes] = SAME_ROW_DISTANCE
            closeness = distances.min(axis=1, keepdims=True) / distances
            for index, power in enumerate(DISTANCE_POWERS):
                weights = reduce(np.multiply, repeat(closeness, power))  # far faster than **
                means[index, chunk] = weights @ self.reference / weights.sum(axis=1, keepdims=True)
        return means


def _row_hashes(X: np.ndarray) -> np.ndarray:
    """A number for each row, which is the same for rows with the same values and gaps: (rows,)."""
    # NaN has several bit patterns, and infinity only one.
    rows = np.where(np.isnan(X), np.inf, X)
    return np.array([zlib.crc32(row.tobytes()) for row in rows])


def _mean_squared_distances(
    X: np.ndarray, reference: np.ndarray, reference_squares: np.ndarray
) -> np.ndarray:
    """Mean squared differences over each row's observed features: (rows, reference rows)."""
    observed = (~np.isnan(X)).astype(X.dtype)
    X = np.nan_to_num(X)
    # sum (x - y)^2 = sum x^2 - 2 x.y + sum y^2, each sum over the features that x has
    sums = observed @ reference_squares.T
    sums -= (2 * X) @ reference.T
    sums += np.square(X).sum(axis=1, keepdims=True)
    sums /= observed.sum(axis=1, keepdims=True).clip(min=1)
    return sums.clip(min=0, out=sums)


def _fit_correction_weights(
    X: np.ndarray, predict: Predict, neighbours: Neighbours, schema: Schema
) -> np.ndarray:
    """Hide some observed values, and fit the corrections' weights, in [0, 1], to predict them."""
    rows = np.resize(subsample(len(X), CALIBRATION_ROWS), CALIBRATION_ROWS)
    truth = X[rows]
    n_columns = len(schema.levels) or X.shape[1]
    hidden_columns = np.random.default_rng(0).random((len(rows), n_columns)) < HIDDEN_SHARE
    hidden = schema.repeat_per_feature(hidden_columns) & ~np.isnan(truth)
    masked = np.where(hidden, np.nan, truth)

    prediction = predict(masked)
    corrections = neighbours.corrections(masked, prediction, truth)[hidden]  # (values, corrections)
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
