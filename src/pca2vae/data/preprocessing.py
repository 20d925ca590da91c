"""The map between a user's units and a model's, fitted on training rows alone."""

import json
import warnings
from dataclasses import asdict, dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import DTypeLike

from pca2vae.data import counts
from pca2vae.data.ranges import ColumnRanges, Distribution
from pca2vae.data.schema import Schema
from pca2vae.data.split import subsample
from pca2vae.data.transforms import TRANSFORMS, ColumnTransform, fit_transforms, numeric_columns
from pca2vae.errors import check_choice
from pca2vae.support.files import Arrays, to_json, with_prefix, without_prefix

SCALES = ("each", "shared", "none", "counts")
# Standardized values are clipped to this size, so that their squares stay within float32.
MAX_Z_SCORE = 1e12
# Values whose range is at most this share of their size differ by rounding alone, as 0.1 + 0.2
# and 0.3 do. Their column counts as constant.
FLOAT32_ROUNDING = 2e-7
FLOAT64_ROUNDING = 1e-14

# A column is nearly constant if less than this share of its values differ from the usual one.
NEARLY_CONSTANT_SHARE = 0.1
MAX_ROWS_FOR_MODE = 5000

# ``looks_unscaled`` goes by the mean absolute value, which is about 0.8 for standardized rows.
UNSCALED_CHECK_ROWS = 50  # at most this many rows are looked at, since the check runs often
MIN_STANDARDIZED_SIZE = 0.5  # standardized rows are seldom smaller than this
MAX_STANDARDIZED_SIZE = 2  # they are seldom larger than this
UNSCALED_RATIO = 3  # rows that standardizing would shrink by this factor cannot have had it yet


