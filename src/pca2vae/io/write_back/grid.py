"""What all types of file share when they are written back: a grid of cells, and fills for it."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, time
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from pca2vae.io.numbers import as_written, is_number
from pca2vae.io.writing import FORMULA_STARTS
from pca2vae.support.files import write_text

CSV_SUFFIXES = (".csv", ".tsv")  # any table can be written to these


class Place(NamedTuple):
    """Where a cell is in its file. Both count from 0, and titles and the header count as rows."""

    row: int
    column: int


class Fill(NamedTuple):
    """An imputed value, and the missing cell that it replaces."""

    place: Place
    text: str  # as a text file has it
    value: Any  # for a file whose cells have types: a number, a boolean or text
    example: Place | None  # a known cell of the same feature, to take quotes or a style from


@dataclass
class Grid:
    """The cells of a non-text file, to write as CSV. A subclass can also write its own format."""

    rows: Sequence[Sequence[Any]]

    def write(self, replacements: list[Fill], out: Path | None) -> int:
        """Write the cells with the fills among them, as CSV, and return how many were filled."""
        columns = [_column_as_text(column) for column in zip(*self.rows, strict=True)]
        for fill in replacements:
            text = fill.value if isinstance(fill.value, str) else fill.text
            columns[fill.place.column][fill.place.row] = text
        table = pd.DataFrame(columns).T.map(without_formula)
        separator = "\t" if out and out.suffix.lower() == ".tsv" else ","
        text = table.to_csv(index=False, header=False, sep=separator, lineterminator="\n")
        if out:
            write_text(out, text)
        else:
            sys.stdout.write(text)
        return len(replacements)


def without_formula(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run: =A1, but not -5 or a lone +."""
    is_formula = text.lstrip(" ").startswith(FORMULA_STARTS) and not is_number(text)
    is_signs_only = not text.strip(" +-")
    return f"'{text}" if is_formula and not is_signs_only else text


def _column_as_text(cells: Sequence[Any]) -> list[str]:
    """Text with its spaces, numbers with all their digits, and dates without a needless 00:00."""
    moments = [cell for cell in cells if isinstance(cell, datetime)]
    are_dates = all(moment.time() == time() and not moment.tzinfo for moment in moments)
    texts = []
    for cell in cells:
        if isinstance(cell, str):
            texts.append(cell)
        elif isinstance(cell, datetime) and are_dates:
            texts.append(cell.date().isoformat())
        else:
            texts.append(as_written(cell))
    return texts
