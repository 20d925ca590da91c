"""Distortion against rate, as beta runs from 0 to collapse."""

import json

import pandas as pd
from matplotlib.figure import Figure

from pca2vae.paper.studies import common
from pca2vae.plots import figures, style


def figure(rows: pd.DataFrame) -> Figure:
    drawn = style.figure(3)
    trade, active = drawn.subplots(1, 2, width_ratios=[3, 2])
    for split, own in rows.groupby("split", sort=False):
        trade.plot(own.kl, own.mse, label=figures.SPLITS[split], **figures.line("vae", split))
    train = rows[rows.split == "train"]
    for row in train.itertuples():
        place = {"xytext": (2, 4), "textcoords": "offset points", "fontsize": 6}
        trade.annotate(f"{row.beta:g}", (row.kl, row.mse), **place)
    trade.set(xlabel="rate: KL (nats per face)", ylabel=f"distortion: {style.MSE}", ylim=(0, None))
    trade.set_title(f"VAE at K={rows.k.iloc[0]}, each point marked with its beta")
    trade.legend()
    active.bar(range(len(train)), train.active_units, color=style.look("vae")["color"])
    active.set_xticks(range(len(train)), [f"{beta:g}" for beta in train.beta])
    active.set(xlabel="beta", ylabel="active units", title="Units with Var(mean) > 0.01")
    active.tick_params(axis="x", rotation=90)
    return drawn


if __name__ == "__main__":
    fits = common.fits("beta")
    fits["beta"] = [json.loads(settings)["beta"] for settings in fits.settings]
    table = fits[["model", "k", "seed", "beta", "protocol", "split", "mse", "kl", "active_units"]]
    common.write("beta", table, figure(table))
