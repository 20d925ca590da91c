"""The Hydra entry point: ``python -m pca2vae.job [-m] model=vae k=10 seed=0``."""

import os
from pathlib import Path

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from omegaconf import DictConfig

from pca2vae.errors import UserError, without_traceback
from pca2vae.experiments import results
from pca2vae.support.files import write_text
from pca2vae.support.process import tune
from pca2vae.support.settings import CONF


@hydra.main(config_path=str(CONF), config_name="config", version_base="1.3")
def main(settings: DictConfig) -> None:
    # Imported here, so that a launcher that only submits jobs does not wait for torch.
    from pca2vae.experiments.jobs import run

    out = Path(HydraConfig.get().runtime.output_dir)
    try:
        if failures := run(settings, out):
            raise UserError("\n".join(failures))
    except Exception as error:
        write_text(out / results.ERROR, f"{error}\n")  # for `pca2vae collect`
        raise


if __name__ == "__main__":
    tune()
    os.environ["HYDRA_FULL_ERROR"] = "1"  # hands errors on, in place of printing their traceback
    with without_traceback():
        try:
            main()
        except HydraException as error:  # a mistyped setting
            raise UserError(str(error).partition("\nConfig search path")[0].strip()) from None
