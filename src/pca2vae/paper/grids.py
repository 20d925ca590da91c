"""Reading the fits of a DVC pipeline, which lie in FOLDER/EXPERIMENT/MODEL/.

conf/grids.yaml lists the experiments and the models of each pipeline.
"""

from pathlib import Path
from typing import Any

import pandas as pd
from omegaconf import OmegaConf

from pca2vae.experiments import results
from pca2vae.support.settings import CONF


def axes(name: str) -> tuple[list[Any], list[str]]:
    """The two axes of a grid: its experiments (in some grids, its folds) and its models."""
    grids = OmegaConf.load(CONF / "grids.yaml")
    experiments, models = OmegaConf.select(grids, name).values()
    return list(experiments), list(models)


def read_grid(name: str, folder: Path) -> pd.DataFrame:
    """All results of a grid, with its first axis in the column ``experiment``."""
    experiments, models = axes(name)
    tables = []
    for experiment in experiments:
        runs = [folder / str(experiment) / model for model in models]
        tables.append(results.read(runs).assign(experiment=experiment))
    return pd.concat(tables, ignore_index=True)


def model_path_of_row(folder: Path, row: Any) -> Path:
    """The path of the saved model that a row of ``read_grid`` describes."""
    run = folder / str(row.experiment) / row.model
    return results.model_path(run, row.model, row.k, row.seed, row.variation)
