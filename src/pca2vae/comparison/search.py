"""The search for K: which candidates to score next, given the losses so far.

``CrossValidation`` makes the fits and ``rules`` reads their losses. Only this file knows both.
"""

import math
from collections.abc import Callable, Sequence

from pca2vae.comparison import rules
from pca2vae.comparison.candidates import LINEAR_MODELS, MEAN_BASELINE, UNTRANSFORMED, Candidate
from pca2vae.comparison.choosing_k import (
    keeps_share_of_gain,
    smallest_good_k,
    smallest_matching_linear,
)
from pca2vae.comparison.cross_validation import CrossValidation
from pca2vae.comparison.influential_rows import InfluentialRows, exclude_influential_rows
from pca2vae.comparison.paired_comparison import compare_pair
from pca2vae.comparison.rules import Outcome, Verdict
from pca2vae.experiments.fits import Fit

K_RESOLUTION = 30  # bisection stops once K is known to one part in so many
NETWORK_K_RATIO = 1.5  # and for a network, whose fits are slow, once it is known to this factor
MAX_NETWORK_K_RANGE = 3  # one round of that search covers at most this factor
GRID_POINTS_AT_ONCE = 2  # where a search may stop early. Two K keep two cores busy
# A network is adequate with 90% of the best one's gain. With less than this, it is barely so.
AMPLE_SHARE_OF_GAIN = 0.95
LARGE_K = 16  # a large code has this many units if the data allow it. Spare ones speed learning
MIN_K_TO_HALVE = 4  # below this, a code of half the size saves too little to be worth a trial
PLATEAU_TOLERANCE = 0.005  # the linear model's loss has stopped falling within this of its lowest

# With fewer training rows, networks that are trained together take little longer than one alone.
FEW_ROWS = 300
# Beyond so many features a linear fit is slow, so its search stops once the loss has levelled off.
MANY_FEATURES = 2000

# With a budget, each stage gets this share of the time that is left when it starts.
REQUESTED_NETWORKS_SHARE = 0.6
FIRST_TRIALS_SHARE = 0.4
LATER_TRIAL_SHARE = 0.3


def k_grid(max_k: int) -> list[int]:
    """1, 2, 3, 4, 6, 8, 11, 16 and so on: the powers of the square root of 2, up to ``max_k``."""
    exponents = range(2 * max_k.bit_length() + 1)
    return sorted({min(max_k, round(math.sqrt(2) ** exponent)) for exponent in exponents})


def ks_at_thirds(low: int, high: int) -> list[int]:
    """Two K, perhaps equal, strictly between ``low`` and ``high`` at the thirds of a log scale.

    They come from the top of a long range, since a network seldom works with far fewer units.
    """
    start = max(1, low, high / MAX_NETWORK_K_RANGE)
    ks = []
    for share in (1 / 3, 2 / 3):
        k = round(start * (high / start) ** share)
        k = max(k, low + 1)
        ks.append(min(k, high - 1))
    return ks


