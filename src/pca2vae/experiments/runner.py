"""Running a list of fits. The paper, the studies, sweeps and `compare` all use this.

Fits run in parallel on threads of one process. torch and NumPy release Python's global lock while
they compute, the data is not copied, a GPU gets one context, and no worker outlives a killed run.

A worker takes one task at a time: one fit, or several networks that are trained as one stack.
"""

import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self, TypeVar

import pandas as pd
from sklearn.base import clone
from threadpoolctl import ThreadpoolController

from pca2vae.errors import UserError
from pca2vae.experiments import estimates, results
from pca2vae.experiments.estimates import is_network
from pca2vae.experiments.fits import Fit, FitResult, evaluate
from pca2vae.experiments.resuming import ProgressFiles
from pca2vae.support.cache import caching
from pca2vae.support.torch_threads import limit_torch_threads, set_torch_threads
from pca2vae.training.watcher import Watcher

T = TypeVar("T")
Pending = Callable[[], list[FitResult]]  # waits for submitted fits, and returns their results
OUT_OF_TIME = "The budget ran out."
# A network with a time limit compresses its schedule to end at about that limit. One that used
# this share of its limit is therefore taken to have been cut short.
TRUNCATED_TIME_SHARE = 0.9
# A fit that takes less time is not stored for resuming, since that would slow it down noticeably.
MIN_SECONDS_TO_STORE = 0.05
# On Windows, Ctrl-C is noticed only between two waits, so no wait lasts longer than this.
WAIT_SECONDS = 0.1


class Listener:
    """Receives reports of a runner's work. A cost is in the units of ``estimates.seconds``."""

    #: Whether it shows the progress itself, so that no fit should draw a bar.
    shows_progress = False

    def planned(self, cost: float, already_done: int) -> None:
        """Take note of new work, and of how many fits an earlier run has finished."""

    def advanced(self, cost: float) -> None:
        """Take note that this much more of the work is done."""

    def after_epoch(self, fit: Fit, epoch: int, terms: dict[str, float]) -> None:
        """Take note of a network's loss and its terms."""


class Task(NamedTuple):
    """Fits that are trained together."""

    fits: list[Fit]
    indices: list[int]  # of the fits, in the list that was submitted
    cost: float


