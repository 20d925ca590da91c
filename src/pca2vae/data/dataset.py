"""Samples as they were read, in their own units."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np


@dataclass(frozen=True)
class Layout:
    """What the features of a row are: named columns, or the pixels of an image."""

    columns: tuple[str, ...] = ()
    image_shape: tuple[int, int, int] | None = None  # height, width, channels
    white: float = 255.0  # the value of a white pixel
    resize: str | None = None  # the method that brings other sizes to image_shape
    black: float = 0.0  # below zero for arrays that go there

    def __post_init__(self) -> None:
        # JSON hands back lists.
        object.__setattr__(self, "columns", tuple(self.columns))
        object.__setattr__(self, "image_shape", self.image_shape and tuple(self.image_shape))

    def shades(self, values: np.ndarray, top: float = 255) -> np.ndarray:
        """Pixels as whole numbers from 0, for black, to ``top``."""
        return ((values - self.black) * (top / (self.white - self.black))).clip(0, top).round()


@dataclass
class Dataset:
    values: np.ndarray  # (rows, features); NaN marks a cell to be filled with its column's mean
    layout: Layout
    names: np.ndarray  # (rows,) file names, row names or row numbers
    labels: np.ndarray | None = None  # (rows,) text
    notes: list[str] = field(default_factory=list)  # what the reader decided, for the user
    files: list[Path] = field(default_factory=list)  # that it was read from


def row_numbers(count: int) -> np.ndarray:
    return np.arange(1, count + 1)
