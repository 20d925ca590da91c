"""Where the studies read and write."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import matplotlib
import pandas as pd
from matplotlib.figure import Figure
from omegaconf import DictConfig, OmegaConf

from pca2vae.data.prepared import Prepared
from pca2vae.experiments import pipelines, results
from pca2vae.experiments.prepare import from_settings
from pca2vae.plots import style

if TYPE_CHECKING:
    from pca2vae.models.common.base import Model

matplotlib.rcParams.update(style.RC)  # a study has its process to itself

OUT = Path("outputs/studies")
FITS = OUT / "fits"
PROTOCOLS = {"photos": "unseen photos of known people", "people": "unseen people"}


def fits(study: str) -> pd.DataFrame:
    return pipelines.read_grid(study, FITS / study)


def model(study: str, row: Any) -> "Model":
    """The saved model of a row of ``fits(study)``."""
    from pca2vae.models.common.storage import load  # few studies need torch, which loads slowly

    return load(pipelines.model_of_row(FITS / study, row))


def data(study: str, row: Any) -> Prepared:
    """What the model of a row of ``fits(study)`` was fitted to and scored on."""
    run = FITS / study / str(row.experiment) / row.model
    return from_settings(cast(DictConfig, OmegaConf.load(run / ".hydra" / "config.yaml")))


def read(name: str) -> pd.DataFrame:
    """A study's own CSV."""
    return pd.read_csv(OUT / f"{name}.csv", dtype={"paper_mse": str})


def write(name: str, table: pd.DataFrame | None = None, figure: Figure | None = None) -> None:
    if table is not None:
        results.write_csv(OUT / f"{name}.csv", table.dropna(axis="columns", how="all"))
    if figure is not None:
        style.save(figure, OUT / f"{name}.png")


def paper_tables(rows: pd.DataFrame) -> pd.DataFrame:
    """``rows`` with their experiment as the number of the paper's table."""
    return rows.assign(table=rows.experiment.str.removeprefix("table").astype(int))
