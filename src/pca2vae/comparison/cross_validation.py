"""Running fits on the folds, and collecting their losses. Nothing here decides anything."""

import sys
import threading
import time
from collections.abc import Iterable, Sequence
from typing import Any

from tqdm import tqdm

from pca2vae.comparison.losses import ALL_COLUMNS, MEAN_BASELINE, Candidate, CrossValidationLosses
from pca2vae.comparison.planning import TRIAL, FitPlanner
from pca2vae.errors import UserError, counted
from pca2vae.experiments import results
from pca2vae.experiments.fits import Fit, FitResult
from pca2vae.experiments.runner import OUT_OF_TIME, FitRunner, Listener

BAR_FORMAT = "Fitting {percentage:3.0f}% |{bar:30}| {elapsed}, about {remaining} to go"
SECONDS_BETWEEN_LINES = 15  # where there is no terminal to draw a bar on


def was_cut_short(result: FitResult) -> bool:
    """Whether the budget ended a fit early, or left no time for it."""
    return result.truncated or OUT_OF_TIME in (result.failure or "")


class CrossValidation:
    """Scores candidates on every fold, and never makes a fit twice.

    deadline: the ``time.monotonic()`` by which all fits must end, if there is a budget.
    fit_results: those of every fit so far.
    baseline_rows: the rows of trials.csv for the baselines, which are no fits.
    """

    def __init__(self, planner: FitPlanner, runner: FitRunner, deadline: float | None) -> None:
        self.planner = planner
        self.runner = runner
        self.deadline = deadline
        self.goal = planner.setup.goal
        cv = planner.setup.cv
        self.losses = CrossValidationLosses(cv.splits, cv.groups, planner.external, cv.n_folds)
        self.fit_results: list[FitResult] = []
        self.baseline_rows: list[dict[str, Any]] = []
        self._scored: set[tuple[Candidate, int]] = set()  # with the number of the repeat

    def score(
        self, candidates: Iterable[Candidate], time_share: float = 1.0, n_repeats: int = 0
    ) -> bool:
        """Score each on every fold, or for ``n_repeats``. Returns whether that took a new fit."""
        n_repeats = n_repeats or max(self.planner.settings.seeds, self.losses.n_folds)
        n_splits = min(n_repeats, len(self.losses.splits))
        for split in range(len(self.losses.by_row.get(MEAN_BASELINE, ())), n_splits):
            self._score_baselines(split)
        new = []
        for candidate in candidates:
            has_seed = candidate.model not in (self.goal.linear_model, ALL_COLUMNS.model)
            repeats = range(n_repeats if has_seed else n_splits)
            new += [(candidate, r) for r in repeats if (candidate, r) not in self._scored]
        new = [(candidate, repeat) for candidate, repeat in new if candidate != MEAN_BASELINE]
        if new:
            self._scored.update(new)
            self._record(self.run([self.planner.trial(*each) for each in new], time_share))
        return bool(new)

    def run(
        self, fits: Sequence[Fit], time_share: float, min_seconds: float = 0
    ) -> list[FitResult]:
        """Make the fits within this share of what is left of the budget."""
        now = time.monotonic()
        deadline = self.deadline and now + max(min_seconds, time_share * (self.deadline - now))
        fit_results = self.runner.submit(fits, deadline)()
        self.fit_results += fit_results
        return fit_results

    def _record(self, new_results: list[FitResult]) -> None:
        for result in new_results:
            if not result.failure:
                (row,) = (row for row in result.rows if row["split"] == "verdict")
                candidate = Candidate(result.fit.model, result.fit.k)
                self.losses.add(candidate, result.fit.seed, result.losses, row["column_losses"])
        failed = [result for result in self.fit_results if result.failure]
        for result in failed:  # a candidate that failed on any fold is out
            self.losses.by_row.pop(Candidate(result.fit.model, result.fit.k), None)
        if not self.losses.linear:
            raise UserError(str(failed[0].failure))
        if self.goal.loss_is_squared_error:
            self.losses.exclude_influential_rows()

    def _score_baselines(self, split: int) -> None:
        fold = self.planner.setup.for_verdict.fold(split)
        for baseline, losses in self.goal.baseline_losses(fold).items():
            self.losses.add(baseline, split, *losses)
            if baseline != MEAN_BASELINE:
                row = {**baseline._asdict(), "variation": TRIAL, "seed": split, "fold": split}
                self.baseline_rows.append(row | results.verdict_row(self.goal, losses.rows))


class Progress(Listener):
    """Shows the share of the planned work that is done. A search adds work as it goes."""

    shows_progress = True

    def __init__(self, verbose: bool) -> None:
        self.verbose = verbose
        self._lock = threading.Lock()  # the workers report from their own threads

    def __enter__(self) -> None:
        """Begin to show a stage of the work."""
        seconds = 0.2 if sys.stderr.isatty() else SECONDS_BETWEEN_LINES
        timing = {"delay": seconds, "mininterval": seconds, "miniters": 0, "smoothing": 0}
        self.bar = tqdm(
            total=0, bar_format=BAR_FORMAT, disable=not self.verbose, leave=False, **timing
        )
        self.n_resumed = 0

    def planned(self, cost: float, already_done: int) -> None:
        """Count new work, and the fits that an earlier run has left."""
        self.bar.total += cost
        self.n_resumed += already_done

    def advanced(self, cost: float) -> None:
        """Count work that is done. Rounding must not take it past the total."""
        with self._lock:
            self.bar.update(min(cost, 0.999 * self.bar.total - self.bar.n))

    def __exit__(self, *_: object) -> None:
        self.bar.close()
        if self.verbose and self.n_resumed:
            print(f"Resumed from {counted(self.n_resumed, 'finished fit')}.", file=sys.stderr)
