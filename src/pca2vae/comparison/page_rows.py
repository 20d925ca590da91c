"""Choosing the rows of a table that the page shows: a random sample, and the outliers."""

from collections.abc import Mapping

import numpy as np

from pca2vae.apply.outliers.faults import NO_COLUMN, find_faults
from pca2vae.apply.outliers.scores import SUPPORT_FRACTION, Scorer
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
    scorer = Scorer.fit(dataset, SUPPORT_FRACTION)
    scores = scorer.scores(dataset.values)
    outliers = np.argsort(-scores, kind="stable")[:N_OUTLIERS]
    plot_data = make_plot_data(models, outliers.tolist())
    rows = plot_data.rows
    outlier_positions = np.searchsorted(rows, outliers)
    faults = find_faults(scorer, dataset.values[rows])

    # Of a very wide table, show the columns in which the outliers are furthest off.
    priority = np.nan_to_num(faults.z_scores[outlier_positions]).max(axis=0)
    named = faults.columns[outlier_positions]
    priority[named[named != NO_COLUMN]] = np.inf
    columns = np.sort(np.argsort(-priority, kind="stable")[:MAX_COLUMNS])
    position_of_column = {column: position for position, column in enumerate(columns.tolist())}
    table_rows = Rows(
        places=[dataset.describe_row(row) for row in rows],
        columns=columns,
        cells=[[original_cell(dataset, row, column) for column in columns] for row in rows],
        z_scores=faults.z_scores[:, columns],
        expected=faults.expected[:, columns],
        faults=[
            [position_of_column[column] for column in at_fault if column in position_of_column]
            for at_fault in faults.columns.tolist()
        ],
        scores=scores[rows],
        outliers=outlier_positions,
    )
    return plot_data, table_rows
