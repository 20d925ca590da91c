"""The verdict depends on the data alone, and not on the order of its rows or on a label."""

import numpy as np
import pandas as pd
import pytest
from known_tables import (
    BRIEF_CONTEST,
    PCA_ONLY,
    curved_table,
    linear_table,
    log_normal_table,
)
from numpy.testing import assert_allclose, assert_array_equal

from pca2vae import compare
from pca2vae.comparison.evaluation_setup import set_up_evaluation
from pca2vae.comparison.settings import CompareSettings
from pca2vae.io import read

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def assert_same_answer(first, second):
    assert (first.verdict, first.model, first.k) == (second.verdict, second.model, second.k)
    names = ["model", "k", "fold", "split"]
    pd.testing.assert_frame_equal(first.results[names], second.results[names])
    assert_allclose(first.results[["mse", "score"]], second.results[["mse", "score"]], rtol=1e-5)


def folds_of(values, **settings):
    return set_up_evaluation(read(values), CompareSettings(transform="none", **settings)).cv


def test_neither_the_order_of_the_rows_nor_a_label_changes_a_score(rng):
    values = log_normal_table(rng, 100)
    values[:, :5] = np.ceil(values[:, :5])  # so that many rows tie in the first columns
    original = compare(values, **PCA_ONLY)
    assert_same_answer(original, compare(rng.permutation(values), **PCA_ONLY))
    assert_same_answer(original, compare(values, label=np.arange(100) % 3, **PCA_ONLY))


def test_rows_with_gaps_are_held_out_together_in_any_order(rng):
    values = np.round(linear_table(rng, 100))
    values[rng.random(values.shape) < 0.2] = np.nan
    order = rng.permutation(100)
    splits = zip(folds_of(values).splits, folds_of(values[order]).splits, strict=True)
    for (_, held_out), (_, shuffled_held_out) in splits:
        assert_array_equal(held_out, order[shuffled_held_out])


def test_a_network_scores_the_same_on_shuffled_and_labelled_rows(rng):
    values = curved_table(rng, 100)
    options = {"k": 2, "holdout": 0.3, **BRIEF_CONTEST}
    original = compare(values, **options)
    assert "masked" in set(original.results.model)
    shuffled = compare(rng.permutation(values), label=np.arange(100) % 3, **options)
    assert_same_answer(original, shuffled)


@pytest.mark.parametrize(("n_rows", "n_repetitions"), [(60, 3), (500, 2), (1000, 1)])
def test_a_small_table_has_other_folds_in_reserve(rng, n_rows, n_repetitions):
    cv = folds_of(linear_table(rng, n_rows))
    held_out = [test for _, test in cv.splits]
    assert len({frozenset(rows) for rows in held_out}) == 5 * n_repetitions
    for repetition in np.concatenate(held_out).reshape(n_repetitions, n_rows):
        assert_array_equal(np.sort(repetition), np.arange(n_rows))


@pytest.mark.parametrize(("n_rows", "n_splits"), [(40, 15), (300, 5)])
def test_only_a_close_call_is_scored_on_other_folds(rng, n_rows, n_splits):
    """A network that is barely trained ties with the linear model. Few rows cannot show that."""
    values = linear_table(rng, n_rows, columns=3, rank=1)
    result = compare(values, k=1, transform="none", **BRIEF_CONTEST)
    n_folds = result.results.groupby(["model", "k"]).fold.nunique()
    comparison = result._findings.verdict.comparison
    assert n_folds[comparison.challenger] == n_folds[comparison.reference] == n_splits
