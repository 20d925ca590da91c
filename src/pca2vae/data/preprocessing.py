"""The map between a user's units and a model's, fitted on training rows alone."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pca2vae.data.dataset import Layout

FARTHEST = 1e12  # deviations from the mean, so that a square stays within float32


@dataclass(frozen=True)
class Preprocessing:
    """``model input = (values - offset) / scale``, feature by feature."""

    mean: np.ndarray  # also stands in for missing values
    deviation: np.ndarray  # 1 for a constant feature
    layout: Layout
    bounds: np.ndarray | None = None  # (2, features): what goes to 0 and 1, for Bernoulli models

    @property
    def offset(self) -> np.ndarray:
        return self.mean if self.bounds is None else self.bounds[0]

    @property
    def scale(self) -> np.ndarray:
        return self.deviation if self.bounds is None else self.bounds[1] - self.bounds[0]

    def arrays(self) -> dict[str, np.ndarray]:
        """With the layout, the arguments that make this map again."""
        vectors = {"mean": self.mean, "deviation": self.deviation}
        return vectors if self.bounds is None else {**vectors, "bounds": self.bounds}

    @classmethod
    def standardizing(cls, train: np.ndarray, layout: Layout) -> Self:
        """Zero mean and unit variance (ddof 0). A constant feature is only centred."""
        mean, scale = np.empty(train.shape[1]), np.empty(train.shape[1])
        for part in blocks(train.shape[1], len(train)):
            columns = train[:, part].astype(np.float64)
            mean[part] = np.nanmean(columns, axis=0)
            # Tested on the range: the rounding of a mean leaves a constant a tiny deviation.
            # Values that differ by rounding alone, as 0.1 + 0.2 and 0.3 do, are one value.
            low, high = np.nanmin(columns, axis=0), np.nanmax(columns, axis=0)
            rounding = 2e-7 if train.dtype == np.float32 else 1e-14
            varies = high - low > rounding * np.maximum(-low, high)
            scale[part] = np.where(varies, np.nanstd(columns, axis=0), 1.0)
        return cls(mean, scale, layout)

    def to_unit_interval(self, train: np.ndarray) -> Self:
        """The map into [0, 1] for the rows that this map sent to ``train``."""
        low, high = self.inverse_transform(np.stack([train.min(axis=0), train.max(axis=0)]))
        if self.layout.image_shape:  # pixels share one range, columns do not
            low, high = np.full_like(low, low.min()), np.full_like(high, high.max())
        return replace(self, bounds=np.stack([low, np.where(high > low, high, low + 1)]))

    def transform(self, values: np.ndarray) -> np.ndarray:
        """Centred in float64, so that values near 1e6 keep their digits, then float32."""
        result = np.empty(values.shape, np.float32)
        for part in blocks(*values.shape):
            filled = np.where(np.isnan(values[part]), self.mean, values[part])
            result[part] = ((filled - self.offset) / self.scale).clip(-FARTHEST, FARTHEST)
        return result if self.bounds is None else result.clip(0, 1, out=result)

    def inverse_transform(self, X: np.ndarray) -> np.ndarray:
        return X * self.scale + self.offset

    def looks_unscaled(self, X: np.ndarray) -> bool:
        """Whether rows meant as a model's input are far more likely to be in the user's units."""
        rows = X[:: 1 + len(X) // 50].astype(np.float64)
        as_given, as_raw = (
            np.nanmean(np.abs(x)) for x in (rows, (rows - self.mean) / self.deviation)
        )
        return bool(as_given > 3 * max(as_raw, 0.5) or (as_raw < 2 < as_given))

    def convert(self, X: np.ndarray, source: "Preprocessing") -> np.ndarray:
        """Rows in the units of ``source``, brought into this map's."""
        same = np.array_equal(self.offset, source.offset) and np.array_equal(
            self.scale, source.scale
        )
        if same:
            return X
        return np.concatenate(
            [self.transform(source.inverse_transform(X[part])) for part in blocks(*X.shape)]
        )


def blocks(count: int, width: int, *, cells: int = 2**21) -> list[slice]:
    """Slices over ``count`` rows of ``width`` values, so that temporaries stay small."""
    step = max(1, cells // max(1, width))
    return [slice(start, start + step) for start in range(0, count, step)]
