"""Samples as they were read, in their own units."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import zip_longest
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pca2vae.data.numbers import as_written
from pca2vae.errors import UserError


@dataclass(frozen=True)
class Layout:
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
    def categorical(self) -> np.ndarray:
        """Which features are levels. Empty where none is."""
        return np.repeat([bool(levels) for levels in self.levels], self.widths).astype(bool)

    @property
    def features(self) -> list[str]:
        pairs = zip_longest(self.columns, self.levels)
        return [f"{name} = {n}" if own else name for name, own in pairs for n in own or [""]]

    def spread(self, by_column: np.ndarray) -> np.ndarray:
        """(..., columns) -> (..., features), repeating a category's entry for each level."""
        return np.repeat(by_column, self.widths, axis=-1) if self.levels else by_column

    def gather(self, by_feature: np.ndarray) -> np.ndarray:
        """(..., features) -> (..., columns), adding up a category's levels."""
        if not self.levels:
            return by_feature
        return np.add.reduceat(by_feature, self.widths.cumsum() - self.widths, axis=-1)

    def one_hot(self, values: np.ndarray) -> np.ndarray:
        """Columns -> features. A gap in a category is a gap in each of its levels."""
        if not self.levels:
            return values
        own, wide = np.concatenate([np.arange(n) for n in self.widths]), self.spread(values)
        return np.where(self.categorical & ~np.isnan(wide), wide == own, wide)

    def likeliest(self, features: np.ndarray) -> np.ndarray:
        """Features -> columns, taking each category's highest level."""
        if not self.levels:
            return features
        parts = zip(np.split(features, self.widths.cumsum()[:-1], 1), self.levels, strict=True)
        picks = [np.where(np.isnan(p[:, 0]), np.nan, p.argmax(1)) if n else p for p, n in parts]
        return np.column_stack(picks)

    def frame(self, values: np.ndarray) -> pd.DataFrame:
        """Columns as a user wrote them: a category by its level's name."""
        table = pd.DataFrame(values, columns=self.columns)
        for name, levels in zip(self.columns, self.levels, strict=False):
            if levels:
                table[name] = table[name].map(dict(enumerate(levels)))
        return table

    def text(self, value: float, column: int) -> str:
        """A model's value for a cell."""
        if self.levels and self.levels[column]:
            return self.levels[column][int(value)]
        return f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:.6g}"

    def shades(self, values: np.ndarray, top: float = 255) -> np.ndarray:
        """Pixels as whole numbers from 0, for black, to ``top``."""
        return ((values - self.black) * (top / (self.white - self.black))).clip(0, top).round()


@dataclass
class Dataset:
    values: np.ndarray  # (rows, columns); NaN is a gap, and a category holds its level's number
    layout: Layout
    names: np.ndarray  # (rows,) file names, row names or row numbers
    labels: np.ndarray | None = None  # (rows,) text
    notes: list[str] = field(default_factory=list)  # what the reader decided, for the user
    files: list[Path] = field(default_factory=list)  # that it was read from
    source: Path | None = None  # as the user named it
    lines: np.ndarray | None = None  # (rows,) where each stands in its file,
    unit: str = "row"  # counted in these
    groups: np.ndarray | None = None  # (rows,) text
    times: np.ndarray | None = None  # (rows,) numbers
    fills: bool = False  # gaps are to be given their column's mean
    tested: int = 0  # so many rows at the end come from a file of test rows
    #: (rows,) cells by the column's place, for those that the file gives as text
    texts: dict[int, np.ndarray] = field(default_factory=dict)

    def take(self, rows: np.ndarray) -> Self:
        own = ("values", "names", "labels", "lines", "groups", "times")
        taken = {name: a[rows] for name in own if (a := getattr(self, name)) is not None}
        return replace(self, **taken, texts={at: cells[rows] for at, cells in self.texts.items()})

    def as_written(self, row: int, column: int) -> str:
        """The file's own value, and nothing for an empty cell."""
        value = self.texts[column][row] if column in self.texts else self.values[row, column]
        return as_written(float(str(value)) if isinstance(value, np.float32) else value)

    def assign(self, role: str, values: ArrayLike) -> None:
        """Give the rows their label, group or time."""
        own = np.asarray(values)
        if own.shape != self.names.shape:
            raise UserError(f"the {role}s' shape is {own.shape}, for {len(self.names):,} rows.")
        own = pd.Series(own).rank().to_numpy() if role == "time" else own.astype(str)
        setattr(self, f"{role}s", own)

    def place(self, row: int) -> str:
        """A row as messages give it: by its line in the file, and by its name if it has one."""
        name, named = self.names[row], isinstance(self.names[row], str)
        if self.lines is None:
            place = str(name) if named else f"{self.unit} {name}"
        else:
            place = f"{self.unit} {self.lines[row]}" + f" ({name})" * named
        return place + " of the test data" * bool(row >= len(self.names) - self.tested)


def row_numbers(count: int) -> np.ndarray:
    return np.arange(1, count + 1)
