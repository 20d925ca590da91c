"""Where the DVC pipelines put their fits, by the grids in conf/grids.yaml."""

from pathlib import Path
from typing import Any

import pandas as pd
from omegaconf import OmegaConf

from pca2vae.experiments import results
from pca2vae.support.settings import CONF


def axes(name: str) -> tuple[list[Any], list[str]]:
    """The values of a grid's first axis (as a rule, its experiments), and its models."""
    first, models = OmegaConf.select(OmegaConf.load(CONF / "grids.yaml"), name).values()
    return list(first), list(models)


def read_grid(name: str, folder: Path) -> pd.DataFrame:
    """All results of a grid, with the first axis in the column ``experiment``."""
    experiments, models = axes(name)
    tables = [
        results.read(folder / str(experiment) / model for model in models).assign(
            experiment=experiment
        )
        for experiment in experiments
    ]
    return pd.concat(tables, ignore_index=True)


def model_of_row(folder: Path, row: Any) -> Path:
    """The model behind a row of ``read_grid``."""
    run = folder / str(row.experiment) / row.model
    return results.model_path(run, row.model, row.k, row.seed, row.variation)
