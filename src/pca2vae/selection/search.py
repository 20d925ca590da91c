"""The search for K: which candidates to score next, given the losses so far.

``CrossValidation`` makes the fits and ``rules`` reads their losses. Only this file knows both.
"""

import math
from collections.abc import Callable, Sequence

from pca2vae.experiments.fits import Fit
from pca2vae.selection import rules
from pca2vae.selection.candidates import LINEAR_MODELS, Candidate
from pca2vae.selection.choosing_k import smallest_good_k, smallest_matching_linear
from pca2vae.selection.cross_validation import CrossValidation
from pca2vae.selection.influential_rows import InfluentialRows, exclude_influential_rows
from pca2vae.selection.rules import Outcome, Verdict

K_RESOLUTION = 30  # bisection stops once K is known to one part in so many
GRID_POINTS_AT_ONCE = 2  # larger K to try in one go, when looking for PCA's match to a network
GENEROUS_K = 16  # a network learns faster with spare units, so it gets this many if it can
PLATEAU_TOLERANCE = 0.005  # the linear model's loss has stopped falling within this of its lowest

# With a budget, each stage gets this share of the time that is left when it starts.
REQUESTED_NETWORKS_SHARE = 0.6
FIRST_TRIALS_SHARE = 0.4
SMALLER_K_SHARE = 0.3
UNSCORED_FITS_SHARE = 0.5


def k_grid(max_k: int) -> list[int]:
    """1, 2, 3, 4, 6, 8, 11, 16 and so on: the powers of the square root of 2, up to ``max_k``."""
    exponents = range(2 * max_k.bit_length() + 1)
    return sorted({min(max_k, round(math.sqrt(2) ** exponent)) for exponent in exponents})


def network_ks(linear_k: int, generous_k: int, requested: Sequence[int]) -> list[int]:
    """The sizes of the code at which the network is tried first."""
    ks = {generous_k, *requested}
    if linear_k >= 3:
        ks.add(round(linear_k / 3))  # tests whether a much smaller code does as well
    return sorted(ks)


def halved(k: int) -> int:
    """Half of K. A small K is rounded up, since there each unit counts."""
    return math.ceil(k / 2) if k < 6 else k // 2


class ModelSelector:
    """Scores the linear models, then the networks, and gives the verdict.

    requested_fits: those of ``--models``, which are made along the way.
    ks: the sizes of the code to recommend from, or empty for any.
    influential: the rows that were left out of the verdict.
    """

    def __init__(self, validation: CrossValidation, requested_fits: Sequence[Fit]) -> None:
        self.validation = validation
        self.requested_fits = requested_fits
        self.losses = validation.losses
        self.goal = validation.setup.goal
        self.influential = InfluentialRows()
        planner = validation.planner
        self.ks = (planner.settings.ks or []) if self.goal.has_best_k else planner.ks

        n_rows, n_features = validation.setup.smallest_training_shape
        self.max_k = max(1, min(n_features - 1, n_rows - 1, self.goal.max_k or n_features))

    def search_linear(self) -> Candidate:
        """Score the baselines and PCA at every K that may be of use. Returns the best so far."""
        validation = self.validation
        validation.score_baselines()
        linear_fits = [fit for fit in self.requested_fits if fit.model in LINEAR_MODELS]
        validation.run(validation.extended_to_every_fold(linear_fits))

        if not self.goal.has_best_k:
            one_more = [k + 1 for k in self.ks if k <= self.max_k]
            validation.score(self.goal.linear_model, [*self.ks, *one_more])
            self._exclude_influential_rows()
            return self._decide().recommended

        validation.score(self.goal.linear_model, [*k_grid(self.max_k), *self.ks])
        self._exclude_influential_rows()
        self._bisect_linear_k(self._smallest_good_linear)
        return self._smallest_good_linear()

    def search_networks(self) -> Verdict:
        """Score the networks, after ``search_linear``, and decide."""
        validation = self.validation
        other_fits = [fit for fit in self.requested_fits if fit.model not in LINEAR_MODELS]
        if self.goal.network_model is None:
            validation.run(validation.extended_to_every_fold(other_fits), REQUESTED_NETWORKS_SHARE)
        elif validation.planner.network_names:
            self._search_network(self.goal.network_model, other_fits)
        else:
            validation.run(other_fits)
        self._exclude_influential_rows()
        if self.losses.networks:
            self._find_linear_match(rules.leading_network(self.losses, self._decide()))

        verdict = self._decide()
        if any(result.truncated for result in validation.scored_results):
            return rules.allow_for_truncation(verdict)
        return verdict

    def _search_network(self, model: str, unscored_fits: Sequence[Fit]) -> None:
        """Try the goal's own network with a generous code, and with smaller ones if it wins.

        ``unscored_fits`` do not bear on the verdict. They keep idle cores busy or, with a budget,
        get the time that the verdict leaves.
        """
        validation = self.validation
        plateau_k = self._linear_plateau_k()
        validation.planner.masked_linear_components = plateau_k
        generous_k = min(self.max_k, max(GENEROUS_K, plateau_k))
        ks = network_ks(self._smallest_good_linear().k, generous_k, self.ks)

        first_trials = validation.start(validation.missing_trials(model, ks), FIRST_TRIALS_SHARE)
        in_background = None
        if validation.deadline is None:
            in_background = validation.start(unscored_fits)
        validation.collect(first_trials)
        self._exclude_influential_rows()
        if not self.ks:
            self._halve_network_k(model)
        validation.collect(in_background or validation.start(unscored_fits, UNSCORED_FITS_SHARE))

    def _halve_network_k(self, model: str) -> None:
        """Halve the winning network's K until that costs accuracy."""
        while True:
            verdict = self._decide()
            k = verdict.recommended.k
            if verdict.outcome is not Outcome.NETWORK or k == 1:
                return
            is_new = self.validation.score(model, [halved(k)], SMALLER_K_SHARE)
            if not is_new:
                return

    def _find_linear_match(self, network: Candidate) -> None:
        """Score as many K as it takes to say how many components PCA needs to do as well."""
        while smallest_matching_linear(self.losses, network) is None:
            largest_k = max(linear.k for linear in self.losses.linear)
            larger_ks = [k for k in k_grid(self.max_k) if k > largest_k]
            if not self.validation.score(self.goal.linear_model, larger_ks[:GRID_POINTS_AT_ONCE]):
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
            if not self.validation.score(self.goal.linear_model, [middle]):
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
