"""The decision rules: held-out losses in, a verdict out. Nothing here fits a model.

``decide`` applies them, and they follow it in the order of docs/verdict.md.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from pca2vae.comparison.candidates import MEAN_BASELINE, UNTRANSFORMED, Candidate
from pca2vae.comparison.choosing_k import (
    is_as_good,
    restrict_to_ks,
    smallest_good_k,
    smallest_good_network,
    smallest_matching_linear,
)
from pca2vae.comparison.goals import Goal
from pca2vae.comparison.losses import CrossValidationLosses
from pca2vae.comparison.paired_comparison import (
    MIN_GAIN,
    PairedComparison,
    compare_best,
    compare_pair,
)

COMPACT_FACTOR = 2  # a code is compact if PCA needs this many times its numbers to do as well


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
    winning_baseline: with "do not reduce", the baseline that no reduction beats.
    """

    outcome: Outcome
    recommended: Candidate
    best: Candidate
    comparison: PairedComparison | None = None
    winning_baseline: Candidate | None = None

    @property
    def winner(self) -> Candidate:
        """The recommended reduction, unless a baseline does better."""
        return self.winning_baseline or self.recommended


def decide(losses: CrossValidationLosses, goal: Goal, ks: Sequence[int] = ()) -> Verdict:
    """Apply every rule. ``ks`` are the sizes of the code to recommend from, or empty for any."""
    if goal.has_best_k:
        verdict = network_against_best_linear(losses, goal, ks)
    else:
        verdict = network_against_linear_at_each_k(losses, goal, ks)
    verdict = external_model_wins(losses, goal, ks, verdict) or verdict
    return (
        other_baseline_wins(losses, goal, verdict)
        or nothing_beats_the_mean(losses, goal, ks, verdict)
        or verdict
    )


def outcome_of(comparison: PairedComparison | None) -> Outcome:
    """What a network's comparison with PCA says. A lack of evidence is no evidence for PCA."""
    if comparison is None:
        return Outcome.UNDECIDED
    if comparison.gain_is_significant:
        return Outcome.NETWORK
    if comparison.gain_is_excluded:
        return Outcome.PCA
    return Outcome.UNDECIDED


def network_against_best_linear(
    losses: CrossValidationLosses, goal: Goal, ks: Sequence[int]
) -> Verdict:
    """A network must beat PCA at the K that suits PCA best, with and without any transform.

    At too small a K, a network wins even on linear data.
    """
    best_linear = losses.best(losses.linear)
    linear = smallest_good_k(losses, goal, restrict_to_ks(losses.linear, ks))
    if not losses.networks:
        return Verdict(Outcome.UNDECIDED, linear, best_linear)

    reference = losses.best([best_linear, *losses.of_model(UNTRANSFORMED)])
    comparison = compare_best(losses, losses.networks, reference)
    if goal.network_model and has_compact_network(losses, goal, linear):
        # With components enough, a linear model follows a smooth curve almost to the noise. What is
        # left to gain is then small, but it is of use if it comes with a far shorter code.
        comparison = replace(comparison, min_effect_size=MIN_GAIN)
    if comparison.gain_is_significant:
        return _recommend_network(losses, goal, ks, comparison)
    if ks:
        linear = _linear_that_is_enough(losses, goal, ks, linear)
    return Verdict(outcome_of(comparison), linear, best_linear, comparison)


def _recommend_network(
    losses: CrossValidationLosses, goal: Goal, ks: Sequence[int], comparison: PairedComparison
) -> Verdict:
    """The winning network, at its smallest good K among those at which it is well ahead."""
    all_sizes = losses.of_model(comparison.challenger.model)
    well_ahead = [
        network
        for network in all_sizes
        if compare_pair(losses, network, comparison.reference).gain >= comparison.min_effect_size
    ]
    eligible = restrict_to_ks(well_ahead, ks)
    recommended = smallest_good_network(losses, goal, eligible, comparison.reference)
    return Verdict(Outcome.NETWORK, recommended, losses.best(all_sizes), comparison)


def _linear_that_is_enough(
    losses: CrossValidationLosses, goal: Goal, ks: Sequence[int], linear: Candidate
) -> Candidate:
    """``linear``, unless a network beats it within ``ks``. PCA is then enough only at another K."""
    within_ks = compare_best(losses, restrict_to_ks(losses.networks, ks), linear)
    if not within_ks.gain_is_significant:
        return linear
    matching = smallest_matching_linear(losses, within_ks.challenger)
    return matching or smallest_good_k(losses, goal, losses.linear)


