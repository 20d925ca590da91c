"""The values that each column had in training, which bound those that a model may make up."""

from dataclasses import dataclass
from typing import Self

import numpy as np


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
