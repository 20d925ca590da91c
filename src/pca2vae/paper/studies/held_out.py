"""Training error against the error on faces that the model never saw."""

import pandas as pd
from matplotlib.figure import Figure

from pca2vae.paper.studies import common
from pca2vae.plots import figures, style
from pca2vae.report.summary import METRICS

TITLES = {"photos": "Held out: photos of known people", "people": "Held out: whole people"}
QUALITY_SCORES = ("nn_accuracy", "silhouette", "trustworthiness")


def with_mean_baseline(fits: pd.DataFrame) -> pd.DataFrame:
    """Add the model "mean", which reconstructs every face as the mean training face."""
    case = ["protocol", "split", "k"]
    baseline = fits.groupby(case, sort=False).mse_of_mean.first().rename("mse").reset_index()
    return pd.concat([fits, baseline.assign(model="mean")], ignore_index=True)


def plot_latent_quality(fits: pd.DataFrame) -> Figure:
    """How well the codes separate people, over K, with a panel per score."""
    photo_fits = fits[(fits.protocol == "photos") & (fits.model != "mean")]
    figure = style.figure(height=2.9)
    panels = figure.subplots(1, len(QUALITY_SCORES))
    for axes, score in zip(panels, QUALITY_SCORES, strict=True):
        figures.curves(axes, photo_fits, score)
        axes.set_ylabel(METRICS[score])
    figure.suptitle("How well the codes keep people apart, on training and unseen photos")
    style.legend(figure, columns=3)
    return figure


def write() -> None:
    """Write held_out.csv, held_out.png and latent_quality.png."""
    table = with_mean_baseline(common.read_fits("held_out"))
    common.write_summary("held_out", table)
    common.write_figure("held_out", figures.errors(table, table.protocol.map(TITLES)))
    common.write_figure("latent_quality", plot_latent_quality(table))
