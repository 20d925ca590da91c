"""The Hydra entry point: ``python -m pca2vae.job [-m] model=vae k=10 seed=0``."""

import os
from dataclasses import replace
from pathlib import Path

import hydra
import joblib
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from omegaconf import DictConfig

from pca2vae.errors import UserError, check_count, without_traceback
from pca2vae.experiments import results
from pca2vae.support.files import only_writer, write_text
from pca2vae.support.process import tune
from pca2vae.support.settings import CONF, as_list, plain, split_target


def run(settings: DictConfig, out: Path) -> None:
    # Imported here, so that a launcher that only submits jobs does not wait for torch.
    from pca2vae.experiments import grid, scheduling
    from pca2vae.experiments.fits import plan
    from pca2vae.experiments.prepare import from_settings

    # One more worker than cores: three fits on two cores then leave neither idle.
    workers = joblib.cpu_count() + 1 if settings.workers == "auto" else settings.workers
    check_count("workers", workers)
    check_count("threads", 1 if settings.threads is None else settings.threads)
    data = from_settings(settings)
    name, model, arguments = split_target(settings.model)
    fits = plan(
        name,
        model,
        arguments,
        as_list(settings.k),
        as_list(settings.seed),
        data,
        {n: settings[n] for n in ("device", "precision", "epochs", "cuda_graph", "mirror")},
        plain(settings.variations).get(name),
    )
    if settings.save_models:
        fits = [replace(fit, file=results.model_path(out, *fit.key)) for fit in fits]
    workers = scheduling.workers([fit.estimator for fit in fits], data.train.X.shape, workers)
    threads = settings.threads or (max(1, joblib.cpu_count() // workers) if workers > 1 else None)
    with only_writer(out):
        if (out / results.RESULTS).exists():
            raise UserError(f"{out} holds another job's results. Remove it, or pick another.")
        with grid.Grid(threads, workers, settings.group).open() as runner:
            outcomes = runner.submit(fits)()
        if len(table := grid.table(outcomes)):
            results.write_csv(out / results.RESULTS, table)
            for row in table[table.split != "curve"].itertuples():
                fit = results.fit_name(row.model, row.k, row.seed, row.variation)
                print(f"{fit}: {row.split} MSE {row.mse:.4f}")
            print(f"Wrote {out / results.RESULTS}")
    if failures := [outcome.failure for outcome in outcomes if outcome.failure]:
        raise UserError("\n".join(failures))


@hydra.main(config_path=str(CONF), config_name="config", version_base="1.3")
def main(settings: DictConfig) -> None:
    out = Path(HydraConfig.get().runtime.output_dir)
    try:
        run(settings, out)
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
