"""Which fits a comparison makes: the table that was asked for, and the verdict's trials."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pca2vae.experiments import results
from pca2vae.experiments.fits import Fit, FitResult
from pca2vae.experiments.runner import FitRunner
from pca2vae.selection.candidates import Contenders
from pca2vae.selection.goals import BASELINE, Compress, Structure
from pca2vae.selection.losses import Evidence, Key
from pca2vae.selection.rules import LINEAR, Judge, Verdict, rungs
from pca2vae.selection.setup import Ground

TRIAL, FINAL = "trial", "final"  # variations: a fit made for the verdict alone, and on all rows
MAX_FACTORS = 128
ROOMY = 16  # a network gets at least so many numbers, where the columns allow it


class Search:
    def __init__(
        self, ground: Ground, contenders: Contenders, grid: FitRunner, end: float | None
    ) -> None:
        self.ground, self.contenders, self.grid = ground, contenders, grid
        self.evidence = Evidence(ground.folds.splits, ground.folds.groups)
        goal, request = ground.goal, contenders.request
        ks = contenders.ks if isinstance(goal, Compress) else request.ks
        self.judge = Judge(self.evidence, goal, ks, contenders.foreign)
        folds = len(ground.splits)
        self.repeats = range(max(request.seeds, folds))
        self.structure = isinstance(goal, Structure)
        self.linear = "ppca" if self.structure else "pca"
        self.outcomes: list[FitResult] = []
        self.rival_rows: list[dict[str, Any]] = []
        self.dominant: tuple[np.ndarray, float] = np.empty(0, int), 0.0
        self.end = end  # the time by which all is to be done

    @property
    def most(self) -> int:
        """The largest K that could be of use."""
        rows, features = min(data.train.X.shape for data in self.ground.splits)
        if self.structure:
            return max(1, min(features - 1, rows - 1, MAX_FACTORS))
        return max(1, min(features - 1, rows - 1))

    def linear_side(self, table: Sequence[Fit]) -> Key:
        """PCA at every K: a ladder, and then the gap below its best rung."""
        goal, folds = self.ground.goal, len(self.ground.splits)
        for fold, data in enumerate(self.ground.splits):
            for name, losses in goal.rivals(data).items():
                self.evidence.losses[name, 0] |= dict.fromkeys(self.repeats[fold::folds], losses)
                row = {"model": name, "k": 0, "seed": fold, "fold": fold, "variation": TRIAL}
                self.rival_rows += [row | results.verdict_row(goal, losses)] * (name != BASELINE)
        self.run(self._on_every_fold([fit for fit in table if fit.model in LINEAR]))
        asked = self.judge.ks or []
        if isinstance(self.ground.goal, Compress):
            self.trials(self.linear, [*asked, *(k + 1 for k in asked if k <= self.most)])
            self.set_aside()
            return self.judge.decide().chosen
        self.trials(self.linear, [*rungs(self.most), *asked])
        self.set_aside()
        self._close_in(lambda: self.judge.smallest(self.judge.linear))
        return self.judge.smallest(self.judge.linear)

    def network_side(self, table: Sequence[Fit]) -> Verdict:
        table = [fit for fit in table if fit.model not in LINEAR]
        if not self.structure:
            self.run(self._on_every_fold(table), share=0.6)
        elif self.contenders.networks:
            self._masked(table)
        else:
            self.run(table)
        self.set_aside()
        if self.judge.networks:  # find how many components PCA needs to do as well
            verdict = self.judge.decide()
            network = self.judge.network_of(verdict)
            while not self.judge.matching(network) and (higher := self._next_rungs()):
                self.trials(self.linear, higher)
            self._close_in(lambda: self.judge.matching(network))
        return self.judge.decide()

    def _masked(self, table: Sequence[Fit]) -> None:
        """A roomy network settles the verdict. Smaller ones are tried only if it wins."""
        needed = self.judge.smallest(self.judge.linear)[1]
        lowest = min(map(self.evidence.error, self.judge.linear))
        level = (key for key in self.judge.linear if self.evidence.error(key) <= 1.005 * lowest)
        self.contenders.linear_components = min(k for _, k in level)
        roomy = min(self.most, max(ROOMY, self.contenders.linear_components))
        ks = {roomy, *(self.judge.ks or []), *[(needed + 1) // 3] * (needed >= 3)}
        first = self.start([fit for k in sorted(ks) for fit in self._missing("masked", k)], 0.4)
        # With a budget, the table waits for what time the verdict leaves.
        beside = None if self.end else self.start(table)
        first()
        self.set_aside()
        while not self.judge.ks and (verdict := self.judge.decide()).verdict == "network":
            k = verdict.chosen[1]
            if k == 1 or self.trials("masked", [(k + 1) // 2 if k < 6 else k // 2], 0.3) == 0:
                break
        (beside or self.start(table, 0.5))()

    def refit(self, key: Key, file: Path | None) -> FitResult:
        fit = self.contenders.fit(*key, 0, self.ground.final, final=True)
        fit = replace(fit, variation=FINAL, with_metrics=False, keep_model=True, file=file)
        # However late it is, the recommended model gets a few seconds.
        deadline = self.end and max(self._deadline(0.8) or 0, time.monotonic() + 3)
        return self.grid.submit([fit], deadline)()[0]

    def trials(self, model: str, ks: Iterable[int], share: float = 1.0) -> int:
        fits = [fit for k in sorted(set(ks)) for fit in self._missing(model, k)]
        self.run(fits, share)
        return len(fits)

    def run(self, fits: Sequence[Fit], share: float = 1.0) -> None:
        self.start(fits, share)()

    def start(self, fits: Sequence[Fit], share: float = 1.0) -> Callable[[], None]:
        pending = self.grid.submit(fits, self._deadline(share))

        def record() -> None:
            outcomes = pending()
            self.outcomes += outcomes
            # A contender that failed on some rows is not judged by the others.
            failed = {o.fit.key[:2] for o in self.outcomes if o.failure and o.fit.goal}
            for outcome in outcomes:
                if outcome.fit.goal and (key := outcome.fit.key[:2]) not in failed:
                    self.evidence.losses[key][outcome.fit.seed] = outcome.losses

        return record

    def set_aside(self) -> None:
        if self.ground.goal.squared:
            sides = filter(None, (self.judge.linear, self.judge.networks))
            self.dominant = self.evidence.set_aside([self.evidence.best(keys) for keys in sides])

    def _on_every_fold(self, table: Sequence[Fit]) -> list[Fit]:
        """With fewer seeds than folds, a fit that is judged needs trials on the other folds."""
        keys = dict.fromkeys((fit.model, fit.k) for fit in table if fit.goal)
        return [*table, *(fit for model, k in keys for fit in self._missing(model, k, table))]

    def _missing(self, model: str, k: int, planned: Sequence[Fit] = ()) -> list[Fit]:
        fits = [*planned, *(outcome.fit for outcome in self.outcomes)]
        there = {fit.seed for fit in fits if fit.goal and fit.key[:2] == (model, k)}
        own = (self.contenders.fit(model, k, seed) for seed in self.repeats if seed not in there)
        return [
            replace(fit, variation=TRIAL, with_metrics=False, goal=self.ground.goal) for fit in own
        ]

    def _next_rungs(self) -> list[int]:
        highest = max(k for _, k in self.judge.linear)
        return [k for k in rungs(self.most) if k > highest][:2]

    def _close_in(self, found: Callable[[], Key | None]) -> None:
        """Halve the gap between what ``found`` gives and the next smaller K that was tried."""
        while key := found():
            below = max((k for _, k in self.judge.linear if k < key[1]), default=0)
            if key[1] - below <= max(1, key[1] // 30) or not self.trials(
                self.linear, [(below + key[1]) // 2]
            ):
                return

    def _deadline(self, share: float) -> float | None:
        return self.end and time.monotonic() + share * (self.end - time.monotonic())
