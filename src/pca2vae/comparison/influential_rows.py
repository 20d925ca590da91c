"""Finding the few held-out rows whose squared error is large enough to decide by itself."""

from dataclasses import dataclass, field

import numpy as np

from pca2vae.comparison.losses import CrossValidationLosses

ROWS_PER_SUSPECT = 100  # at most one row in so many is influential
MIN_OTHER_ROWS = 10  # that it takes to know a typical loss
MIN_TIMES_TYPICAL = 20  # an influential row's loss, over the mean loss of the other rows
MIN_SHARE = 0.25  # of all the loss, that the influential rows carry together
NEGLIGIBLE_LOSS = 1e-9  # below this, losses differ by rounding alone


@dataclass(frozen=True)
class InfluentialRows:
    """The rows, the worst first, and their share of all the loss."""

    rows: np.ndarray = field(default_factory=lambda: np.empty(0, dtype=int))
    share_of_loss: float = 0.0


def exclude_influential_rows(losses: CrossValidationLosses) -> InfluentialRows:
    """Find them by the best linear model and the best network, and leave them out of the means."""
    sides = [side for side in (losses.linear, losses.networks) if side]
    leaders = [losses.best(side) for side in sides]
    losses.exclude_rows(InfluentialRows().rows)  # look at all rows again
    influential = find_influential_rows(np.sum([losses.row_losses(c) for c in leaders], axis=0))
    losses.exclude_rows(influential.rows)
    return influential


def find_influential_rows(row_losses: np.ndarray) -> InfluentialRows:
    """``row_losses`` is (rows,), with NaN for a row that was not scored."""
    n_scored = int(np.count_nonzero(~np.isnan(row_losses)))
    worst_first = np.argsort(-row_losses)[:n_scored]  # NaN sorts last
    suspects, others = np.split(worst_first, [max(1, n_scored // ROWS_PER_SUSPECT)])
    if len(others) < MIN_OTHER_ROWS or np.nanmean(row_losses) < NEGLIGIBLE_LOSS:
        return InfluentialRows()

    rows = suspects[row_losses[suspects] > MIN_TIMES_TYPICAL * row_losses[others].mean()]
    share_of_loss = float(row_losses[rows].sum() / np.nansum(row_losses))
    if share_of_loss < MIN_SHARE:
        return InfluentialRows()
    return InfluentialRows(rows, share_of_loss)
