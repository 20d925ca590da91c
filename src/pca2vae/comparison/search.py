"""The search for K: which candidates to score next, given the losses so far.

``CrossValidation`` makes the fits and ``Rules`` reads their losses. Only this file knows both.
"""

import math
from collections.abc import Callable, Iterable

from pca2vae.comparison.cross_validation import CrossValidation, was_cut_short
from pca2vae.comparison.losses import ALL_COLUMNS, LINEAR_MODELS, Candidate
from pca2vae.comparison.planning import MAX_FACTORS
from pca2vae.comparison.rules import COMPACT_FACTOR, Outcome, Rules, Verdict

# Bisection stops once K is known to this factor. A network's fits are slow.
LINEAR_K_RATIO = 1.03
NETWORK_K_RATIO = 1.5
LARGE_K = 16  # a large code has this many units if the data allow it. Spare ones speed learning
MIN_K_TO_HALVE = 4  # below this, a code of half the size saves too little to be worth a trial
# Beyond so many features a linear fit is slow, so the search stops once doubling K gains nothing.
MANY_FEATURES = 2000

# With a budget, each stage gets this share of the time that is left when it starts.
REQUESTED_NETWORKS_SHARE = 0.6
FIRST_TRIALS_SHARE = 0.4
LATER_TRIAL_SHARE = 0.2


def k_grid(max_k: int) -> list[int]:
    """1, 2, 3, 4, 6, 8, 11, 16 and so on: the powers of the square root of 2, up to ``max_k``."""
    exponents = range(2 * max_k.bit_length() + 1)
    return sorted({min(max_k, round(math.sqrt(2) ** exponent)) for exponent in exponents})


class Search:
    """Scores the linear models, then the networks, and gives the verdict."""

    def __init__(self, validation: CrossValidation, rules: Rules) -> None:
        self.validation = validation
        self.planner = validation.planner
        self.rules = rules
        self.losses = rules.losses
        self.goal = rules.goal
        n_rows, self.n_features = self.planner.setup.smallest_training_shape
        self.n_columns = self.goal.dataset.values.shape[1]
        self.max_k = max(1, min(self.n_columns, n_rows) - 1)  # a code must be a reduction
        if self.goal.network_model:
            self.max_k = min(self.max_k, MAX_FACTORS)

    def run(self) -> Verdict:
        """Make the fits that it takes to decide, and decide."""
        requested = self.planner.requested_candidates if self.goal.network_model is None else []
        self.validation.score([c for c in requested if c.model in LINEAR_MODELS])
        self._search_linear()
        self.validation.score(requested, REQUESTED_NETWORKS_SHARE)
        if self.goal.network_model and self.planner.network_names:
            self._search_network(self.goal.network_model)
        if self.losses.networks:
            self._search_linear_match(self.rules.leading_network(self.rules.choose_model()))
        self._score_all_at_recommended_k()
        was_cut = any(map(was_cut_short, self.validation.fit_results))
        return self.rules.decide(not (was_cut or self.planner.setup.cv.is_subsampled))

    def _search_linear(self) -> None:
        """Score the linear model at every K that may be of use."""
        model = self.goal.linear_model
        ks = self.rules.ks
        if not self.goal.has_best_k:  # a network must beat PCA with one more component
            self._score(model, [*ks, *(k + 1 for k in ks if k < self.planner.largest_k)])
            return
        grid = k_grid(self.max_k)
        if self.goal.network_model and self.n_features > MANY_FEATURES:
            for k in grid:
                self._score(model, [k])
                if k >= max(MIN_K_TO_HALVE, 2 * self._smallest_good_linear().k):
                    break
            grid = []
        self._score(model, [*grid, *ks])
        self._bisect(model, self._smallest_good_linear, LINEAR_K_RATIO)
        if self.goal.network_model and self.n_features > self.n_columns:
            # The levels of categories can need more numbers than there are columns.
            self.validation.score([ALL_COLUMNS])

    def _smallest_good_linear(self) -> Candidate:
        return self.rules.smallest_good(self.losses.linear)

    def _search_network(self, model: str) -> None:
        """Try the network at half the linear model's K, at that K, and with a large code.

        One with spare units may overfit where a compact one wins. If it wins, find its K.
        """
        self.planner.masked_linear_components = self.losses.best(self.losses.linear).k
        k = self._smallest_good_linear().k
        small_ks = [k // COMPACT_FACTOR if k >= MIN_K_TO_HALVE else k, k]
        large_k = min(self.max_k, max(LARGE_K, k))
        self._score(model, [*(self.rules.ks or small_ks), large_k], FIRST_TRIALS_SHARE)
        self._repeat_close_call()
        if not self.rules.ks:
            self._bisect(model, self._winning_network, NETWORK_K_RATIO)
            self._repeat_close_call()

    def _winning_network(self) -> Candidate | None:
        verdict = self.rules.choose_model()
        return verdict.recommended if verdict.outcome is Outcome.NETWORK else None

    def _repeat_close_call(self) -> None:
        """While a useful gain lies within the interval, score the two sides on other folds too."""
        if self.validation.deadline is not None:  # the time is better spent on training
            return
        while self.losses.networks and (contest := self.rules.choose_model().comparison):
            is_close = contest.low <= contest.useful_gain <= contest.high
            sides = [contest.challenger, contest.reference]
            if not (is_close and self.validation.score(sides, n_repeats=len(self.losses.splits))):
                return

    def _search_linear_match(self, network: Candidate) -> None:
        """Find the smallest linear model that does as well as the network, if there is one."""
        model = self.goal.linear_model
        if not self.goal.has_best_k:  # otherwise the larger K have been tried
            for k in k_grid(self.max_k):
                if k > network.k and not self.rules.smallest_linear_match(network):
                    self._score(model, [k])
        self._bisect(model, lambda: self.rules.smallest_linear_match(network), LINEAR_K_RATIO)

    def _score_all_at_recommended_k(self) -> None:
        """The summary shows both sides at the recommended K, which their scores may move."""
        while True:
            verdict = self.rules.choose_model()
            models = [self.goal.linear_model]
            if self.losses.networks:
                models.append(self.rules.leading_network(verdict).model)
            k = min(verdict.recommended.k, self.planner.largest_k)  # another library's may be more
            if not self.validation.score([Candidate(m, k) for m in models], LATER_TRIAL_SHARE):
                return

    def _bisect(self, model: str, adequate: Callable[[], Candidate | None], ratio: float) -> None:
        """Narrow the gap between the smallest adequate K and the next smaller K that was scored."""
        while smallest := adequate():
            below = max((c.k for c in self.losses.of_model(model) if c.k < smallest.k), default=0)
            if smallest.k <= max(below + 1, ratio * below):
                return
            if not self._score(model, [(below + smallest.k) // 2], LATER_TRIAL_SHARE):
                return

    def _score(self, model: str, ks: Iterable[int], time_share: float = 1.0) -> bool:
        return self.validation.score([Candidate(model, k) for k in sorted(set(ks))], time_share)
