"""The autoencoders of section 4.6 and the model `best`, against both PCAs on unseen photos."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pca2vae.experiments import results
from pca2vae.paper.studies import common
from pca2vae.plots import style


def with_gain_over_pca(fits: pd.DataFrame) -> pd.DataFrame:
    """Add the error of the better PCA, and ``below_pca``, the share of it that each fit saves."""
    case = ["protocol", "split", "k"]
    pca_fits = fits[fits.model.isin(["pca", "pca_augmented"])]
    pca_errors = pca_fits.groupby([*case, "model"]).mse.mean()
    better_pca_errors = pca_errors.groupby(case).min().rename("better_pca_mse")
    fits = fits.join(better_pca_errors, on=case)
    fits["below_pca"] = 1 - fits.mse / fits.better_pca_mse
    return fits[[*common.FIT_COLUMNS, "better_pca_mse", "below_pca", *results.SCORES]]


def plot_errors(table: pd.DataFrame) -> Figure:
    """Each model's held-out error as a bar, with a panel per K."""
    held_out = table[table.split == "test"]
    figure = style.figure(height=0.22 * held_out.model.nunique() + 0.9)
    panels = figure.subplots(1, held_out.k.nunique(), sharey=True, squeeze=False)[0]
    for axes, (k, fits) in zip(panels, held_out.groupby("k"), strict=True):
        _draw_bars(axes, k, fits)
    panels[0].invert_yaxis()
    figure.supxlabel(f"held-out {style.MSE}; the dotted line is the better PCA", fontsize=8)
    return figure


def _draw_bars(axes: Axes, k: int, fits: pd.DataFrame) -> None:
    summary = results.over_seeds(fits, ["model"])
    bars = axes.barh(
        summary.model.map(style.title),
        summary.mse,
        xerr=summary.mse_std.fillna(0),
        color=[style.model_style(model)["color"] for model in summary.model],
    )
    white_box = {"facecolor": "white", "linewidth": 0, "pad": 0}  # hides the dotted line
    axes.bar_label(bars, fmt="%.3f", padding=2, fontsize=7, bbox=white_box)
    axes.axvline(fits.better_pca_mse.iloc[0], color="black", linewidth=0.6, linestyle=":", zorder=0)
    axes.set(title=f"unseen photos, K={k}", xlim=(0, 1.25 * fits.mse.max()))


def main() -> None:
    """Write variants.csv and variants.png, which also show the paper's three models."""
    variant_fits = pd.concat([common.read_fits("variants"), common.read_fits("variants_best")])
    cases = variant_fits[["protocol", "k"]].drop_duplicates()
    paper_fits = common.read_fits("held_out").merge(cases)
    table = with_gain_over_pca(pd.concat([paper_fits, variant_fits], ignore_index=True))
    common.write_table("variants", table)
    common.write_figure("variants", plot_errors(table))


if __name__ == "__main__":
    main()
