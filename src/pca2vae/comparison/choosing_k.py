"""The rules that choose K: the smallest code that does as well as the best one."""

from collections.abc import Sequence

from pca2vae.comparison.candidates import MEAN_BASELINE, Candidate
from pca2vae.comparison.goals import Goal
from pca2vae.comparison.losses import CrossValidationLosses
from pca2vae.comparison.paired_comparison import MIN_GAIN

# A loss is as good as the best if it is higher by at most this share of the best loss, or of what
# the best saves over the mean, whichever is less.
TOLERANCE = 0.02
# A network learns faster with spare units, so its loss goes on falling long after K has passed the
# data's dimension. A smaller one is good enough if it keeps this share of the best one's gain.
MIN_SHARE_OF_GAIN = 0.9


def is_as_good(
    losses: CrossValidationLosses, goal: Goal, candidate: Candidate, best: Candidate
) -> bool:
    """Whether the candidate's loss is within the tolerance of the best, or within the noise."""
    best_loss = losses.mean_loss(best)
    baseline_loss = losses.mean_loss(MEAN_BASELINE)
    excess = losses.estimate_difference(candidate, best)

    tolerance = TOLERANCE * min(best_loss, baseline_loss - best_loss)
    tolerance = max(tolerance, goal.min_tolerance * baseline_loss)

    # The one-standard-error rule, capped so that noise never excuses a loss of practical size.
    # An error rate moves in coarse steps, so its cap is a share of the baseline's loss instead.
    cap = MIN_GAIN * (best_loss if goal.loss_is_squared_error else baseline_loss)
    noise = min(excess.standard_error, cap)
    return excess.mean <= max(tolerance, noise)


def smallest_good_k(
    losses: CrossValidationLosses, goal: Goal, candidates: Sequence[Candidate]
) -> Candidate:
    """The candidate with the smallest K that is as good as the best of them."""
    best = losses.best(candidates)
    good = [candidate for candidate in candidates if is_as_good(losses, goal, candidate, best)]
    return min(good, key=lambda candidate: (candidate.k, losses.mean_loss(candidate)))


def smallest_good_network(
    losses: CrossValidationLosses, goal: Goal, networks: Sequence[Candidate], linear: Candidate
) -> Candidate:
    """The smallest that is as good as the best, or keeps most of its gain over ``linear``."""
    best = losses.best(networks)
    good = [
        network
        for network in networks
        if keeps_share_of_gain(losses, network, best, linear, MIN_SHARE_OF_GAIN)
    ]
    return min([smallest_good_k(losses, goal, networks), *good], key=lambda network: network.k)


def keeps_share_of_gain(
    losses: CrossValidationLosses,
    network: Candidate,
    best: Candidate,
    linear: Candidate,
    share: float,
) -> bool:
    """Whether the network's gain over ``linear`` is at least this share of the best one's."""
    gain = losses.mean_loss(linear) - losses.mean_loss(network)
    best_gain = losses.mean_loss(linear) - losses.mean_loss(best)
    return gain >= share * best_gain


def smallest_matching_linear(losses: CrossValidationLosses, network: Candidate) -> Candidate | None:
    """The linear model with the fewest components whose loss is no higher than the network's."""
    network_loss = losses.mean_loss(network)
    matching = [linear for linear in losses.linear if losses.mean_loss(linear) <= network_loss]
    return min(matching, key=lambda linear: linear.k, default=None)


def restrict_to_ks(candidates: Sequence[Candidate], ks: Sequence[int]) -> list[Candidate]:
    """The candidates at the K that the user asked for, or all if none is at such a K."""
    return [candidate for candidate in candidates if candidate.k in ks] or list(candidates)
