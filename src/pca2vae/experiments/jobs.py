"""One job: the fits that a composition of conf/ asks for."""

from dataclasses import replace
from pathlib import Path

import joblib
import pandas as pd
from omegaconf import DictConfig

from pca2vae.data.prepared import Prepared
from pca2vae.errors import check_count
from pca2vae.experiments import estimates, results
from pca2vae.experiments.fits import Fit, FitResult, plan_fits
from pca2vae.experiments.prepare import from_settings
from pca2vae.experiments.runner import FitRunner, results_table
from pca2vae.models.common.base import Model
from pca2vae.support.settings import as_list, split_target, to_dict

# The keys of conf/config.yaml that are passed on to any estimator that takes them.
SHARED_SETTINGS = ("device", "precision", "epochs", "cuda_graph", "mirror")


def run(settings: DictConfig, out: Path) -> list[str]:
    """Run a job, and write results.csv, losses.csv and the models into ``out``.

    Returns a message for each fit that failed.
    """
    max_workers = _max_workers(settings)
    if settings.threads is not None:
        check_count("threads", settings.threads)
    data = from_settings(settings)
    fits = _plan(settings, data, out)

    workers = estimates.count_workers(
        [fit.estimator for fit in fits], data.train.X.shape, max_workers
    )
    threads = settings.threads
    if threads is None and workers > 1:
        threads = max(1, joblib.cpu_count() // workers)

    with FitRunner(threads, workers, settings.group).open() as runner:
        wait = runner.submit(fits)
        fit_results = wait()
    table = results_table(fit_results)
    if not table.empty:
        _write_losses(fit_results, out / results.LOSSES)
        path = out / results.RESULTS
        results.write_csv(path, table)
        _print_errors(table)
        print(f"Wrote {path}")
    return [result.failure for result in fit_results if result.failure]


def _max_workers(settings: DictConfig) -> int:
    if settings.workers == "auto":
        # With one more worker than cores, three fits on two cores leave neither core idle.
        return joblib.cpu_count() + 1
    check_count("workers", settings.workers)
    return settings.workers


def _plan(settings: DictConfig, data: Prepared, out: Path) -> list[Fit]:
    name, model_class, arguments = split_target(settings.model)
    fits = plan_fits(
        name,
        model_class,
        arguments,
        ks=as_list(settings.k),
        seeds=as_list(settings.seed),
        data=data,
        optional_settings={key: settings[key] for key in SHARED_SETTINGS},
        variations=to_dict(settings.variations).get(name),
    )
    return [
        replace(
            fit,
            data=data if _needs_float64(fit.estimator) else data.in_float32,
            most_train=settings.most_train,
            file=results.model_path(out, *fit.key) if settings.save_models else None,
        )
        for fit in fits
    ]


def _needs_float64(model: Model) -> bool:
    """A model without a setting for its precision computes in float64."""
    return model.get_params().get("precision", "float64") == "float64"


def _write_losses(fit_results: list[FitResult], path: Path) -> None:
    """Write a row for each network and epoch, with a column for each term of the loss."""
    tables = []
    for result in fit_results:
        if result.history:
            terms = pd.DataFrame(dict(result.history))
            keys = pd.DataFrame(result.fit.key._asdict() | {"epoch": terms.index + 1})
            tables.append(pd.concat([keys, terms], axis="columns"))
    if tables:
        results.write_csv(path, pd.concat(tables))


def _print_errors(table: pd.DataFrame) -> None:
    for row in table[table.split != "curve"].itertuples():
        name = results.fit_name(row.model, row.k, row.seed, row.variation)
        print(f"{name}: {row.split} MSE {row.mse:.4f}")
