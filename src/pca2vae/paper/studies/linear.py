"""Section 4.5: a linear autoencoder reaches PCA's error and subspace, though not its axes."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pca2vae.paper.studies import common
from pca2vae.plots import names, style


def plot_angles(table: pd.DataFrame) -> Figure:
    """Both kinds of angle on a logarithmic axis, with a panel per K."""
    figure = style.figure(height=2.7)
    panels = figure.subplots(1, table.k.nunique(), sharey=True, squeeze=False)[0]
    for axes, (k, angles) in zip(panels, table.groupby("k"), strict=True):
        _draw_angles(axes, k, angles)
    style.log_y(panels[0])
    style.legend(figure, columns=2)
    return figure


def _draw_angles(axes: Axes, k: int, angles: pd.DataFrame) -> None:
    axes.plot(
        angles.angle,
        angles.degrees,
        label="principal angles between the subspaces",
        **names.model_style("ae"),
    )
    axes.plot(
        angles.angle,
        angles.degrees_to_nearest_axis,
        linestyle="--",
        markerfacecolor="white",
        label="from each decoder column to the nearest principal axis",
        **names.model_style("ae"),
    )
    axes.set_title(f"K={k}: MSE {angles.mse.iloc[0]:.4f}, PCA {angles.pca_mse.iloc[0]:.4f}")
    axes.set(xlabel="angle, smallest first", ylabel="degrees", xticks=angles.angle)
    axes.label_outer()


def write() -> None:
    """Write linear.csv and linear.png."""
    table = common.read_fits("linear", "angles.csv").drop(columns="experiment")
    common.write_table("linear", table)
    common.write_figure("linear", plot_angles(table))