@dataclass(frozen=True)
class Preprocessing:
    """The map from a user's values to a model's input, in three steps.

    1. Counts are normalized, or columns are transformed, if either was asked for.
    2. A category becomes a feature for each level.
    3. ``(features - offset) / scale`` standardizes or, with ``bounds``, scales into [0, 1].
    """

    mean: np.ndarray  # (features,)
    #: (features,) standard deviations. A constant feature has 0, and a model always sees it as 0.
    deviation: np.ndarray
    schema: Schema
    bounds: np.ndarray | None = None  # (2, features): the values that map to 0 and to 1
    #: Whether a missing value is replaced by the mean. Otherwise a model takes it as unobserved.
    impute_mean: bool = True
    transforms: dict[int, ColumnTransform] = field(default_factory=dict)  # by column
    typical_total: float | None = None  # of a row, if the columns are counts
    ranges: ColumnRanges | None = None  # of the training rows. Files before format 3 have none
    distribution: Distribution | None = None  # of a table. Files before format 4 have none
    #: The columns that are handed on beside the code, since the others cannot predict them.
    kept: tuple[int, ...] = ()
    # How ``fit_standardizer`` was called, so that ``refit`` can do the same.
    scale_method: str = "each"
    damps_nearly_constant: bool = False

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

    @property
    def is_kept(self) -> np.ndarray:
        """A mask of the features that belong to the kept columns: (features,)."""
        columns = np.arange(len(self.schema.levels) or len(self.mean))
        return self.schema.repeat_per_feature(np.isin(columns, self.kept))

    def arrays(self) -> Arrays:
        """All but the schema and ``impute_mean``, for storing in a file."""
        recipe = {
            "transforms": [
                {"column": column, "name": transform.name, "fields": asdict(transform)}
                for column, transform in self.transforms.items()
            ],
            "typical_total": self.typical_total,
            "scale_method": self.scale_method,
            "damps_nearly_constant": self.damps_nearly_constant,
            "kept": self.kept,
        }
        arrays = {"mean": self.mean, "deviation": self.deviation}
        arrays["recipe"] = np.frombuffer(to_json(recipe).encode(), np.uint8)
        if self.bounds is not None:
            arrays["bounds"] = self.bounds
        if self.ranges is not None:
            arrays |= with_prefix("ranges", asdict(self.ranges))
        if self.distribution is not None:
            arrays |= with_prefix("distribution", vars(self.distribution))
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays, schema: Schema, impute_mean: bool) -> Self:
        """Undo ``arrays``."""
        mean = arrays["mean"]
        deviation = arrays["deviation"]
        recipe = json.loads(arrays["recipe"].tobytes())
        recipe["transforms"] = {
            stored["column"]: TRANSFORMS[stored["name"]](**stored["fields"])
            for stored in recipe["transforms"]
        }
        recipe["kept"] = tuple(recipe.get("kept", ()))
        if ranges := without_prefix("ranges", arrays):
            recipe["ranges"] = ColumnRanges(**ranges)
        if distribution := without_prefix("distribution", arrays):
            recipe["distribution"] = Distribution(**distribution)
        return cls(mean, deviation, schema, arrays.get("bounds"), impute_mean, **recipe)

    @classmethod
    def fit_standardizer(
        cls,
        train: np.ndarray,
        schema: Schema,
        scale: str = "each",
        impute_mean: bool = True,
        transforms: dict[int, str] | None = None,
        damp_nearly_constant: bool = False,
    ) -> Self:
        """Fit the map that centres and scales ``train``, of shape (rows, columns).

        scale: how columns of numbers are scaled: "each" to unit variance (ddof 0), by one "shared"
            factor to a mean variance of 1, or "none". "counts" normalizes the rows, and is then
            "shared". A category's levels share one unit of variance, so it counts as one column.
        transforms: for some columns, the name of a transform to apply first.
        damp_nearly_constant: with "each", give a nearly constant column less than unit variance.
        """
        check_choice("scale", scale, SCALES)
        total = None
        if scale == "counts":
            total = counts.typical_total(train[:, numeric_columns(train, schema)])
        unscaled = cls(
            mean=np.empty(0),
            deviation=np.empty(0),
            schema=schema,
            impute_mean=impute_mean,
            transforms=fit_transforms(train, transforms or {}),
            typical_total=total,
            ranges=ColumnRanges.of(train),
            scale_method=scale,
            damps_nearly_constant=damp_nearly_constant,
        )
        features = unscaled._transform_columns(schema.one_hot(train))
        rounding = FLOAT32_ROUNDING if train.dtype == np.float32 else FLOAT64_ROUNDING
        mean, variance = mean_and_variance(features, rounding)
        distribution = None
        if schema.is_table:
            distribution = Distribution.of(train, schema, unscaled.size_factors(train), variance)
        variance = _pooled_variance(variance, schema, "shared" if scale == "counts" else scale)
        if damp_nearly_constant and scale == "each":
            variance /= schema.repeat_per_feature(_nearly_constant_weights(train))
        return replace(unscaled, mean=mean, deviation=np.sqrt(variance), distribution=distribution)

    def refit(self, train: np.ndarray, schema: Schema) -> Self:
        """The same kind of map, fitted to other rows with the same columns."""
        numeric = set(numeric_columns(train, schema))
        names = {column: t.name for column, t in self.transforms.items() if column in numeric}
        refitted = self.fit_standardizer(
            train, schema, self.scale_method, self.impute_mean, names, self.damps_nearly_constant
        )
        refitted = replace(refitted, kept=self.kept)
        if self.bounds is None:
            return refitted
        return refitted.to_unit_interval(refitted.transform(train, keep_missing=True))

    def for_model(self, train: np.ndarray, needs_unit_interval: bool) -> Self:
        """The map into units that a model can learn, given this map's output for its rows."""
        if needs_unit_interval:
            return self.to_unit_interval(train)
        if (self.deviation == 1).all():
            # The data was left unscaled, and a network cannot learn very large or small values.
            # Dividing all columns by one number keeps their relative weights.
            root_mean_square = np.sqrt(np.nanmean(np.square(train, dtype=float)))
            return replace(self, deviation=self.deviation * (root_mean_square or 1))
        return self

    def to_unit_interval(self, train: np.ndarray) -> Self:
        """The map that sends the training rows into [0, 1], given this map's output for them."""
        # fmin and fmax skip missing values.
        extremes = np.stack([np.fmin.reduce(train), np.fmax.reduce(train)])
        low, high = self._unscale(np.nan_to_num(extremes))
        if self.schema.image_shape:  # all pixels share one range
            low = np.full_like(low, low.min())
            high = np.full_like(high, high.max())
        return replace(self, bounds=np.stack([low, high]))

    def transform(
        self, values: np.ndarray, keep_missing: bool = False, dtype: DTypeLike = np.float32
    ) -> np.ndarray:
        """A user's values as a model's input: (rows, columns) -> (rows, features).

        Values are centred in float64, so that those far from zero keep their digits. With
        ``keep_missing``, missing values stay NaN even if ``impute_mean`` is set.
        """
        X = np.empty((len(values), len(self.mean)), dtype)
        for rows in chunks(*X.shape):
            X[rows] = self._from_features(self.schema.one_hot(values[rows]))
        return X if keep_missing else self.fill_missing(X)

    def fill_missing(self, X: np.ndarray) -> np.ndarray:
        """A model's input with the mean in place of each NaN, if ``impute_mean`` is set."""
        # The sum finds a NaN without making a mask as large as X.
        if not self.impute_mean or not np.isnan(X.sum()):
            return X
        return np.where(np.isnan(X), self._scale(self.mean).astype(X.dtype), X)

    def inverse_transform(self, X: np.ndarray) -> np.ndarray:
        """A model's output in the user's units: (rows, features) -> (rows, columns)."""
        return self.schema.from_one_hot(self.to_features(X))

    def to_features(self, X: np.ndarray) -> np.ndarray:
        """A model's output with numbers in the user's units, and a probability for each level.

        Counts come back at a typical total. ``size_factors`` brings them to a row's own.
        """
        features = self._unscale(X)
        if self.typical_total is not None:
            is_count = self._is_number(features)
            features[:, is_count] = counts.counts_at_typical_total(features[:, is_count])
        for column, transform in self.transforms.items():
            feature = self._first_feature(column)
            features[:, feature] = transform.inverse(features[:, feature])
        return features

    def size_factors(self, values: np.ndarray) -> np.ndarray:
        """For counts, each row's total over a typical one, and otherwise 1: (rows, 1)."""
        if self.typical_total is None:
            return np.ones((len(values), 1))
        row_counts = values[:, numeric_columns(values, self.schema)]
        return counts.size_factors(row_counts, self.typical_total)

    def looks_unscaled(self, X: np.ndarray) -> bool:
        """Whether rows meant as a model's input are far more likely to be in the user's units."""
        stride = 1 + len(X) // UNSCALED_CHECK_ROWS
        rows = X[::stride].astype(np.float64)
        if self.typical_total is not None:
            return bool((rows >= 0).all())  # centred rows have negative values, and counts do not
        standardizer = replace(self, bounds=None)
        with warnings.catch_warnings(action="ignore"):  # nanmean warns if all values are missing
            size_if_standardized = np.nanmean(np.abs(standardizer._from_features(rows)))
            size_as_given = np.nanmean(np.abs(rows))
        if size_as_given > UNSCALED_RATIO * max(size_if_standardized, MIN_STANDARDIZED_SIZE):
            return True
        return bool(size_if_standardized < MAX_STANDARDIZED_SIZE < size_as_given)

    def convert(self, X: np.ndarray, source: "Preprocessing") -> np.ndarray:
        """Rows that the map ``source`` made, as this map would have made them."""
        if self.transforms != source.transforms or self.typical_total != source.typical_total:
            features = (source.to_features(X[rows]) for rows in chunks(*X.shape))
            return np.concatenate(list(map(self._from_features, features)), dtype=X.dtype)
        if np.array_equal(self.offset, source.offset) and np.array_equal(self.scale, source.scale):
            return X
        converted = [self._scale(source._unscale(X[rows])) for rows in chunks(*X.shape)]
        return np.concatenate(converted, dtype=X.dtype)

    def _from_features(self, features: np.ndarray) -> np.ndarray:
        return self._scale(self._transform_columns(features))

    def _transform_columns(self, features: np.ndarray) -> np.ndarray:
        """Step 1, on a copy. It leaves the features of a category as they are."""
        if self.typical_total is None and not self.transforms:
            return features
        features = features.astype(np.float64)
        if self.typical_total is not None:
            is_count = self._is_number(features)
            normalized = counts.normalize_counts(features[:, is_count], self.typical_total)
            features[:, is_count] = normalized
        for column, transform in self.transforms.items():
            feature = self._first_feature(column)
            features[:, feature] = transform.forward(features[:, feature])
        return features

    def _is_number(self, features: np.ndarray) -> np.ndarray:
        if self.schema.levels:
            return ~self.schema.is_one_hot
        return np.ones(features.shape[1], dtype=bool)

    def _first_feature(self, column: int) -> int:
        return int(self.schema.widths[:column].sum()) if self.schema.levels else column

    def _scale(self, features: np.ndarray) -> np.ndarray:
        scaled = features - self.offset
        # Dividing by infinity sends a constant feature to 0.
        scaled /= np.where(self.scale > 0, self.scale, np.inf)
        if self.bounds is None:
            return scaled.clip(-MAX_Z_SCORE, MAX_Z_SCORE, out=scaled)
        return scaled.clip(0, 1, out=scaled)

    def _unscale(self, X: np.ndarray) -> np.ndarray:
        features: np.ndarray = X * self.scale
        features += self.offset
        return features


