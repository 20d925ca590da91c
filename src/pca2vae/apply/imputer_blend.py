"""Averaging several guesses at a value, with the weights that do best on hidden known values.

If the weights w sum to 1, the error of the average is E w, where E holds each guess's errors. Its
square is w^T G w, with G = E^T E. So G is all that the weights depend on. A column with few hidden
values borrows from the G of the whole table.
"""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from scipy.optimize import nnls

from pca2vae.apply.imputation import LARGE_ERROR

PRIOR_CELLS = 50  # a column's G is shrunk as if this many more values had shown the table's
RIDGE = 1e-6  # of the mean squared error. It shares the weight among guesses that are the same.
# In a time series, the cells of a gap get other weights from these distances to a known value on.
DISTANCE_EDGES = (2, 4, 12, 48)


@dataclass(frozen=True)
class HiddenValues:
    """Known values that were hidden, and the guesses at them. A category has one for each level."""

    truth: np.ndarray  # (values,)
    guesses: np.ndarray  # (values, guesses)
    column: np.ndarray  # (values,)
    band: np.ndarray  # (values,) of the distance in time to a known value

    @classmethod
    def concatenate(cls, parts: list[Self]) -> Self:
        """All the values of several sets."""
        names = [each.name for each in fields(cls)]
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))

    def errors(self) -> np.ndarray:
        """Each guess's errors, (values, guesses), with those of a wild value weighted down."""
        errors = self.guesses - self.truth[:, None]
        excess = np.abs(errors).max(axis=1, keepdims=True) / LARGE_ERROR
        return errors / np.maximum(1, excess)


def distance_bands(distance: np.ndarray) -> np.ndarray:
    """The band in which each distance to a known value lies, from 0 for the next row on."""
    return np.digitize(distance, DISTANCE_EDGES)


def fit_weights(hidden: HiddenValues, n_columns: int) -> np.ndarray:
    """The weights of the guesses: (columns, bands, guesses)."""
    errors = hidden.errors()
    order = np.argsort(hidden.column, kind="stable")
    values_by_column = np.split(order, np.searchsorted(hidden.column[order], range(1, n_columns)))
    # Each column counts by its number of values, and not by the size of its errors.
    table_gram = sum(len(values) * _unit_gram(errors[values]) for values in values_by_column)
    table_gram /= max(1, len(errors))

    weights = np.empty((n_columns, len(DISTANCE_EDGES) + 1, errors.shape[1]))
    for column, values in enumerate(values_by_column):
        column_gram = _shrunk_gram(errors[values], table_gram)
        weights[column] = best_weights(column_gram)
        bands = hidden.band[values]
        if bands.any():
            # A band without values keeps the weights of the band before it.
            for band in np.unique(bands):
                band_gram = _shrunk_gram(errors[values[bands == band]], column_gram)
                weights[column, band:] = best_weights(band_gram)
    return weights


def best_weights(gram: np.ndarray) -> np.ndarray:
    """The w >= 0 with sum 1 that minimizes w^T G w: (guesses, guesses) -> (guesses,)."""
    n_guesses = len(gram)
    unit_gram = gram / (gram.diagonal().mean() or 1)
    root = np.linalg.cholesky(unit_gram + RIDGE * np.eye(n_guesses)).T
    # The minimum of |root w|^2 + (sum(w) - 1)^2 is a multiple of the w that is sought.
    weights, _ = nnls(np.vstack([root, np.ones(n_guesses)]), np.append(np.zeros(n_guesses), 1))
    return weights / weights.sum()


def least_squared_error(errors: np.ndarray) -> float:
    """The sum of squared errors of the best average, with the same weights for all columns."""
    gram = errors.T @ errors
    weights = best_weights(gram)
    return float(weights @ gram @ weights)


def _unit_gram(errors: np.ndarray) -> np.ndarray:
    """E^T E over the squared error of a middling guess."""
    gram = errors.T @ errors
    return gram / (np.median(gram.diagonal()) or 1)


def _shrunk_gram(errors: np.ndarray, prior_gram: np.ndarray) -> np.ndarray:
    return (len(errors) * _unit_gram(errors) + PRIOR_CELLS * prior_gram) / (
        len(errors) + PRIOR_CELLS
    )
