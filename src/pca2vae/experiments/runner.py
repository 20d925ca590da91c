"""Fit this grid, write these rows: the paper, the studies, sweeps and `compare` all do this.

Fits run side by side on threads of one process. torch lets go of Python's lock while it computes,
the data is not copied, a GPU gets one context, and no worker outlives a kill.
"""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self, cast

import numpy as np
import pandas as pd
import torch
from sklearn.base import clone
from threadpoolctl import ThreadpoolController

from pca2vae.data.preprocessing import Preprocessing
from pca2vae.errors import UserError
from pca2vae.experiments import results, scheduling
from pca2vae.experiments.fits import Fit, FitResult
from pca2vae.models.common.base import Model
from pca2vae.models.common.storage import load
from pca2vae.models.neural.estimator import NeuralModel
from pca2vae.models.neural.fitting import fit_networks
from pca2vae.support.cache import caching
from pca2vae.support.files import read_arrays, write_arrays

Pending = Callable[[], list[FitResult]]  # waits for fits, and gives their outcomes in their order
OUT_OF_TIME = "The budget ran out."


class ProgressListener:
    """Told how much work there is and how much gets done, in the units of ``scheduling.cost``."""

    def planned(self, cost: float, already_done: int) -> None: ...

    def advanced(self, cost: float) -> None: ...


