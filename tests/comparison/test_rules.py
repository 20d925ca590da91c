"""Each decision rule, on losses made by hand. Each test fails if its rule is removed."""

import numpy as np
import pytest

from pca2vae.comparison.losses import MEAN_BASELINE, Candidate, CrossValidationLosses
from pca2vae.comparison.other_goals import Compress
from pca2vae.comparison.rules import Rules
from pca2vae.comparison.structure import Structure
from pca2vae.data.prepared import prepare
from pca2vae.io import read

N_ROWS = 200
N_FEATURES = 50
# Mean 0, and a standard error of the mean of 1.
ROW_NOISE = np.resize([1, -1], N_ROWS) * np.sqrt(N_ROWS - 1)


def by_seed(*values):
    return np.array(values)[:, None]


def losses_of(table, external=(), n_rows=N_ROWS):
    """A loss is a number, a value for each row, or ``by_seed``. The mean's is 1 unless given."""
    rows = np.arange(n_rows)
    losses = CrossValidationLosses([(rows[:0], rows)], rows, external)
    for candidate, loss in {MEAN_BASELINE: 1.0, **table}.items():
        for seed, row_losses in enumerate(np.broadcast_to(loss, (3, n_rows))):
            losses.add(Candidate(*candidate), seed, row_losses)
    return losses


def rules_for(table, goal_class=Structure, ks=(), external=(), n_rows=N_ROWS):
    dataset = read(np.eye(N_FEATURES))
    goal = goal_class(prepare(dataset, "files"), dataset)
    return Rules(losses_of(table, external, n_rows), goal, ks)


def decide(table, *arguments, **options):
    return rules_for(table, *arguments, **options).decide()


@pytest.mark.parametrize(
    ("network", "expected"),
    [
        (by_seed(0.07, 0.10, 0.13), "network"),
        (by_seed(0.1, 0.25, 0.4), "undecided"),
        (by_seed(0.294, 0.295, 0.296), "pca"),
    ],
)
def test_lack_of_evidence_is_not_evidence_that_pca_is_enough(network, expected):
    assert decide({("ppca", 2): 0.3, ("masked", 2): network}).outcome == expected


@pytest.mark.parametrize(("network", "expected"), [(0.288, "pca"), (0.282, "network")])
def test_a_certain_gain_counts_from_five_per_cent(network, expected):
    assert decide({("ppca", 2): 0.3, ("masked", 2): network}, n_rows=2000).outcome == expected


def test_in_a_small_table_even_the_same_gain_on_every_row_is_not_certain():
    assert decide({("ppca", 2): 0.3, ("masked", 2): 0.288}, n_rows=100).outcome == "undecided"


def test_half_of_a_negligible_error_is_no_useful_gain():
    assert decide({("ppca", 2): 0.004, ("masked", 2): 0.002}).outcome == "pca"


@pytest.mark.parametrize(("network", "expected"), [(0.002, "network"), (0.004, "pca")])
def test_a_small_error_that_is_lower_with_half_the_numbers_is_a_useful_gain(network, expected):
    table = {("ppca", 3): 0.1, ("ppca", 6): 0.004, ("masked", 3): network}
    assert decide(table).outcome == expected


def test_a_gain_that_convinces_alone_does_not_as_the_best_of_eight():
    # A gain of 2.3 standard errors has p = 0.02, and so p = 0.18 for the best of eight.
    table = {("ppca", 2): 0.5, ("masked", 2): 0.5 - 0.03 * (2.3 + ROW_NOISE)}
    assert decide(table).outcome == "network"
    table |= {("masked", k): 0.6 for k in range(3, 10)}
    assert decide(table).outcome == "undecided"


def test_a_steady_network_is_preferred_to_an_erratic_one_with_a_lower_mean():
    table = {("ppca", 2): 0.5, ("ae", 2): by_seed(0.0, 0.1, 0.6), ("vae", 2): 0.3}
    assert rules_for(table).against_best_linear().recommended == ("vae", 2)


@pytest.mark.parametrize("goal_class", [Structure, Compress])
def test_a_network_must_beat_pca_with_one_component_more(goal_class):
    verdict = decide({("pca", 2): 0.3, ("pca", 3): 0.10, ("ae", 2): 0.12}, goal_class, ks=[2])
    assert verdict.outcome == "pca"
    assert verdict.recommended.model == "pca"


