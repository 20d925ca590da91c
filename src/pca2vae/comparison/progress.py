"""How far a comparison is, and how long it has to go."""

import sys
import time
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from tqdm import tqdm

from pca2vae.experiments import grid


class Progress:
    """Collects each fit's errors, and says how far the grid is."""

    def __init__(self, fits: Sequence[grid.Fit], runner: grid.Grid) -> None:
        self.errors: dict[tuple[str, int], dict[int, np.ndarray]] = defaultdict(dict)
        self.total, self.last = len(fits), time.monotonic()
        self.pending = {fit.name: fit.model for fit in fits if not runner.finished(fit)}
        self.seconds: dict[str, list[float]] = defaultdict(list)
        if done := self.total - len(self.pending):
            print(f"Going on: {done} of {self.total} fits are already done.", file=sys.stderr)

    def record(self, fit: grid.Fit, outcome: grid.Outcome) -> None:
        self.errors[fit.model, fit.k][fit.seed] = outcome.row_errors
        if not self.pending.pop(fit.name, None):
            return
        now = time.monotonic()
        self.seconds[fit.model].append(now - self.last)
        self.last, left = now, ""
        if self.pending and fit.model != "pca":  # PCA's time says nothing of a network's
            known = (self.seconds.get(m, self.seconds[fit.model]) for m in self.pending.values())
            left = f", about {tqdm.format_interval(float(sum(map(np.mean, known))))} remaining"
        print(f"[{self.total - len(self.pending)}/{self.total}] {fit.name}{left}", file=sys.stderr)