def mean_and_variance(features: np.ndarray, rounding: float) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the variance of the observed values: (rows, features) -> twice (features,).

    A feature that varies by rounding alone has variance 0. One with no observed value has 0 and 0.
    """
    n_rows, n_features = features.shape
    mean = np.empty(n_features)
    variance = np.empty(n_features)
    for columns in chunks(n_features, n_rows):
        block = features[:, columns].astype(np.float64)
        low = np.fmin.reduce(block)  # fmin and fmax skip missing values
        high = np.fmax.reduce(block)
        largest_magnitude = np.maximum(-low, high)
        varies = high - low > rounding * largest_magnitude

        # A missing value adds 0 to each sum. np.nanmean and np.nanvar would each copy the block.
        is_missing = np.isnan(block)
        n_observed = (n_rows - is_missing.sum(axis=0)).clip(min=1)
        block[is_missing] = 0
        mean[columns] = block.sum(axis=0) / n_observed
        block -= mean[columns]
        block[is_missing] = 0
        sum_of_squares = np.square(block, out=block).sum(axis=0)
        variance[columns] = np.where(varies, sum_of_squares / n_observed, 0)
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


def _nearly_constant_weights(train: np.ndarray) -> np.ndarray:
    """1 for each column, or less in proportion to how seldom it leaves its usual value.

    With unit variance, a pixel that is lit in one image of a thousand would be 30 in that image.
    """
    sample = train[subsample(len(train), MAX_ROWS_FOR_MODE)]
    # A complete column that changes from each row to the next has no usual value to look for.
    always_changes = (sample[1:] != sample[:-1]).all(axis=0) & ~np.isnan(sample).any(axis=0)
    weights = np.ones(train.shape[1])
    weights[~always_changes] = _unusual_share(sample[:, ~always_changes]) / NEARLY_CONSTANT_SHARE
    return weights.clip(max=1)


def _unusual_share(values: np.ndarray) -> np.ndarray:
    """The share of each column's observed values that differ from its usual one. It is never 0."""
    n_observed = np.count_nonzero(~np.isnan(values), axis=0).clip(min=1)
    # A value that fills most of a column is its median. NaN sorts last.
    usual = np.sort(values, axis=0)[(n_observed - 1) // 2, np.arange(values.shape[1])]
    n_unusual = n_observed - np.count_nonzero(values == usual, axis=0)
    return n_unusual.clip(min=1) / n_observed


def chunks(count: int, width: int, *, cells: int = 2**21) -> list[slice]:
    """Slices that cut ``count`` rows of ``width`` values into chunks of about ``cells`` values.

    Working a chunk at a time keeps temporary arrays small: 16 MB in float64 by default.
    """
    rows_per_chunk = max(1, cells // max(1, width))
    return [slice(start, start + rows_per_chunk) for start in range(0, count, rows_per_chunk)]
