"""The VAE's distortion (MSE) against its rate (KL), as beta grows from 0 to posterior collapse."""

import json

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pca2vae.paper.studies import common
from pca2vae.plots import figures, style


def plot_beta(fits: pd.DataFrame) -> Figure:
    """Two panels: the rate-distortion curve, and the number of active units at each beta."""
    figure = style.figure(height=3)
    left, right = figure.subplots(1, 2, width_ratios=[3, 2])
    _draw_rate_distortion(left, fits)
    _draw_active_units(right, fits[fits.split == "train"])
    return figure


def _draw_rate_distortion(axes: Axes, fits: pd.DataFrame) -> None:
    for split, curve in fits.groupby("split", sort=False):
        axes.plot(
            curve.kl,
            curve.mse,
            label=figures.SPLITS[split],
            **figures.line_style(style.model_style("vae"), split),
        )
    for fit in fits[fits.split == "train"].itertuples():
        point = (fit.kl, fit.mse)
        axes.annotate(f"{fit.beta:g}", point, xytext=(2, 4), textcoords="offset points", fontsize=6)
    axes.set(xlabel="rate: KL (nats per face)", ylabel=f"distortion: {style.MSE}", ylim=(0, None))
    axes.set_title(f"VAE at K={fits.k.iloc[0]}, each point marked with its beta")
    axes.legend()


def _draw_active_units(axes: Axes, fits: pd.DataFrame) -> None:
    positions = range(len(fits))
    axes.bar(positions, fits.active_units, color=style.model_style("vae")["color"])
    axes.set_xticks(positions, [f"{beta:g}" for beta in fits.beta])
    axes.set(xlabel="beta", ylabel="active units", title="Units with Var(mean) > 0.01")
    axes.tick_params(axis="x", rotation=90)


def main() -> None:
    """Write beta.csv and beta.png."""
    fits = common.read_fits("beta")
    fits["beta"] = [json.loads(settings)["beta"] for settings in fits.settings]
    table = fits[["model", "k", "seed", "beta", "protocol", "split", "mse", "kl", "active_units"]]
    common.write_table("beta", table)
    common.write_figure("beta", plot_beta(table))


if __name__ == "__main__":
    main()