@dataclass
class FitRunner:
    """A pool of threads that fits, scores and saves models.

    threads: how many threads each worker computes with. None keeps the libraries' defaults.
    workers: how many tasks are trained at the same time.
    group: whether networks may be stacked at all. On a GPU they then are.
    stack_on_cpu: whether they are on the CPU too. A stacked fit equals a single one only to
        rounding.
    progress: the start of the paths of the files from which an interrupted run resumes.
        The caller must make sure that no different run has used it.
    """

    threads: int | None = None
    workers: int = 1
    group: bool = True
    stack_on_cpu: bool = False
    progress: str | None = None
    listener: Listener = field(default_factory=Listener)

    @contextmanager
    def open(self) -> Iterator[Self]:
        """Start the workers. Leaving the block cancels their work and restores thread counts."""
        self._files = ProgressFiles(self.progress) if self.progress else None
        self._stopping = threading.Event()
        libraries = ThreadpoolController()

        def limit_threads() -> None:
            # OpenMP keeps a count for each thread, so each worker has to call this.
            libraries.limit(limits=self.threads, user_api="openmp")

        with ExitStack() as self._exit_stack:
            self._exit_stack.enter_context(limit_torch_threads(self.threads))
            self._exit_stack.enter_context(libraries.limit(limits=self.threads))
            self._thread_count = max((pool["num_threads"] for pool in libraries.info()), default=1)
            self._pool = ThreadPoolExecutor(self.workers, initializer=limit_threads)
            try:
                yield self
            finally:
                self._stopping.set()
                self._pool.shutdown(cancel_futures=True)

    def submit(self, fits: Sequence[Fit], deadline: float | None = None) -> Pending:
        """Start ``fits``, and return a function that waits for their results, in the same order.

        ``deadline`` is a value of ``time.monotonic()``. The fits share the time up to it in
        proportion to their cost.
        """
        # Planning these fits may have been the first thing to load torch.
        self._exit_stack.enter_context(limit_torch_threads(self.threads))
        arrays = (split.X for fit in fits for split in fit.data.splits.values())
        self._exit_stack.enter_context(caching(arrays))

        # The longest go first, so that the run does not end with one worker on a long task.
        tasks = sorted(self._make_tasks(fits), key=lambda task: task.cost, reverse=True)
        remaining_cost = sum(task.cost for task in tasks)
        waits = []
        for task in tasks:
            time_share = min(1, self.workers * task.cost / remaining_cost)
            remaining_cost -= task.cost
            waits.append(self._start(task, deadline or math.inf, time_share))

        def wait_for_results() -> list[FitResult]:
            by_index: dict[int, FitResult] = {}
            for task, wait_for_task in zip(tasks, waits, strict=True):
                by_index.update(zip(task.indices, wait_for_task(), strict=True))
            return [by_index[index] for index in range(len(fits))]

        return wait_for_results

    def call(self, function: Callable[[], T]) -> Callable[[], T]:
        """Start any work on a worker, and return a function that waits for it."""

        def in_worker() -> T:
            set_torch_threads(self.threads)  # the worker may have started before torch loaded
            return function()

        future = self._pool.submit(in_worker)
        return lambda: _result_of(future)

    def _make_tasks(self, fits: Sequence[Fit]) -> list[Task]:
        if not fits:
            return []
        models: list[Any] = [fit.estimator for fit in fits]
        rows, features = fits[0].data.train.X.shape
        networks = [index for index, model in enumerate(models) if self.group and is_network(model)]
        index_lists = [[index] for index in range(len(fits)) if index not in networks]
        if networks:
            from pca2vae.experiments.stacking import plan_stacks  # torch is slow to import

            stacks = plan_stacks([models[i] for i in networks], rows, features, self.stack_on_cpu)
            index_lists += [[networks[position] for position in stack] for stack in stacks]

        tasks = []
        for indices in index_lists:
            cost = estimates.seconds([models[index] for index in indices], rows, features)
            tasks.append(Task([fits[index] for index in indices], indices, cost))
        return tasks

    def _start(self, task: Task, deadline: float, time_share: float) -> Pending:
        """Queue a task to be fitted, or to be read back if an earlier run finished it."""
        files = self._files
        if files and all(files.has_result(fit) for fit in task.fits):
            self.listener.planned(0, len(task.fits))
            return self.call(lambda: [files.load_result(fit) for fit in task.fits])
        self.listener.planned(task.cost, 0)
        return self.call(lambda: self._run(task, (deadline - time.monotonic()) * time_share))

    def _run(self, task: Task, max_seconds: float) -> list[FitResult]:
        """Train, score and save a task."""
        start = time.monotonic()
        # Copies are fitted, so that the list of fits does not keep every model in memory.
        models = [clone(fit.estimator) for fit in task.fits]
        watchers = [FitWatcher(self, fit, task.cost) for fit in task.fits]
        try:
            errors = self._train(task.fits, models, watchers, max_seconds)
        except UserError as error:
            errors = [error] * len(models)
        seconds = time.monotonic() - start
        truncated = is_network(models[0]) and seconds >= TRUNCATED_TIME_SHARE * max_seconds

        fit_results = []
        for fit, model, failure in zip(task.fits, models, errors, strict=True):
            self.raise_if_stopping()
            if failure:
                fit_results.append(_failed(fit, failure))
            else:
                fit_results.append(self._finish(fit, model, seconds / len(models), truncated))
        watchers[0].after_step(progress=1)
        return fit_results

    def _train(
        self, fits: list[Fit], models: list[Any], watchers: list["FitWatcher"], max_seconds: float
    ) -> list[UserError | None]:
        """Fit a task's models in place. Returns each one's error, or None if it had none."""
        inputs = [fit.training_input() for fit in fits]
        X, preprocessing, groups = inputs[0]
        checkpoint = self._files.checkpoint_path(fits) if self._files else None
        # The verdict and its model need the linear fits, however late it is.
        is_optional = fits[0].with_metrics and not fits[0].counts_for_verdict
        if max_seconds <= 0 and (is_optional or is_network(models[0])):
            raise UserError(OUT_OF_TIME)
        if not is_network(models[0]):
            models[0].fit(X, preprocessing=preprocessing)
        elif len(models) == 1:
            models[0].fit(
                X,
                preprocessing=preprocessing,
                checkpoint=checkpoint,
                groups=groups,
                max_seconds=max_seconds,
                watcher=watchers[0],
            )
        else:
            from pca2vae.experiments.stacking import fit_stack

            return fit_stack(models, inputs, watchers, checkpoint, max_seconds)
        return [None]

    def _finish(self, fit: Fit, model: Any, seconds: float, truncated: bool) -> FitResult:
        """Score a fitted model, save it if it has a file, and store its result for resuming."""
        scoring_start = time.monotonic()
        try:
            result = evaluate(fit, model, seconds, self._thread_count)
        except UserError as error:
            return _failed(fit, error)
        result.truncated = truncated
        total_seconds = seconds + time.monotonic() - scoring_start

        if fit.file:
            model.save(fit.file)
        is_slow_to_redo = is_network(model) or total_seconds >= MIN_SECONDS_TO_STORE
        if self._files and (fit.file or is_slow_to_redo):
            self._files.save_result(result)
        return result

    def raise_if_stopping(self) -> None:
        """End a worker's task once the runner is being closed."""
        if self._stopping.is_set():
            raise CancelledError


class FitWatcher(Watcher):
    """Passes a fit's progress on to the runner's listener. ``cost`` is that of the fit's task."""

    def __init__(self, runner: FitRunner, fit: Fit, cost: float) -> None:
        self.runner = runner
        self.fit = fit
        self.cost = cost
        self.progress = 0.0
        self.wants_bar = not runner.listener.shows_progress

    def after_step(self, progress: float) -> None:
        """Report the work of the step."""
        self.runner.raise_if_stopping()
        self.runner.listener.advanced(self.cost * (progress - self.progress))
        self.progress = progress

    def after_epoch(self, epoch: int, terms: dict[str, float]) -> None:
        """Report the terms of the loss."""
        self.runner.listener.after_epoch(self.fit, epoch, terms)


def _result_of(future: Future[T]) -> T:
    """Wait for a worker's result, in a way that Ctrl-C can interrupt on every system."""
    while not future.done():
        wait([future], timeout=WAIT_SECONDS)
    return future.result()


def _failed(fit: Fit, error: UserError) -> FitResult:
    return FitResult(fit, failure=f"{fit.name} failed: {error}")


def results_table(fit_results: Sequence[FitResult]) -> pd.DataFrame:
    """The rows of these fits, with the columns of results.csv."""
    rows = [row for result in fit_results for row in result.rows]
    return pd.DataFrame(rows, columns=results.COLUMNS)
