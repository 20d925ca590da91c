"""Count how many cells of each table one reading matches. The search states the rule.

The column ``share`` is the training length, as a share of the paper's number of epochs.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pca2vae.experiments import results
from pca2vae.paper.studies import common, rule
from pca2vae.paper.studies.common import CELL
from pca2vae.plots import names, style

COLUMNS = [
    "table",
    "against_text",
    "reading",
    "share",
    "cells",  # how many network cells the table has
    "cells_fitted",
    "cells_matched",
    "largest_ratio",  # between our error and the paper's, in either direction
    "model",
    "k",
    "paper_mse",
    "mse",
    "matched",
]

# The order of joint.csv, as whether each column ascends. The best reading of a kind comes first.
ASCENDING = {
    "table": True,
    "against_text": True,
    "cells_matched": False,
    "cells_fitted": False,
    "largest_ratio": True,
    "reading": True,
    "share": True,
    "model": True,
    "k": True,
}


class MarkerStyle(NamedTuple):
    """How the figure shows the best reading of one kind."""

    color: str
    marker: str
    x_offset: float


# The two kinds of reading, by the value of ``against_text``.
KIND_LABELS = {False: "keeps to the text", True: "goes against the text"}
KIND_STYLES = {False: MarkerStyle("#332288", "o", -0.12), True: MarkerStyle("#CC6677", "s", 0.12)}


def single_changes(readings: pd.DataFrame) -> pd.DataFrame:
    """The networks of the readings study, in the columns of the search's curves.csv.

    A reading that changes only the VAE is given the errors of the default AE.
    """
    errors = readings.query("model != 'pca'").pivot(index="reading", columns=CELL, values="mse")
    errors = errors.fillna(errors.loc[results.DEFAULT])
    rows = errors.melt(ignore_index=False, value_name="mse").reset_index()
    # Of these readings, only the one without batch normalization goes against the text.
    return rows.assign(share=1.0, against=rows.reading == "no_norm")


def score_readings(curves: pd.DataFrame, seeds: pd.DataFrame) -> pd.DataFrame:
    """Each reading's cells in each table, at the training length that matches the most of them.

    Shorter training goes against the text, so a reading that keeps to the text appears twice: at
    full length, and at its best shorter length.
    """
    rows = curves.merge(_network_cells(seeds))
    rows["matched"] = [rule.matches(row.paper_mse, row.mse, row.width) for row in rows.itertuples()]
    rows["log_ratio"] = np.abs(np.log(rows.mse / rows.paper_mse.astype(float)))
    rows["against_text"] = rows.against | (rows.share < 1)

    by_length = rows.groupby(["table", "reading", "share"])
    rows["cells_fitted"] = by_length.matched.transform("size")
    rows["cells_matched"] = by_length.matched.transform("sum")
    rows["largest_ratio"] = np.exp(by_length.log_ratio.transform("max"))

    rows = rows.sort_values(list(ASCENDING), ascending=list(ASCENDING.values()))
    best_share = rows.groupby(["table", "reading", "against_text"]).share.transform("first")
    return rows.loc[rows.share == best_share, COLUMNS]


def _network_cells(seeds: pd.DataFrame) -> pd.DataFrame:
    """The paper's AE and VAE cells, with the relative width of our prediction interval."""
    cells = seeds.query("model != 'pca'").dropna(subset="paper_mse")
    widths = [rule.relative_width(row.mse, row.mse_std, row.seeds) for row in cells.itertuples()]
    cells_in_table = cells.groupby("table").k.transform("size")
    return cells[[*CELL, "paper_mse"]].assign(width=widths, cells=cells_in_table)


def best_readings(scored: pd.DataFrame) -> pd.DataFrame:
    """The cells of the best reading of each kind and table, among those fitted at every K."""
    complete = scored[scored.cells_fitted == scored.cells]
    winners = complete.groupby(["table", "against_text"])[["reading", "share"]].first()
    return complete.merge(winners.reset_index())


def plot_ratios(scored: pd.DataFrame) -> Figure:
    """Our error as a multiple of the paper's under every reading, with a panel per table."""
    figure = style.figure(height=3.4)
    panels = figure.subplots(1, 2, sharey=True, width_ratios=[1, 2])
    for axes, (number, rows) in zip(panels, scored.groupby("table"), strict=True):
        _draw_table(axes, number, rows)
    panels[0].set_ylabel("our training MSE / the paper's")
    style.log_y(panels[0])
    style.legend(figure, columns=4)
    return figure


def _draw_table(axes: Axes, number: int, rows: pd.DataFrame) -> None:
    cells = rows[["model", "k"]].drop_duplicates().sort_values(["model", "k"])
    cells["x"] = range(len(cells))
    rows = rows.merge(cells, how="left")
    rows["ratio"] = rows.mse / rows.paper_mse.astype(float)

    axes.axhline(1, color="black", linewidth=0.8, label="the paper")
    axes.plot(rows.x, rows.ratio, "_", color="#BBBBBB", label="every reading")
    winners = best_readings(rows)
    for against_text, winner in winners.groupby("against_text"):
        color, marker, x_offset = KIND_STYLES[against_text]
        label = f"the best that {KIND_LABELS[against_text]}"
        axes.plot(winner.x + x_offset, winner.ratio, marker, color=color, mfc="white", label=label)
        matched = winner[winner.matched]
        axes.plot(matched.x + x_offset, matched.ratio, marker, color=color)

    labels = [f"{names.title(cell.model)}\nK={cell.k}" for cell in cells.itertuples()]
    axes.set_xticks(range(len(cells)), labels)
    most_matched = winners.cells_matched.max()
    axes.set_title(f"Table {number}: at most {most_matched} of {len(cells)} cells match (filled)")


def write() -> None:
    """Write joint.csv and joint.png, from the search's readings and those of the readings study."""
    searched = pd.read_csv(common.FITS / "joint/curves.csv")
    curves = pd.concat([searched, single_changes(common.read_table("readings"))])
    scored = score_readings(curves, common.read_table("seeds"))
    common.write_table("joint", scored)
    common.write_figure("joint", plot_ratios(scored))
