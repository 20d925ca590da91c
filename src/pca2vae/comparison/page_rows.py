"""Choosing the rows that the page holds: all, or a random sample and the most unusual ones."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from pca2vae.apply.outliers.scores import MAX_WORST_CELLS, NO_COLUMN, Cells, Scorer
from pca2vae.apply.saved_model import ModelOfFile
from pca2vae.comparison.outlier_search import OutlierScores
from pca2vae.data.dataset import Dataset
from pca2vae.data.preprocessing import chunks
from pca2vae.metrics.scaled_model import ScaledModel
from pca2vae.plots.plot_data import FitKey, PlotData, make_plot_data
from pca2vae.report.rows import Rankings, Table, has_room

N_RANKED = 15
MAX_CELLS_PER_ROW = 100  # nobody reads further down a row that is sorted with the worst first

# Every model reconstructs every row of the page. Up to these sizes, that is quick for a whole file.
MAX_WHOLE_FILE_ROWS = 10_000
MAX_WHOLE_FILE_CELLS = 2_000_000


def choose_rows(
    saved: ModelOfFile,
    outlier_scores: OutlierScores,
    mapped: Mapping[FitKey, ScaledModel],
    training_rows: Mapping[FitKey, np.ndarray],
) -> tuple[PlotData, Rankings, Table | None]:
    """What the ``mapped`` models make of the rows, the most unusual ones, and a table's cells."""
    dataset = saved.dataset
    scores, scorer = outlier_scores
    outliers = scores.nlargest(N_RANKED).to_frame("score")
    errors = _largest_errors(saved, scores.index.to_numpy())

    rows = np.union1d(outliers.index, errors.index)
    if _holds_whole_table(dataset, len(mapped)):
        rows = np.arange(len(dataset.values))
    data = make_plot_data(mapped, rows, training_rows)
    rankings = Rankings(len(scores), outliers, errors)
    if dataset.schema.image_shape:
        return data, rankings, None
    places = np.array([dataset.describe_row(row) for row in data.rows])
    return replace(data, names=places), rankings, _table(dataset, data.rows, scorer)


def _largest_errors(model: ModelOfFile, rows: np.ndarray) -> pd.DataFrame:
    """``Rankings.errors`` among these rows. All are reconstructed, a chunk at a time."""
    parts = []
    for chunk in chunks(len(rows), len(model.data.preprocessing.mean)):
        rebuilt = model.reconstruct_rows(rows[chunk])
        cells = pd.DataFrame(np.nan_to_num(rebuilt.cell_errors), index=rows[chunk])
        share = cells.max(axis=1) / cells.sum(axis=1)
        part = pd.DataFrame({"error": rebuilt.errors, "column": cells.idxmax(axis=1)})
        parts.append(part.assign(share=share).dropna())  # without the rows that have no error
    largest = pd.concat(parts).nlargest(N_RANKED, "error")
    return largest.assign(value=list(map(model.dataset.cell, largest.index, largest.column)))


def _holds_whole_table(dataset: Dataset, n_fits: int) -> bool:
    if dataset.schema.image_shape:
        return False
    n_rows, n_columns = dataset.values.shape
    is_quick = n_rows <= MAX_WHOLE_FILE_ROWS and n_rows * n_columns <= MAX_WHOLE_FILE_CELLS
    n_cells = min(n_columns, MAX_CELLS_PER_ROW)
    return is_quick and has_room(n_rows, n_cells, n_maps=n_fits, n_reconstructions=1)


def _table(dataset: Dataset, rows: np.ndarray, scorer: Scorer) -> Table:
    """The rows as the file has them, and as the outlier detector expects them."""
    worst_cells = scorer.cells(dataset.values[rows])
    columns = _worst_columns_first(worst_cells)[:, :MAX_CELLS_PER_ROW]
    is_numbered = dataset.unit == "line" and not isinstance(dataset.names[0], str)
    return Table(
        row_numbers=dataset.names[rows] if is_numbered else None,
        columns=columns,
        cells=[
            [dataset.cell(row, column) for column in columns_of_row]
            for row, columns_of_row in zip(rows.tolist(), columns.tolist(), strict=True)
        ],
        expected=np.take_along_axis(worst_cells.expected, columns, axis=1),
        z_scores=np.take_along_axis(worst_cells.z_scores, columns, axis=1),
    )


def _worst_columns_first(worst_cells: Cells) -> np.ndarray:
    """The indices of the columns in each row's own order: (rows, columns).

    Those that ``pca2vae outliers`` names come first. The others follow by their z-scores,
    and the missing values come last.
    """
    rank_of_cell = np.full(worst_cells.z_scores.shape, MAX_WORST_CELLS)
    for rank, column_of_row in enumerate(worst_cells.worst_columns.T):
        is_named = column_of_row != NO_COLUMN
        rank_of_cell[is_named, column_of_row[is_named]] = rank
    return np.lexsort((-worst_cells.z_scores, rank_of_cell))  # the last key is the first to sort by