@dataclass
class FitRunner:
    threads: int | None = None  # per worker
    workers: int = 1
    group: bool = True  # stack what can be stacked on a GPU,
    on_cpu: bool = False  # and on the CPU, where a stacked fit equals a single one only to rounding
    #: The start of the paths of checkpoints and finished fits, from which a run goes on. The
    #: caller answers for no other run having used it.
    progress: str | None = None
    listener: ProgressListener | None = None
    _stopping: threading.Event = field(default_factory=threading.Event)

    @contextmanager
    def open(self) -> Iterator[Self]:
        before, libraries = torch.get_num_threads(), ThreadpoolController()

        def limit() -> None:  # OpenMP's count belongs to each thread
            torch.set_num_threads(self.threads or torch.get_num_threads())
            libraries.limit(limits=self.threads, user_api="openmp")

        with ExitStack() as self._exits:
            self._exits.callback(torch.set_num_threads, before)
            self._exits.enter_context(libraries.limit(limits=self.threads))
            limit()
            self._pool = ThreadPoolExecutor(self.workers, initializer=limit)
            try:
                yield self
            finally:
                self._stopping.set()
                self._pool.shutdown(cancel_futures=True)

    def submit(self, fits: Sequence[Fit], deadline: float | None = None) -> Pending:
        """Start ``fits``. With a ``deadline``, they share the time up to it by their cost."""
        if not fits:
            return list
        self._exits.enter_context(caching(p.X for fit in fits for p in fit.data.splits.values()))
        models, shape = [fit.estimator for fit in fits], fits[0].data.train.X.shape
        singly = [[at] for at in range(len(fits))]
        places = (
            scheduling.bundles(models, shape[0], shape[1], self.on_cpu) if self.group else singly
        )
        costs = [scheduling.cost([models[at] for at in own], *shape) for own in places]
        started: list[tuple[list[int], Future[list[FitResult]]]] = []
        left = sum(costs)
        # The longest first, so that no worker is left alone with one at the end.
        for cost, own in sorted(zip(costs, places, strict=True), key=lambda pair: -pair[0]):
            bundle = [fits[at] for at in own]
            done = all(map(self._finished, bundle))
            if self.listener:
                self.listener.planned(0 if done else cost, done * len(bundle))
            share, left = min(1, self.workers * cost / left), left - cost
            work = (self._recall, bundle) if done else (self._fit, bundle, cost, deadline, share)
            started.append((own, self._pool.submit(*work)))

        def wait() -> list[FitResult]:
            pairs = (zip(own, future.result(), strict=True) for own, future in started)
            outcomes = dict(pair for bundle in pairs for pair in bundle)
            return [outcomes[at] for at in range(len(fits))]

        return wait

    def _fit(
        self, bundle: Sequence[Fit], cost: float, deadline: float | None, share: float
    ) -> list[FitResult]:
        start, reached = time.monotonic(), 0.0

        def on_progress(done: float) -> None:
            nonlocal reached
            if self._stopping.is_set():
                raise CancelledError
            if self.listener:
                self.listener.advanced(cost * (done - reached))
            reached = done

        models = [clone(fit.estimator) for fit in bundle]  # copies, so that they are freed after
        Xs, preprocessings = zip(*map(_inputs, bundle), strict=True)
        seconds = None if deadline is None else (deadline - start) * share
        try:
            if not isinstance(models[0], NeuralModel):
                models[0].fit(Xs[0], preprocessing=preprocessings[0])
                errors: list[UserError | None] = [None]
            elif seconds is not None and seconds <= 0:
                raise UserError(OUT_OF_TIME)
            else:
                rows = [
                    m._start_fit(*own) for m, *own in zip(models, Xs, preprocessings, strict=True)
                ]
                groups = [fit.data.train.groups for fit in bundle]
                checkpoint = self._path(bundle[0], "checkpoint")
                watch = on_progress if self.listener or self.workers > 1 else None
                errors = fit_networks(
                    cast(list[NeuralModel], models), rows, checkpoint, watch, groups, seconds
                )
        except UserError as error:
            errors = [error] * len(bundle)
        taken = time.monotonic() - start
        truncated = (
            seconds is not None and taken >= 0.9 * seconds and isinstance(models[0], NeuralModel)
        )
        outcomes = [
            self._finish(fit, model, error, taken / len(bundle), truncated)
            for fit, model, error in zip(bundle, models, errors, strict=True)
        ]
        on_progress(1.0)
        return outcomes

    def _finish(
        self, fit: Fit, model: Model, error: UserError | None, seconds: float, truncated: bool
    ) -> FitResult:
        try:
            if error:
                raise error
            outcome = fit.outcome(model, seconds)
        except UserError as cause:
            return FitResult(fit, failure=f"{fit.name} failed: {cause}")
        outcome.truncated = truncated
        if fit.file:
            model.save(fit.file)
        if path := self._path(fit, "done"):
            about = {
                "rows": outcome.rows,
                "seconds_per_row": outcome.seconds_per_row,
                "hurried": truncated,
            }
            write_arrays(path, "result", {"losses": outcome.losses}, about)
        return outcome

    def _finished(self, fit: Fit) -> bool:
        needed = [self._path(fit, "done"), *[fit.file] * bool(fit.keep_model or fit.file)]
        return all(path and path.exists() for path in needed)

    def _recall(self, bundle: Sequence[Fit]) -> list[FitResult]:
        outcomes = []
        for fit in bundle:
            arrays, about = read_arrays(cast(Path, self._path(fit, "done")), "result")
            model = load(fit.file) if fit.keep_model and fit.file else None
            timing = about["seconds_per_row"], about["hurried"]
            outcomes.append(FitResult(fit, about["rows"], arrays["losses"], *timing, model))
        return outcomes

    def _path(self, fit: Fit, stage: str) -> Path | None:
        return Path(f"{self.progress}{fit.name}.{stage}") if self.progress else None


def _inputs(fit: Fit) -> tuple[np.ndarray, Preprocessing]:
    """The training rows in the units that the model needs, and the map to those."""
    X, given = fit.data.train.X, fit.data.preprocessing
    own = given.to_unit_interval(X) if fit.estimator.needs_unit_interval else given
    if own is given and (given.deviation == 1).all():  # unscaled, which no network could learn
        own = replace(
            given, deviation=given.deviation * (np.sqrt(np.nanmean(np.square(X, dtype=float))) or 1)
        )
    return own.convert(X, given), own


def results_table(outcomes: Sequence[FitResult]) -> pd.DataFrame:
    rows = [row for outcome in outcomes for row in outcome.rows]
    return pd.DataFrame(rows, columns=results.COLUMNS)
