"""Fit this grid, write these rows: the paper, the studies, sweeps and `compare` all do this."""

import platform
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from inspect import signature
from itertools import product
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
import sklearn
import torch
from sklearn.base import clone

from pca2vae import __version__
from pca2vae.data.prepared import Prepared
from pca2vae.errors import UserError, check_count
from pca2vae.evaluation.scores import score
from pca2vae.experiments import results, scheduling
from pca2vae.models.common.base import Model
from pca2vae.models.neural.fitting import fit_networks
from pca2vae.support.files import read_arrays, to_json, write_arrays
from pca2vae.support.sharing import sharing

PROGRESS = ".progress"
VERSIONS = (
    f"pca2vae {__version__}, torch {torch.__version__}, scikit-learn {sklearn.__version__}, "
    f"numpy {np.__version__}, python {platform.python_version()}"
)


@dataclass(frozen=True)
class Fit:
    model: str
    k: int
    seed: int
    variation: str
    estimator: Model  # unfitted

    @property
    def key(self) -> tuple[str, int, int, str]:
        return self.model, self.k, self.seed, self.variation

    @property
    def name(self) -> str:
        return results.fit_name(*self.key)


@dataclass(frozen=True)
class Outcome:
    rows: list[dict[str, Any]]
    row_errors: np.ndarray  # of the test rows, or of the training rows where there are none


def plan(
    name: str,
    model: Callable[..., Model],
    settings: Mapping[str, Any],
    ks: Sequence[int],
    seeds: Sequence[int],
    data: Prepared,
    where_known: Mapping[str, Any] | None = None,
    variations: Mapping[str, Mapping[str, Any]] | None = None,
) -> list[Fit]:
    """One model's fits, checked against the data.

    ``where_known`` holds settings, such as the device, that only some models take.
    """
    known = signature(model).parameters
    offered = {"image_shape": data.layout.image_shape, **(where_known or {})}
    variations = variations or {results.DEFAULT: {}}
    fits = []
    for variation, k, seed in product(variations, dict.fromkeys(ks), dict.fromkeys(seeds)):
        check_count("seed", seed, minimum=0)
        extra = {**offered, "random_state": seed}.items()
        arguments = {**settings, **{n: v for n, v in extra if n in known and v is not None}}
        arguments |= variations[variation]
        if unknown := sorted(arguments.keys() - known.keys()):
            raise UserError(f"{name} has no setting {unknown[0]}. It has: {', '.join(known)}.")
        estimator = model(n_components=k, **arguments)
        try:
            estimator.check(*data.train.X.shape)
        except UserError as error:
            raise UserError(f"{name}: {error}") from None
        fits.append(Fit(name, k, seed, variation, estimator))
    return fits


