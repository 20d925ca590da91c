"""What each choice that the paper leaves open does, changed one at a time."""

import pandas as pd
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from pca2vae.experiments import results
from pca2vae.paper.published import printed
from pca2vae.paper.studies import common
from pca2vae.plots import style

CELL = ["table", "model", "k"]


def readings() -> pd.DataFrame:
    """A row per cell and reading. Each has the seed of the default that it is set against."""
    changed = common.paper_tables(common.fits("readings"))
    default = common.paper_tables(common.fits("seeds"))
    default = default[default.seed.isin(changed.seed)]
    sampled = default.dropna(subset="mse_sampled")
    sampled = sampled.assign(variation="decode_sample", mse=sampled.mse_sampled)
    resized = common.fits("resizes").merge(default[CELL])
    resized["variation"] = "resize_" + resized.experiment
    rows = pd.concat([default, resized, changed, sampled]).rename(columns={"variation": "reading"})
    rows = rows.merge(default[[*CELL, "mse"]].rename(columns={"mse": "default_mse"}), on=CELL)
    rows["paper_mse"] = [printed(f"table{r.table}", r.model, r.k) for r in rows.itertuples()]
    rows = pd.concat(own for _, own in rows.groupby(CELL, sort=False))
    return rows[[*CELL, "reading", "seed", "mse", "default_mse", "paper_mse", "kl", "resize"]]


def figure(rows: pd.DataFrame) -> Figure:
    """A grid per model: the error under each reading, coloured by its ratio to the paper's."""
    models = list(rows.model.unique())
    heights = [rows[rows.model == model].reading.nunique() + 1 for model in models]
    drawn = style.figure(0.2 * sum(heights) + 1)
    panels = drawn.subplots(len(models), height_ratios=heights)
    for axes, model in zip(panels, models, strict=True):
        own = rows[rows.model == model]
        wide = own.pivot(index="reading", columns=["table", "k"], values="mse")
        wide = wide.loc[own.reading.unique()].rename(index={results.DEFAULT: "our default"})
        wide.loc["the paper"] = own.groupby(["table", "k"]).paper_mse.first().astype(float)
        ratio = (wide / wide.loc["the paper"]).astype(float)
        image = axes.imshow(ratio, "PuOr_r", LogNorm(1 / 10, 10), aspect="auto")
        for y, values in enumerate(wide.to_numpy()):
            for x, value in enumerate(values):
                dark = not 1 / 4 < ratio.iloc[y, x] < 4
                axes.text(x, y, f"{value:.3f}", ha="center", va="center", c="w" if dark else "k")
        axes.set_yticks(range(len(wide)), wide.index)
        axes.set_xticks(range(wide.shape[1]), [f"Table {t}, K={k}" for t, k in wide.columns])
        axes.tick_params(labelbottom=model == models[-1], length=0, labelsize=7)
        axes.set_title(f"{style.title(model)}: training {style.MSE}")
    bar = drawn.colorbar(image, ax=panels, shrink=0.5, label="ours / the paper's")
    bar.set_ticks([0.1, 0.3, 1, 3, 10], labels=["0.1", "0.3", "1", "3", "10"])
    return drawn


if __name__ == "__main__":
    table = readings()
    common.write("readings", table, figure(table))
