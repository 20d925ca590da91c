"""Averaging several predictions of a value, with the weights that do best on hidden known values.

Let E, (values, predictions), hold the errors. If the weights w sum to 1, the errors of the average
are E w, and their sum of squares is w^T G w, where G = E^T E is the Gram matrix. So the best
weights depend only on G. The G of a column with few hidden values is shrunk towards the table's.
"""

from dataclasses import dataclass, fields
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import nnls

from pca2vae.apply.imputer.similar_rows import LARGE_ERROR

PRIOR_CELLS = 100  # in the shrinkage, the table's G counts as this many hidden values
MIN_SQUARED_ERROR = 1e-12  # keeps the logarithm of a perfect prediction's error finite
GAUSSIAN_KURTOSIS = 3
RIDGE = 1e-6  # of the mean squared error. It gives identical predictions equal weights.
# In a time series, cells are grouped into bands by their distance in rows to a known value, and
# each band has its own weights. A new band starts at each of these distances.
DISTANCE_EDGES = (2, 4, 12, 48)


@dataclass(frozen=True)
class HiddenValues:
    """Hidden known values and their predictions. A category's cell has one value per level."""

    truth: np.ndarray  # (values,)
    predictions: np.ndarray  # (values, predictions)
    column: np.ndarray  # (values,)
    band: np.ndarray  # (values,) of the distance in time to a known value

    @classmethod
    def concatenate(cls, parts: list[Self]) -> Self:
        """All the values of several sets."""
        names = [each.name for each in fields(cls)]
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))

    def errors(self) -> np.ndarray:
        """The errors, (values, predictions). Each row is scaled down to at most LARGE_ERROR."""
        errors = self.predictions - self.truth[:, None]
        excess = np.abs(errors).max(axis=1, keepdims=True) / LARGE_ERROR
        return errors / np.maximum(1, excess)


class ErrorPattern(NamedTuple):
    """G apart from its overall size, in a form that can be averaged over columns."""

    log_sizes: np.ndarray  # (predictions,) of the root mean squared errors, less their mean
    correlations: np.ndarray  # (predictions, predictions)

    @classmethod
    def of(cls, errors: np.ndarray) -> "ErrorPattern":
        """The pattern of (values, predictions) errors."""
        gram = errors.T @ errors / max(1, len(errors)) + MIN_SQUARED_ERROR
        sizes = np.sqrt(gram.diagonal())
        return cls(np.log(sizes) - np.log(sizes).mean(), gram / np.outer(sizes, sizes))

    @classmethod
    def average(cls, patterns: list["ErrorPattern"], weights: list[float]) -> "ErrorPattern":
        """The weighted mean of several patterns."""
        log_sizes, correlations = zip(*patterns, strict=True)
        return cls(np.average(log_sizes, 0, weights), np.average(correlations, 0, weights))

    def gram(self) -> np.ndarray:
        """A multiple of G."""
        sizes = np.exp(self.log_sizes)
        return self.correlations * np.outer(sizes, sizes)


def distance_bands(distance: np.ndarray) -> np.ndarray:
    """The band of each distance to a known value. Band 0 is for a cell next to a known value."""
    return np.digitize(distance, DISTANCE_EDGES)


def fit_weights(hidden: HiddenValues, n_columns: int) -> np.ndarray:
    """The weights of the predictions: (columns, bands, predictions)."""
    errors = hidden.errors()
    order = np.argsort(hidden.column, kind="stable")
    values_by_column = np.split(order, np.searchsorted(hidden.column[order], range(1, n_columns)))
    patterns = [ErrorPattern.of(errors[values]) for values in values_by_column]
    counts = [1.0 + len(values) for values in values_by_column]  # a tiny table may have no value
    table_pattern = ErrorPattern.average(patterns, counts)

    weights = np.empty((n_columns, len(DISTANCE_EDGES) + 1, errors.shape[1]))
    for column, values in enumerate(values_by_column):
        column_pattern = _shrunk_pattern(errors[values], table_pattern)
        weights[column] = best_weights(column_pattern.gram())
        bands = hidden.band[values]
        if bands.any():
            # A band without values keeps the weights of the band before it.
            for band in np.unique(bands):
                band_pattern = _shrunk_pattern(errors[values[bands == band]], column_pattern)
                weights[column, band:] = best_weights(band_pattern.gram())
    return weights


def best_weights(gram: np.ndarray) -> np.ndarray:
    """The w >= 0 with sum 1 that minimizes w^T G w: (n, n) -> (n,), for n predictions."""
    n_predictions = len(gram)
    unit_gram = gram / (gram.diagonal().mean() or 1)
    root = np.linalg.cholesky(unit_gram + RIDGE * np.eye(n_predictions)).T
    # The minimum of |root w|^2 + (sum(w) - 1)^2 is a multiple of the w that is sought.
    weights, _ = nnls(
        np.vstack([root, np.ones(n_predictions)]), np.append(np.zeros(n_predictions), 1)
    )
    return weights / weights.sum()


def least_squared_error(errors: np.ndarray) -> float:
    """The sum of squared errors of the best average, with the same weights for all columns."""
    gram = errors.T @ errors
    weights = best_weights(gram)
    return float(weights @ gram @ weights)


def _shrunk_pattern(errors: np.ndarray, prior: ErrorPattern) -> ErrorPattern:
    """The pattern of the errors, shrunk towards ``prior``. Fewer errors are shrunk more."""
    # Where a few values make most of the error, the others count for little. With Gaussian errors
    # the effective count is the real one.
    squares = np.median(np.square(errors), axis=1)
    effective_count = GAUSSIAN_KURTOSIS * squares.sum() ** 2 / (np.square(squares).sum() or 1)
    count = min(len(errors), effective_count)
    return ErrorPattern.average([ErrorPattern.of(errors), prior], [count, PRIOR_CELLS])
