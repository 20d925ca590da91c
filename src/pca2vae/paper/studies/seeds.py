"""Both tables over several seeds."""

import pandas as pd
from matplotlib.figure import Figure

from pca2vae.experiments import results
from pca2vae.paper.published import printed
from pca2vae.paper.studies import common
from pca2vae.plots import figures, style


def summary(rows: pd.DataFrame) -> pd.DataFrame:
    table = results.over_seeds(rows, ["table", "model", "k"])
    table["paper_mse"] = [printed(f"table{r.table}", r.model, r.k) for r in table.itertuples()]
    return table


def figure(rows: pd.DataFrame, table: pd.DataFrame) -> Figure:
    drawn = style.figure(3)
    panels = drawn.subplots(1, 2, sharey=True, width_ratios=[1, 2])
    for axes, (number, own) in zip(panels, rows.groupby("table"), strict=True):
        figures.error_curves(axes, own)
        figures.published_curves(axes, table[table.table == number])
        axes.set_title(f"Table {number}: mean and deviation of {own.seed.nunique()} seeds")
        axes.label_outer()
    panels[0].set_ylim(top=1.08 * rows.mse.max())
    panels[-1].legend(ncols=2)
    return drawn


if __name__ == "__main__":
    fits = common.paper_tables(common.fits("seeds"))
    common.write("seeds", summary(fits), figure(fits, summary(fits)))
