"""When a printed number counts as reproduced, and when a claim holds.

A cell. The paper prints one run. It is *matched* where the values that round or truncate to the
printed digits overlap the 95% prediction interval for one more run of ours. That interval comes
from the seeds of our default; a reading, fitted once, borrows its relative width. PCA has no
seeds, so its interval is a point. The verdict is "reproduced" if our default matches, "reproduced
under a named reading" if only other readings do, and "not reproduced" if none does. Our resizes
were chosen for matching PCA's cells, so for PCA every resize counts as a named reading.

A claim. Each comparison that it makes gets Welch's 95% interval over the seeds. The claim "holds"
if all lie on its side, "fails" if any lies on the other, and is otherwise "undecided".
"""

from collections.abc import Iterable

import numpy as np
from scipy import stats

REPRODUCED = "reproduced"
UNDER_READING = "reproduced under a named reading"
NOT_REPRODUCED = "not reproduced"

SIGNIFICANCE_LEVEL = 0.05
UPPER_QUANTILE = 1 - SIGNIFICANCE_LEVEL / 2  # of a two-sided 95% interval

# The sweet spot is the smallest K whose error is within this factor of the lowest error.
SWEET_SPOT_FACTOR = 1.1

# A standard deviation below this is floating-point noise, as between identical fits of PCA.
NEGLIGIBLE_STD = 1e-12


def relative_width(mean: float, std: float, seeds: int) -> float:
    """Half the width of the prediction interval for one more run, as a share of the mean."""
    if seeds < 2:
        return 0.0
    # half width = t(n - 1) s sqrt(1 + 1/n)
    half_width = stats.t.ppf(UPPER_QUANTILE, seeds - 1) * std * np.sqrt(1 + 1 / seeds)
    return float(half_width / mean)


def matches(printed: str, mse: float, width: float) -> bool:
    """Whether some value within ``mse`` (1 ± ``width``) would be printed with these digits."""
    _, _, decimals = printed.partition(".")
    last_place = 10.0 ** -len(decimals)
    lowest_that_rounds = float(printed) - last_place / 2
    too_high_to_truncate = float(printed) + last_place
    return mse * (1 - width) < too_high_to_truncate and mse * (1 + width) >= lowest_that_rounds


def is_lower(first: np.ndarray, second: np.ndarray) -> bool | None:
    """Whether the mean of ``first`` is below that of ``second``; None if the seeds cannot tell."""
    difference = first.mean() - second.mean()
    first_std = _std_over_seeds(first)
    second_std = _std_over_seeds(second)
    if max(first_std, second_std) < NEGLIGIBLE_STD:
        is_significant = difference != 0
    else:
        # Welch's test needs two values on each side. A single value has no variance here, so
        # counting it twice changes nothing.
        welch = stats.ttest_ind_from_stats(
            mean1=first.mean(),
            std1=first_std,
            nobs1=max(2, len(first)),
            mean2=second.mean(),
            std2=second_std,
            nobs2=max(2, len(second)),
            equal_var=False,
        )
        is_significant = welch.pvalue < SIGNIFICANCE_LEVEL
    if not is_significant:
        return None
    return bool(difference < 0)


def _std_over_seeds(values: np.ndarray) -> float:
    return values.std(ddof=1) if len(values) > 1 else 0.0


def claim_verdict(comparisons: Iterable[bool | None]) -> str:
    """The verdict on a claim, from what ``is_lower`` says about each of its comparisons."""
    outcomes = list(comparisons)
    if False in outcomes:
        return "fails"
    if None in outcomes:
        return "undecided"
    return "holds"
