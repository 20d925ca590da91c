"""Running fits on the folds, and collecting their losses. Nothing here decides anything."""

import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pca2vae.comparison.candidates import MEAN_BASELINE, UNTRANSFORMED, Candidate
from pca2vae.comparison.losses import CrossValidationLosses
from pca2vae.comparison.planning import TRIAL, FitPlanner
from pca2vae.experiments import results
from pca2vae.experiments.fits import Fit, FitResult
from pca2vae.experiments.runner import FitRunner, Pending

REFIT_TIME_SHARE = 0.5  # of what is left of the budget
MIN_REFIT_SECONDS = 3  # that the recommended model gets, however late it is


def candidate_of(fit: Fit) -> Candidate:
    """The fit's model and K."""
    return Candidate(fit.model, fit.k)


class CrossValidation:
    """Scores candidates on every fold, and never makes a fit twice.

    deadline: the ``time.monotonic()`` by which all fits must end, if there is a budget.
    n_repeats: how often each candidate is fitted. A repeat is one fit: repeat r has the seed r and
        the split r % n_splits. The two sides of a close call get more repeats.
    losses: every candidate's losses so far.
    fit_results: those of every fit so far.
    baseline_rows: the rows of trials.csv for the baselines, which are no fits.
    """

    def __init__(self, planner: FitPlanner, runner: FitRunner, deadline: float | None) -> None:
        self.planner = planner
        self.setup = planner.setup
        self.deadline = deadline
        cv = self.setup.cv
        self.n_repeats = max(planner.settings.seeds, cv.n_folds)
        self.losses = CrossValidationLosses(cv.splits, cv.groups, planner.external, cv.n_folds)
        self.fit_results: list[FitResult] = []
        self.baseline_rows: list[dict[str, Any]] = []
        self._runner = runner
        self._n_splits_with_baselines = 0

    @property
    def scored_results(self) -> list[FitResult]:
        """The results of the fits whose losses count for the verdict."""
        return [result for result in self.fit_results if result.fit.counts_for_verdict]

    def score_baselines(self, n_repeats: int = 0) -> None:
        """Score the goal's baselines on the splits of so many repeats, or of the usual number."""
        goal = self.setup.goal
        n_splits = min(n_repeats or self.n_repeats, len(self.setup.cv.splits))
        for split in range(self._n_splits_with_baselines, n_splits):
            fold = self.setup.for_verdict.fold(split)
            for baseline, row_losses in goal.baseline_losses(fold).items():
                self._add_for_each_repeat(baseline, split, row_losses)
                if baseline != MEAN_BASELINE:
                    row = {"model": baseline.model, "k": baseline.k, "variation": TRIAL}
                    row |= {"seed": split, "fold": split}
                    self.baseline_rows.append(row | results.verdict_row(goal, row_losses))
            self._n_splits_with_baselines += 1

    def repeat_with_other_folds(self, candidates: Sequence[Candidate]) -> bool:
        """Score the candidates on all splits, including those of a second and third shuffling.

        Returns whether that took any new fit.
        """
        n_splits = len(self.setup.cv.splits)
        self.score_baselines(n_repeats=n_splits)
        trials = []
        for candidate in candidates:
            if not candidate.is_baseline:
                trials += self.missing_trials(candidate.model, [candidate.k], n_repeats=n_splits)
        self.run(trials)
        return bool(trials)

    def score_if_new(self, model: str, ks: Iterable[int], time_share: float = 1.0) -> bool:
        """Score a model at each K on every fold. Returns whether that took any new fit."""
        trials = self.missing_trials(model, ks)
        self.run(trials, time_share)
        return bool(trials)

    def missing_trials(
        self, model: str, ks: Iterable[int], planned: Sequence[Fit] = (), n_repeats: int = 0
    ) -> list[Fit]:
        """The fits that it takes to score a model at each K, beyond those made or ``planned``."""
        fits = [*planned, *(result.fit for result in self.fit_results)]
        covered = {(candidate_of(fit), fit.seed) for fit in fits if fit.counts_for_verdict}
        return [
            self.planner.trial(Candidate(model, k), repeat)
            for k in sorted(set(ks))
            for repeat in range(n_repeats or self._n_distinct_repeats(model))
            if (Candidate(model, k), repeat) not in covered
        ]

    def extended_to_every_fold(self, fits: Sequence[Fit]) -> list[Fit]:
        """The fits, and trials for the folds that their seeds do not reach."""
        extended = list(fits)
        for candidate in dict.fromkeys(candidate_of(fit) for fit in fits if fit.counts_for_verdict):
            extended += self.missing_trials(candidate.model, [candidate.k], planned=fits)
        return extended

    def run(self, fits: Sequence[Fit], time_share: float = 1.0) -> None:
        """Make the fits within this share of what is left of the budget, and record them."""
        wait_for_fits = self.start(fits, time_share)
        wait_for_fits()

    def start(self, fits: Sequence[Fit], time_share: float) -> Callable[[], None]:
        """Start the fits as ``run`` does. Returns a function that waits for and records them."""
        wait_for_results = self._runner.submit(fits, self._deadline_for(time_share))
        return lambda: self._record(wait_for_results())

    def _record(self, new_results: list[FitResult]) -> None:
        self.fit_results += new_results
        # If a candidate failed on any fold, its losses on all folds are discarded.
        failed = {candidate_of(result.fit) for result in self.scored_results if result.failure}
        for result in new_results:
            candidate = candidate_of(result.fit)
            if candidate in failed:
                self.losses.discard(candidate)
            elif result.fit.counts_for_verdict:
                self._add_losses(result)

    def _n_distinct_repeats(self, model: str) -> int:
        """The linear model has no seed, so one trial on each split is enough."""
        if self._has_no_seed(model):
            return min(self.n_repeats, len(self.setup.cv.splits))
        return self.n_repeats

    def _add_losses(self, result: FitResult) -> None:
        fit = result.fit
        if self._has_no_seed(fit.model):
            self._add_for_each_repeat(candidate_of(fit), fit.seed, result.losses)
        else:
            self.losses.add(candidate_of(fit), fit.seed, result.losses)

    def _add_for_each_repeat(self, candidate: Candidate, repeat: int, losses: np.ndarray) -> None:
        """Count losses that depend on no seed for this repeat, and for later ones on its split."""
        n_splits = len(self.setup.cv.splits)
        self.losses.add(candidate, repeat, losses)
        for later_repeat in range(repeat + n_splits, self.n_repeats, n_splits):
            self.losses.add(candidate, later_repeat, losses)

    def _has_no_seed(self, model: str) -> bool:
        return model in (self.setup.goal.linear_model, UNTRANSFORMED)

    def start_refit(self, candidate: Candidate, file: Path | None) -> Pending:
        """Start to fit a candidate to all rows. The model will be saved as ``file``."""
        deadline = self._deadline_for(REFIT_TIME_SHARE)
        if deadline is not None:
            deadline = max(deadline, time.monotonic() + MIN_REFIT_SECONDS)
        return self._runner.submit([self.planner.final_fit(candidate, file)], deadline)

    def _deadline_for(self, time_share: float) -> float | None:
        if self.deadline is None:
            return None
        now = time.monotonic()
        return now + time_share * (self.deadline - now)
