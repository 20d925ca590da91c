"""Training error against the error on faces that the model never saw."""

import pandas as pd
from matplotlib.figure import Figure

from pca2vae.experiments import results
from pca2vae.paper.studies import common
from pca2vae.plots import figures, style

QUALITY = {
    "nn_accuracy": "nearest-neighbour accuracy",
    "silhouette": "silhouette",
    "trustworthiness": "trustworthiness",
}


def with_floor(rows: pd.DataFrame) -> pd.DataFrame:
    """Adds the model that always answers with the training rows' mean face."""
    floor = rows.drop_duplicates(["protocol", "split", "k"])
    floor = floor[results.LEADING].assign(model="mean", mse=floor.mse_of_mean)
    return pd.concat([rows, floor])[[*results.LEADING[:-1], *results.SCORES]]


def figure(rows: pd.DataFrame) -> Figure:
    drawn = style.figure(3.5)
    panels = drawn.subplots(1, rows.protocol.nunique(), sharey=True)
    for axes, (protocol, own) in zip(panels, rows.groupby("protocol", sort=False), strict=True):
        figures.error_curves(axes, own)
        axes.set_title(f"Held out: {common.PROTOCOLS[protocol]}")
        axes.label_outer()
    panels[0].set_ylim(top=1.05 * rows.mse.max())
    drawn.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return drawn


def quality_figure(rows: pd.DataFrame) -> Figure:
    own = rows[(rows.protocol == "photos") & (rows.model != "mean")]
    drawn = style.figure(2.9)
    panels = drawn.subplots(1, len(QUALITY))
    for axes, (score, name) in zip(panels, QUALITY.items(), strict=True):
        figures.curves(axes, own, score)
        axes.set_ylabel(name)
    drawn.suptitle("How well the codes keep people apart, on training and unseen photos")
    drawn.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return drawn


if __name__ == "__main__":
    table = with_floor(common.fits("held_out"))
    common.write("held_out", table, figure(table))
    common.write("latent_quality", figure=quality_figure(table))