class ModelSelector:
    """Scores the linear models, then the networks, and gives the verdict.

    requested_fits: those of ``--models``. Only those that count for the verdict are made here.
    ks: the sizes of the code to recommend from, or empty for any.
    influential: the rows that were left out of the verdict.
    """

    def __init__(self, validation: CrossValidation, requested_fits: Sequence[Fit]) -> None:
        self.validation = validation
        self.fits_to_score = [fit for fit in requested_fits if fit.counts_for_verdict]
        self.losses = validation.losses
        self.goal = validation.setup.goal
        self.influential = InfluentialRows()
        planner = validation.planner
        self.ks = (planner.settings.ks or []) if self.goal.has_best_k else planner.ks

        n_rows, n_features = validation.setup.smallest_training_shape
        self.max_k = max(1, min(n_features - 1, n_rows - 1, self.goal.max_k or n_features))

    def select(self) -> Verdict:
        """Make the fits that it takes to decide, and decide."""
        self.validation.score_baselines()
        self._search_linear()
        self._search_networks()
        self._repeat_close_call()
        verdict = self._score_all_at_recommended_k()
        if self.losses.networks:
            self._find_linear_match(rules.leading_network(self.losses, verdict))
            verdict = self._score_all_at_recommended_k()  # the new scores may have moved K
        ran_out_of_time = any(result.truncated for result in self.validation.scored_results)
        if ran_out_of_time or self.validation.setup.cv.is_subsampled:
            return rules.allow_for_truncation(verdict)
        return verdict

    def _search_linear(self) -> None:
        """Score the linear model at every K that may be of use."""
        validation = self.validation
        linear_fits = [fit for fit in self.fits_to_score if fit.model in LINEAR_MODELS]
        validation.run(validation.extended_to_every_fold(linear_fits))
        if self.goal.has_best_k:
            ks = k_grid(self.max_k)
        else:  # the loss always falls with K, so a network must beat PCA with one more component
            ks = [k + 1 for k in self.ks if k <= self.max_k]
        _, n_features = validation.setup.smallest_training_shape
        if self.goal.has_diminishing_returns and n_features > MANY_FEATURES:
            ks = self._score_until_plateau(ks)
        validation.score_if_new(self.goal.linear_model, [*ks, *self.ks])
        self._exclude_influential_rows()
        if self.goal.has_best_k:
            self._bisect_linear_k(self._smallest_good_linear)
        if validation.setup.transforms:
            # Untransformed columns need at least as many components, so smaller K are skipped.
            smallest_k = self._smallest_good_linear().k
            validation.score_if_new(UNTRANSFORMED, [k for k in ks if k >= smallest_k])

    def _score_until_plateau(self, ks: list[int]) -> list[int]:
        """Score the linear model at growing K until its loss levels off. Returns those K."""
        for end in range(GRID_POINTS_AT_ONCE, len(ks), GRID_POINTS_AT_ONCE):
            scored_ks = ks[:end]
            self.validation.score_if_new(self.goal.linear_model, scored_ks)
            self._exclude_influential_rows()
            if self._has_levelled_off(previous_k=scored_ks[-2], k=scored_ks[-1]):
                return scored_ks
        return ks

    def _has_levelled_off(self, previous_k: int, k: int) -> bool:
        """Whether the change of the linear model's loss, continued to ``max_k``, is negligible."""
        model = self.goal.linear_model
        previous_loss = self.losses.mean_loss(Candidate(model, previous_k))
        loss = self.losses.mean_loss(Candidate(model, k))
        change_per_component = abs(previous_loss - loss) / (k - previous_k)
        return change_per_component * (self.max_k - k) < PLATEAU_TOLERANCE * loss

    def _search_networks(self) -> None:
        validation = self.validation
        if self.goal.network_model is None:
            other_fits = [fit for fit in self.fits_to_score if fit.model not in LINEAR_MODELS]
            validation.run(validation.extended_to_every_fold(other_fits), REQUESTED_NETWORKS_SHARE)
            self._exclude_influential_rows()
        elif validation.planner.network_names:
            self._search_network_of_goal(self.goal.network_model)

    def _search_network_of_goal(self, model: str) -> None:
        """Try the network with a large code and with a small one. If it wins, find its K."""
        plateau_k = self._linear_plateau_k()
        self.validation.planner.masked_linear_components = plateau_k
        large_k = min(self.max_k, max(LARGE_K, plateau_k))
        if self.ks or self._decide().outcome is Outcome.DO_NOT_REDUCE:
            self._score_network(model, [large_k, *self.ks], FIRST_TRIALS_SHARE)
        else:
            self._score_first_networks(model, large_k)
        if not self.ks:
            self._repeat_close_call()
            self._narrow_network_k(model)

    def _score_first_networks(self, model: str, large_k: int) -> None:
        """Score the network at up to three K: half the linear model's K, that K, and ``large_k``.

        The third is needed only if neither of the first two wins.
        """
        linear = self._smallest_good_linear()
        # A network with spare units may overfit where a compact one wins.
        small_k = linear.k // rules.COMPACT_FACTOR if linear.k >= MIN_K_TO_HALVE else linear.k
        n_rows, _ = self.validation.setup.smallest_training_shape

        if linear.k >= LARGE_K:
            self._score_network(model, [small_k, linear.k], FIRST_TRIALS_SHARE)
            # If it is ahead but has not won, it may yet win with a few more units.
            if self._network_has_not_won() and self._improves_on(linear, model):
                self._score_network(model, [large_k], LATER_TRIAL_SHARE)
        elif n_rows < FEW_ROWS:  # these fits are cheap, so all three are trained together
            self._score_network(model, [small_k, linear.k, large_k], FIRST_TRIALS_SHARE)
        else:
            self._score_network(model, [small_k, large_k], FIRST_TRIALS_SHARE)
            if self._network_has_not_won():
                self._score_network(model, [linear.k], LATER_TRIAL_SHARE)

    def _network_has_not_won(self) -> bool:
        return self._decide().outcome in (Outcome.PCA, Outcome.UNDECIDED)

    def _improves_on(self, linear: Candidate, model: str) -> bool:
        """Whether the network beats the linear model at its K beyond chance, however slightly."""
        network = Candidate(model, linear.k)
        if network not in self.losses.networks:  # its fits have failed
            return False
        return compare_pair(self.losses, network, linear).low > 0

    def _score_network(self, model: str, ks: Sequence[int], time_share: float) -> None:
        self.validation.score_if_new(model, ks, time_share)
        self._exclude_influential_rows()

    def _repeat_close_call(self) -> None:
        """Where the luck of the split could decide, score the two sides on other folds too."""
        if self.validation.deadline is not None:  # the time is better spent on training
            return
        while self.losses.networks and rules.is_close_call(verdict := self._decide()):
            assert verdict.comparison is not None
            sides = [verdict.comparison.challenger, verdict.comparison.reference]
            if not self.validation.repeat_with_other_folds(sides):
                return
            self._exclude_influential_rows()

    def _narrow_network_k(self, model: str) -> None:
        """Narrow the gap between the network's smallest adequate K and the next smaller one tried.

        A round usually tries two K, since two trials can run side by side.
        """
        while (verdict := self._decide()).outcome is Outcome.NETWORK:
            adequate_k = self._smallest_adequate_k(verdict)
            smaller_ks = [c.k for c in self.losses.of_model(model) if c.k < adequate_k]
            inadequate_k = max(smaller_ks, default=0)
            if adequate_k <= max(inadequate_k + 1, NETWORK_K_RATIO * inadequate_k):
                return
            ks = ks_at_thirds(inadequate_k, adequate_k)
            if self._is_barely_adequate(Candidate(model, adequate_k), verdict):
                ks = [max(ks)]  # it will probably fall short, and then a smaller K would too
            if not self.validation.score_if_new(model, ks, LATER_TRIAL_SHARE):
                return

    def _is_barely_adequate(self, network: Candidate, verdict: Verdict) -> bool:
        """Whether the network has given up much of the best one's gain over the linear model.

        In a close call the answer is no, since the losses are then too noisy to tell.
        """
        if rules.is_close_call(verdict):
            return False
        assert verdict.comparison is not None
        linear = verdict.comparison.reference
        best = verdict.best
        return not keeps_share_of_gain(self.losses, network, best, linear, AMPLE_SHARE_OF_GAIN)

    def _smallest_adequate_k(self, verdict: Verdict) -> int:
        """The winning network's recommended K, or a smaller one that may be as good as its best.

        In a narrow win, one K may miss the required gain by chance while a smaller K reaches it.
        So the search must go on below that K.
        """
        networks = self.losses.of_model(verdict.recommended.model)
        adequate = [verdict.recommended, smallest_good_k(self.losses, self.goal, networks)]
        if rules.is_close_call(verdict):
            for network in networks:
                is_surely_worse = compare_pair(self.losses, verdict.best, network).low > 0
                if not is_surely_worse:
                    adequate.append(network)
        return min(network.k for network in adequate)

    def _score_all_at_recommended_k(self) -> Verdict:
        """Decide, once each side has a score at the recommended K, for the summary to show."""
        while True:
            verdict = self._decide()
            k = verdict.recommended.k
            models = [self.goal.linear_model]
            if self.validation.setup.transforms:
                models.append(UNTRANSFORMED)
            if self.losses.networks and verdict.winner != MEAN_BASELINE:
                models.append(rules.leading_network(self.losses, verdict).model)
            if k > min(self.validation.setup.smallest_training_shape):
                return verdict  # another library's transformer may be wider than the data
            are_new = [
                self.validation.score_if_new(model, [k], LATER_TRIAL_SHARE) for model in models
            ]
            if not any(are_new):
                return verdict

    def _find_linear_match(self, network: Candidate) -> None:
        """Score as many K as it takes to find the smallest linear model that does as well."""
        while smallest_matching_linear(self.losses, network) is None:
            largest_k = max(linear.k for linear in self.losses.linear)
            larger_ks = [k for k in k_grid(self.max_k) if k > largest_k]
            if not self.validation.score_if_new(
                self.goal.linear_model, larger_ks[:GRID_POINTS_AT_ONCE]
            ):
                return
        self._bisect_linear_k(lambda: smallest_matching_linear(self.losses, network))

    def _bisect_linear_k(self, smallest_adequate: Callable[[], Candidate | None]) -> None:
        """Narrow the gap between the smallest adequate K and the next smaller K that was scored."""
        while adequate := smallest_adequate():
            smaller_ks = [linear.k for linear in self.losses.linear if linear.k < adequate.k]
            inadequate_k = max(smaller_ks, default=0)
            if adequate.k - inadequate_k <= max(1, adequate.k // K_RESOLUTION):
                return
            middle = (inadequate_k + adequate.k) // 2
            if not self.validation.score_if_new(self.goal.linear_model, [middle]):
                return

    def _linear_plateau_k(self) -> int:
        """The smallest K at which the linear model's loss has stopped falling."""
        loss_of = self.losses.mean_loss
        plateau = (1 + PLATEAU_TOLERANCE) * min(map(loss_of, self.losses.linear))
        return min(linear.k for linear in self.losses.linear if loss_of(linear) <= plateau)

    def _smallest_good_linear(self) -> Candidate:
        return smallest_good_k(self.losses, self.goal, self.losses.linear)

    def _exclude_influential_rows(self) -> None:
        if self.goal.loss_is_squared_error:
            self.influential = exclude_influential_rows(self.losses)

    def _decide(self) -> Verdict:
        return rules.decide(self.losses, self.goal, self.ks)
