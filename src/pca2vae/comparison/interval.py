"""How much of one candidate's loss another saves, and whether that is beyond chance."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from pca2vae.comparison.losses import MEAN_BASELINE, Candidate, CrossValidationLosses
from pca2vae.metrics.scaled_model import mean_of_observed

# A gain is of practical use if it saves this share of the reference's loss,
MIN_GAIN = 0.05
# and also this share of the mean baseline's. Half of a negligible loss is negligible too.
MIN_GAIN_OF_BASELINE = 0.005

CONFIDENCE = 0.95
# Folds share most of their training rows, so they err alike and their mean varies more than that
# of independent scores. With this factor on the variance, simulated intervals cover about 95%.
FOLD_OVERLAP_FACTOR = 1.2
# Two models that are nearly the same differ little from row to row, and the usual standard error
# all but vanishes. Which of them happens to fit better still varies, by about this over the rows.
ERROR_TIMES_ROWS = 1.5
SMALLEST_LOSS = 1e-12  # stands in for a loss of zero in a division


class Estimate(NamedTuple):
    """A mean, with what a t interval for it needs."""

    mean: float
    standard_error: float
    degrees_of_freedom: float
    n_rows: int

    def margin(self, n_comparisons: int = 1) -> float:
        """Half the width of the interval, with Bonferroni's correction for ``n_comparisons``."""
        tail = (1 - CONFIDENCE) / 2 / n_comparisons
        return float(stdtrit(self.degrees_of_freedom, 1 - tail) * self.standard_error)


def estimate_mean(losses: CrossValidationLosses, table: np.ndarray) -> Estimate:
    """The mean of a table of ``losses``, or of a difference of two. Rows and fits make it vary."""
    by_row = mean_of_observed(table, axis=0)
    _, group_of_row = np.unique(losses.groups[~np.isnan(by_row)], return_inverse=True)
    by_row = by_row[~np.isnan(by_row)]
    mean = float(by_row.mean())
    # The cluster-robust variance of the mean: a group of rows counts as one observation.
    totals = np.bincount(group_of_row, weights=by_row - mean)
    if len(totals) < 2:
        return Estimate(mean, math.inf, 1, len(by_row))
    row_variance = np.square(totals).sum() / len(by_row) ** 2 * len(totals) / (len(totals) - 1)

    by_repeat = mean_of_observed(table, axis=1)
    by_repeat = by_repeat[~np.isnan(by_repeat)]
    fit_variance = by_repeat.var(ddof=1) / len(by_repeat) if len(by_repeat) > 1 else 0.0
    overlap = 1.0
    if len(losses.splits) > 1:
        # Folds also differ because their rows do. That part is counted already, and is
        # row_variance in one cross-validation, or less as more of them are averaged.
        n_repetitions = max(1, len(by_repeat) / losses.n_folds)
        fit_variance = max(0.0, fit_variance - row_variance / n_repetitions)
        overlap = FOLD_OVERLAP_FACTOR

    variance = row_variance + fit_variance
    # Welch and Satterthwaite's degrees of freedom of a sum of estimated variances
    spread = row_variance**2 / (len(totals) - 1) + fit_variance**2 / max(1, len(by_repeat) - 1)
    degrees_of_freedom = variance**2 / spread if spread else len(totals) - 1
    return Estimate(mean, math.sqrt(overlap * variance), degrees_of_freedom, len(by_row))


class PairedComparison(NamedTuple):
    """A challenger against a reference, on the same held-out rows.

    gain: the share of the reference's loss that the challenger saves.
    low, high: the ends of its 95% interval.
    useful_gain: the smallest gain that is of practical use.
    """

    challenger: Candidate
    reference: Candidate
    gain: float
    low: float
    high: float
    useful_gain: float

    @property
    def gain_is_significant(self) -> bool:
        """Whether the gain is beyond chance, and large enough to be of use."""
        return self.low > 0 and self.gain >= self.useful_gain

    @property
    def gain_is_excluded(self) -> bool:
        """Whether even the top of the interval is too small a gain to be of use."""
        return self.high < self.useful_gain


def compare_pair(
    losses: CrossValidationLosses,
    challenger: Candidate,
    reference: Candidate,
    n_challengers: int = 1,
    reference_scale: float = 1.0,
) -> PairedComparison:
    """One of ``n_challengers`` against the reference's loss times ``reference_scale``."""
    ours = losses.table(challenger)
    theirs = reference_scale * losses.table(reference)
    reference_loss = max(reference_scale * losses.mean_loss(reference), SMALLEST_LOSS)
    gain = estimate_mean(losses, theirs - ours).mean / reference_loss
    # The gain is 1 - a ratio of two means. By the delta method, the standard error of a ratio r
    # is that of the mean of (r * reference's loss - challenger's loss), over the reference's mean.
    residual = estimate_mean(losses, ((1 - gain) * theirs - ours) / reference_loss)
    standard_error = math.hypot(residual.standard_error, ERROR_TIMES_ROWS / residual.n_rows)
    estimate = residual._replace(standard_error=standard_error)
    least_saving = MIN_GAIN_OF_BASELINE * losses.mean_loss(MEAN_BASELINE)
    return PairedComparison(
        challenger,
        reference,
        gain=gain,
        # Picking the best of several makes a gain look larger, so only the low end is corrected.
        low=gain - estimate.margin(n_challengers),
        high=min(1, gain + estimate.margin()),
        useful_gain=max(MIN_GAIN, least_saving / reference_loss),
    )


def compare_best(
    losses: CrossValidationLosses, challengers: Sequence[Candidate], reference: Candidate
) -> PairedComparison:
    """The challenger with the lowest loss, among those with a significant gain if any has one.

    A steady model that is surely better counts for more than an erratic one that may be.
    """
    comparisons = [
        compare_pair(losses, challenger, reference, len(challengers))
        for challenger in sorted(challengers, key=losses.mean_loss)
    ]
    return next((each for each in comparisons if each.gain_is_significant), comparisons[0])
