"""A table's rows on the page: the file's cells, each model's reconstruction, and the outliers."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pca2vae.plots.plot_data import PlotData

RANGE_DIGITS = 4  # a value is rounded to about a ten-thousandth of its column's range
NO_RESIDUAL = -1  # stands for the residual of a missing value, since JSON has no NaN


@dataclass(frozen=True)
class Rows:
    """The file's cells and their outlier scores, for each row of a ``PlotData``."""

    places: list[str]  # each row's line in the file, or its name
    columns: np.ndarray  # the indices of the columns that are shown
    cells: list[list[str]]  # as they are written in the file
    # (rows, columns): a cell's distance from the value that the rest of its row predicts, in
    # standard deviations.
    z_scores: np.ndarray
    expected: (
        np.ndarray
    )  # (rows, columns): that prediction, or NaN for a level that is not at fault
    faults: list[list[int]]  # for each row, the positions in `columns` at fault, the worst first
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


def table_state(data: PlotData, rows: Rows, kept: np.ndarray) -> dict[str, Any]:
    """The rows ``kept``, as JSON for table.js.

    The expected value and the reconstruction of a category are the index of a level.
    """
    schema = data.schema
    decimals = _decimals(data.originals[:, rows.columns])
    return {
        "names": [rows.places[row] for row in kept],
        "columns": [schema.columns[column] for column in rows.columns],
        "levels": [schema.levels[column] if schema.levels else [] for column in rows.columns],
        "cells": [rows.cells[row] for row in kept],
        "residuals": np.nan_to_num(rows.z_scores[kept], nan=NO_RESIDUAL).round(1).tolist(),
        "expected": _round_rows(rows.expected[kept], decimals),
        "faults": [rows.faults[row] for row in kept],
        "reconstructions": {
            f"{model}/{k}": _round_rows(fit.reconstructions[np.ix_(kept, rows.columns)], decimals)
            for (model, k), fit in data.fits.items()
        },
    }


def list_outliers(data: PlotData, rows: Rows, kept: np.ndarray) -> list[Outlier]:
    """The rows with the highest outlier scores, each with its most suspect cell."""
    outliers = []
    for row in rows.outliers:
        worst = rows.faults[row][0] if rows.faults[row] else 0  # an empty row has no fault
        column = rows.columns[worst]
        outliers.append(
            Outlier(
                sample=int(np.searchsorted(kept, row)),
                location=rows.places[row],
                score=rows.scores[row],
                column=data.schema.columns[column],
                value=rows.cells[row][worst],
                expected=_expected_text(data, rows, row, worst),
                z_score=rows.z_scores[row, worst],
            )
        )
    return outliers


def _expected_text(data: PlotData, rows: Rows, row: int, position: int) -> str:
    expected = rows.expected[row, position]
    return "" if np.isnan(expected) else data.schema.format_value(expected, rows.columns[position])


def _decimals(values: np.ndarray) -> list[int]:
    """How many decimals to keep in each column of (rows, columns) values."""
    # fmax and fmin skip missing values, and do not warn about a column that has no others.
    ranges = np.nan_to_num(np.fmax.reduce(values) - np.fmin.reduce(values))
    magnitudes = np.floor(np.log10(np.where(ranges > 0, ranges, 1)))
    return (RANGE_DIGITS - magnitudes).astype(int).tolist()


def _round_rows(values: np.ndarray, decimals: list[int]) -> list[list[float | None]]:
    return [
        [_round_value(value, digits) for value, digits in zip(row, decimals, strict=True)]
        for row in values.tolist()
    ]


def _round_value(value: float, decimals: int) -> float | None:
    if math.isnan(value):
        return None
    return round(value, decimals) + 0  # adding 0 turns -0.0 into 0.0
