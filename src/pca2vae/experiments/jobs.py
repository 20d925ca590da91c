"""One job: the fits that a composition of conf/ asks for, and the folder that they write."""

import shutil
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import hydra
import joblib
import pandas as pd
from omegaconf import DictConfig, OmegaConf

from pca2vae.errors import UserError, check_count
from pca2vae.experiments import estimates, folders, live, results
from pca2vae.experiments.fingerprint import fingerprint
from pca2vae.experiments.fits import Fit, FitResult, plan_fits
from pca2vae.experiments.prepare import from_settings
from pca2vae.experiments.runner import FitRunner, Listener, results_table
from pca2vae.models.common.base import Model
from pca2vae.models.common.sklearn_adapter import SklearnAdapter
from pca2vae.support.files import MANIFEST, write_text
from pca2vae.support.settings import as_list, split_target, to_dict

# The keys of conf/config.yaml that are passed on to any estimator that takes them.
SHARED_SETTINGS = ("device", "precision", "epochs", "cuda_graph", "mirror")
REMEDIES = folders.Remedies(elsewhere="Pick another folder", replace="set force=true")


def run(settings: DictConfig, out: Path, overrides: Sequence[str] = ()) -> float | None:
    """Run a job in the folder ``out``, or resume it there. A finished job is not run again.

    ``overrides`` are those of the command line. Returns the objective: the mean error of the fits
    on validation rows, if any were set aside.
    """
    try:
        fits = plan(settings, out)
    except UserError as error:
        if not (out / results.RESULTS).exists() and not (out / MANIFEST).exists():
            _record_start(settings, out, overrides)
            write_text(out / results.ERROR, f"{error}\n")  # for `pca2vae collect`
        raise

    # How many threads compute the fits is left out, so that a job can resume on another machine.
    identity = fingerprint([(fit.key, fit.estimator, fit.most_train) for fit in fits], fits[0].data)
    paths = [path for fit in fits for path in (fit.file, fit.preview) if path]
    paths.append(out / results.RESULTS)
    files = [results.LOSSES, *(path.relative_to(out).as_posix() for path in paths)]
    with folders.claim(out, identity, files, REMEDIES, force=settings.force) as is_resumed:
        is_finished = all(map(Path.exists, paths)) and not (out / results.ERROR).exists()
        _record_start(settings, out, overrides)
        if is_finished:
            print(f"{out} is finished.")
        else:
            progress = folders.progress_prefix(out, identity)
            try:
                fit_results = _fit_all(settings, fits, out, progress, is_resumed)
            except Exception as error:  # such as a mistake in a model of the user's own
                write_text(out / results.ERROR, f"{type(error).__name__}: {error}\n")
                raise
            _write_results(fit_results, out)
            shutil.rmtree(out / folders.PROGRESS, ignore_errors=True)

    errors = results.read([out]).query("split == 'validation'").mse
    return float(errors.mean()) if len(errors) else None


def plan(settings: DictConfig, out: Path) -> list[Fit]:
    """Prepare the data, and plan the model's fit for each variation, K and seed."""
    if settings.threads is not None:
        check_count("threads", settings.threads)
    if settings.workers != "auto":
        check_count("workers", settings.workers)
    name, model_class, arguments = _model(settings.model)
    data = from_settings(settings)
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
    if not fits:
        raise UserError("k and seed must each have at least one value.")
    saves_models = settings.save_models and model_class is not SklearnAdapter
    return [
        replace(
            fit,
            data=data if _needs_float64(fit.estimator) else data.in_float32,
            fold=settings.fold,
            most_train=settings.most_train,
            file=results.model_path(out, *fit.key) if saves_models else None,
            preview=results.preview_path(out, *fit.key) if fit.seed == fits[0].seed else None,
        )
        for fit in fits
    ]


def _model(node: DictConfig) -> tuple[str, Any, dict[str, Any]]:
    """The model's name, class and arguments. Another library's transformer gets an adapter."""
    name, factory, arguments = split_target(node)
    if isinstance(factory, type) and issubclass(factory, Model):
        return name, factory, arguments
    try:
        transformer = hydra.utils.instantiate({"_target_": factory, **arguments}, _convert_="all")
    except hydra.errors.InstantiationException as error:
        raise UserError(f"{name}: {error.__cause__}") from None
    if not hasattr(transformer, "transform") or not SklearnAdapter.k_parameter_names(transformer):
        raise UserError(f"{name}: {node._target_} must have `transform` and `n_components`.")
    return name, SklearnAdapter, {"transformer": transformer}


def _needs_float64(model: Model) -> bool:
    """A model without a setting for its precision computes in float64."""
    return model.get_params(deep=False).get("precision", "float64") == "float64"


def _record_start(settings: DictConfig, out: Path, overrides: Sequence[str]) -> None:
    """Write what Hydra would have, had it been safe to write before the folder was claimed."""
    write_text(out / results.CONFIG, OmegaConf.to_yaml(settings))
    write_text(out / results.OVERRIDES, OmegaConf.to_yaml(list(overrides)))


def _fit_all(
    settings: DictConfig, fits: list[Fit], out: Path, progress: str, is_resumed: bool
) -> list[FitResult]:
    # With one more worker than cores, three fits on two cores leave neither core idle.
    wanted = joblib.cpu_count() + 1 if settings.workers == "auto" else settings.workers
    models = [fit.estimator for fit in fits]
    workers = estimates.count_workers(models, fits[0].data.train.X.shape, min(wanted, len(fits)))
    threads = settings.threads
    if threads is None and workers > 1:
        threads = max(1, joblib.cpu_count() // workers)

    has_losses = estimates.is_network(models[0])
    with live.live_log(out, is_resumed) if has_losses else nullcontext(Listener()) as listener:
        runner = FitRunner(threads, workers, settings.group, progress=progress, listener=listener)
        with runner.open():
            wait_for_results = runner.submit(fits)
            return wait_for_results()


def _write_results(fit_results: list[FitResult], out: Path) -> None:
    """Write the tables of the fits that succeeded, and then raise an error if any failed."""
    failures = "\n".join(result.failure for result in fit_results if result.failure)
    if failures:
        write_text(out / results.ERROR, f"{failures}\n")

    losses = [_losses(result) for result in fit_results if result.history]
    if losses:
        results.write_csv(out / results.LOSSES, pd.concat(losses))
    table = results_table(fit_results)
    if not table.empty:
        results.write_csv(out / results.RESULTS, table)
        for row in table[table.split != "curve"].dropna(subset="mse").itertuples():
            name = results.fit_name(row.model, row.k, row.seed, row.variation)
            print(f"{name}: {row.split} MSE {row.mse:.4f}")
        print(f"Wrote {out / results.RESULTS}")

    if failures:
        raise UserError(failures)
    (out / results.ERROR).unlink(missing_ok=True)


def _losses(result: FitResult) -> pd.DataFrame:
    """A row for each epoch, with a column for each term of the loss."""
    terms = pd.DataFrame(dict(result.history))
    keys = pd.DataFrame(result.fit.key._asdict() | {"epoch": terms.index + 1})
    return pd.concat([keys, terms], axis="columns")
