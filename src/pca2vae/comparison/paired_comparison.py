"""How much of one candidate's loss another saves, and whether that is beyond chance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pca2vae.comparison.candidates import MEAN_BASELINE, Candidate
from pca2vae.comparison.losses import CrossValidationLosses

# A gain is of practical use if it saves this share of the reference's loss,
MIN_GAIN = 0.05
# and also this share of the mean baseline's. Half of a negligible loss is negligible too.
MIN_GAIN_OF_BASELINE = 0.005

# Two models that are nearly the same differ little from row to row, and the usual standard error
# all but vanishes. Which of them happens to fit better still varies, by about this over the rows.
ERROR_TIMES_ROWS = 1.5

SMALLEST_LOSS = 1e-12  # stands in for a loss of zero in a division
SMALLEST_DISTANCE = 0.01  # of a gain from the threshold, when estimating the rows that are needed


@dataclass(frozen=True)
class PairedComparison:
    """A challenger against a reference, on the same held-out rows.

    gain: the share of the reference's loss that the challenger saves.
    low, high: the ends of its 95% interval.
    min_effect_size: the smallest gain that is of practical use.
    """

    challenger: Candidate
    reference: Candidate
    gain: float
    low: float
    high: float
    min_effect_size: float

    @property
    def gain_is_significant(self) -> bool:
        """Whether the gain is beyond chance, and large enough to be of use."""
        return self.low > 0 and self.gain >= self.min_effect_size

    @property
    def gain_is_excluded(self) -> bool:
        """Whether even the top of the interval is too small a gain to be of use."""
        return self.high < self.min_effect_size

    @property
    def sample_size_factor(self) -> float:
        """How many times the rows it would take to decide, if the gain stayed as it is."""
        # An interval narrows with the square root of the number of rows.
        if self.gain >= self.min_effect_size:
            return ((self.gain - self.low) / self.gain) ** 2
        distance = max(self.min_effect_size - self.gain, SMALLEST_DISTANCE)
        return ((self.high - self.gain) / distance) ** 2


def min_effect_size(reference_loss: float, baseline_loss: float) -> float:
    """The smallest gain that is of practical use, as a share of the reference's loss."""
    return max(MIN_GAIN, MIN_GAIN_OF_BASELINE * baseline_loss / reference_loss)


def compare_pair(
    losses: CrossValidationLosses,
    challenger: Candidate,
    reference: Candidate,
    n_challengers: int = 1,
    reference_scale: float = 1.0,
) -> PairedComparison:
    """One of ``n_challengers`` against the reference's loss times ``reference_scale``."""
    reference_loss = max(reference_scale * losses.mean_loss(reference), SMALLEST_LOSS)
    gain = losses.estimate_difference(reference, challenger, reference_scale).mean / reference_loss
    # The gain is 1 - a ratio of two means. By the delta method, the standard error of a ratio r
    # is that of the mean of (r * reference's loss - challenger's loss), over the reference's mean.
    residual = losses.estimate_difference(reference, challenger, (1 - gain) * reference_scale)
    least_error = ERROR_TIMES_ROWS / losses.n_rows_scored(challenger)
    standard_error = math.hypot(residual.standard_error / reference_loss, least_error)
    gain_estimate = replace(residual, mean=gain, standard_error=standard_error)
    return PairedComparison(
        challenger,
        reference,
        gain=gain,
        # Picking the best of several makes a gain look larger, so only the low end is corrected.
        low=gain - gain_estimate.margin(n_challengers),
        high=min(1, gain + gain_estimate.margin()),
        min_effect_size=min_effect_size(reference_loss, losses.mean_loss(MEAN_BASELINE)),
    )


def compare_best(
    losses: CrossValidationLosses, challengers: Sequence[Candidate], reference: Candidate
) -> PairedComparison:
    """The best of several challengers against the reference.

    The best is the one with the lowest loss among those with a significant gain, if any has one.
    A steady model that is surely better counts for more than an erratic one that may be.
    """
    comparisons = [
        compare_pair(losses, challenger, reference, len(challengers))
        for challenger in sorted(challengers, key=losses.mean_loss)
    ]
    for comparison in comparisons:
        if comparison.gain_is_significant:
            return comparison
    return comparisons[0]
