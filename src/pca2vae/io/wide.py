"""Parsing a file of few rows and thousands of columns, as a study of genes has.

pandas spends more time on setting up a column than on a few hundred cells. So it is given the
numbers as one long column, which is then folded back into rows.
"""

import csv
from collections.abc import Iterable, Iterator
from io import StringIO
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from pca2vae.io.numbers import is_real_dtype

UNUSED_SEPARATOR = "\x02"  # no number holds it, so each line of the long column is one cell
MAX_EXACT_INTEGER = 2**53  # a float loses the last digits of a larger one, such as an ID
CELLS_PER_BLOCK = 2**17  # few, since one cell that is no number slows pandas on its whole block


class ParsedRows(NamedTuple):
    """The rows, and the columns in which a cell that was no number has been lost."""

    frame: pd.DataFrame
    columns_with_words: set[int]


def parse_rows(
    rows: Iterable[list[str]],
    width: int,
    text_columns: set[int],
    decimal_mark: str,
    missing_spellings: list[str],
) -> ParsedRows | None:
    """The rows as a frame. An empty cell is NaN, and so is "NA" or a word in a column of numbers.

    A first column with an "NA" is the exception, and stays text.

    Returns None if a row is longer than ``width``, or if a cell outside ``text_columns`` holds a
    line break or a number as large as ``MAX_EXACT_INTEGER``. The caller then parses by column.
    """
    number_columns = [column for column in range(width) if column not in text_columns]
    texts: dict[int, list[str]] = {column: [] for column in {0, *text_columns} if column < width}
    number_blocks = []
    columns_with_words = set()
    for block in _in_blocks(iter(rows), max(1, CELLS_PER_BLOCK // width)):
        if any(len(cells) > width for cells in block):
            return None
        padded_rows = [cells + [""] * (width - len(cells)) for cells in block]
        for column, column_texts in texts.items():
            column_texts += [cells[column] for cells in padded_rows]

        long_column = _one_cell_per_line(padded_rows, number_columns)
        numbers, is_word = _parse_numbers(long_column, decimal_mark, missing_spellings)
        has_one_for_each_cell = len(numbers) == len(block) * len(number_columns)
        if not has_one_for_each_cell or (np.abs(numbers) >= MAX_EXACT_INTEGER).any():
            return None
        number_blocks.append(numbers.reshape(len(block), -1))
        has_word = is_word.reshape(len(block), -1).any(axis=0)
        columns_with_words |= {number_columns[index] for index in np.flatnonzero(has_word)}

    # The caller drops rows that are all NaN as empty lines. A row of "NA" must not become one.
    first_column_has_na = any(cell and cell in missing_spellings for cell in texts[0])
    if 0 not in text_columns and not first_column_has_na:
        del texts[0]
    number_frame = pd.DataFrame(np.concatenate(number_blocks), columns=number_columns, copy=False)
    return ParsedRows(_with_text_columns(number_frame, texts, width), columns_with_words)


def _one_cell_per_line(rows: list[list[str]], columns: list[int]) -> str:
    """The cells of these columns, row after row."""
    lines = [cells[column] for cells in rows for column in columns]
    return "\n".join(lines) + "\n"


def _with_text_columns(
    numbers: pd.DataFrame, texts: dict[int, list[str]], width: int
) -> pd.DataFrame:
    """All columns in their order. One that is in both ``numbers`` and ``texts`` is text."""
    text_frame = pd.DataFrame(texts, dtype=str)
    parts = [
        numbers.drop(columns=list(texts), errors="ignore"),
        text_frame.mask(text_frame == ""),
    ]
    return pd.concat(parts, axis=1).reindex(columns=range(width))


def _in_blocks(rows: Iterator[list[str]], size: int) -> Iterator[list[list[str]]]:
    while block := list(islice(rows, size)):
        yield block


def _parse_numbers(
    lines: str, decimal_mark: str, missing_spellings: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """The number on each line, and whether the line has a word instead. Both are (lines,)."""
    column = pd.read_csv(
        StringIO(lines),
        sep=UNUSED_SEPARATOR,
        names=["number"],
        quoting=csv.QUOTE_NONE,
        skip_blank_lines=False,
        decimal=decimal_mark,
        keep_default_na=False,
        na_values=missing_spellings,
        low_memory=False,
    ).number
    if is_real_dtype(column.dtype):
        return column.to_numpy(np.float64), np.zeros(len(column), dtype=bool)

    cells = column.astype("string")
    if decimal_mark != ".":
        # Swap the two marks, so that "1,5" is a number and "1.5" is not.
        cells = cells.str.translate({ord(decimal_mark): ".", ord("."): ","})
    numbers = pd.to_numeric(cells, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    return numbers, np.isnan(numbers) & column.notna().to_numpy()
