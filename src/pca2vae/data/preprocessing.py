"""The map between a user's units and a model's, fitted on training rows alone."""

import warnings
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pca2vae.data.schema import Schema
from pca2vae.errors import check_choice

SCALES = ("each", "shared", "none")
# Standardized values are clipped to this size, so that their squares stay within float32.
MAX_Z_SCORE = 1e12
# Values whose range is at most this share of their size differ by rounding alone, as 0.1 + 0.2
# and 0.3 do. Their column counts as constant.
FLOAT32_ROUNDING = 2e-7
FLOAT64_ROUNDING = 1e-14

# ``looks_unscaled`` goes by the mean absolute value, which is about 0.8 for standardized rows.
UNSCALED_CHECK_ROWS = 50  # at most this many rows are looked at, since the check runs often
MIN_STANDARDIZED_SIZE = 0.5  # standardized rows are seldom smaller than this
MAX_STANDARDIZED_SIZE = 2  # they are seldom larger than this
UNSCALED_RATIO = 3  # rows that standardizing would shrink by this factor cannot have had it yet


@dataclass(frozen=True)
class Preprocessing:
    """The map ``model input = (features - offset) / scale``, feature by feature.

    It standardizes the features or, if it has ``bounds``, scales them into [0, 1].
    """

    mean: np.ndarray  # (features,)
    #: (features,) standard deviations. A constant feature has 0, and a model always sees it as 0.
    deviation: np.ndarray
    schema: Schema
    bounds: np.ndarray | None = None  # (2, features): the values that map to 0 and to 1
    #: Whether a missing value is replaced by the mean. Otherwise a model takes it as unobserved.
    impute_mean: bool = True

    @property
    def offset(self) -> np.ndarray:
        """The value of each feature that maps to 0."""
        if self.bounds is None:
            return self.mean
        low, _ = self.bounds
        return low

    @property
    def scale(self) -> np.ndarray:
        """The change of each feature that maps to a change of 1."""
        if self.bounds is None:
            return self.deviation
        low, high = self.bounds
        return high - low

    def arrays(self) -> dict[str, np.ndarray]:
        """The fields that are arrays, by name, for storing in a file."""
        arrays = {"mean": self.mean, "deviation": self.deviation}
        if self.bounds is not None:
            arrays["bounds"] = self.bounds
        return arrays

    @classmethod
    def fit_standardizer(
        cls, train: np.ndarray, schema: Schema, scale: str = "each", impute_mean: bool = True
    ) -> Self:
        """Fit the map that centres and scales ``train``, of shape (rows, columns).

        ``scale`` says how columns of numbers are scaled: "each" to unit variance (ddof 0), by one
        "shared" factor to a mean variance of 1, or "none". The levels of a category always share
        one unit of variance, so that it counts as much as one column.
        """
        check_choice("scale", scale, SCALES)
        rounding = FLOAT32_ROUNDING if train.dtype == np.float32 else FLOAT64_ROUNDING
        mean, variance = _mean_and_variance(schema.one_hot(train), rounding)
        deviation = np.sqrt(_pooled_variance(variance, schema, scale))
        return cls(mean, deviation, schema, impute_mean=impute_mean)

    def to_unit_interval(self, train: np.ndarray) -> Self:
        """The map that sends the training rows into [0, 1], given this map's output for them."""
        # fmin and fmax skip missing values.
        extremes = np.stack([np.fmin.reduce(train), np.fmax.reduce(train)])
        low, high = self._unscale(np.nan_to_num(extremes))
        if self.schema.image_shape:  # all pixels share one range
            low = np.full_like(low, low.min())
            high = np.full_like(high, high.max())
        return replace(self, bounds=np.stack([low, high]))

    def transform(self, values: np.ndarray, keep_missing: bool = False) -> np.ndarray:
        """A user's values as a model's input: (rows, columns) -> float32 (rows, features).

        Values are centred in float64, so that those far from zero keep their digits. With
        ``keep_missing``, missing values stay NaN even if ``impute_mean`` is set.
        """
        X = np.empty((len(values), len(self.mean)), np.float32)
        for rows in chunks(*X.shape):
            X[rows] = self._scale(self.schema.one_hot(values[rows]))
        return X if keep_missing else self.fill_missing(X)

    def fill_missing(self, X: np.ndarray) -> np.ndarray:
        """A model's input with the mean in place of each NaN, if ``impute_mean`` is set."""
        # The sum finds a NaN without making a mask as large as X.
        if not self.impute_mean or not np.isnan(X.sum()):
            return X
        return np.where(np.isnan(X), self._scale(self.mean).astype(X.dtype), X)

    def inverse_transform(self, X: np.ndarray) -> np.ndarray:
        """A model's output in the user's units: (rows, features) -> (rows, columns)."""
        return self.schema.from_one_hot(self._unscale(X))

    def looks_unscaled(self, X: np.ndarray) -> bool:
        """Whether rows meant as a model's input are far more likely to be in the user's units."""
        stride = 1 + len(X) // UNSCALED_CHECK_ROWS
        rows = X[::stride].astype(np.float64)
        standardizer = replace(self, bounds=None)
        with warnings.catch_warnings(action="ignore"):  # nanmean warns if all values are missing
            size_if_standardized = np.nanmean(np.abs(standardizer._scale(rows)))
            size_as_given = np.nanmean(np.abs(rows))
        if size_as_given > UNSCALED_RATIO * max(size_if_standardized, MIN_STANDARDIZED_SIZE):
            return True
        return bool(size_if_standardized < MAX_STANDARDIZED_SIZE < size_as_given)

    def convert(self, X: np.ndarray, source: "Preprocessing") -> np.ndarray:
        """Rows that the map ``source`` made, as this map would have made them."""
        if np.array_equal(self.offset, source.offset) and np.array_equal(self.scale, source.scale):
            return X
        converted = [self._scale(source._unscale(X[rows])) for rows in chunks(*X.shape)]
        return np.concatenate(converted, dtype=np.float32)

    def _scale(self, features: np.ndarray) -> np.ndarray:
        # Dividing by infinity sends a constant feature to 0.
        scaled = (features - self.offset) / np.where(self.scale > 0, self.scale, np.inf)
        if self.bounds is None:
            return scaled.clip(-MAX_Z_SCORE, MAX_Z_SCORE)
        return scaled.clip(0, 1)

    def _unscale(self, X: np.ndarray) -> np.ndarray:
        return X * self.scale + self.offset


