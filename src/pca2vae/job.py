"""The Hydra entry point: ``python -m pca2vae.job [-m] model=vae k=10 seed=0``."""

import os
from pathlib import Path

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from omegaconf import DictConfig

from pca2vae.errors import UserError, without_traceback
from pca2vae.experiments import results, sweeps
from pca2vae.support.files import lock_folder, write_text
from pca2vae.support.process import tune
from pca2vae.support.settings import CONF


@hydra.main(config_path=str(CONF), config_name="config", version_base="1.3")
def main(settings: DictConfig) -> None:
    """Run one job in the folder that Hydra chose. If it fails, write the reason there too."""
    # Imported here, so that a launcher that only submits jobs does not wait for torch.
    from pca2vae.experiments.jobs import run

    hydra_settings = HydraConfig.get()
    out = Path(hydra_settings.runtime.output_dir)
    with lock_folder(out):
        if (out / results.RESULTS).exists():
            raise UserError(f"{out} holds another job's results. Remove it, or pick another.")
        sweeps.record_start(out, hydra_settings)
        try:
            failures = run(settings, out)
            if failures:
                raise UserError("\n".join(failures))
        except Exception as error:
            write_text(out / results.ERROR, f"{error}\n")  # for `pca2vae collect`
            raise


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
