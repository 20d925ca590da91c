"""What the studies do with the faces or with fitted models. Each module is run by a fit_ stage.

It leaves small files beside the job's results.csv. Git holds those, and holds no model.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

from omegaconf import DictConfig, OmegaConf

from pca2vae.experiments import results
from pca2vae.experiments.prepare import from_settings
from pca2vae.metrics.scaled_model import ScaledModel
from pca2vae.models.common.storage import load


def fitted_models(job: Path) -> Iterator[tuple[Any, ScaledModel]]:
    """Yield each fit of the job in this folder, as its row of results and its saved model."""
    data = from_settings(cast(DictConfig, OmegaConf.load(job / results.CONFIG)))
    for fit in results.read([job]).query("split == 'train'").itertuples():
        path = results.model_path(job, fit.model, fit.k, fit.seed, fit.variation)
        yield fit, ScaledModel(load(path), data)
