"""Reading the fits of a DVC pipeline, which lie in FOLDER/EXPERIMENT/MODEL/.

conf/grids.yaml lists the experiments and the models of each pipeline.
"""

from pathlib import Path
from typing import Any

import pandas as pd

from pca2vae.experiments import results
from pca2vae.support.settings import read_config


def axes(name: str) -> tuple[list[Any], list[str]]:
    """The two axes of a grid: its experiments (in some grids, its folds) and its models."""
    experiments, models = read_config("grids")[name].values()
    return experiments, models


def read_grid(name: str, folder: Path, file: str = results.RESULTS) -> pd.DataFrame:
    """This table of each job of a grid, with the grid's first axis in the column ``experiment``."""
    experiments, models = axes(name)
    tables = [
        pd.read_csv(folder / str(experiment) / model / file).assign(experiment=experiment)
        for experiment in experiments
        for model in models
    ]
    return pd.concat(tables, ignore_index=True)
