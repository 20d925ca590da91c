"""What a row holds, and the one-hot encoding of its categories."""

from dataclasses import dataclass, field, fields
from functools import cached_property
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd

# A number of this size is written in full, since six significant digits would show no decimals
# or need an exponent. Beyond the upper end, float64 does not hold all the digits.
MIN_WRITTEN_IN_FULL = 1e5
MAX_WRITTEN_IN_FULL = 1e15


@dataclass(frozen=True)
class Schema:
    """What a row holds: named columns, the pixels of an image, or the steps of a sequence.

    A user's data has *columns*, and a model sees *features*. A column of numbers is one feature.
    A category is one-hot encoded, with one feature for each of its levels.

    The names of the fields are keys in stored files.
    """

    columns: tuple[str, ...] = ()
    image_shape: tuple[int, int, int] | None = None  # height, width, channels
    white: float = 255.0  # the value of a white pixel
    resize: str | None = None  # the method that brings other sizes to image_shape
    black: float = 0.0  # the value of a black pixel, which is negative in some arrays
    #: The levels of each column, with () for a column of numbers. Empty if there is no category.
    levels: tuple[tuple[str, ...], ...] = ()
    #: The number of channels of a sequence, whose columns run by step and then by channel.
    channels: int | None = None
    #: The options with which the data was read, such as ``na_values``. New files are read so too.
    reading: dict[str, Any] = field(default_factory=dict, compare=False)

    def __post_init__(self) -> None:
        # A schema read from JSON has lists, which would not equal the tuples that were saved.
        # A frozen dataclass sets its fields through ``object``.
        object.__setattr__(self, "columns", tuple(self.columns))
        if self.image_shape:
            object.__setattr__(self, "image_shape", tuple(self.image_shape))
        levels = tuple(tuple(column_levels) for column_levels in self.levels)
        object.__setattr__(self, "levels", levels if any(levels) else ())

    def to_dict(self) -> dict[str, Any]:
        """The fields by name. ``dataclasses.asdict`` would copy each column's name, one by one."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @property
    def is_table(self) -> bool:
        """Whether a row is that of a table, and neither an image nor a sequence."""
        return bool(self.columns) and not self.channels

    @cached_property
    def widths(self) -> np.ndarray:
        """How many features each column has: (columns,). Empty if there is no category."""
        return np.array([max(1, len(levels)) for levels in self.levels], dtype=int)

    @cached_property
    def is_one_hot(self) -> np.ndarray:
        """A mask of the features that are levels: (features,). Empty if there is no category."""
        is_category = np.array([len(levels) > 0 for levels in self.levels], dtype=bool)
        return np.repeat(is_category, self.widths)

    @property
    def feature_names(self) -> list[str]:
        """The name of each feature: its column's name, or ``column = level`` for a level."""
        names: list[str] = []
        for column, levels in zip_longest(self.columns, self.levels):
            if levels:
                names.extend(f"{column} = {level}" for level in levels)
            else:
                names.append(column)
        return names

    def repeat_per_feature(self, by_column: np.ndarray) -> np.ndarray:
        """Repeat a category's entry for each of its levels: (..., columns) -> (..., features)."""
        if not self.levels:
            return by_column
        return np.repeat(by_column, self.widths, axis=-1)

    def sum_per_column(self, by_feature: np.ndarray) -> np.ndarray:
        """Add up the entries of each category's levels: (..., features) -> (..., columns)."""
        if not self.levels:
            return by_feature
        return np.add.reduceat(by_feature, self.first_features, axis=-1)

    def one_hot(self, values: np.ndarray) -> np.ndarray:
        """One-hot encode the categories: (rows, columns) -> (rows, features).

        Where a category is missing, each of its levels is NaN.
        """
        if not self.levels:
            return values
        is_category = self.is_one_hot[self.first_features]
        is_level = is_category & ~np.isnan(values)
        features = self.repeat_per_feature(np.where(is_level, 0, values))
        # A value that is none of the levels leaves them all at 0.
        rows, columns = np.nonzero(is_level & (values >= 0) & (values < self.widths))
        features[rows, self.first_features[columns] + values[rows, columns].astype(int)] = 1
        return features

    def from_one_hot(self, features: np.ndarray) -> np.ndarray:
        """Pick the highest-scoring level of each category: (rows, features) -> (rows, columns)."""
        if not self.levels:
            return features
        blocks = np.split(features, self.first_features[1:], axis=1)  # one for each column
        columns = []
        for block, levels in zip(blocks, self.levels, strict=True):
            if levels:
                is_missing = np.isnan(block[:, 0])
                columns.append(np.where(is_missing, np.nan, block.argmax(axis=1)))
            else:
                columns.append(block[:, 0])
        return np.column_stack(columns)

    def to_frame(self, values: np.ndarray) -> pd.DataFrame:
        """(rows, columns) as a table with the user's names for the columns and the levels."""
        table = pd.DataFrame(values, columns=self.columns)
        for column, levels in zip(self.columns, self.levels, strict=False):
            if levels:
                table[column] = table[column].map(dict(enumerate(levels)))
        return table

    def format_value(self, value: float, column: int) -> str:
        """A cell's value as text: the name of its level, or a rounded number."""
        if self.levels and self.levels[column]:
            return self.levels[column][int(value)]
        if MIN_WRITTEN_IN_FULL <= abs(value) < MAX_WRITTEN_IN_FULL:
            return f"{value:.0f}"
        return f"{value:.6g}"

    def to_pixel_levels(self, values: np.ndarray, top: float = 255) -> np.ndarray:
        """Pixels as whole numbers, from 0 for black to ``top`` for white."""
        factor = top / (self.white - self.black)
        return ((values - self.black) * factor).clip(0, top).round()

    @property
    def first_features(self) -> np.ndarray:
        """The index of each column's first feature: (columns,)."""
        return self.widths.cumsum() - self.widths
