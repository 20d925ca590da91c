"""Running a list of fits. The paper, the studies, sweeps and `compare` all use this.

Fits run in parallel on threads of one process. torch and NumPy release Python's global lock while
they compute, the data is not copied, a GPU gets one context, and no worker outlives a killed run.

A worker takes one task at a time: one fit, or several networks that are trained as one stack.
"""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, Self, TypeVar, cast

import numpy as np
import pandas as pd
from sklearn.base import clone
from threadpoolctl import ThreadpoolController

from pca2vae.data.preprocessing import Preprocessing
from pca2vae.errors import UserError
from pca2vae.experiments import results, scheduling
from pca2vae.experiments.fits import Fit, FitResult, evaluate
from pca2vae.experiments.resuming import ProgressFiles
from pca2vae.models.common.base import Model
from pca2vae.support.cache import caching
from pca2vae.support.torch_threads import limit_torch_threads, torch_is_loaded

if TYPE_CHECKING:
    from pca2vae.models.neural.estimator import NeuralModel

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


class ProgressListener:
    """Receives reports of a runner's work, in the units of ``scheduling.cost``."""

    def planned(self, cost: float, already_done: int) -> None:
        """Take note of new work, and of how many fits an earlier run has finished."""

    def advanced(self, cost: float) -> None:
        """Take note that this much more of the work is done."""


class Task(NamedTuple):
    """Fits that are trained together."""

    fits: list[Fit]
    indices: list[int]  # of the fits, in the list that was submitted
    cost: float