def _mean_and_variance(features: np.ndarray, rounding: float) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the variance of the observed values: (rows, features) -> twice (features,).

    A feature that varies by rounding alone has variance 0. One with no observed value has 0 and 0.
    """
    n_rows, n_features = features.shape
    mean = np.empty(n_features)
    variance = np.empty(n_features)
    for columns in chunks(n_features, n_rows):
        block = features[:, columns].astype(np.float64)
        all_missing = np.isnan(block).all(axis=0)
        block[:, all_missing] = 0
        low = np.nanmin(block, axis=0)
        high = np.nanmax(block, axis=0)
        largest_magnitude = np.maximum(-low, high)
        varies = high - low > rounding * largest_magnitude
        mean[columns] = np.nanmean(block, axis=0)
        variance[columns] = np.where(varies, np.nanvar(block, axis=0), 0)
    return mean, variance


def _pooled_variance(variance: np.ndarray, schema: Schema, scale: str) -> np.ndarray:
    """The variance that each feature is scaled by, given its actual one: (features,)."""
    # Each level of a category gets the total variance of all its levels.
    pooled = schema.repeat_per_feature(schema.sum_per_column(variance)).copy()
    if scale == "each":
        return pooled
    if scale == "shared" and schema.channels:
        # The channels of a sequence have different units, so only a channel's steps are pooled.
        by_step = pooled.reshape(-1, schema.channels)
        return np.tile(by_step.mean(axis=0), len(by_step))
    is_number = ~schema.is_one_hot if schema.levels else np.ones(len(pooled), dtype=bool)
    if is_number.any():
        pooled[is_number] = pooled[is_number].mean() if scale == "shared" else 1
    return pooled


def chunks(count: int, width: int, *, cells: int = 2**21) -> list[slice]:
    """Slices that cut ``count`` rows of ``width`` values into chunks of about ``cells`` values.

    Working a chunk at a time keeps temporary arrays small: 16 MB in float64 by default.
    """
    rows_per_chunk = max(1, cells // max(1, width))
    return [slice(start, start + rows_per_chunk) for start in range(0, count, rows_per_chunk)]
