"""Training error against the error on faces that the model never saw."""

import pandas as pd
from matplotlib.figure import Figure

from pca2vae.paper.studies import common
from pca2vae.plots import figures, style

PROTOCOL_LABELS = {"photos": "unseen photos of known people", "people": "unseen people"}
QUALITY_LABELS = {
    "nn_accuracy": "nearest-neighbour accuracy",
    "silhouette": "silhouette",
    "trustworthiness": "trustworthiness",
}


def with_mean_baseline(fits: pd.DataFrame) -> pd.DataFrame:
    """Add the model "mean", which reconstructs every face as the mean training face."""
    case = ["protocol", "split", "k"]
    baseline = fits.groupby(case, sort=False).mse_of_mean.first().rename("mse").reset_index()
    return pd.concat([fits, baseline.assign(model="mean")])


def plot_errors(fits: pd.DataFrame) -> Figure:
    """Training and held-out error over K, with a panel per protocol."""
    figure = style.figure(height=3.5)
    panels = figure.subplots(1, fits.protocol.nunique(), sharey=True)
    by_protocol = fits.groupby("protocol", sort=False)
    for axes, (protocol, protocol_fits) in zip(panels, by_protocol, strict=True):
        figures.error_curves(axes, protocol_fits)
        axes.set_title(f"Held out: {PROTOCOL_LABELS[protocol]}")
        axes.label_outer()
    panels[0].set_ylim(top=1.05 * fits.mse.max())
    common.add_legend_below(figure, panels[0], columns=4)
    return figure


def plot_latent_quality(fits: pd.DataFrame) -> Figure:
    """How well the codes separate people, over K, with a panel per score."""
    photo_fits = fits[(fits.protocol == "photos") & (fits.model != "mean")]
    figure = style.figure(height=2.9)
    panels = figure.subplots(1, len(QUALITY_LABELS))
    for axes, (score, label) in zip(panels, QUALITY_LABELS.items(), strict=True):
        figures.curves(axes, photo_fits, score)
        axes.set_ylabel(label)
    figure.suptitle("How well the codes keep people apart, on training and unseen photos")
    common.add_legend_below(figure, panels[0], columns=3)
    return figure


def write() -> None:
    """Write held_out.csv, held_out.png and latent_quality.png."""
    table = with_mean_baseline(common.read_fits("held_out"))
    common.write_summary("held_out", table)
    common.write_figure("held_out", plot_errors(table))
    common.write_figure("latent_quality", plot_latent_quality(table))
