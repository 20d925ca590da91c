"""The variants of section 4.6 and `best`, against both PCAs, on unseen photos."""

import pandas as pd
from matplotlib.figure import Figure

from pca2vae.experiments import results
from pca2vae.paper.studies import common
from pca2vae.plots import style


def with_gain(rows: pd.DataFrame) -> pd.DataFrame:
    """Adds how far each error lies below that of the better PCA, as a share of it."""
    case = ["protocol", "split", "k"]
    pcas = rows[rows.model.isin(["pca", "pca_augmented"])].groupby([*case, "model"]).mse.mean()
    rows = rows.join(pcas.groupby(case).min().rename("better_pca_mse"), on=case)
    rows["below_pca"] = 1 - rows.mse / rows.better_pca_mse
    return rows[[*results.LEADING[:-1], "better_pca_mse", "below_pca", *results.SCORES]]


def figure(rows: pd.DataFrame) -> Figure:
    test = rows[rows.split == "test"]
    drawn = style.figure(0.22 * test.model.nunique() + 0.9)
    panels = drawn.subplots(1, test.k.nunique(), sharey=True, squeeze=False)[0]
    for axes, (k, own) in zip(panels, test.groupby("k"), strict=True):
        summary = results.over_seeds(own, ["model"])
        colours = [style.look(model)["color"] for model in summary.model]
        names, spread = summary.model.map(style.title), summary.mse_std.fillna(0)
        bars = axes.barh(names, summary.mse, xerr=spread, color=colours)
        axes.bar_label(bars, fmt="%.3f", padding=2, fontsize=7, bbox={"fc": "w", "lw": 0, "pad": 0})
        axes.axvline(own.better_pca_mse.iloc[0], color="black", lw=0.6, ls=":", zorder=0)
        axes.set(title=f"unseen photos, K={k}", xlim=(0, 1.25 * own.mse.max()))
    panels[0].invert_yaxis()
    drawn.supxlabel(f"held-out {style.MSE}; the dotted line is the better PCA", fontsize=8)
    return drawn


if __name__ == "__main__":
    own = pd.concat(map(common.fits, ("variants", "variants_best")))
    papers = common.fits("held_out").merge(own[["protocol", "k"]].drop_duplicates())
    table = with_gain(pd.concat([papers, own], ignore_index=True))
    common.write("variants", table, figure(table))
