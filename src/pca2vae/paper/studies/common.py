"""Read the fits that the studies analyse, and write the studies' tables and figures."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from pca2vae.experiments import results
from pca2vae.paper import grids
from pca2vae.paper.published import printed_mse
from pca2vae.plots import style
from pca2vae.report.summary import summarize

OUT = Path("outputs/studies")
FITS = OUT / "fits"
CELL = ["table", "model", "k"]  # the columns that identify a cell


def read_fits(grid: str, file: str = results.RESULTS) -> pd.DataFrame:
    """The results of a grid in conf/grids.yaml, with a row per fit and split, or another file."""
    return grids.read_grid(grid, FITS / grid, file)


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


def write_summary(name: str, fits: pd.DataFrame, settings: Sequence[str] = ()) -> pd.DataFrame:
    """Write NAME.csv as `pca2vae collect` writes summary.csv, and return it."""
    summary = summarize(fits, settings)
    write_table(name, summary)
    return summary


def write_figure(name: str, figure: Figure) -> None:
    """Write NAME.png."""
    style.save(figure, OUT / f"{name}.png")
