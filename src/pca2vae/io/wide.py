"""Parsing a file of few rows and thousands of columns, as a study of genes has.

pandas spends more time on setting up a column than on a few hundred cells. So it is given all the
numbers as one long column, which is then folded back into rows.
"""

import csv
from collections.abc import Iterable
from io import StringIO

import numpy as np
import pandas as pd

from pca2vae.io.numbers import is_real_dtype

UNUSED_SEPARATOR = "\x02"  # no number holds it, so each line of the long column is one cell
MAX_EXACT_INTEGER = 2**53  # a float loses the last digits of a larger one, such as an ID


def parse_rows(
    rows: Iterable[list[str]],
    width: int,
    text_columns: set[int],
    decimal_mark: str,
    missing_spellings: list[str],
) -> pd.DataFrame | None:
    """The rows as a frame. An empty cell is NaN, and so is "NA" in a column of numbers.

    Returns None if a row is longer than ``width``, or if a cell outside ``text_columns`` is neither
    missing nor a number under ``MAX_EXACT_INTEGER``. Such a file is parsed column by column.
    """
    number_columns = [column for column in range(width) if column not in text_columns]
    texts: dict[int, list[str]] = {column: [] for column in {0, *text_columns} if column < width}
    long_column = StringIO()
    for cells in rows:
        if len(cells) > width:
            return None
        padded = cells + [""] * (width - len(cells))
        long_column.write("\n".join([padded[column] for column in number_columns]) + "\n")
        for column, column_texts in texts.items():
            column_texts.append(padded[column])

    numbers = _parse_numbers(long_column, decimal_mark, missing_spellings)
    n_rows = len(texts[0])
    if numbers is None or len(numbers) != n_rows * len(number_columns):
        return None

    # A first column with an "NA" stays text, to tell a row of missing values from an empty row.
    first_column_has_na = any(cell and cell in missing_spellings for cell in texts[0])
    if 0 not in text_columns and not first_column_has_na:
        del texts[0]
    number_frame = pd.DataFrame(numbers.reshape(n_rows, -1), columns=number_columns)
    text_frame = pd.DataFrame(texts, dtype=str)
    parts = [
        number_frame.drop(columns=list(texts), errors="ignore"),
        text_frame.mask(text_frame == ""),
    ]
    return pd.concat(parts, axis=1).reindex(columns=range(width))


def _parse_numbers(
    lines: StringIO, decimal_mark: str, missing_spellings: list[str]
) -> np.ndarray | None:
    """The number on each line, or None if some line has another kind of text."""
    lines.seek(0)
    column = pd.read_csv(
        lines,
        sep=UNUSED_SEPARATOR,
        names=["number"],
        quoting=csv.QUOTE_NONE,
        skip_blank_lines=False,
        decimal=decimal_mark,
        keep_default_na=False,
        na_values=missing_spellings,
        low_memory=False,
    ).number
    if not is_real_dtype(column.dtype) or (column.abs() >= MAX_EXACT_INTEGER).any():
        return None
    return column.to_numpy(np.float64)
