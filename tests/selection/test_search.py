"""Which K the search tries, and which fits it spares."""

from types import SimpleNamespace

import numpy as np
import pytest

import pca2vae
from pca2vae.data.prepared import prepare
from pca2vae.io import read
from pca2vae.selection import rules
from pca2vae.selection.candidates import MEAN_BASELINE, Candidate
from pca2vae.selection.goals import Structure
from pca2vae.selection.losses import CrossValidationLosses
from pca2vae.selection.search import ModelSelector, ks_at_thirds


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


def test_a_compact_network_is_tried_even_if_the_large_one_gains_nothing(rng):
    table = rng.standard_normal((200, 4)) @ rng.standard_normal((4, 12))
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
    rows = np.arange(2000)
    signs = np.resize([-1.0, 1.0], len(rows))  # noise with a mean of exactly zero
    losses = CrossValidationLosses([(rows[:0], rows)], rows)
    losses.add(MEAN_BASELINE, 0, np.full(len(rows), 2.0))
    losses.add(Candidate("ppca", 80), 0, np.ones(len(rows)))

    def score_if_new(model, ks, time_share=1):
        new_ks = [k for k in ks if Candidate(model, k) not in losses.candidates]
        for k in new_ks:
            if k == 40:
                row_losses = loss_at_40 + noise_at_40 * signs
            elif k >= 5:
                row_losses = 0.945 + 0.3 * signs  # a gain of 5.5%, where 5% is needed
            else:
                row_losses = 1.1 + 0.3 * signs
            losses.add(Candidate(model, k), 0, row_losses)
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
    assert 5 <= rules.decide(losses, goal).recommended.k <= 7
