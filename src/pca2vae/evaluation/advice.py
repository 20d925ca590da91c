"""Is a network worth it over PCA, and at what K?"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.stats import t

PCAS = ("pca", "pca_augmented")
LEAST_GAIN = 0.05  # of PCA's error
LEAST_SHARE = 0.005  # of the variance: halving an error that is nearly zero is no gain
NEAR = 0.03  # of the variance: a smaller K this close to the lowest error is preferred

Errors = Mapping[tuple[str, int], np.ndarray]  # by model and K: (seeds, held-out rows)


@dataclass(frozen=True)
class Contest:
    """The best network against the best PCA at one K. Errors are held-out MSEs."""

    k: int
    pca: str
    pca_error: float
    network: str
    network_error: float
    noise: float  # half the 95% interval of their difference
    variance: float  # the error of always answering with the mean

    @property
    def saved(self) -> float:
        return self.pca_error - self.network_error

    @property
    def beyond_noise(self) -> bool:
        return self.saved > self.noise

    @property
    def worth_it(self) -> bool:
        material = max(LEAST_GAIN * self.pca_error, LEAST_SHARE * self.variance)
        return self.beyond_noise and self.saved >= material

    @property
    def error(self) -> float:
        return self.network_error if self.worth_it else self.pca_error


def contests(errors: Errors, variance: float) -> list[Contest]:
    """One for each K; none unless both a PCA and a network were fitted."""
    tried = sum(model not in PCAS for model, _ in errors)
    if tried in (0, len(errors)):
        return []
    result = []
    for k in sorted({k for _, k in errors}):
        ranked = sorted((float(e.mean()), m) for (m, own), e in errors.items() if own == k)
        pca_error, pca = next(entry for entry in ranked if entry[1] in PCAS)
        baseline = errors[pca, k].mean(axis=0)
        rivals = [
            Contest(k, pca, pca_error, m, error, noise(baseline - errors[m, k], tried), variance)
            for error, m in ranked
            if m not in PCAS
        ]
        # A steady network that is surely better counts for more than an erratic one that may be.
        result += [rival for rival in rivals if rival.worth_it][:1] or rivals[:1]
    return result


def noise(differences: np.ndarray, tried: int = 1) -> float:
    """Half the 95% interval of the mean of (seeds, rows) paired differences.

    The variances over rows and over seeds add, with Welch's degrees of freedom. The winner was
    picked on these same rows, so the level is divided among the ``tried`` (Bonferroni).
    """
    if differences.shape[1] < 2:
        return np.inf
    means = [values for axis in (0, 1) if len(values := differences.mean(axis=axis)) > 1]
    variances = np.array([values.var(ddof=1) / len(values) for values in means])
    if not variances.any():
        return 0.0
    shares = variances / variances.sum()
    freedom = 1 / (shares**2 / [len(values) - 1 for values in means]).sum()
    return float(t.ppf(1 - 0.025 / tried, freedom) * np.sqrt(variances.sum()))


def choose(all_contests: list[Contest]) -> Contest:
    """The smallest K that comes near the lowest error of any."""
    lowest = min(contest.error for contest in all_contests)
    return next(c for c in all_contests if c.error <= lowest + NEAR * c.variance)
