"""The map between a user's units and a model's, fitted on training rows alone."""

import warnings
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pca2vae.data.schema import Schema
from pca2vae.errors import check_choice

SCALES = ("each", "shared", "none")
FARTHEST = 1e12  # deviations from the mean, so that a square stays within float32


@dataclass(frozen=True)
class Preprocessing:
    """``model input = (features - offset) / scale``, feature by feature."""

    mean: np.ndarray
    deviation: np.ndarray  # 0 for a constant feature, which is then 0 to a model whatever it holds
    schema: Schema
    bounds: np.ndarray | None = None  # (2, features): what goes to 0 and 1
    impute_mean: bool = True  # a gap is given the mean. Otherwise the model takes it as hidden

    @property
    def offset(self) -> np.ndarray:
        return self.mean if self.bounds is None else self.bounds[0]

    @property
    def scale(self) -> np.ndarray:
        return self.deviation if self.bounds is None else self.bounds[1] - self.bounds[0]

    def arrays(self) -> dict[str, np.ndarray]:
        """With the layout and ``fills``, the arguments that make this map again."""
        vectors = {"mean": self.mean, "deviation": self.deviation}
        return vectors if self.bounds is None else {**vectors, "bounds": self.bounds}

    @classmethod
    def fit_standardizer(
        cls, train: np.ndarray, schema: Schema, scale: str = "each", impute_mean: bool = True
    ) -> Self:
        """Zero mean, and unit variance (ddof 0) for ``each`` column or ``shared`` among all.

        A category's levels share one unit of variance, so that it counts as one column.
        """
        check_choice("scale", scale, SCALES)
        rounding = 2e-7 if train.dtype == np.float32 else 1e-14
        train = schema.one_hot(train)
        mean, variance = np.empty((2, train.shape[1]))
        for part in chunks(train.shape[1], len(train)):
            columns = train[:, part].astype(np.float64)
            columns[:, np.isnan(columns).all(axis=0)] = 0
            mean[part] = np.nanmean(columns, axis=0)
            # Values that differ by rounding alone, as 0.1 + 0.2 and 0.3 do, are one value.
            low, high = np.nanmin(columns, axis=0), np.nanmax(columns, axis=0)
            varies = high - low > rounding * np.maximum(-low, high)
            variance[part] = np.where(varies, np.nanvar(columns, axis=0), 0)
        variance = schema.repeat_per_feature(schema.sum_per_column(variance))
        numbers = ~schema.is_one_hot if schema.levels else slice(None)
        if schema.channels and scale == "shared":  # a sequence's channels have their own units
            steps = variance.reshape(-1, schema.channels)
            steps[:] = steps.mean(axis=0)
        elif scale != "each" and variance[numbers].size:
            variance[numbers] = variance[numbers].mean() if scale == "shared" else 1
        return cls(mean, np.sqrt(variance), schema, impute_mean=impute_mean)

    def to_unit_interval(self, train: np.ndarray) -> Self:
        """The map into [0, 1] for the rows that this map sent to ``train``."""
        extremes = np.stack([np.fmin.reduce(train), np.fmax.reduce(train)])
        low, high = np.nan_to_num(extremes) * self.scale + self.offset
        if self.schema.image_shape:  # pixels share one range, columns do not
            low, high = np.full_like(low, low.min()), np.full_like(high, high.max())
        return replace(self, bounds=np.stack([low, high]))

    def transform(self, values: np.ndarray, keep_missing: bool = False) -> np.ndarray:
        """Centred in float64, so that values near 1e6 keep their digits, then float32."""
        result = np.empty((len(values), len(self.mean)), np.float32)
        for part in chunks(*result.shape):
            result[part] = self._scaled(self.schema.one_hot(values[part]))
        return result if keep_missing else self.filled(result)

    def filled(self, X: np.ndarray) -> np.ndarray:
        if not (self.impute_mean and np.isnan(X.sum())):
            return X
        return np.where(np.isnan(X), self._scaled(self.mean).astype(X.dtype), X)

    def inverse_transform(self, X: np.ndarray) -> np.ndarray:
        return self.schema.from_one_hot(X * self.scale + self.offset)

    def looks_unscaled(self, X: np.ndarray) -> bool:
        """Whether rows meant as a model's input are far more likely to be in the user's units."""
        rows = X[:: 1 + len(X) // 50].astype(np.float64)
        with warnings.catch_warnings(action="ignore"):  # of rows that are all gaps
            raw = np.nanmean(np.abs(replace(self, bounds=None)._scaled(rows)))
            given = np.nanmean(np.abs(rows))
        return bool(given > 3 * max(raw, 0.5) or (raw < 2 < given))

    def convert(self, X: np.ndarray, source: "Preprocessing") -> np.ndarray:
        """Rows in the units of ``source``, brought into this map's."""
        if np.array_equal(self.offset, source.offset) and np.array_equal(self.scale, source.scale):
            return X
        parts = (X[part] * source.scale + source.offset for part in chunks(*X.shape))
        return np.concatenate([self._scaled(part) for part in parts], dtype=np.float32)

    def _scaled(self, features: np.ndarray) -> np.ndarray:
        scaled = (features - self.offset) / np.where(self.scale > 0, self.scale, np.inf)
        return scaled.clip(-FARTHEST, FARTHEST) if self.bounds is None else scaled.clip(0, 1)


def chunks(count: int, width: int, *, cells: int = 2**21) -> list[slice]:
    """Slices over ``count`` rows of ``width`` values, so that temporaries stay small."""
    step = max(1, cells // max(1, width))
    return [slice(start, start + step) for start in range(0, count, step)]
