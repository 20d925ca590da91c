"""What a model remembers of each column's values: their range, and their distribution."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from pca2vae.data.schema import Schema
from pca2vae.data.split import subsample

# A column keeps the larger number of quantiles, unless the table is so wide that all together
# would be more than QUANTILE_CELLS.
MIN_QUANTILES = 101
MAX_QUANTILES = 1001
QUANTILE_CELLS = 1_000_000
MAX_CORRELATED_FEATURES = 500  # the correlations of more would be larger than most models
MAX_CORRELATED_ROWS = 5000


@dataclass(frozen=True)
class ColumnRanges:
    """An entry for each column, in the user's units. A column without any value has NaN."""

    minimum: np.ndarray
    maximum: np.ndarray
    is_integer: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        """The ranges of (rows, columns) values, in which NaN is missing."""
        return cls(
            minimum=np.fmin.reduce(values).astype(np.float64),  # fmin skips NaN
            maximum=np.fmax.reduce(values).astype(np.float64),
            is_integer=~(values > np.floor(values)).any(axis=0),
        )

    def nearest_possible(self, values: np.ndarray) -> np.ndarray:
        """The values within their column's range, and whole where the column's were."""
        within = np.fmax(np.fmin(values, self.maximum), self.minimum)
        possible = np.where(self.is_integer, within.round(), within)
        return np.where(np.isnan(values), np.nan, possible)


@dataclass(frozen=True)
class Distribution:
    """What samples of a table are made to match.

    Quantile i of q lies at the share (1 - cos(pi i / (q - 1))) / 2. They crowd towards both ends,
    where a few values can hold much of a column's variance.
    """

    quantiles: np.ndarray  # (q, columns): values of the training rows, in the user's units
    size_factors: np.ndarray  # (q, 1): for counts, those of a row's total over a typical one
    variance: np.ndarray  # (features,): after any transform, and before scaling
    correlations: np.ndarray  # (features, features), of the ranks. Empty for a wide table

    @classmethod
    def of(
        cls, values: np.ndarray, schema: Schema, size_factors: np.ndarray, variance: np.ndarray
    ) -> Self:
        """That of (rows, columns) values, in which NaN is missing."""
        n_rows, n_columns = values.shape
        count = np.clip(QUANTILE_CELLS // n_columns, MIN_QUANTILES, MAX_QUANTILES)
        count = min(count, 2 * n_rows + 1)  # so many reach every row
        shares = (1 - np.cos(np.linspace(0, np.pi, count))) / 2
        correlations = np.empty((0, 0))
        if len(variance) <= MAX_CORRELATED_FEATURES:
            correlations = rank_correlations(values[subsample(n_rows, MAX_CORRELATED_ROWS)], schema)
        quantiles = _quantiles(values, shares)
        return cls(quantiles, _quantiles(size_factors, shares), variance, correlations)

    def positions(self, n: int) -> np.ndarray:
        """The indices of the quantiles that stand for ``n`` rows, in increasing order."""
        shares = (np.arange(n) + 0.5) / n
        return np.round(np.arccos(1 - 2 * shares) / np.pi * (len(self.quantiles) - 1)).astype(int)


def _quantiles(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Each column's observed value at each share. ``np.nanquantile`` is slow on many columns."""
    n_observed = np.count_nonzero(~np.isnan(values), axis=0)
    ranks = np.minimum(np.outer(shares, n_observed).astype(int), n_observed - 1)
    return np.take_along_axis(np.sort(values, axis=0), ranks, axis=0)  # NaN sorts last


def rank_correlations(values: np.ndarray, schema: Schema) -> np.ndarray:
    """Spearman's, between the features of (rows, columns) values. A constant feature has 0."""
    ranks = pd.DataFrame(schema.one_hot(values)).rank()
    scores = ((ranks - ranks.mean()) / ranks.std(ddof=0)).fillna(0).to_numpy()
    is_observed = ranks.notna().to_numpy(float)
    return scores.T @ scores / (is_observed.T @ is_observed).clip(min=1)
