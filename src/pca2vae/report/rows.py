"""A table's rows on the page: the file's own cells beside what each model makes of them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pca2vae.plots.plot_data import PlotData


@dataclass(frozen=True)
class Rows:
    """For each row of an exhibition."""

    places: list[str]  # its line in the file, or its name
    columns: np.ndarray  # those that are shown
    cells: list[list[str]]  # as the file has them
    surprise: np.ndarray  # how far a cell is from what the rest of its row suggests, in deviations
    expected: np.ndarray  # that suggestion, for the cells at fault
    scores: np.ndarray
    strangest: np.ndarray  # among these rows, the worst first


def state(shown: PlotData, rows: Rows, kept: np.ndarray) -> dict[str, Any]:
    """The rows ``kept``, as JSON. A model's value for a category is the number of its level."""
    schema, columns = shown.schema, rows.columns
    spread = np.nan_to_num(np.fmax.reduce(shown.originals) - np.fmin.reduce(shown.originals))[
        columns
    ]
    # Enough digits to tell apart a ten-thousandth of the column's range.
    digits = (4 - np.floor(np.log10(np.where(spread > 0, spread, 1)))).astype(int).tolist()

    def rounded(values: np.ndarray) -> list[list[float | None]]:
        return [
            [round(v, n) + 0 if v == v else None for v, n in zip(row, digits, strict=True)]
            for row in values[kept].tolist()
        ]

    return {
        "names": [rows.places[row] for row in kept],
        "columns": [schema.columns[at] for at in columns],
        "levels": [schema.levels[at] if schema.levels else [] for at in columns],
        "cells": [rows.cells[row] for row in kept],
        "surprise": np.nan_to_num(rows.surprise[kept], nan=-1).round(1).tolist(),
        "expected": [
            {at: v for at, v in enumerate(row) if v is not None} for row in rounded(rows.expected)
        ],
        "rebuilt": {
            f"{m}/{k}": rounded(fit.reconstructions[:, columns])
            for (m, k), fit in shown.fits.items()
        },
    }


def strangest(shown: PlotData, rows: Rows, kept: np.ndarray) -> list[dict[str, Any]]:
    found = []
    for row in rows.strangest:
        blamed = ~np.isnan(rows.expected[row])
        at = int(np.where(blamed, np.nan_to_num(rows.surprise[row]), -1).argmax())
        column = rows.columns[at]
        found.append(
            {
                "index": int(np.searchsorted(kept, row)),
                "place": rows.places[row],
                "score": rows.scores[row],
                "column": shown.schema.columns[column],
                "value": rows.cells[row][at],
                "expected": shown.schema.format_value(rows.expected[row, at], column)
                if blamed.any()
                else "",
            }
        )
    return found