def test_a_network_that_needs_far_fewer_numbers_changes_no_verdict():
    verdict = decide({("ppca", 2): 0.4, ("ppca", 6): 0.004, ("masked", 2): 0.004})
    assert (verdict.outcome, verdict.recommended) == ("pca", ("ppca", 6))


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ({("ppca", 3): 0.4, ("masked", 3): 0.2}, True),
        ({("ppca", 4): 0.4, ("masked", 4): 0.2}, False),  # more than half the numbers
        ({("ppca", 3): 0.4, ("masked", 3): 0.3}, False),  # not as good
        ({("ppca", 3): 0.205, ("masked", 3): 0.2}, False),  # PCA is nearly as compact
    ],
)
def test_a_compact_network_does_as_well_with_half_the_numbers_where_pca_does_not(table, expected):
    assert (
        rules_for({("ppca", 6): 0.2, **table}).has_compact_network(Candidate("ppca", 6)) == expected
    )


@pytest.mark.parametrize(
    ("best", "smaller", "expected_k"),
    [(0.4, 0.408, 3), (0.4, 0.412, 16), (0.005, 0.007, 3), (0.005, 0.02, 16)],
)
def test_a_smaller_network_must_get_nine_tenths_of_the_way_on_a_log_scale(
    best, smaller, expected_k
):
    table = {("ppca", 8): 0.5, ("masked", 1): 0.45, ("masked", 3): smaller, ("masked", 16): best}
    assert decide(table).recommended == ("masked", expected_k)


@pytest.mark.parametrize(
    ("loss_at_2", "expected_k"),
    [
        (0.305, 2),  # within 2%
        (0.31, 3),
        (0.31 + 0.02 * ROW_NOISE, 2),  # within one standard error
        (0.33 + 0.05 * ROW_NOISE, 3),  # also, but 10% worse
    ],
)
def test_k_is_the_smallest_within_the_tolerance_or_the_noise(loss_at_2, expected_k):
    assert decide({("ppca", 2): loss_at_2, ("ppca", 3): 0.3}).recommended.k == expected_k


def test_a_small_error_is_not_good_enough_while_it_falls_steeply():
    assert decide({("ppca", 2): 0.002, ("ppca", 3): 0.001}).recommended.k == 3


@pytest.mark.parametrize(("k", "expected"), [(N_FEATURES - 1, "pca"), (N_FEATURES, "none")])
def test_a_code_must_be_shorter_than_the_row(k, expected):
    assert decide({("ppca", k): 0.3, ("masked", k): 0.3}).outcome == expected


def test_another_librarys_transformer_is_recommended_only_if_it_wins():
    table = {("pca", 2): 0.3, ("ae", 2): 0.3}
    winning = decide(table | {("Isomap", 2): 0.1}, external=["Isomap"])
    assert (winning.outcome, winning.recommended) == ("undecided", ("Isomap", 2))
    assert decide(table | {("Isomap", 2): 0.3}, external=["Isomap"]).outcome == "pca"


def test_a_baseline_that_does_better_means_do_not_reduce():
    verdict = decide({("pca", 2): 0.3, ("ae", 2): 0.2, ("no reduction", 0): 0.1})
    assert (verdict.outcome, verdict.winner) == ("none", ("no reduction", 0))


def test_beating_a_poor_pca_is_no_win_if_the_mean_does_as_well():
    verdict = decide({("ppca", 2): 1.2, ("masked", 2): 0.995})
    assert (verdict.outcome, verdict.winner) == ("none", MEAN_BASELINE)


def test_compression_must_beat_random_directions():
    left_by_any_ten = 1 - 10 / N_FEATURES
    table = {("pca", 10): left_by_any_ten, ("ae", 10): left_by_any_ten}
    assert decide(table, Compress, ks=[10]).outcome == "none"


def test_a_network_that_was_cut_short_can_win_but_not_lose():
    for network, expected in [(0.3, "undecided"), (0.1, "network")]:
        rules = rules_for({("ppca", 2): 0.3, ("masked", 2): network})
        assert rules.decide(networks_had_their_chance=False).outcome == expected


def test_a_row_that_carries_the_error_is_left_out():
    spike = 500 * (np.arange(N_ROWS) == 17)
    rules = rules_for(
        {MEAN_BASELINE: 1 + spike, ("ppca", 2): 0.3 + spike, ("masked", 2): 0.2 + spike}
    )
    assert rules.decide().outcome == "undecided"
    rules.losses.exclude_influential_rows()
    assert list(rules.losses.influential) == [17]
    assert rules.decide().outcome == "network"
