"""One job: the fits that a composition of conf/ asks for."""

from dataclasses import replace
from pathlib import Path

import joblib
from omegaconf import DictConfig

from pca2vae.errors import UserError, check_count
from pca2vae.experiments import results, scheduling
from pca2vae.experiments.fits import plan_fits
from pca2vae.experiments.prepare import from_settings
from pca2vae.experiments.runner import FitRunner, results_table
from pca2vae.support.files import lock_folder
from pca2vae.support.settings import as_list, plain, split_target


def run(settings: DictConfig, out: Path) -> list[str]:
    """Write results.csv and the models into ``out``. Returns why each fit that failed did."""
    # One more worker than cores: three fits on two cores then leave neither idle.
    workers = joblib.cpu_count() + 1 if settings.workers == "auto" else settings.workers
    check_count("workers", workers)
    check_count("threads", 1 if settings.threads is None else settings.threads)
    data = from_settings(settings)
    name, model, arguments = split_target(settings.model)
    fits = plan_fits(
        name,
        model,
        arguments,
        as_list(settings.k),
        as_list(settings.seed),
        data,
        {n: settings[n] for n in ("device", "precision", "epochs", "cuda_graph", "mirror")},
        plain(settings.variations).get(name),
    )
    fits = [replace(fit, most_train=settings.get("most_train")) for fit in fits]
    if settings.save_models:
        fits = [replace(fit, file=results.model_path(out, *fit.key)) for fit in fits]
    workers = scheduling.workers([fit.estimator for fit in fits], data.train.X.shape, workers)
    threads = settings.threads or (max(1, joblib.cpu_count() // workers) if workers > 1 else None)
    with lock_folder(out):
        if (out / results.RESULTS).exists():
            raise UserError(f"{out} holds another job's results. Remove it, or pick another.")
        with FitRunner(threads, workers, settings.group).open() as runner:
            outcomes = runner.submit(fits)()
        if len(table := results_table(outcomes)):
            results.write_csv(out / results.RESULTS, table)
            for row in table[table.split != "curve"].itertuples():
                fit = results.fit_name(row.model, row.k, row.seed, row.variation)
                print(f"{fit}: {row.split} MSE {row.mse:.4f}")
            print(f"Wrote {out / results.RESULTS}")
    return [outcome.failure for outcome in outcomes if outcome.failure]
