"""Increasing functions of one column, which can make a skewed table linear.

A new transform is a subclass of ``ColumnTransform``, and its place in ``TRANSFORMS``.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy.special import ndtri

from pca2vae.data.schema import Schema
from pca2vae.data.split import subsample

# A column is skewed from this sample skewness on. That of a normal column is 0, that of an
# exponential one 2.
MIN_SKEWNESS = 0.5
MIN_DISTINCT_VALUES = 3  # an increasing function of two values is only a change of unit
MAX_MODE_SHARE = 0.9  # a column that is nearly always one value has no shape to change
MAX_EXAMINED_ROWS = 5000

ZERO_OFFSET_QUANTILE = 0.05  # of the values above the minimum, added before a log of zero
MAX_EXPONENT = 300  # keeps exp finite
N_QUANTILES = 101  # between which normal scores are interpolated
FAR = 1e6  # standard deviations, up to which normal scores continue as a straight line


@dataclass(frozen=True)
class ColumnTransform:
    """A function of a column, fitted to its training values. Its fields are stored as JSON."""

    #: As a model's file and verdict.json call it.
    name: ClassVar[str]
    #: As the summary does.
    description: ClassVar[str]

    @classmethod
    def fit(cls, observed: np.ndarray) -> Self:
        """Fit to a column's values, none of them missing."""
        raise NotImplementedError

    @classmethod
    def suits(cls, observed: np.ndarray) -> bool:
        """Whether it makes sense for a column with these values."""
        return True

    def forward(self, values: np.ndarray) -> np.ndarray:
        """Transform any values, also those outside the training range. NaN stays NaN."""
        raise NotImplementedError

    def inverse(self, transformed: np.ndarray) -> np.ndarray:
        """Undo ``forward``."""
        raise NotImplementedError


@dataclass(frozen=True)
class Log(ColumnTransform):
    """log(x + offset). Below the training values it continues as its tangent, and stays finite."""

    offset: float  # 0, unless the column has zeros
    smallest: float  # of x + offset, in training

    name = "log"
    description = "the logarithm"

    @classmethod
    def fit(cls, observed: np.ndarray) -> Self:
        """For counts that start at 0 this is log(x + 1)."""
        minimum = float(observed.min())
        if minimum > 0:
            return cls(offset=0.0, smallest=minimum)
        excess = observed[observed > minimum] - minimum
        smallest = float(np.quantile(excess, ZERO_OFFSET_QUANTILE, method="lower"))
        return cls(offset=smallest - minimum, smallest=smallest)

    @classmethod
    def suits(cls, observed: np.ndarray) -> bool:
        """Amounts, which cannot be negative."""
        return bool(observed.min() >= 0)

    def forward(self, values: np.ndarray) -> np.ndarray:
        """The logarithm."""
        shifted = values + self.offset
        shortfall = np.minimum(shifted - self.smallest, 0)
        return np.log(np.maximum(shifted, self.smallest)) + shortfall / self.smallest

    def inverse(self, transformed: np.ndarray) -> np.ndarray:
        """The exponential."""
        lowest = np.log(self.smallest)
        shortfall = np.minimum(transformed - lowest, 0)
        shifted = np.exp(transformed.clip(lowest, MAX_EXPONENT)) + shortfall * self.smallest
        return shifted - self.offset


@dataclass(frozen=True)
class NormalScores(ColumnTransform):
    """Replaces a value by the quantile of N(0, 1) that has the same rank."""

    quantiles: Sequence[float]  # of the column, increasing
    scores: Sequence[float]  # what each becomes

    name = "normal scores"
    description = "the ranks, spaced as in a normal distribution,"

    @classmethod
    def fit(cls, observed: np.ndarray) -> Self:
        """Tied values share the score of their middle rank."""
        ordered = np.sort(observed)
        quantiles = np.unique(np.quantile(ordered, np.linspace(0, 1, N_QUANTILES), method="lower"))
        n_below = np.searchsorted(ordered, quantiles, side="left")
        n_up_to = np.searchsorted(ordered, quantiles, side="right")
        scores = ndtri((n_below + n_up_to) / 2 / len(ordered))
        # np.interp is flat beyond its last point, so a point is added far out on each side.
        reach = FAR * float(ordered.std())
        return cls(
            quantiles=[ordered[0] - reach, *quantiles.tolist(), ordered[-1] + reach],
            scores=[-FAR, *scores.tolist(), FAR],
        )

    def forward(self, values: np.ndarray) -> np.ndarray:
        """The normal scores."""
        return np.interp(values, self.quantiles, self.scores)

    def inverse(self, transformed: np.ndarray) -> np.ndarray:
        """The values that have these scores."""
        return np.interp(transformed, self.scores, self.quantiles)


#: By name, the simplest first.
TRANSFORMS: dict[str, type[ColumnTransform]] = {
    transform.name: transform for transform in (Log, NormalScores)
}


def fit_transforms(values: np.ndarray, names: dict[int, str]) -> dict[int, ColumnTransform]:
    """Fit the named transform to each column. One that does not vary in these rows gets none."""
    transforms = {}
    for column, name in names.items():
        observed = _observed(values[:, column])
        if len(observed) > 0 and observed.min() < observed.max():
            transforms[column] = TRANSFORMS[name].fit(observed)
    return transforms


def candidate_transforms(values: np.ndarray, schema: Schema) -> list[dict[int, str]]:
    """The ways to transform a table that are worth trying, each as {column: transform's name}.

    Each transform is offered for the skewed columns that it suits, and then for all that it suits.
    """
    sample = values[subsample(len(values), MAX_EXAMINED_ROWS)]
    columns = {column: _observed(sample[:, column]) for column in numeric_columns(values, schema)}
    columns = {column: observed for column, observed in columns.items() if _has_shape(observed)}

    candidates: list[dict[int, str]] = []
    for name, transform in TRANSFORMS.items():
        suited = [column for column, observed in columns.items() if transform.suits(observed)]
        skewed = [column for column in suited if _reduces_skew(transform, columns[column])]
        for chosen in (skewed, suited):
            candidate = dict.fromkeys(chosen, name)
            if candidate and candidate not in candidates:
                candidates.append(candidate)
    return candidates


def numeric_columns(values: np.ndarray, schema: Schema) -> list[int]:
    """The columns that are no categories."""
    if not schema.levels:
        return list(range(values.shape[1]))
    return [column for column, levels in enumerate(schema.levels) if not levels]


def _observed(column: np.ndarray) -> np.ndarray:
    return column[~np.isnan(column)].astype(np.float64)


def _has_shape(observed: np.ndarray) -> bool:
    _, counts = np.unique(observed, return_counts=True)
    return len(counts) >= MIN_DISTINCT_VALUES and counts.max() <= MAX_MODE_SHARE * len(observed)


def _reduces_skew(transform: type[ColumnTransform], observed: np.ndarray) -> bool:
    before = abs(_skewness(observed))
    if before < MIN_SKEWNESS:
        return False
    return abs(_skewness(transform.fit(observed).forward(observed))) < before


def _skewness(observed: np.ndarray) -> float:
    standardized = (observed - observed.mean()) / (observed.std() or 1)
    return float(np.mean(standardized**3))
