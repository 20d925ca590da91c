"""Choosing the rows of a table that the page shows: a random sample, and the outliers."""

from collections.abc import Mapping

import numpy as np

from pca2vae.apply.outlier_scores import outlier_scores
from pca2vae.io.rows import original_cell
from pca2vae.metrics.scaled_model import ScaledModel
from pca2vae.plots.plot_data import PlotData, make_plot_data
from pca2vae.report.rows import Rows
from pca2vae.selection.evaluation_setup import EvaluationSetup

N_OUTLIERS = 15
MAX_COLUMNS = 1000


def plot_data_with_outliers(
    setup: EvaluationSetup, models: Mapping[tuple[str, int], ScaledModel]
) -> tuple[PlotData, Rows]:
    """What the models make of the rows, and those rows as the file has them."""
    dataset = setup.dataset
    scored = outlier_scores(setup.all_rows, dataset.values)
    outliers = np.argsort(-scored.scores, kind="stable")[:N_OUTLIERS]
    plot_data = make_plot_data(models, outliers.tolist())
    rows = plot_data.rows
    outlier_positions = np.searchsorted(rows, outliers)

    faults = scored.faults(rows)
    expected = np.full(faults.z_scores.shape, np.nan)
    positions, ranks = np.nonzero(faults.columns >= 0)
    expected[positions, faults.columns[positions, ranks]] = faults.expected[positions, ranks]

    # Of a very wide table, show the columns in which the outliers are furthest off.
    largest_residuals = np.nan_to_num(faults.z_scores[outlier_positions]).max(axis=0)
    columns = np.sort(np.argsort(-largest_residuals, kind="stable")[:MAX_COLUMNS])
    table_rows = Rows(
        [dataset.describe_row(row) for row in rows],
        columns,
        [[original_cell(dataset, row, column) for column in columns] for row in rows],
        faults.z_scores[:, columns],
        expected[:, columns],
        scored.scores[rows],
        outlier_positions,
    )
    return plot_data, table_rows
