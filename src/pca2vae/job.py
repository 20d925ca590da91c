"""The Hydra entry point: ``python -m pca2vae.job [-m] model=vae k=10 seed=0``."""

import os
import sys
from contextlib import chdir
from pathlib import Path

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from omegaconf import DictConfig

from pca2vae.errors import UserError, without_traceback
from pca2vae.experiments import sweeps
from pca2vae.support.process import tune
from pca2vae.support.settings import conf_of_jobs

# The share of the training rows on which a search scores its trials, unless `validation` says.
SEARCH_VALIDATION = 0.2


@hydra.main(config_path=str(conf_of_jobs()), config_name="config", version_base="1.3")
def main(settings: DictConfig) -> float | None:
    """Run one job in the folder that Hydra chose, and return its objective."""
    # Imported here, so that a launcher that only submits jobs does not wait for torch.
    from pca2vae.experiments import jobs

    hydra_settings = HydraConfig.get()
    if settings.validation is None and sweeps.is_search(hydra_settings):
        settings.validation = SEARCH_VALIDATION
    # The Python file of a user's model may stand beside its YAML file, or in the folder above.
    for source in hydra_settings.runtime.config_sources:
        if source.schema == "file" and source.path not in sys.path:
            sys.path += [source.path, str(Path(source.path, "model"))]

    with chdir(hydra_settings.runtime.cwd):  # where relative paths start, whatever `chdir` says
        out = Path(hydra_settings.runtime.output_dir)
        return jobs.run(settings, out, sweeps.typed_overrides(hydra_settings))


if __name__ == "__main__":
    tune()
    # With this set, Hydra raises a job's error again instead of printing its traceback.
    os.environ["HYDRA_FULL_ERROR"] = "1"
    with without_traceback():
        try:
            main()
        except HydraException as error:  # a mistyped setting
            message, _, _ = str(error).partition("\nConfig search path")
            raise UserError(message.strip()) from None