@dataclass
class FitRunner:
    """A pool of threads that fits, scores and saves models.

    Attributes:
        threads: how many threads each worker computes with. None keeps the libraries' defaults.
        workers: how many tasks are trained at the same time.
        group: whether networks may be stacked at all. On a GPU they then are.
        stack_on_cpu: whether they are on the CPU too. A stacked fit equals a single one only to
            rounding.
        progress: the start of the paths of the files from which an interrupted run resumes.
            The caller must make sure that no different run has used it.
        listener: is told how much work is planned and done.
    """

    threads: int | None = None
    workers: int = 1
    group: bool = True
    stack_on_cpu: bool = False
    progress: str | None = None
    listener: ProgressListener | None = None
    _stopping: threading.Event = field(default_factory=threading.Event)

    def __post_init__(self) -> None:
        self._progress_files = ProgressFiles(self.progress) if self.progress else None

    @contextmanager
    def open(self) -> Iterator[Self]:
        """Start the workers. Leaving the block cancels their work and restores thread counts."""
        libraries = ThreadpoolController()

        def limit_threads() -> None:
            # OpenMP keeps a count for each thread, so each worker has to call this.
            libraries.limit(limits=self.threads, user_api="openmp")

        self._exit_stack = ExitStack()
        with self._exit_stack:
            self._limits_torch = False
            self._limit_torch_once_loaded()
            self._exit_stack.enter_context(libraries.limit(limits=self.threads))
            blas_pools = libraries.select(user_api="blas").info()
            self._blas_threads = max((pool["num_threads"] for pool in blas_pools), default=1)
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
        if not fits:
            return lambda: []
        self._limit_torch_once_loaded()
        arrays = (split.X for fit in fits for split in fit.data.splits.values())
        self._exit_stack.enter_context(caching(arrays))

        tasks = self._make_tasks(fits)
        remaining_cost = sum(task.cost for task in tasks)
        # The longest go first, so that the run does not end with one worker on a long task.
        tasks.sort(key=lambda task: task.cost, reverse=True)
        futures = []
        for task in tasks:
            time_share = min(1, self.workers * task.cost / remaining_cost)
            remaining_cost -= task.cost
            futures.append(self._start(task, deadline, time_share))

        def wait_for_results() -> list[FitResult]:
            by_index: dict[int, FitResult] = {}
            for task, future in zip(tasks, futures, strict=True):
                by_index.update(zip(task.indices, _result_of(future), strict=True))
            return [by_index[index] for index in range(len(fits))]

        return wait_for_results

    def call(self, function: Callable[[], T]) -> Callable[[], T]:
        """Start other work than a fit on a worker, and return a function that waits for it."""

        def in_worker() -> T:
            self._limit_torch_in_worker()
            return function()

        future = self._pool.submit(in_worker)
        return lambda: _result_of(future)

    def _limit_torch_once_loaded(self) -> None:
        """Limit torch's threads until the runner closes. The first network may come at any time."""
        if torch_is_loaded() and not self._limits_torch:
            self._exit_stack.enter_context(limit_torch_threads(self.threads))
            self._limits_torch = True

    def _limit_torch_in_worker(self) -> None:
        """Set torch's count for the calling thread, which may have started before torch loaded."""
        if self._limits_torch:
            import torch

            torch.set_num_threads(self.threads or torch.get_num_threads())

    def _threads_of(self, model: Model) -> int:
        """How many threads this model is fitted with."""
        if not scheduling.is_network(model):
            return self._blas_threads
        import torch

        return torch.get_num_threads()

    def _make_tasks(self, fits: Sequence[Fit]) -> list[Task]:
        models = [fit.estimator for fit in fits]
        rows, features = fits[0].data.train.X.shape
        if self.group:
            index_lists = scheduling.plan_stacks(models, rows, features, self.stack_on_cpu)
        else:
            index_lists = [[index] for index in range(len(fits))]

        tasks = []
        for indices in index_lists:
            cost = scheduling.cost([models[index] for index in indices], rows, features)
            tasks.append(Task([fits[index] for index in indices], indices, cost))
        return tasks

    def _start(
        self, task: Task, deadline: float | None, time_share: float
    ) -> Future[list[FitResult]]:
        """Queue a task to be fitted, or to be read back if an earlier run finished it."""
        files = self._progress_files
        if files and all(files.has_result(fit) for fit in task.fits):
            if self.listener:
                self.listener.planned(0, len(task.fits))
            return self._pool.submit(lambda: [files.load_result(fit) for fit in task.fits])
        if self.listener:
            self.listener.planned(task.cost, 0)
        return self._pool.submit(self._run, task, deadline, time_share)

    def _run(self, task: Task, deadline: float | None, time_share: float) -> list[FitResult]:
        """Train, score and save a task, within ``time_share`` of the time that is left."""
        self._limit_torch_in_worker()
        start = time.monotonic()
        time_limit = None if deadline is None else (deadline - start) * time_share
        report_progress = self._progress_callback(task.cost)
        # Copies are fitted, so that the list of fits does not keep every model in memory.
        models = [clone(fit.estimator) for fit in task.fits]
        errors = self._train(task.fits, models, time_limit, report_progress)
        seconds = time.monotonic() - start

        truncated = False
        if time_limit is not None and scheduling.is_network(models[0]):
            truncated = seconds >= TRUNCATED_TIME_SHARE * time_limit

        fit_results = []
        for fit, model, error in zip(task.fits, models, errors, strict=True):
            self._raise_if_stopping()
            if error:
                fit_results.append(_failed(fit, error))
            else:
                fit_results.append(self._finish(fit, model, seconds / len(models), truncated))
        report_progress(1.0)
        return fit_results

    def _progress_callback(self, cost: float) -> Callable[[float], None]:
        """A function to call with the share of a task's work that is done.

        It tells the listener, and raises ``CancelledError`` once the runner is being closed.
        """
        share_reported = 0.0

        def report_progress(share_done: float) -> None:
            nonlocal share_reported
            self._raise_if_stopping()
            if self.listener:
                self.listener.advanced(cost * (share_done - share_reported))
            share_reported = share_done

        return report_progress

    def _raise_if_stopping(self) -> None:
        if self._stopping.is_set():
            raise CancelledError

    def _train(
        self,
        fits: Sequence[Fit],
        models: Sequence[Model],
        time_limit: float | None,
        report_progress: Callable[[float], None],
    ) -> list[UserError | None]:
        """Fit a task's models in place. Returns each one's error, or None if it had none."""
        inputs = [_training_input(fit) for fit in fits]
        try:
            if not scheduling.is_network(models[0]):  # only networks share a task
                X, preprocessing = inputs[0]
                models[0].fit(X, preprocessing=preprocessing)
                return [None]
            if time_limit is not None and time_limit <= 0:
                raise UserError(OUT_OF_TIME)
            from pca2vae.models.neural.fitting import fit_networks  # torch is slow to import

            Xs = [
                model._check_fit_input(X, preprocessing)
                for model, (X, preprocessing) in zip(models, inputs, strict=True)
            ]
            files = self._progress_files
            return fit_networks(
                cast(list["NeuralModel"], models),
                Xs,
                files.checkpoint_path(fits[0]) if files else None,
                report_progress,
                [fit.data.train.groups for fit in fits],
                time_limit,
                progress_bar=self.workers == 1 and not self.listener,
            )
        except UserError as error:
            return [error] * len(fits)

    def _finish(self, fit: Fit, model: Model, seconds: float, truncated: bool) -> FitResult:
        """Score a fitted model, save it if it has a file, and store its result for resuming."""
        scoring_start = time.monotonic()
        try:
            result = evaluate(fit, model, seconds, self._threads_of(model))
        except UserError as error:
            return _failed(fit, error)
        result.truncated = truncated
        total_seconds = seconds + time.monotonic() - scoring_start

        if fit.file:
            model.save(fit.file)
        is_slow_to_redo = scheduling.is_network(model) or total_seconds >= MIN_SECONDS_TO_STORE
        if self._progress_files and (fit.file or is_slow_to_redo):
            self._progress_files.save_result(result)
        return result


def _result_of(future: Future[T]) -> T:
    """Wait for a worker's result, in a way that Ctrl-C can interrupt on every system."""
    while not future.done():
        wait([future], timeout=WAIT_SECONDS)
    return future.result()


def _failed(fit: Fit, error: UserError) -> FitResult:
    return FitResult(fit, failure=f"{fit.name} failed: {error}")


def _training_input(fit: Fit) -> tuple[np.ndarray, Preprocessing]:
    """The training rows in the units that the model needs, and the preprocessing into those."""
    X = fit.data.train.X
    original = fit.data.preprocessing
    preprocessing = original.for_model(X, fit.estimator.needs_unit_interval)
    return preprocessing.convert(X, original), preprocessing


def results_table(fit_results: Sequence[FitResult]) -> pd.DataFrame:
    """The rows of these fits, with the columns of results.csv."""
    rows = [row for result in fit_results for row in result.rows]
    return pd.DataFrame(rows, columns=results.COLUMNS)
