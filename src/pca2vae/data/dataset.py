"""Rows as they were read, in the user's units."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from pca2vae.data.schema import Schema


@dataclass
class Dataset:
    """The values of a table, of images or of sequences, with what is known about each row."""

    #: (rows, columns). NaN is a missing value, and a category holds the number of its level.
    values: np.ndarray
    schema: Schema
    names: np.ndarray  # (rows,) file names, row names or row numbers
    labels: np.ndarray | None = None  # (rows,) text
    notes: list[str] = field(default_factory=list)  # what the reader decided, for the user
    files: list[Path] = field(default_factory=list)  # every file that was read
    source: Path | None = None  # the file or folder that the user named
    lines: np.ndarray | None = None  # (rows,) each row's position in its file
    unit: str = "row"  # what messages call such a position, such as "line" or "row"
    groups: np.ndarray | None = None  # (rows,) text
    times: np.ndarray | None = None  # (rows,) numbers
    factors: np.ndarray | None = None  # (rows, factors): what generated each row, if that is known
    impute_mean: bool = False  # whether a missing value is to be replaced by its column's mean
    label_is_categorical: bool = False  # the label's numbers stand for classes, not for amounts
    n_test_rows: int = 0  # how many rows at the end come from a separate file of test rows
    #: The original cells (rows,) of each column that the file gives as text, by column index.
    texts: dict[int, np.ndarray] = field(default_factory=dict)
    #: (rows, columns): the cells that are NaN because their value is none of the schema's levels.
    is_unknown: np.ndarray | None = None
    #: The notes on what was left out unasked. A caller that prints no notes must warn of these.
    warnings: list[str] = field(default_factory=list)

    def warn(self, note: str) -> None:
        """Add a note that is also a warning."""
        self.notes.append(note)
        self.warnings.append(note)

    def take(self, rows: np.ndarray) -> Self:
        """A data set of these rows only, given as indices or as a mask."""
        return replace(
            self,
            values=self.values[rows],
            names=self.names[rows],
            labels=take_rows(self.labels, rows),
            lines=take_rows(self.lines, rows),
            groups=take_rows(self.groups, rows),
            times=take_rows(self.times, rows),
            factors=take_rows(self.factors, rows),
            texts={column: cells[rows] for column, cells in self.texts.items()},
            is_unknown=take_rows(self.is_unknown, rows),
        )

    def cell(self, row: int, column: int) -> str:
        """A cell as the user's file has it. A missing number gives the empty string."""
        if column in self.texts:
            return str(self.texts[column][row])
        value = self.values[row, column]
        return "" if np.isnan(value) else str(value).removesuffix(".0")

    def describe_row(self, row: int) -> str:
        """Where a row is, in words for a message, such as ``line 18 (Oslo)``."""
        name = self.names[row]
        has_name = isinstance(name, str)  # otherwise it is a row number
        if self.lines is None:
            text = str(name) if has_name else f"{self.unit} {name}"
        else:
            text = f"{self.unit} {self.lines[row]}"
            if has_name:
                text += f" ({name})"
        first_test_row = len(self.names) - self.n_test_rows
        if row >= first_test_row:
            text += " of the test data"
        return text


def take_rows(array: np.ndarray | None, rows: np.ndarray) -> np.ndarray | None:
    """``array[rows]``, or None if there is no array."""
    return None if array is None else array[rows]


def row_numbers(count: int) -> np.ndarray:
    """The numbers from 1 to ``count``, which stand for the names of rows that have none."""
    return np.arange(1, count + 1)
