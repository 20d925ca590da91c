"""Choosing the rows of a table that the page holds: all, or a random sample and the outliers."""

from collections.abc import Mapping

import numpy as np

from pca2vae.apply.outliers.scores import MAX_WORST_CELLS, NO_COLUMN, Cells
from pca2vae.comparison.outlier_search import OutlierScores
from pca2vae.data.dataset import Dataset
from pca2vae.metrics.scaled_model import ScaledModel
from pca2vae.plots.plot_data import PlotData, make_plot_data
from pca2vae.report.rows import Rows, has_room

N_OUTLIERS = 15
MAX_CELLS_PER_ROW = 100  # nobody reads further down a row that is sorted with the worst first

# Every model reconstructs every row of the page. Up to these sizes, that is quick for a whole file.
MAX_WHOLE_FILE_ROWS = 10_000
MAX_WHOLE_FILE_CELLS = 2_000_000


def plot_data_with_outliers(
    dataset: Dataset, outlier_scores: OutlierScores, models: Mapping[tuple[str, int], ScaledModel]
) -> tuple[PlotData, Rows]:
    """What the models make of the rows, and those rows as the file has them."""
    scores, scorer = outlier_scores
    outliers = np.argsort(-scores, kind="stable")[:N_OUTLIERS]  # NaN sorts last

    n_rows, n_columns = dataset.values.shape
    if _holds_whole_file(n_rows, n_columns, len(models)):
        plot_data = make_plot_data(models, extra_rows=range(n_rows))
    else:
        plot_data = make_plot_data(models, extra_rows=outliers.tolist())
    rows = plot_data.rows

    worst_cells = scorer.cells(dataset.values[rows])
    columns = _worst_columns_first(worst_cells)[:, :MAX_CELLS_PER_ROW]
    table_rows = Rows(
        places=[dataset.describe_row(row) for row in rows],
        columns=columns,
        cells=[
            [dataset.cell(row, column) for column in columns_of_row]
            for row, columns_of_row in zip(rows.tolist(), columns.tolist(), strict=True)
        ],
        expected=np.take_along_axis(worst_cells.expected, columns, axis=1),
        z_scores=np.take_along_axis(worst_cells.z_scores, columns, axis=1),
        scores=scores[rows],
        outliers=np.searchsorted(rows, outliers),
    )
    return plot_data, table_rows


def _holds_whole_file(n_rows: int, n_columns: int, n_fits: int) -> bool:
    is_quick = n_rows <= MAX_WHOLE_FILE_ROWS and n_rows * n_columns <= MAX_WHOLE_FILE_CELLS
    n_cells = min(n_columns, MAX_CELLS_PER_ROW)
    return is_quick and has_room(n_rows, n_cells, n_maps=n_fits, n_reconstructions=1)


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
