"""Both of the paper's tables, fitted with several seeds."""

import pandas as pd
from matplotlib.figure import Figure

from pca2vae.experiments import results
from pca2vae.paper.studies import common
from pca2vae.plots import figures, style


def plot_errors(fits: pd.DataFrame, cells: pd.DataFrame) -> Figure:
    """Our training error and the paper's over K, with a panel per table."""
    figure = style.figure(height=3)
    panels = figure.subplots(1, 2, sharey=True, width_ratios=[1, 2])
    for axes, (number, table_fits) in zip(panels, fits.groupby("table"), strict=True):
        figures.error_curves(axes, table_fits)
        figures.published_curves(axes, cells[cells.table == number])
        axes.set_title(f"Table {number}: mean and deviation of {table_fits.seed.nunique()} seeds")
        axes.label_outer()
    panels[0].set_ylim(top=1.08 * fits.mse.max())
    panels[-1].legend(ncols=2)
    return figure


def write() -> None:
    """Write seeds.csv, with each cell's mean and spread over the seeds, and seeds.png."""
    fits = common.with_table_number(common.read_fits("seeds"))
    cells = common.with_paper_mse(results.over_seeds(fits, common.CELL))
    common.write_table("seeds", cells)
    common.write_figure("seeds", plot_errors(fits, cells))
