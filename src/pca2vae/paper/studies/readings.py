"""The effect of each choice that the paper leaves open, changed one at a time."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from pca2vae.experiments import results
from pca2vae.paper.studies import common
from pca2vae.paper.studies.common import CELL
from pca2vae.plots import names, style

# The colour scale runs from a tenth of the paper's error to ten times it. Beyond a factor of four
# the colours are dark, and need white text.
MAX_RATIO = 10
DARK_RATIO = 4
RATIO_TICKS = [0.1, 0.3, 1, 3, 10]


def reading_table() -> pd.DataFrame:
    """A row per cell and reading, with the error of our default under the same seed."""
    changed = common.with_table_number(common.read_fits("readings"))
    default = common.with_table_number(common.read_fits("seeds"))
    default = default[default.seed.isin(changed.seed)]

    # Decoding a sampled code in place of the mean needs no other fit: every VAE records that error.
    sampled = default.dropna(subset="mse_sampled")
    sampled = sampled.assign(variation="decode_sample", mse=sampled.mse_sampled)

    resized = common.read_fits("resizes").merge(default[CELL])
    resized["variation"] = "resize_" + resized.experiment

    rows = pd.concat([default, resized, changed, sampled]).rename(columns={"variation": "reading"})
    default_errors = default[[*CELL, "mse"]].rename(columns={"mse": "default_mse"})
    rows = common.with_paper_mse(rows.merge(default_errors, on=CELL))
    # Bring each cell's rows together, and keep the cells in their order.
    rows = pd.concat(cell_rows for _, cell_rows in rows.groupby(CELL, sort=False))
    return rows[[*CELL, "reading", "seed", "mse", "default_mse", "paper_mse", "kl", "resize"]]


def plot_readings(table: pd.DataFrame) -> Figure:
    """A heat map per model: the error under each reading, coloured by its ratio to the paper's."""
    errors = {model: _error_grid(rows) for model, rows in table.groupby("model", sort=False)}
    row_counts = [len(grid) for grid in errors.values()]
    figure = style.figure(height=0.2 * sum(row_counts) + 1)
    panels = figure.subplots(len(errors), height_ratios=row_counts)
    for axes, (model, grid) in zip(panels, errors.items(), strict=True):
        heat_map = _draw_heat_map(axes, grid)
        axes.tick_params(labelbottom=axes is panels[-1], length=0, labelsize=7)
        axes.set_title(f"{names.title(model)}: training {style.MSE}")
    # All panels have the same colour scale, so the last heat map serves for the colour bar.
    colorbar = figure.colorbar(heat_map, ax=panels, shrink=0.5, label="ours / the paper's")
    colorbar.set_ticks(RATIO_TICKS, labels=[str(tick) for tick in RATIO_TICKS])
    return figure


def _error_grid(rows: pd.DataFrame) -> pd.DataFrame:
    """One model's errors: a column per cell, a row per reading, and a last row for the paper."""
    grid = rows.pivot(index="reading", columns=["table", "k"], values="mse")
    grid = grid.loc[rows.reading.unique()].rename(index={results.DEFAULT: "our default"})
    grid.loc["the paper"] = rows.groupby(["table", "k"]).paper_mse.first().astype(float)
    return grid


def _draw_heat_map(axes: Axes, grid: pd.DataFrame) -> AxesImage:
    ratios = (grid / grid.loc["the paper"]).astype(float)
    scale = LogNorm(1 / MAX_RATIO, MAX_RATIO)
    heat_map = axes.imshow(ratios, cmap="PuOr_r", norm=scale, aspect="auto")
    for (row, column), mse in np.ndenumerate(grid.to_numpy()):
        is_light = 1 / DARK_RATIO < ratios.iloc[row, column] < DARK_RATIO
        color = "black" if is_light else "white"
        axes.text(column, row, f"{mse:.3f}", ha="center", va="center", color=color)
    column_labels = [f"Table {number}, K={k}" for number, k in grid.columns]
    axes.set_yticks(range(len(grid)), grid.index)
    axes.set_xticks(range(len(column_labels)), column_labels)
    return heat_map


def write() -> None:
    """Write readings.csv and readings.png."""
    table = reading_table()
    common.write_table("readings", table)
    common.write_figure("readings", plot_readings(table))
