"""Held-out rows' losses under each contender, and how far to trust a difference between two."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from pca2vae.metrics.scaled_model import mean_of_observed

Key = tuple[str, int]  # a model and its K. A rival that has no K has 0

DOMINANT = 20  # times a typical row's loss,
DOMINANT_SHARE = 0.25  # where such rows together carry this much of all the loss


@dataclass(frozen=True)
class Estimate:
    mean: float
    standard_error: float
    freedom: float

    def margin(self, tried: int = 1) -> float:
        """Half the 95% interval, widened for the best of several ``tried`` (Bonferroni)."""
        return float(stdtrit(self.freedom, 1 - 0.025 / tried) * self.standard_error)


class Evidence:
    """Repeat r of a contender has seed r and is scored on split r, going round if need be."""

    def __init__(self, splits: Sequence[tuple[np.ndarray, np.ndarray]], groups: np.ndarray) -> None:
        self.splits, self.groups = splits, groups
        self.losses: dict[Key, dict[int, np.ndarray]] = defaultdict(dict)
        self.aside = np.zeros(len(groups), dtype=bool)  # rows that are not allowed to decide

    def error(self, key: Key) -> float:
        return float(np.nanmean(mean_of_observed(self._table(key), axis=0)))

    def best(self, keys: Iterable[Key]) -> Key:
        return min(keys, key=lambda key: (round(self.error(key), 12), key[1]))

    def by_split(self, key: Key) -> np.ndarray:
        return mean_of_observed(self._table(key))[: len(self.splits)]

    def rows(self, key: Key) -> int:
        return int((~np.isnan(self._table(key))).any(axis=0).sum())

    def estimate(self, key: Key, minus: Key | None = None, factor: float = 1.0) -> Estimate:
        """The mean loss of ``key`` times ``factor``, less that of ``minus`` on the same rows."""
        table = factor * self._table(key) - (self._table(minus) if minus else 0)
        by_row, by_repeat = mean_of_observed(table, axis=0), mean_of_observed(table)
        scored, by_repeat = ~np.isnan(by_row), by_repeat[~np.isnan(by_repeat)]
        mean, own = by_row[scored].mean(), np.unique(self.groups[scored], return_inverse=True)[1]
        totals = np.bincount(own, by_row[scored] - mean)  # a group of rows counts as one
        if len(totals) < 2:
            return Estimate(mean, np.inf, 1)
        of_rows = np.square(totals).sum() / scored.sum() ** 2 * len(totals) / (len(totals) - 1)
        of_fits = by_repeat.var(ddof=1) / len(by_repeat) if len(by_repeat) > 1 else 0.0
        overlap = 1.0
        if len(self.splits) > 1:
            of_fits = max(0.0, of_fits - of_rows)  # folds also differ by their rows
            # Folds share most of their training rows, so they err alike (Nadeau and Bengio, 2003).
            overlap += sum(len(test) / len(train) for train, test in self.splits)
        if not (variance := of_rows + of_fits):
            return Estimate(mean, 0.0, 1)
        shares = np.array([of_rows, of_fits]) / variance  # Welch's degrees of freedom
        freedom = 1 / (shares**2 / [len(totals) - 1, max(1, len(by_repeat) - 1)]).sum()
        return Estimate(float(mean), float(np.sqrt(overlap * variance)), float(freedom))

    def set_aside(self, keys: Sequence[Key]) -> tuple[np.ndarray, float]:
        """Stop counting the few rows that carry much of these contenders' loss. Returns those
        rows, the worst first, and their share of it."""
        self.aside[:] = False
        loss = sum(mean_of_observed(self._table(key), axis=0) for key in keys) * np.ones(1)
        order = np.argsort(-loss)[: np.count_nonzero(~np.isnan(loss))]
        top, rest = np.split(order, [max(1, len(order) // 100)])
        rows = top[loss[top] > DOMINANT * loss[rest].mean()] if len(rest) >= 10 else top[:0]
        share = float(loss[rows].sum() / (np.nansum(loss) or 1))
        if share < DOMINANT_SHARE or np.nanmean(loss) < 1e-9:
            return rows[:0], 0.0
        self.aside[rows] = True
        return rows, share

    def _table(self, key: Key) -> np.ndarray:
        """(repeats, rows), with NaN where a repeat did not score a row."""
        repeats = self.losses[key]
        table = np.full((max(map(max, self.losses.values())) + 1, len(self.groups)), np.nan)
        for repeat, losses in repeats.items():
            table[repeat, self.splits[repeat % len(self.splits)][1]] = losses
        table[:, self.aside] = np.nan
        return table
