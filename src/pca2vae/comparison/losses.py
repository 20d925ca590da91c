"""Each candidate's loss on each held-out row, and the standard error of a mean loss."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from pca2vae.comparison.candidates import LINEAR_MODELS, MEAN_BASELINE, UNTRANSFORMED, Candidate
from pca2vae.metrics.scaled_model import mean_of_observed

CONFIDENCE = 0.95
# Folds share most of their training rows, so they err alike and their mean varies more than that
# of independent scores. With this factor on the variance, simulated intervals cover about 95%.
FOLD_OVERLAP_FACTOR = 1.2
TIE_DECIMALS = 12  # mean losses that agree to so many decimals are a tie


@dataclass(frozen=True)
class Estimate:
    """A mean, with what a t interval for it needs."""

    mean: float
    standard_error: float
    degrees_of_freedom: float

    def margin(self, n_comparisons: int = 1) -> float:
        """Half the width of the interval, with Bonferroni's correction for ``n_comparisons``."""
        tail = (1 - CONFIDENCE) / 2 / n_comparisons
        return float(stdtrit(self.degrees_of_freedom, 1 - tail) * self.standard_error)


class CrossValidationLosses:
    """The losses of all candidates that have been scored so far.

    A candidate is fitted several times. Repeat r has the seed r and is scored on split r, or on
    split r modulo their number where there are more repeats than splits.

    splits: the training rows and the held-out rows of each split.
    groups: a number for each row. Rows with the same number are not independent.
    external_models: the names of other libraries' transformers, which are neither PCA nor networks.
    n_folds: how many splits make one cross-validation, if ``splits`` holds several in a row.
    """

    def __init__(
        self,
        splits: Sequence[tuple[np.ndarray, np.ndarray]],
        groups: np.ndarray,
        external_models: Collection[str] = (),
        n_folds: int | None = None,
    ) -> None:
        self.splits = splits
        self.groups = groups
        self.external_models = external_models
        self.n_folds = n_folds or len(splits)
        # In a large table most rows are never held out, so the sums run over those that are.
        self._held_out_rows = np.unique(np.concatenate([held_out for _, held_out in splits]))
        self._by_repeat: dict[Candidate, dict[int, np.ndarray]] = {}
        self._excluded_rows = np.empty(0, dtype=int)
        self._mean_losses: dict[Candidate, float] = {}  # a cache, since the rules ask often

    def add(self, candidate: Candidate, repeat: int, row_losses: np.ndarray) -> None:
        """Record one repeat's losses on its held-out rows. NaN marks a row that was not scored."""
        self._by_repeat.setdefault(candidate, {})[repeat] = row_losses
        self._mean_losses.pop(candidate, None)

    def discard(self, candidate: Candidate) -> None:
        """Take a candidate out of the comparison, if it is in."""
        self._by_repeat.pop(candidate, None)

    def exclude_rows(self, rows: np.ndarray) -> None:
        """Leave these rows, and no others, out of every mean."""
        self._excluded_rows = rows
        self._mean_losses.clear()

    @property
    def candidates(self) -> list[Candidate]:
        """All that were scored, in the order in which they were added."""
        return list(self._by_repeat)

    @property
    def linear(self) -> list[Candidate]:
        """The candidates that count as PCA."""
        return [c for c in self.candidates if c.model in LINEAR_MODELS]

    @property
    def external(self) -> list[Candidate]:
        """The candidates that are other libraries' transformers."""
        return [c for c in self.candidates if c.model in self.external_models]

    @property
    def networks(self) -> list[Candidate]:
        """The candidates that are this package's networks."""
        other_models = {*LINEAR_MODELS, UNTRANSFORMED, *self.external_models}
        return [c for c in self.candidates if not c.is_baseline and c.model not in other_models]

    @property
    def other_baselines(self) -> list[Candidate]:
        """The baselines beside the mean, such as a classifier on all columns."""
        return [c for c in self.candidates if c.is_baseline and c != MEAN_BASELINE]

    def of_model(self, model: str) -> list[Candidate]:
        """One model at each K at which it was scored."""
        return [c for c in self.candidates if c.model == model]

    def row_losses(self, candidate: Candidate) -> np.ndarray:
        """Each row's loss, averaged over the repeats that scored it: (rows,)."""
        row_losses = np.full(len(self.groups), np.nan)
        row_losses[self._held_out_rows] = mean_of_observed(self._table(candidate), axis=0)
        return row_losses

    def split_losses(self, candidate: Candidate) -> np.ndarray:
        """The mean loss on each split: (splits,)."""
        return mean_of_observed(self._table(candidate))[: len(self.splits)]

    def mean_loss(self, candidate: Candidate) -> float:
        """The mean over all rows that were scored."""
        if candidate not in self._mean_losses:
            self._mean_losses[candidate] = float(np.nanmean(self.row_losses(candidate)))
        return self._mean_losses[candidate]

    def n_rows_scored(self, candidate: Candidate) -> int:
        """How many rows the mean loss rests on."""
        return int(np.count_nonzero(~np.isnan(self.row_losses(candidate))))

    def best(self, candidates: Iterable[Candidate]) -> Candidate:
        """The one with the lowest mean loss. A tie goes to the smaller K."""
        return min(candidates, key=lambda c: (round(self.mean_loss(c), TIE_DECIMALS), c.k))

    def estimate(self, candidate: Candidate) -> Estimate:
        """The mean loss, with its standard error."""
        return self._estimate_mean(self._table(candidate))

    def estimate_difference(
        self, first: Candidate, second: Candidate, first_scale: float = 1.0
    ) -> Estimate:
        """The mean of ``first_scale`` * first's loss - second's loss, paired row by row."""
        return self._estimate_mean(first_scale * self._table(first) - self._table(second))

    def _table(self, candidate: Candidate) -> np.ndarray:
        """The losses as (repeats, held-out rows), with NaN where a repeat did not score a row."""
        n_repeats = 1 + max(max(repeats) for repeats in self._by_repeat.values())
        table = np.full((n_repeats, len(self._held_out_rows)), np.nan)
        for repeat, row_losses in self._by_repeat[candidate].items():
            _, held_out = self.splits[repeat % len(self.splits)]
            table[repeat, np.searchsorted(self._held_out_rows, held_out)] = row_losses
        table[:, np.isin(self._held_out_rows, self._excluded_rows)] = np.nan
        return table

    def _estimate_mean(self, table: np.ndarray) -> Estimate:
        """The mean of a (repeats, rows) table. It varies with the rows, and with the fits."""
        by_row = mean_of_observed(table, axis=0)
        scored = ~np.isnan(by_row)
        mean = float(by_row[scored].mean())
        groups = self.groups[self._held_out_rows[scored]]
        n_groups = len(np.unique(groups))
        if n_groups < 2:
            return Estimate(mean, standard_error=np.inf, degrees_of_freedom=1)
        row_variance = clustered_variance_of_mean(by_row[scored], groups)

        by_repeat = mean_of_observed(table, axis=1)
        by_repeat = by_repeat[~np.isnan(by_repeat)]
        fit_variance = variance_of_mean(by_repeat)
        if len(self.splits) > 1:
            # Folds also differ because their rows do. That part is counted already, and is
            # row_variance in one cross-validation, or less as more of them are averaged.
            n_repetitions = max(1, len(by_repeat) / self.n_folds)
            fit_variance = max(0.0, fit_variance - row_variance / n_repetitions)

        variance = row_variance + fit_variance
        if variance == 0:
            return Estimate(mean, standard_error=0.0, degrees_of_freedom=n_groups - 1)
        degrees_of_freedom = welch_degrees_of_freedom(
            variances=[row_variance, fit_variance],
            degrees_of_freedom=[n_groups - 1, max(1, len(by_repeat) - 1)],
        )
        if len(self.splits) > 1:
            variance *= FOLD_OVERLAP_FACTOR
        standard_error = float(np.sqrt(variance))
        return Estimate(mean, standard_error, degrees_of_freedom)


def variance_of_mean(values: np.ndarray) -> float:
    """s^2 / n for independent values, and 0 for a single one."""
    if len(values) < 2:
        return 0.0
    return float(values.var(ddof=1) / len(values))


def clustered_variance_of_mean(values: np.ndarray, groups: np.ndarray) -> float:
    """The cluster-robust variance of the mean: a group of rows counts as one observation."""
    _, group_of_row = np.unique(groups, return_inverse=True)
    group_totals = np.bincount(group_of_row, weights=values - values.mean())
    n_groups = len(group_totals)
    return float(np.square(group_totals).sum() / len(values) ** 2 * n_groups / (n_groups - 1))


def welch_degrees_of_freedom(
    variances: Sequence[float], degrees_of_freedom: Sequence[int]
) -> float:
    """The Welch-Satterthwaite degrees of freedom of a sum of estimated variances."""
    shares = np.array(variances) / sum(variances)
    return float(1 / (shares**2 / degrees_of_freedom).sum())
