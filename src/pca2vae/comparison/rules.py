"""The decision rules: held-out losses in, a verdict out. Nothing here fits a model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from pca2vae.comparison.interval import (
    MIN_GAIN,
    PairedComparison,
    compare_best,
    compare_pair,
    estimate_mean,
)
from pca2vae.comparison.losses import ALL_COLUMNS, MEAN_BASELINE, Candidate, CrossValidationLosses
from pca2vae.comparison.structure import Goal

COMPACT_FACTOR = 2  # a code is compact if PCA needs this many times its numbers to do as well
# If K random directions leave less than this share of the variance, nothing can gain on them.
MIN_VARIANCE_LEFT = 0.1

# A loss is as good as the best if it is higher by at most this share of the best loss, or of what
# the best saves over the mean, whichever is less.
TOLERANCE = 0.02
# A network learns faster with spare units, so its loss goes on falling long after K has passed the
# data's dimension. A smaller one is good enough if it gets this share of the way from the linear
# model's loss to the best one's. That is on a log scale, so that no steep fall is cut short.
MIN_SHARE_OF_GAIN = 0.9

# The code leaves a column out if it predicts less than this share of the column's variance. That is
# the usual bar for an item of a questionnaire, a loading of 0.32.
MIN_PREDICTED_SHARE = 0.1
MAX_COLUMNS_TO_KEEP_FROM = 100  # in a wider table, such columns can be most of it


class Outcome(StrEnum):
    """The four verdicts, by their names in verdict.json."""

    NETWORK = "network"
    PCA = "pca"
    UNDECIDED = "undecided"
    DO_NOT_REDUCE = "none"


@dataclass(frozen=True)
class Verdict:
    """An outcome, and what it rests on.

    recommended: the reduction to use, if one is used.
    best: the recommended model at its best K, of all that were tried.
    comparison: the one that decided, if there was any.
    winning_baseline: with "do not reduce", the baseline that no reduction beats. None if the
        reason is that the code and the kept columns are no fewer than the columns.
    kept, left_out: the columns that the code does not predict. The first are kept beside it.
    """

    outcome: Outcome
    recommended: Candidate
    best: Candidate
    comparison: PairedComparison | None = None
    winning_baseline: Candidate | None = None
    kept: tuple[int, ...] = ()
    left_out: tuple[int, ...] = ()

    @property
    def winner(self) -> Candidate:
        """The recommended reduction, unless it is better not to reduce."""
        if self.outcome is Outcome.DO_NOT_REDUCE:
            return self.winning_baseline or ALL_COLUMNS
        return self.recommended


def outcome_of(comparison: PairedComparison | None) -> Outcome:
    """What a network's comparison with PCA says. A lack of evidence is no evidence for PCA."""
    if comparison and comparison.gain_is_significant:
        return Outcome.NETWORK
    if comparison and comparison.gain_is_excluded:
        return Outcome.PCA
    return Outcome.UNDECIDED