def network_against_linear_at_each_k(
    losses: CrossValidationLosses, goal: Goal, ks: Sequence[int]
) -> Verdict:
    """Where the loss falls with K for ever, a network at K must beat PCA at K + 1."""
    comparison_of_winner: dict[Candidate, PairedComparison | None] = {}
    for k in ks:
        winner = losses.best(c for c in losses.linear if c.k == k)
        reference = losses.best(c for c in losses.linear if c.k in (k, k + 1))
        networks = [network for network in losses.networks if network.k == k]
        comparison = compare_best(losses, networks, reference) if networks else None
        if comparison and comparison.gain_is_significant:
            winner = comparison.challenger
        comparison_of_winner[winner] = comparison

    winners = list(comparison_of_winner)
    recommended = smallest_good_k(losses, goal, winners)
    comparison = comparison_of_winner[recommended]
    return Verdict(outcome_of(comparison), recommended, losses.best(winners), comparison)


def external_model_wins(
    losses: CrossValidationLosses, goal: Goal, ks: Sequence[int], verdict: Verdict
) -> Verdict | None:
    """Another library's transformer is recommended if it beats the best of our models.

    It is neither PCA nor a network, so the outcome is "undecided".
    """
    external = restrict_to_ks(losses.external, ks)
    if not external:
        return None
    comparison = compare_best(losses, external, verdict.best)
    if not comparison.gain_is_significant:
        return None
    all_sizes = [c for c in external if c.model == comparison.challenger.model]
    recommended = smallest_good_k(losses, goal, all_sizes)
    return Verdict(Outcome.UNDECIDED, recommended, comparison.challenger, comparison)


def other_baseline_wins(
    losses: CrossValidationLosses, goal: Goal, verdict: Verdict
) -> Verdict | None:
    """Do not reduce if a method that reduces nothing does better, and beats the mean too."""
    if not losses.other_baselines:
        return None
    baseline = losses.best(losses.other_baselines)
    if is_as_good(losses, goal, verdict.best, baseline):
        return None
    if not compare_pair(losses, baseline, MEAN_BASELINE).gain_is_significant:
        return None
    return replace(
        verdict,
        outcome=Outcome.DO_NOT_REDUCE,
        comparison=compare_pair(losses, baseline, verdict.recommended),
        winning_baseline=baseline,
    )


def nothing_beats_the_mean(
    losses: CrossValidationLosses, goal: Goal, ks: Sequence[int], verdict: Verdict
) -> Verdict | None:
    """Do not reduce if a useful gain over the mean is excluded. If it is in doubt, undecided."""
    comparison = goal.compare_with_mean(losses, verdict.recommended, verdict.best)
    # Half the usual gain will do: in a wide table, a few related columns save little overall.
    if comparison.low > 0 and comparison.gain >= comparison.min_effect_size / 2:
        return None
    linear = smallest_good_k(losses, goal, restrict_to_ks(losses.linear, ks))
    if comparison.gain_is_excluded:
        return Verdict(Outcome.DO_NOT_REDUCE, linear, linear, comparison, MEAN_BASELINE)
    return Verdict(Outcome.UNDECIDED, linear, linear, comparison)


def is_close_call(verdict: Verdict) -> bool:
    """Whether the smallest useful gain lies within the interval, so that other folds may differ."""
    comparison = verdict.comparison
    if comparison is None:
        return False
    return comparison.low <= comparison.min_effect_size <= comparison.high


def allow_for_truncation(verdict: Verdict) -> Verdict:
    """A network that lacked time or rows may yet win, so its defeat decides nothing."""
    if verdict.outcome is Outcome.PCA or verdict.winning_baseline == MEAN_BASELINE:
        return replace(verdict, outcome=Outcome.UNDECIDED, winning_baseline=None)
    return verdict


def has_compact_network(losses: CrossValidationLosses, goal: Goal, linear: Candidate) -> bool:
    """Whether a network does as well as ``linear`` with half the numbers, where PCA does not.

    Alone this is worth only a remark. For a win, the network's loss must be lower too.
    """
    for network in losses.networks:
        is_compact = COMPACT_FACTOR * network.k <= linear.k
        if is_compact and is_as_good(losses, goal, network, linear):
            no_smaller = [candidate for candidate in losses.linear if candidate.k >= network.k]
            same_size = min(no_smaller, key=lambda candidate: candidate.k)
            if compare_pair(losses, network, same_size).gain_is_significant:
                return True
    return False


def leading_network(losses: CrossValidationLosses, verdict: Verdict) -> Candidate:
    """The network to report on: the recommended one, or else the one that came nearest."""
    if verdict.recommended in losses.networks:
        return verdict.recommended
    if verdict.comparison and verdict.comparison.challenger in losses.networks:
        return verdict.comparison.challenger
    return losses.best(losses.networks)
