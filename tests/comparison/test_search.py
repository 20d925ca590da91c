"""Which K the search tries, and which fits it spares."""

from types import SimpleNamespace

import numpy as np
import pytest

import pca2vae
from pca2vae.comparison import rules
from pca2vae.comparison.candidates import MEAN_BASELINE, Candidate
from pca2vae.comparison.goals import Structure
from pca2vae.comparison.losses import CrossValidationLosses
from pca2vae.comparison.search import ModelSelector, ks_at_thirds
from pca2vae.data.prepared import prepare
from pca2vae.io import read

SIGNS = np.resize([-1.0, 1.0], 2000)  # noise for each row's loss, with a mean of exactly zero


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [(8, 16, [10, 13]), (0, 16, [8, 11]), (2, 16, [8, 11]), (0, 2, [1, 1]), (2, 4, [3, 3])],
)
def test_the_upper_part_of_a_range_is_cut_into_thirds_on_a_log_scale(low, high, expected):
    assert ks_at_thirds(low, high) == expected


def test_on_one_split_the_linear_model_is_fitted_once_and_counts_for_every_seed(rng):
    table = rng.standard_normal((200, 2)) @ rng.standard_normal((2, 6))
    table += 0.3 * rng.standard_normal(table.shape)
    result = pca2vae.compare(table, models="pca", holdout=0.3, seeds=3, verdict_only=True)
    trials = result.results.query("model == 'ppca'")
    assert trials.k.is_unique
    by_repeat = result._findings.losses._by_repeat[Candidate("ppca", 2)]
    assert list(by_repeat) == [0, 1, 2]
    np.testing.assert_array_equal(by_repeat[0], by_repeat[2])


@pytest.mark.parametrize("n_rows", [200, 500], ids=["in one round", "in two rounds"])
def test_a_compact_network_is_tried_even_if_the_large_one_gains_nothing(n_rows, rng):
    table = rng.standard_normal((n_rows, 4)) @ rng.standard_normal((4, 12))
    table += 0.2 * rng.standard_normal(table.shape)
    result = pca2vae.compare(table, epochs=1, verdict_only=True)
    assert (result.verdict, result.k) == ("pca", 4)
    assert set(result.results.query("model == 'masked'").k) == {2, 4, 11}


@pytest.mark.parametrize(
    ("loss_at_40", "noise_at_40"),
    [(0.952, 0), (0.97, 1)],
    ids=["within the tolerance of the best", "within the interval of the best"],
)
def test_the_search_goes_on_below_a_k_that_misses_a_narrow_win_by_chance(loss_at_40, noise_at_40):
    def row_losses(k):
        if k == 40:
            return loss_at_40 + noise_at_40 * SIGNS
        if k >= 5:
            return 0.945 + 0.3 * SIGNS  # a gain of 5.5%, where 5% is needed
        return 1.1 + 0.3 * SIGNS

    k, _ = search_below_40(row_losses)
    assert 5 <= k <= 7


@pytest.mark.parametrize(
    ("loss_at_40", "loss_below_40", "expected_rounds", "expected_k"),
    [
        (0.51, 0.7, [[19, 28]], 40),  # K=40 keeps 98% of the gain
        (0.54, 0.7, [[28]], 40),  # it keeps 92%
        (0.54, 0.54, [[28], [19], [13]], 19),  # and so do smaller codes after all
    ],
)
def test_below_a_barely_adequate_k_only_the_next_is_tried(
    loss_at_40, loss_below_40, expected_rounds, expected_k
):
    def row_losses(k):
        if k < 19:
            return 0.9 + 0.1 * SIGNS
        return {80: 0.5, 40: loss_at_40}.get(k, loss_below_40) + 0.1 * SIGNS

    assert search_below_40(row_losses) == (expected_k, expected_rounds)


def search_below_40(row_losses):
    """Narrow the K of a network that was tried at 40 and 80, where the linear model's loss is 1.

    Returns the recommended K, and the K that each round tried.
    """
    rows = np.arange(len(SIGNS))
    losses = CrossValidationLosses([(rows[:0], rows)], rows)
    losses.add(MEAN_BASELINE, 0, np.full(len(rows), 2.0))
    losses.add(Candidate("ppca", 80), 0, np.ones(len(rows)))
    rounds = []

    def score_if_new(model, ks, time_share=1):
        new_ks = [k for k in ks if Candidate(model, k) not in losses.candidates]
        rounds.append(new_ks)
        for k in new_ks:
            losses.add(Candidate(model, k), 0, row_losses(k))
        return bool(new_ks)

    dataset = read(np.eye(5))
    goal = Structure(prepare(dataset, "files"), dataset)
    validation = SimpleNamespace(
        losses=losses,
        setup=SimpleNamespace(goal=goal, smallest_training_shape=(2000, 100)),
        planner=SimpleNamespace(settings=SimpleNamespace(ks=None)),
        score_if_new=score_if_new,
    )
    score_if_new("masked", [40, 80])
    ModelSelector(validation, requested_fits=[])._narrow_network_k("masked")
    return rules.decide(losses, goal).recommended.k, rounds[1:]
