"""The candidates of a comparison, and the loss of each on each held-out row."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from pca2vae.metrics.scaled_model import mean_of_observed

TIE_DECIMALS = 12  # mean losses that agree to so many decimals are a tie

# A few rows whose squared error would decide by itself are influential, and are left out.
ROWS_PER_SUSPECT = 100  # at most one row in so many
MIN_OTHER_ROWS = 10  # that it takes to know a typical loss
MIN_TIMES_TYPICAL = 20  # such a row's loss, over the mean loss of the other rows
MIN_SHARE_OF_LOSS = 0.25  # that those rows carry together
NEGLIGIBLE_LOSS = 1e-9  # below this, losses differ by rounding alone


class Candidate(NamedTuple):
    """A model's name and K, the size of its code. A baseline has no code, and so K = 0."""

    model: str
    k: int


#: The baseline that knows nothing of a row, and the one that has all of it.
MEAN_BASELINE = Candidate("baseline", 0)
ALL_COLUMNS = Candidate("no reduction", 0)
#: The models that count as PCA in the verdict.
LINEAR_MODELS = ("pca", "ppca", "pca_augmented")


class CrossValidationLosses:
    """The losses of all candidates that have been scored so far.

    A candidate is fitted several times. Repeat r has the seed r, and is scored on split r modulo
    the number of splits. A candidate that has no seed needs only one repeat for each split.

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
        self.external_models = external_models
        self.n_folds = n_folds or len(splits)
        #: The rows that are ever held out, which in a large table are few, and their groups.
        self.rows = np.unique(np.concatenate([held_out for _, held_out in splits]))
        self.groups = groups[self.rows]
        #: Positions in ``rows``, the worst first, and the share of all the loss that they carry.
        self.influential = np.empty(0, dtype=int)
        self.influential_share = 0.0
        self.by_row: dict[Candidate, dict[int, np.ndarray]] = {}  # for each repeat
        self.by_column: dict[Candidate, dict[int, np.ndarray]] = {}
        self._mean_losses: dict[Candidate, float] = {}  # a cache, since the rules ask often

    def add(
        self, candidate: Candidate, repeat: int, rows: np.ndarray, columns: Iterable[float] = ()
    ) -> None:
        """Record one repeat's losses on its held-out rows. NaN marks a row that was not scored."""
        self.by_row.setdefault(candidate, {})[repeat] = rows
        self.by_column.setdefault(candidate, {})[repeat] = np.array(columns)
        self._mean_losses.pop(candidate, None)

    def of_model(self, *models: str) -> list[Candidate]:
        """These models, at each K at which they were scored."""
        return [candidate for candidate in self.by_row if candidate.model in models]

    @property
    def linear(self) -> list[Candidate]:
        """The candidates that count as PCA."""
        return self.of_model(*LINEAR_MODELS)

    @property
    def networks(self) -> list[Candidate]:
        """The candidates that are this package's networks."""
        others = {*LINEAR_MODELS, *self.external_models}
        return [c for c in self.by_row if c.k > 0 and c.model not in others]

    @property
    def other_baselines(self) -> list[Candidate]:
        """The baselines beside the mean, such as a classifier on all columns."""
        return [c for c in self.by_row if c.k == 0 and c != MEAN_BASELINE]

    def table(self, candidate: Candidate) -> np.ndarray:
        """The losses as (repeats, held-out rows), with NaN where a repeat did not score a row."""
        by_repeat = self.by_row[candidate]
        n_repeats = 1 + max(max(repeats) for repeats in self.by_row.values())
        table = np.full((n_repeats, len(self.rows)), np.nan)
        for repeat in range(n_repeats):
            split = repeat % len(self.splits)
            positions = np.searchsorted(self.rows, self.splits[split][1])
            table[repeat, positions] = by_repeat.get(repeat, by_repeat.get(split, np.nan))
        table[:, self.influential] = np.nan
        return table

    def row_losses(self, candidate: Candidate) -> np.ndarray:
        """Each held-out row's loss, averaged over the repeats that scored it."""
        return mean_of_observed(self.table(candidate), axis=0)

    def mean_loss(self, candidate: Candidate) -> float:
        """The mean over all rows that were scored."""
        if candidate not in self._mean_losses:
            self._mean_losses[candidate] = float(np.nanmean(self.row_losses(candidate)))
        return self._mean_losses[candidate]

    def best(self, candidates: Iterable[Candidate]) -> Candidate:
        """The one with the lowest mean loss. A tie goes to the smaller K."""
        return min(candidates, key=lambda c: (round(self.mean_loss(c), TIE_DECIMALS), c.k))

    def unexplained_shares(self, candidate: Candidate) -> np.ndarray:
        """Each column's loss over the mean baseline's, or NaN for a constant one: (columns,).

        It is the median over the repeats, so that no wild row decides it.
        """
        baseline = self.by_column[MEAN_BASELINE]
        shares = [
            losses / np.ma.masked_equal(baseline[repeat % len(self.splits)], 0)
            for repeat, losses in self.by_column[candidate].items()
        ]
        return np.ma.median(np.ma.masked_invalid(np.ma.stack(shares)), axis=0).filled(np.nan)

    def exclude_influential_rows(self) -> None:
        """Find them by the best linear model and the best network, and leave them out."""
        leaders = [self.best(side) for side in (self.linear, self.networks) if side]
        self.influential = self.influential[:0]  # look at all rows again
        self._mean_losses.clear()
        losses = np.sum([self.row_losses(leader) for leader in leaders], axis=0)
        worst_first = np.argsort(-losses)[: np.count_nonzero(~np.isnan(losses))]  # NaN sorts last
        suspects, others = np.split(worst_first, [max(1, len(worst_first) // ROWS_PER_SUSPECT)])
        if len(others) < MIN_OTHER_ROWS or np.nanmean(losses) < NEGLIGIBLE_LOSS:
            return
        rows = suspects[losses[suspects] > MIN_TIMES_TYPICAL * losses[others].mean()]
        self.influential_share = float(losses[rows].sum() / np.nansum(losses))
        if self.influential_share >= MIN_SHARE_OF_LOSS:
            self.influential = rows