@dataclass(frozen=True)
class Rules:
    """The rules, in the order of docs/verdict.md. ``ks`` are the K to recommend from, or empty."""

    losses: CrossValidationLosses
    goal: Goal
    ks: Sequence[int] = ()

    def decide(self, networks_had_their_chance: bool = True) -> Verdict:
        """Apply every rule. A network that lacked time or rows may yet win, so it cannot lose."""
        verdict = self.with_kept_columns(self.choose_model())
        if not self.is_a_reduction(verdict):
            verdict = replace(verdict, outcome=Outcome.DO_NOT_REDUCE)
        is_decided_by_others = verdict.winning_baseline in self.losses.other_baselines
        if networks_had_their_chance or verdict.outcome is Outcome.NETWORK or is_decided_by_others:
            return verdict
        return replace(verdict, outcome=Outcome.UNDECIDED, winning_baseline=None)

    def choose_model(self) -> Verdict:
        """The verdict by the losses alone, whatever the size of the code."""
        verdict = self.against_best_linear() if self.goal.has_best_k else self.against_next_k()
        verdict = self.external_model_wins(verdict) or verdict
        return self.other_baseline_wins(verdict) or self.nothing_beats_the_mean(verdict) or verdict

    def against_best_linear(self) -> Verdict:
        """A network must beat PCA at its best K. At too small a K, it wins even on linear data."""
        losses = self.losses
        best_linear = losses.best(losses.linear)
        linear = self.smallest_good(self.within_ks(losses.linear))
        if not losses.networks:
            return Verdict(Outcome.UNDECIDED, linear, best_linear)

        comparison = compare_best(losses, losses.networks, best_linear)
        if self.has_compact_network(linear):
            # With components enough, a linear model follows a smooth curve almost to the noise.
            # What is left to gain is then small, but it is of use with a far shorter code.
            comparison = comparison._replace(useful_gain=MIN_GAIN)
        if comparison.gain_is_significant:
            best = losses.best(losses.of_model(comparison.challenger.model))
            return Verdict(Outcome.NETWORK, self.smallest_winner(comparison), best, comparison)
        if self.ks:  # where a network wins within them, PCA is enough only at another K
            within = compare_best(losses, self.within_ks(losses.networks), linear)
            if within.gain_is_significant:
                matching = self.smallest_linear_match(within.challenger)
                linear = matching or self.smallest_good(losses.linear)
        return Verdict(outcome_of(comparison), linear, best_linear, comparison)

    def against_next_k(self) -> Verdict:
        """Where the loss falls with K for ever, a network at K must beat PCA at K + 1."""
        losses = self.losses
        comparison_of: dict[Candidate, PairedComparison | None] = {}
        for k in self.ks:
            winner = losses.best(c for c in losses.linear if c.k == k)
            reference = losses.best(c for c in losses.linear if c.k in (k, k + 1))
            networks = [network for network in losses.networks if network.k == k]
            comparison = compare_best(losses, networks, reference) if networks else None
            if comparison and comparison.gain_is_significant:
                winner = comparison.challenger
            comparison_of[winner] = comparison
        recommended = self.smallest_good(list(comparison_of))
        comparison = comparison_of[recommended]
        return Verdict(outcome_of(comparison), recommended, losses.best(comparison_of), comparison)

    def has_compact_network(self, linear: Candidate) -> bool:
        """Whether the goal's own network does as well as ``linear`` with half the numbers.

        Alone this is worth only a remark. For a win, the network's loss must be lower too.
        """
        for network in self.losses.networks if self.goal.network_model else []:
            if COMPACT_FACTOR * network.k <= linear.k and self.is_as_good(network, linear):
                same_size = min(c for c in self.losses.linear if c.k >= network.k)
                if compare_pair(self.losses, network, same_size).gain_is_significant:
                    return True
        return False

    def external_model_wins(self, verdict: Verdict) -> Verdict | None:
        """Another library's transformer is neither PCA nor a network, so its win is "undecided"."""
        external = self.within_ks(self.losses.of_model(*self.losses.external_models))
        comparison = compare_best(self.losses, external, verdict.best) if external else None
        if not (comparison and comparison.gain_is_significant):
            return None
        winner = comparison.challenger
        recommended = self.smallest_good([c for c in external if c.model == winner.model])
        return Verdict(Outcome.UNDECIDED, recommended, winner, comparison)

    def other_baseline_wins(self, verdict: Verdict) -> Verdict | None:
        """Do not reduce if a method that reduces nothing does better, and beats the mean too."""
        if not self.losses.other_baselines:
            return None
        baseline = self.losses.best(self.losses.other_baselines)
        beats_the_mean = compare_pair(self.losses, baseline, MEAN_BASELINE).gain_is_significant
        if self.is_as_good(verdict.best, baseline) or not beats_the_mean:
            return None
        comparison = compare_pair(self.losses, baseline, verdict.recommended)
        return Verdict(
            Outcome.DO_NOT_REDUCE, verdict.recommended, verdict.best, comparison, baseline
        )

    def nothing_beats_the_mean(self, verdict: Verdict) -> Verdict | None:
        """Do not reduce if a useful gain over the mean is excluded. If in doubt, undecided."""
        comparison = self._against_the_mean(verdict)
        # Half the usual gain will do: in a wide table, a few related columns save little overall.
        if comparison.low > 0 and comparison.gain >= comparison.useful_gain / 2:
            return None
        linear = self.smallest_good(self.within_ks(self.losses.linear))
        if comparison.gain_is_excluded:
            return Verdict(Outcome.DO_NOT_REDUCE, linear, linear, comparison, MEAN_BASELINE)
        return Verdict(Outcome.UNDECIDED, linear, linear, comparison)

    def _against_the_mean(self, verdict: Verdict) -> PairedComparison:
        losses = self.losses
        if self.goal.has_best_k:
            best = losses.best([*losses.linear, *losses.networks, verdict.best])
            return compare_pair(losses, best, MEAN_BASELINE)
        # K random directions reconstruct their share of even pure noise. And pixels in which PCA
        # finds nothing are noise, whatever a network folds into its code.
        challenger = verdict.recommended
        if not self.goal.dataset.schema.is_table:
            challenger = losses.best(c for c in losses.linear if c.k == challenger.k)
        variance_left = 1 - challenger.k / self.goal.all_rows.train.X.shape[1]
        scale = variance_left if variance_left > MIN_VARIANCE_LEFT else 1
        return compare_pair(losses, challenger, MEAN_BASELINE, reference_scale=scale)

    # Choosing K

    def is_as_good(self, candidate: Candidate, best: Candidate) -> bool:
        """Whether the candidate's loss is within the tolerance of the best, or within the noise."""
        losses = self.losses
        best_loss = losses.mean_loss(best)
        baseline_loss = losses.mean_loss(MEAN_BASELINE)
        excess = estimate_mean(losses, losses.table(candidate) - losses.table(best))
        tolerance = TOLERANCE * min(best_loss, baseline_loss - best_loss)
        # The one-standard-error rule, capped so that noise never excuses a loss of practical size.
        # An error rate moves in coarse steps, so its cap is a share of the baseline's loss instead.
        cap = MIN_GAIN * (best_loss if self.goal.loss_is_squared_error else baseline_loss)
        noise = min(excess.standard_error, cap)
        return excess.mean <= max(tolerance, noise, self.goal.min_tolerance * baseline_loss)

    def smallest_good(self, candidates: Sequence[Candidate]) -> Candidate:
        """The candidate with the smallest K that is as good as the best of them."""
        best = self.losses.best(candidates)
        by_size = sorted(candidates, key=lambda c: (c.k, self.losses.mean_loss(c)))
        return next(candidate for candidate in by_size if self.is_as_good(candidate, best))

    def smallest_winner(self, win: PairedComparison) -> Candidate:
        """The winning network at its smallest good K, of those at which it is well ahead."""
        loss_of = self.losses.mean_loss
        sizes = self.losses.of_model(win.challenger.model)
        gains = {c: compare_pair(self.losses, c, win.reference).gain for c in sizes}
        eligible = self.within_ks([c for c in sizes if gains[c] >= win.useful_gain])
        best_ratio = max(0, loss_of(self.losses.best(eligible)) / loss_of(win.reference))
        good_loss = loss_of(win.reference) * best_ratio**MIN_SHARE_OF_GAIN
        return min(
            [self.smallest_good(eligible), *(c for c in eligible if loss_of(c) <= good_loss)]
        )

    def smallest_linear_match(self, network: Candidate) -> Candidate | None:
        """The linear model with the fewest components whose loss is at most the network's."""
        loss_of = self.losses.mean_loss
        matching = [linear for linear in self.losses.linear if loss_of(linear) <= loss_of(network)]
        return min(matching, key=lambda linear: linear.k, default=None)

    def within_ks(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """The candidates at the K that the user asked for, or all if none is at such a K."""
        return [candidate for candidate in candidates if candidate.k in self.ks] or list(candidates)

    def leading_network(self, verdict: Verdict) -> Candidate:
        """The network to report on: the recommended one, or else the one that came nearest."""
        if verdict.recommended in self.losses.networks:
            return verdict.recommended
        if verdict.comparison and verdict.comparison.challenger in self.losses.networks:
            return verdict.comparison.challenger
        return self.losses.best(self.losses.networks)

    # The columns that the code leaves out

    def with_kept_columns(self, verdict: Verdict) -> Verdict:
        """Keep the columns that the code does not predict, or say that they are left out."""
        schema = self.goal.dataset.schema
        if not (schema.is_table and self.goal.network_model):
            return verdict
        left_out = self._unpredicted_columns(verdict.recommended)
        kept = left_out if len(schema.columns) <= MAX_COLUMNS_TO_KEEP_FROM else set()
        if self.ks:  # a user who asks for a short code has chosen to lose what a longer one holds
            kept = kept & self._unpredicted_columns(verdict.best)
        return replace(verdict, kept=tuple(sorted(kept)), left_out=tuple(sorted(left_out - kept)))

    def _unpredicted_columns(self, candidate: Candidate) -> set[int]:
        unexplained = self.losses.unexplained_shares(candidate)
        return set(np.flatnonzero(unexplained > 1 - MIN_PREDICTED_SHARE).tolist())

    def is_a_reduction(self, verdict: Verdict) -> bool:
        """Whether the code and the kept columns are fewer than the columns."""
        model, k = verdict.recommended
        is_shorter = k + len(verdict.kept) < self.goal.dataset.values.shape[1]
        return is_shorter or model in self.losses.external_models  # which may widen on purpose
