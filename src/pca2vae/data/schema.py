"""What a row holds."""

from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Schema:
    """What a row holds: named columns, the pixels of an image, or the steps of a sequence.

    A model sees *features*. A column of numbers is one, and a category has one for each level.
    """

    columns: tuple[str, ...] = ()
    image_shape: tuple[int, int, int] | None = None  # height, width, channels
    white: float = 255.0  # the value of a white pixel
    resize: str | None = None  # the method that brings other sizes to image_shape
    black: float = 0.0  # below zero for arrays that go there
    levels: tuple[tuple[str, ...], ...] = ()  # of each column, if any of them is a category
    channels: int | None = None  # of a sequence, whose columns run by step and then by channel

    def __post_init__(self) -> None:
        # JSON hands back lists.
        object.__setattr__(self, "columns", tuple(self.columns))
        object.__setattr__(self, "image_shape", self.image_shape and tuple(self.image_shape))
        object.__setattr__(self, "levels", tuple(map(tuple, self.levels)) * any(self.levels))

    @cached_property
    def widths(self) -> np.ndarray:
        """How many features each column has. Empty where there are no categories."""
        return np.array([len(levels) or 1 for levels in self.levels], dtype=int)

    @cached_property
    def is_one_hot(self) -> np.ndarray:
        """Which features are levels. Empty where none is."""
        return np.repeat([bool(levels) for levels in self.levels], self.widths).astype(bool)

    @property
    def feature_names(self) -> list[str]:
        pairs = zip_longest(self.columns, self.levels)
        return [f"{name} = {n}" if own else name for name, own in pairs for n in own or [""]]

    def repeat_per_feature(self, by_column: np.ndarray) -> np.ndarray:
        """(..., columns) -> (..., features), repeating a category's entry for each level."""
        return np.repeat(by_column, self.widths, axis=-1) if self.levels else by_column

    def sum_per_column(self, by_feature: np.ndarray) -> np.ndarray:
        """(..., features) -> (..., columns), adding up a category's levels."""
        if not self.levels:
            return by_feature
        return np.add.reduceat(by_feature, self.widths.cumsum() - self.widths, axis=-1)

    def one_hot(self, values: np.ndarray) -> np.ndarray:
        """Columns -> features. A gap in a category is a gap in each of its levels."""
        if not self.levels:
            return values
        own, wide = (
            np.concatenate([np.arange(n) for n in self.widths]),
            self.repeat_per_feature(values),
        )
        return np.where(self.is_one_hot & ~np.isnan(wide), wide == own, wide)

    def from_one_hot(self, features: np.ndarray) -> np.ndarray:
        """Features -> columns, taking each category's highest level."""
        if not self.levels:
            return features
        parts = zip(np.split(features, self.widths.cumsum()[:-1], 1), self.levels, strict=True)
        picks = [np.where(np.isnan(p[:, 0]), np.nan, p.argmax(1)) if n else p for p, n in parts]
        return np.column_stack(picks)

    def to_frame(self, values: np.ndarray) -> pd.DataFrame:
        """Columns as a user wrote them: a category by its level's name."""
        table = pd.DataFrame(values, columns=self.columns)
        for name, levels in zip(self.columns, self.levels, strict=False):
            if levels:
                table[name] = table[name].map(dict(enumerate(levels)))
        return table

    def format_value(self, value: float, column: int) -> str:
        """A model's value for a cell."""
        if self.levels and self.levels[column]:
            return self.levels[column][int(value)]
        return f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:.6g}"

    def to_pixel_levels(self, values: np.ndarray, top: float = 255) -> np.ndarray:
        """Pixels as whole numbers from 0, for black, to ``top``."""
        return ((values - self.black) * (top / (self.white - self.black))).clip(0, top).round()
