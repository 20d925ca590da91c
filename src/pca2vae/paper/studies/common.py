"""Read the fits that the studies analyse, and write the studies' tables and figures."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import matplotlib
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from omegaconf import DictConfig, OmegaConf

from pca2vae.data.prepared import Prepared
from pca2vae.experiments import results
from pca2vae.experiments.prepare import from_settings
from pca2vae.paper import grids
from pca2vae.paper.published import printed_mse
from pca2vae.plots import style

if TYPE_CHECKING:
    from pca2vae.models.common.base import Model

# Each study runs in a process of its own, so the style can be set globally.
matplotlib.rcParams.update(style.RC)

OUT = Path("outputs/studies")
FITS = OUT / "fits"
CELL = ["table", "model", "k"]  # the columns that identify a cell
FIT_COLUMNS = ["model", "k", "seed", "protocol", "split", "mse"]  # they open a table of fits


def read_fits(grid: str) -> pd.DataFrame:
    """The results of a grid in conf/grids.yaml: a row per fit and split."""
    return grids.read_grid(grid, FITS / grid)


def load_model(grid: str, fit: Any) -> "Model":
    """The saved model of one row of ``read_fits(grid)``."""
    from pca2vae.models.common.storage import load  # few studies need torch, which loads slowly

    return load(grids.model_path_of_row(FITS / grid, fit))


def load_data(grid: str, fit: Any) -> Prepared:
    """The data that one row of ``read_fits(grid)`` was fitted to and scored on."""
    run = FITS / grid / str(fit.experiment) / fit.model
    settings = OmegaConf.load(run / ".hydra" / "config.yaml")
    return from_settings(cast(DictConfig, settings))


def with_table_number(fits: pd.DataFrame) -> pd.DataFrame:
    """Add the column ``table``: 1 for the experiment "table1", and 2 for "table2"."""
    return fits.assign(table=fits.experiment.str.removeprefix("table").astype(int))


def with_paper_mse(rows: pd.DataFrame) -> pd.DataFrame:
    """Add the column ``paper_mse``: the text that the paper prints in each row's cell."""
    printed = [printed_mse(f"table{row.table}", row.model, row.k) for row in rows.itertuples()]
    return rows.assign(paper_mse=printed)


def read_table(name: str) -> pd.DataFrame:
    """The table that a study wrote under this name."""
    return pd.read_csv(OUT / f"{name}.csv", dtype={"paper_mse": str})


def write_table(name: str, table: pd.DataFrame) -> None:
    """Write NAME.csv, without the columns that are empty."""
    results.write_csv(OUT / f"{name}.csv", table.dropna(axis="columns", how="all"))


def write_figure(name: str, figure: Figure) -> None:
    """Write NAME.png."""
    style.save(figure, OUT / f"{name}.png")


def add_legend_below(figure: Figure, axes: Axes, columns: int) -> None:
    """Give the whole figure one legend, with the entries of one of its panels."""
    handles, labels = axes.get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=columns)
