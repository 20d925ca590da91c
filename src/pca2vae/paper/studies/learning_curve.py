"""PCA's error on unseen people, against the number of people that it is fitted to."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pca2vae.paper.studies import common
from pca2vae.paper.studies.fitting.learning_curve import (
    FEWER_PEOPLE,
    FEWER_PHOTOS,
    OUT,
    WITH_TEST_PHOTOS,
)
from pca2vae.plots import names, style


def plot_curves(errors: pd.DataFrame) -> Figure:
    """The mean error over the folds against the number of people, with a panel per K."""
    figure = style.figure(height=2.9)
    panels = figure.subplots(1, errors.k.nunique(), sharex=True, squeeze=False)[0]
    for axes, (k, errors_at_k) in zip(panels, errors.groupby("k"), strict=True):
        _draw_curves(axes, errors_at_k)
        axes.set(title=f"K={k}", xlabel="training people")
    panels[0].set_xticks(errors[errors.training == FEWER_PEOPLE].people.unique())
    panels[0].set_ylabel(f"PCA on unseen people:\n{style.MSE}")
    style.legend(figure, columns=2)
    return figure


def _draw_curves(axes: Axes, errors: pd.DataFrame) -> None:
    means = errors.groupby(["training", "people"]).mse.mean()
    pca_style = names.model_style("pca")
    axes.plot(means[FEWER_PEOPLE], label="all photos of so many people", **pca_style)
    label = "as many photos, drawn from all the training people"
    axes.plot(means[FEWER_PHOTOS], linestyle="--", mfc="white", label=label, **pca_style)
    label = "fitted to everyone, the test photos included"
    axes.axhline(means[WITH_TEST_PHOTOS].item(), color="black", linestyle=":", label=label)
    axes.set_ylim(0, 1.1 * means.max())


def write() -> None:
    """Write learning_curve.csv, with the mean over the draws in each fold, and its figure."""
    by_fold = pd.read_csv(OUT).groupby(["k", "training", "people", "fold"], as_index=False)
    errors = by_fold.mse.mean()
    common.write_table("learning_curve", errors)
    common.write_figure("learning_curve", plot_curves(errors))
