"""A table's rows on the page: the file's cells, each model's reconstruction, and the outliers."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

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
class Rows:
    """The file's cells and their outlier scores, for each row of a ``PlotData``.

    Each row has its own order of cells, the worst first. Of a wide table, only the first are here.
    """

    places: list[str]  # each row's line in the file, or its name
    columns: np.ndarray  # (rows, cells): the index of each cell's column
    cells: list[list[str]]  # as they are written in the file
    # (rows, cells): what the rest of the row predicts, or NaN for a category that is not flagged.
    expected: np.ndarray
    # (rows, cells): the distance from that prediction, in standard deviations.
    z_scores: np.ndarray
    scores: np.ndarray  # (rows,) outlier scores
    outliers: np.ndarray  # the indices of the rows with the highest scores, the highest first


class Outlier(NamedTuple):
    """A line of the page's table of outliers."""

    sample: int  # the row's index among those on the page
    location: str
    score: float
    column: str  # that of the most suspect cell
    value: str
    expected: str
    z_score: float


def has_room(n_rows: int, n_cells: int, n_maps: int, n_reconstructions: int) -> bool:
    """Whether a page can hold these rows, each with so many cells, maps and reconstructions."""
    per_row = n_cells * (NUMBERS_PER_CELL + n_reconstructions) + n_maps * NUMBERS_PER_POINT
    return n_rows * per_row <= MAX_NUMBERS


def table_state(data: PlotData, rows: Rows, kept: np.ndarray) -> dict[str, Any]:
    """The rows ``kept``, as JSON for table.js. They are sorted, and include the outliers.

    The expected value and the reconstruction of a category are the index of a level. If there is
    no room for every fit's reconstructions, only the first fit's are included.
    """
    schema = data.schema
    columns = rows.columns[kept]
    used_columns = np.unique(columns)
    ranges = _column_ranges(data)[columns]

    fits = list(data.fits.items())
    n_rows, n_cells = columns.shape
    if not has_room(n_rows, n_cells, n_maps=len(fits), n_reconstructions=len(fits)):
        fits = fits[:1]
    return {
        "names": [rows.places[row] for row in kept],
        "columnNames": [schema.columns[column] for column in used_columns],
        "levels": [schema.levels[column] if schema.levels else [] for column in used_columns],
        "columns": np.searchsorted(used_columns, columns).tolist(),
        "cells": [rows.cells[row] for row in kept],
        "expected": _round_cells(rows.expected[kept], ranges),
        "zScores": rounded_lists(rows.z_scores[kept], decimals=1),
        "reconstructions": {
            f"{model}/{k}": _round_cells(fit.reconstructions[kept[:, None], columns], ranges)
            for (model, k), fit in fits
        },
    }


def list_outliers(data: PlotData, rows: Rows, kept: np.ndarray) -> list[Outlier]:
    """The rows with the highest outlier scores, each with its most suspect cell."""
    ranges = _column_ranges(data)
    outliers = []
    for row in rows.outliers:
        column = rows.columns[row, 0]
        (expected,) = _round_cells(rows.expected[row, :1], ranges[column])
        outliers.append(
            Outlier(
                sample=int(np.searchsorted(kept, row)),
                location=rows.places[row],
                score=rows.scores[row],
                column=data.schema.columns[column],
                value=rows.cells[row][0],
                expected=_expected_text(data, expected, column),
                z_score=rows.z_scores[row, 0],
            )
        )
    return outliers


def _expected_text(data: PlotData, expected: float | None, column: int) -> str:
    if expected is None:
        return ""
    levels = data.schema.levels[column] if data.schema.levels else ()
    return levels[int(expected)] if levels else str(expected).removesuffix(".0")


def _column_ranges(data: PlotData) -> np.ndarray:
    """The largest value of each column less its smallest: (columns,)."""
    # fmax and fmin skip missing values, and do not warn about a column that has no others.
    return np.fmax.reduce(data.originals) - np.fmin.reduce(data.originals)


def _round_cells(values: np.ndarray, ranges: np.ndarray) -> list[Any]:
    """Nested lists of the rounded values. ``ranges`` has the range of each value's column."""
    for_range = RANGE_DIGITS - magnitude(ranges)
    for_value = MIN_SIGNIFICANT_DIGITS - 1 - magnitude(values)
    return rounded_lists(values, np.maximum(for_range, for_value))