@dataclass(frozen=True)
class Grid:
    data: Prepared
    out: Path
    threads: int | None = None  # per worker
    workers: int = 1
    group: bool = True  # fit together what a model can
    save_models: bool = True
    #: Keep checkpoints and finished fits, and go on from those found. The caller answers for
    #: ``out`` holding no other run.
    resumable: bool = False

    def run(
        self, fits: Sequence[Fit], on_done: Callable[[Fit, Outcome], None] = lambda *_: None
    ) -> tuple[pd.DataFrame, list[str]]:
        """Fit and score, then write results.csv. Returns it, and a line for each failure."""
        outcomes: dict[str, Outcome] = {}
        failures = []
        for fit, outcome in self._outcomes(fits):
            if isinstance(outcome, UserError):
                failures.append(f"{fit.name} failed: {outcome}")
            else:
                outcomes[fit.name] = outcome
                on_done(fit, outcome)
        if not outcomes:
            more = f" ({len(failures) - 1} more fits failed.)" if failures[1:] else ""
            raise UserError(failures[0] + more)
        rows = [row for fit in fits if fit.name in outcomes for row in outcomes[fit.name].rows]
        table = pd.DataFrame(rows, columns=results.COLUMNS)
        results.write_csv(self.out / results.RESULTS, table)
        return table, failures

    def finished(self, fit: Fit) -> bool:
        files = (self._progress(fit, "done"), results.model_path(self.out, *fit.key))
        return self.resumable and all(path.exists() for path in files)

    def _outcomes(self, fits: Sequence[Fit]) -> Iterator[tuple[Fit, Outcome | UserError]]:
        pending = [fit for fit in fits if not self.finished(fit)]
        for fit in filter(self.finished, fits):
            arrays, about = read_arrays(self._progress(fit, "done"), "result")
            yield fit, Outcome(about["rows"], arrays["row_errors"])
        bundles = list(self._bundles(pending))
        workers = max(1, min(self.workers, len(bundles)))
        # Sent whole: NumPy and torch may round differently on a memory-mapped copy.
        parallel = joblib.Parallel(workers, return_as="generator", max_nbytes=None, batch_size=1)
        done = parallel(joblib.delayed(self._fit_bundle)(bundle) for bundle in bundles)
        with sharing([self.data.train.X]):
            for bundle, outcomes in zip(bundles, done, strict=True):
                yield from zip(bundle, outcomes, strict=True)

    def _bundles(self, fits: Sequence[Fit]) -> Iterator[list[Fit]]:
        models, shape = [fit.estimator for fit in fits], self.data.train.X.shape
        singly = [[at] for at in range(len(fits))]
        for bundle in scheduling.bundles(models, *shape) if self.group else singly:
            yield [fits[at] for at in bundle]

    def _fit_bundle(self, bundle: Sequence[Fit]) -> list[Outcome | UserError]:
        if self.threads:
            torch.set_num_threads(self.threads)
        models = [clone(fit.estimator) for fit in bundle]  # copies, so that they are freed after
        X, preprocessing = self.data.train.X, self.data.preprocessing
        if models[0].needs_unit_interval:
            preprocessing = preprocessing.to_unit_interval(X)
            X = preprocessing.convert(X, self.data.preprocessing)
        start = time.perf_counter()
        try:
            checkpoint = self._progress(bundle[0], "checkpoint") if self.resumable else None
            if len(models) > 1:
                errors = fit_networks(models, [m._begin(X, preprocessing) for m in models])
            else:
                models[0].fit(X, preprocessing=preprocessing, checkpoint=checkpoint)
                errors = [None]
            seconds = (time.perf_counter() - start) / len(models)
            return [
                error or self._finish(fit, model, seconds)
                for fit, model, error in zip(bundle, models, errors, strict=True)
            ]
        except UserError as error:
            return [error] * len(models)

    def _finish(self, fit: Fit, model: Model, seconds: float) -> Outcome:
        scores, row_errors = score(model, self.data)
        settings = model.get_params()
        for own_column in ("n_components", "random_state", "device", "precision"):
            settings.pop(own_column, None)
        shared = {
            **dict(zip(("model", "k", "seed", "variation"), fit.key, strict=True)),
            "protocol": self.data.protocol,
            "data": self.data.name,
            "resize": self.data.layout.resize,
            "device": model.device_,
            "precision": model.precision_,
            "threads": torch.get_num_threads(),
            "epochs_run": len(model.history_) if hasattr(model, "history_") else None,
            "fit_seconds": round(seconds, 2),
            "settings": to_json(settings),
            "versions": VERSIONS,
        }
        outcome = Outcome([shared | row for row in scores], row_errors)
        if self.save_models:
            model.save(results.model_path(self.out, *fit.key))
        if self.resumable:
            arrays, about = {"row_errors": row_errors}, {"rows": outcome.rows}
            write_arrays(self._progress(fit, "done"), "result", arrays, about)
        return outcome

    def _progress(self, fit: Fit, stage: str) -> Path:
        return self.out / PROGRESS / f"{fit.name}.{stage}"
