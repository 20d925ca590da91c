"""Samples as they were read, in their own units."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from pca2vae.data.schema import Schema


@dataclass
class Dataset:
    values: np.ndarray  # (rows, columns); NaN is a gap, and a category holds its level's number
    schema: Schema
    names: np.ndarray  # (rows,) file names, row names or row numbers
    labels: np.ndarray | None = None  # (rows,) text
    notes: list[str] = field(default_factory=list)  # what the reader decided, for the user
    files: list[Path] = field(default_factory=list)  # that it was read from
    source: Path | None = None  # as the user named it
    lines: np.ndarray | None = None  # (rows,) where each stands in its file,
    unit: str = "row"  # counted in these
    groups: np.ndarray | None = None  # (rows,) text
    times: np.ndarray | None = None  # (rows,) numbers
    impute_mean: bool = False  # gaps are to be given their column's mean
    n_test_rows: int = 0  # so many rows at the end come from a file of test rows
    #: (rows,) cells by the column's place, for those that the file gives as text
    texts: dict[int, np.ndarray] = field(default_factory=dict)

    def take(self, rows: np.ndarray) -> Self:
        own = ("values", "names", "labels", "lines", "groups", "times")
        taken = {name: a[rows] for name in own if (a := getattr(self, name)) is not None}
        return replace(self, **taken, texts={at: cells[rows] for at, cells in self.texts.items()})

    def place(self, row: int) -> str:
        """A row as messages give it: by its line in the file, and by its name if it has one."""
        name, named = self.names[row], isinstance(self.names[row], str)
        if self.lines is None:
            place = str(name) if named else f"{self.unit} {name}"
        else:
            place = f"{self.unit} {self.lines[row]}" + f" ({name})" * named
        return place + " of the test data" * bool(row >= len(self.names) - self.n_test_rows)


def row_numbers(count: int) -> np.ndarray:
    return np.arange(1, count + 1)
