"""The rows on the page: the most unusual ones, and a table's cells and their reconstructions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pca2vae.plots.plot_data import PlotData
from pca2vae.report.numbers import magnitude, rounded_lists

# A value is rounded to about a thousandth of its column's range. In a skewed column that could
# round most values to 0, so each also keeps some significant digits.
RANGE_DIGITS = 3
MIN_SIGNIFICANT_DIGITS = 3

MAX_NUMBERS = 1_200_000  # at about 7 bytes each, as many as a page has room for
NUMBERS_PER_CELL = 4  # its column, its value, the expected value and the z-score
NUMBERS_PER_POINT = 3  # a row's x and y on a fit's map, and its error


@dataclass(frozen=True)
class Rankings:
    """The most unusual rows by two measures, the highest first. The index is that in the file."""

    n_rows: int  # among which they were sought
    outliers: pd.DataFrame  # score
    #: The saved model's error, the column that adds most to it, that column's share, and its value.
    errors: pd.DataFrame


@dataclass(frozen=True)
class Table:
    """The file's cells, for each row of a ``PlotData``.

    Each row has its own order of cells, the worst first. Of a wide table, only the first are here.
    """

    row_numbers: np.ndarray | None  # by which the commands' outputs name lines that have no name
    columns: np.ndarray  # (rows, cells): the index of each cell's column
    cells: list[list[str]]  # as they are written in the file
    expected: np.ndarray  # (rows, cells): what the rest of the row predicts
    z_scores: np.ndarray  # (rows, cells): the distance from that, in standard deviations


def has_room(n_rows: int, n_cells: int, n_maps: int, n_reconstructions: int) -> bool:
    """Whether a page can hold these rows, each with so many cells, maps and reconstructions."""
    per_row = n_cells * (NUMBERS_PER_CELL + n_reconstructions) + n_maps * NUMBERS_PER_POINT
    return n_rows * per_row <= MAX_NUMBERS


def table_state(data: PlotData, table: Table, kept: np.ndarray) -> dict[str, Any]:
    """The rows ``kept``, as JSON for table.js.

    The expected value and the reconstruction of a category are the index of a level. If there is
    no room for every fit's reconstructions, only the first fit's are included.
    """
    schema = data.schema
    columns = table.columns[kept]
    used_columns = np.unique(columns)
    # fmax and fmin skip missing values, and do not warn about a column that has no others.
    ranges = (np.fmax.reduce(data.originals) - np.fmin.reduce(data.originals))[columns]

    fits = list(data.fits.items())
    n_rows, n_cells = columns.shape
    if not has_room(n_rows, n_cells, n_maps=len(fits), n_reconstructions=len(fits)):
        fits = fits[:1]
    return {
        "rowNumbers": None if table.row_numbers is None else table.row_numbers[kept].tolist(),
        "columnNames": [schema.columns[column] for column in used_columns],
        "levels": [schema.levels[column] if schema.levels else [] for column in used_columns],
        "columns": np.searchsorted(used_columns, columns).tolist(),
        "cells": [table.cells[row] for row in kept],
        "expected": _round_cells(table.expected[kept], ranges),
        "zScores": rounded_lists(table.z_scores[kept], decimals=1),
        "reconstructions": {
            f"{model}/{k}": _round_cells(fit.reconstructions[kept[:, None], columns], ranges)
            for (model, k), fit in fits
        },
    }


def _round_cells(values: np.ndarray, ranges: np.ndarray) -> list[Any]:
    """Nested lists of the rounded values. ``ranges`` has the range of each value's column."""
    for_range = RANGE_DIGITS - magnitude(ranges)
    for_value = MIN_SIGNIFICANT_DIGITS - 1 - magnitude(values)
    return rounded_lists(values, np.maximum(for_range, for_value))
