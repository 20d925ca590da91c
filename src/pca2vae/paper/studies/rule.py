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

SWEET = 1.1  # the sweet spot is the smallest K whose error is within this factor of the lowest


def relative_width(mean: float, deviation: float, seeds: int) -> float:
    """Half the prediction interval for one more run, as a share of the mean."""
    if seeds < 2:
        return 0.0
    return float(stats.t.ppf(0.975, seeds - 1) * deviation * np.sqrt(1 + 1 / seeds) / mean)


def matches(printed: str, mse: float, width: float) -> bool:
    unit = 10.0 ** -len(printed.partition(".")[2])
    return (
        mse * (1 - width) < float(printed) + unit and mse * (1 + width) >= float(printed) - unit / 2
    )


def is_lower(first: np.ndarray, second: np.ndarray) -> bool | None:
    """Whether the mean of ``first`` is below that of ``second``; None if the seeds cannot tell."""
    difference = first.mean() - second.mean()
    spreads = [values.std(ddof=1) if len(values) > 1 else 0.0 for values in (first, second)]
    if max(spreads) < 1e-12:
        return bool(difference < 0) if difference else None
    summaries = [
        value
        for values, spread in zip((first, second), spreads, strict=True)
        for value in (values.mean(), spread, max(2, len(values)))
    ]
    test = stats.ttest_ind_from_stats(*summaries, equal_var=False)
    return bool(difference < 0) if test.pvalue < 0.05 else None


def claim_verdict(comparisons: Iterable[bool | None]) -> str:
    outcomes = list(comparisons)
    return "fails" if False in outcomes else "undecided" if None in outcomes else "holds"
