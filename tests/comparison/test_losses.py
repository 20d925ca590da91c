"""Standard errors and intervals, against SciPy and against simulations."""

import numpy as np
import pytest
from scipy import stats

from pca2vae.comparison.interval import compare_pair, estimate_mean
from pca2vae.comparison.losses import MEAN_BASELINE, Candidate, CrossValidationLosses

MODEL = Candidate("ae", 1)
OTHER = Candidate("pca", 1)


def one_split(*repeats, groups=None):
    rows = np.arange(len(repeats[0]))
    losses = CrossValidationLosses([(rows[:0], rows)], rows if groups is None else groups)
    for repeat, row_losses in enumerate(repeats):
        losses.add(MODEL, repeat, row_losses)
    return losses


def estimate_of(losses):
    return estimate_mean(losses, losses.table(MODEL))


def five_folds(row_losses):
    rows = np.arange(len(row_losses))
    splits = [(np.setdiff1d(rows, held_out), held_out) for held_out in np.split(rows, 5)]
    losses = CrossValidationLosses(splits, rows)
    for fold, (_, held_out) in enumerate(splits):
        losses.add(MODEL, fold, row_losses[held_out])
    return losses


def test_one_split_gives_scipys_paired_t_interval(rng):
    first, second = rng.standard_normal((2, 30))
    losses = one_split(first)
    losses.add(OTHER, 0, second)
    difference = estimate_mean(losses, losses.table(MODEL) - losses.table(OTHER))
    interval = stats.ttest_rel(first, second).confidence_interval()
    assert difference.mean - difference.margin() == pytest.approx(interval.low)
    assert difference.mean + difference.margin() == pytest.approx(interval.high)


def test_four_comparisons_each_get_a_quarter_of_the_five_per_cent(rng):
    values = rng.standard_normal(30)
    interval = stats.ttest_1samp(values, 0).confidence_interval(1 - 0.05 / 4)
    margin = estimate_of(one_split(values)).margin(n_comparisons=4)
    assert margin == pytest.approx((interval.high - interval.low) / 2)


def test_five_copies_of_six_rows_count_as_six_rows(rng):
    values = rng.standard_normal(6)
    losses = one_split(np.tile(values, 5), groups=np.arange(30) % 6)
    assert estimate_of(losses).standard_error == pytest.approx(stats.sem(values))


def test_seeds_that_disagree_give_the_t_interval_over_seeds():
    by_seed = [0.1, 0.25, 0.3]
    estimate = estimate_of(one_split(*(np.full(50, loss) for loss in by_seed)))
    interval = stats.ttest_1samp(by_seed, 0).confidence_interval()
    assert estimate.margin() == pytest.approx((interval.high - interval.low) / 2)


def test_the_degrees_of_freedom_are_those_of_welchs_test(rng):
    by_row = rng.normal(0, 1, 30)
    by_seed = rng.normal(0, 2, 4)
    expected = stats.ttest_ind(by_row, by_seed, equal_var=False).df
    estimate = estimate_of(one_split(*(by_row + by_seed[:, None])))
    assert estimate.degrees_of_freedom == pytest.approx(expected)


def test_folds_that_agree_are_widened_for_their_overlap_alone(rng):
    row_losses = np.tile(rng.standard_normal(6), 5)
    expected = stats.sem(row_losses) * np.sqrt(1.2)
    assert estimate_of(five_folds(row_losses)).standard_error == pytest.approx(expected)


def test_folds_that_disagree_give_the_standard_error_over_folds():
    by_fold = np.array([0.1, 0.2, 0.4, 0.3, 0.15])
    expected = stats.sem(by_fold) * np.sqrt(1.2)
    estimate = estimate_of(five_folds(np.repeat(by_fold, 40)))
    assert estimate.standard_error == pytest.approx(expected)


def test_the_interval_covers_the_mean_when_each_folds_fit_has_its_own_luck(rng):
    covered = []
    for _ in range(300):
        row_losses = rng.normal(0, 1, 200) + np.repeat(rng.normal(0, 1, 5), 40)
        estimate = estimate_of(five_folds(row_losses))
        covered.append(abs(estimate.mean) <= estimate.margin())
    assert np.mean(covered) > 0.9


@pytest.mark.parametrize("curvature", [0.2, 1.5])
def test_the_interval_of_a_gain_covers_the_true_gain_about_95_times_in_100(rng, curvature):
    """A polynomial of degree 5 against a line. Their true errors are known from the curve."""
    grid = np.linspace(-2, 2, 200)
    true_errors = {MODEL: [], OTHER: []}
    comparisons = []
    for _ in range(300):
        x = rng.uniform(-2, 2, 200)
        y = x + curvature * x**2 + rng.standard_normal(200)
        losses = five_folds(np.zeros(200))
        for fold, (train, held_out) in enumerate(losses.splits):
            losses.add(MEAN_BASELINE, fold, np.square(y[held_out] - y[train].mean()))
            for candidate, degree in {MODEL: 5, OTHER: 1}.items():
                curve = np.poly1d(np.polyfit(x[train], y[train], degree))
                losses.add(candidate, fold, np.square(curve(x[held_out]) - y[held_out]))
                bias = curve(grid) - grid - curvature * grid**2
                true_errors[candidate].append(1 + np.square(bias).mean())
        comparisons.append(compare_pair(losses, MODEL, OTHER))
    true_gain = 1 - np.mean(true_errors[MODEL]) / np.mean(true_errors[OTHER])
    coverage = np.mean([c.low <= true_gain <= c.high for c in comparisons])
    assert 0.92 <= coverage <= 0.98


def test_two_models_with_the_same_losses_still_get_an_interval(rng):
    losses = one_split(rng.random(100))
    for candidate in (OTHER, MEAN_BASELINE):
        losses.add(candidate, 0, losses.row_losses(MODEL))
    assert compare_pair(losses, MODEL, OTHER).high == pytest.approx(stats.t(99).ppf(0.975) * 0.015)
