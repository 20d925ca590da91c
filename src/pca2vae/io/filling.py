"""Putting imputed values into a table's gaps, each written as the rest of its column is."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pca2vae.data.ranges import ColumnRanges
from pca2vae.io.cells import as_written, parse_number
from pca2vae.io.frames import with_cells
from pca2vae.io.number_format import NumberFormat
from pca2vae.io.sheet import Fill
from pca2vae.io.table import Table
from pca2vae.io.writing import escape_formula

SAMPLE_CELLS = 200  # of a column; enough to show how it is written
MIN_CELLS_FOR_PRECISION = 10  # fewer cells, such as 5 and 12, may be round by chance
SIGNED_WORD = re.compile(r"[-+]+\w*")  # +ve and -, with which a spreadsheet can do no harm


def write_filled(table: Table, values: np.ndarray, ranges: ColumnRanges, out: Path | None) -> int:
    """Write the table's file with ``values`` in its gaps, and return how many were filled.

    ``values`` is (rows, columns), as in the dataset. Rounding keeps them within ``ranges``.
    An ``out`` of None means standard output.
    """
    is_filled = table.is_gap & ~np.isnan(values)
    fills = []
    for feature in np.flatnonzero(is_filled.any(axis=0)).tolist():
        fills += _fills(table, feature, is_filled[:, feature], values, ranges)
    table.source.write(fills, out)
    return len(fills)


def filled_frame(
    frame: pd.DataFrame,
    table: Table,
    values: np.ndarray,
    ranges: ColumnRanges,
    known_levels: dict[int, dict[float, Any]],
) -> pd.DataFrame:
    """A copy of the DataFrame that the table was read from, with ``values`` in its gaps.

    A column keeps its dtype. A level that it lacks is taken from the ``level_cells`` of a fit.
    """
    result = frame.copy()
    is_filled = table.is_gap & ~np.isnan(values)
    own_levels = level_cells(table)
    for feature in np.flatnonzero(is_filled.any(axis=0)).tolist():
        position = table.columns[feature] - table.sheet.n_index_columns
        if position < 0:  # the index stays as it is
            continue
        column = frame.iloc[:, position]
        rows = is_filled[:, feature]
        cells = values[rows, feature].tolist()
        if feature in own_levels:
            by_level = known_levels[feature] | own_levels[feature]
            cells = [by_level[level] for level in cells]
        elif pd.api.types.infer_dtype(column) == "string":  # numbers as text, such as "$5"
            cells = [fill.text for fill in _fills(table, feature, rows, values, ranges)]
        result.isetitem(position, with_cells(column, table.sheet.rows[rows], cells))
    return result


def level_cells(table: Table) -> dict[int, dict[float, Any]]:
    """For each category of a DataFrame, a cell that holds each of its levels, such as ``True``."""
    frame = table.sheet.frame
    assert frame is not None
    return {
        feature: {
            level: frame.iat[table.sheet.rows[row], table.columns[feature]]
            for level, row in _rows_of_levels(table, feature).items()
        }
        for feature, levels in enumerate(table.dataset.schema.levels)
        if levels
    }


def number_format(table: Table, feature: int) -> NumberFormat:
    """How a column of numbers is written, judged by a sample of its known cells."""
    sheet = table.sheet
    column = table.columns[feature]
    rows = np.flatnonzero(~np.isnan(sheet.numbers[:, column]))
    sample = rows[:: len(rows) // SAMPLE_CELLS + 1]
    cells = sheet.column(column, sample)
    is_text = sheet.texts[column].null_count < len(sheet.texts[column]) - len(rows) / 2
    if sheet.frame is not None and not is_text:
        # A number has the digits of its type: 0.1 in float32, not 0.10000001, and 1.50 as Decimal.
        typed = sheet.frame.iloc[sheet.rows[sample], column].to_numpy()
        cells = np.array([as_written(cell) for cell in typed])
    found = NumberFormat.of(list(dict.fromkeys(cells)), sheet.decimal_mark if is_text else ".")
    if found.max_decimals == 0 and not found.is_percent and len(rows) < MIN_CELLS_FOR_PRECISION:
        return replace(found, max_decimals=None)
    return found


def _fills(
    table: Table, feature: int, is_filled: np.ndarray, values: np.ndarray, ranges: ColumnRanges
) -> list[Fill]:
    """The fills of one column, for the rows where ``is_filled`` is true."""
    sheet = table.sheet
    column = table.columns[feature]
    levels = table.dataset.schema.levels[feature] if table.dataset.schema.levels else ()
    known_rows = np.flatnonzero(~np.isnan(table.dataset.values[:, feature]))
    example = sheet.position(known_rows[0], column) if len(known_rows) else None
    imputed = values[is_filled, feature].tolist()

    contents: dict[float, tuple[str, float | None, tuple[int, int] | None]] = {}
    if levels:
        rows_of_levels = _rows_of_levels(table, feature)
        for level in set(imputed):
            if level in rows_of_levels:  # as the user wrote it
                text = table.dataset.texts[feature][rows_of_levels[level]]
                like = sheet.position(rows_of_levels[level], column)
                contents[level] = (text, parse_number(text, sheet.decimal_mark), like)
            else:
                text = levels[int(level)]  # it comes from the model, and may be anyone's
                text = text if SIGNED_WORD.fullmatch(text) else escape_formula(text)
                contents[level] = (text, parse_number(text, "."), example)
    else:
        written = number_format(table, feature)
        for value in set(imputed):
            rounded = written.round(value, ranges.minimum[feature], ranges.maximum[feature])
            contents[value] = (written.write(rounded), rounded, example)
    fills = []
    rows = np.flatnonzero(is_filled)
    for row, gap, value in zip(rows.tolist(), sheet.column(column, rows), imputed, strict=True):
        text, number, example = contents[value]
        fills.append(Fill(*sheet.position(row, column), gap, text, number, example))
    return fills


def _rows_of_levels(table: Table, feature: int) -> dict[float, int]:
    """For each level that a category has, a row with its commonest spelling."""
    values = table.dataset.values[:, feature]
    known = np.flatnonzero(~np.isnan(values))
    spellings, _ = pd.factorize(table.dataset.texts[feature][known])
    _, firsts, counts = np.unique(spellings, return_index=True, return_counts=True)
    rarest_first = known[firsts[counts.argsort(kind="stable")]]
    return {values[row]: row for row in rarest_first.tolist()}
