"""Which rows `compare` holds out."""

import warnings

import numpy as np
import pandas as pd
import pytest
from known_tables import PCA_ONLY, linear_table
from numpy.testing import assert_allclose

from pca2vae import compare
from pca2vae.comparison.verdict_json import verdict_record

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def test_near_copies_stay_on_one_side_whether_or_not_they_are_declared(rng):
    subject = rng.permutation(300) // 5
    values = rng.standard_normal((60, 8))[subject] + 0.02 * rng.standard_normal((300, 8))
    for given in ({}, {"group": subject}):
        result = compare(values, **PCA_ONLY, **given)
        assert result.verdict in ("none", "undecided")
        for train, test in result._findings.setup.cv.splits:
            assert not set(subject[train]) & set(subject[test])


def test_duplicates_stay_on_one_side_unless_they_are_just_common_answers(rng):
    twice = compare(np.tile(linear_table(rng, 50), (2, 1)), holdout=0.2, **PCA_ONLY)
    ((_, test),) = twice._findings.setup.cv.splits
    assert set(np.bincount(test % 50)) == {0, 2}
    answers = (rng.random((400, 1)) + 0.3 * rng.standard_normal((400, 3)) > 0.5).astype(float)
    assert verdict_record(compare(answers, **PCA_ONLY)._findings)["error"] < 0.85


def test_a_series_is_warned_of_and_with_a_time_is_tested_on_later_rows(rng):
    walk = pd.DataFrame(rng.standard_normal((300, 4)).cumsum(axis=0), columns=list("abcd"))
    with pytest.warns(UserWarning, match="--time COLUMN, --group COLUMN"):
        compare(walk, **PCA_ONLY)
    shuffled = walk.assign(when=pd.date_range("2024-01-01", periods=300)).sample(
        frac=1, random_state=0
    )
    result = compare(shuffled, time="when", **PCA_ONLY)
    assert "drift" in result.warnings[-1]
    for train, test in result._findings.setup.cv.splits:
        assert shuffled.when.iloc[train].max() < shuffled.when.iloc[test].min()
    with warnings.catch_warnings(action="error"):
        compare(linear_table(rng), time=np.arange(400), **PCA_ONLY)


def test_a_test_file_is_scored_and_never_fitted(rng):
    train, test = np.split(linear_table(rng), [300])
    result = compare(train, test=test + 0.1, **PCA_ONLY)
    assert set(result.results.query("split != 'train'").rows) == {100}
    assert_allclose(result.pipeline[0].preprocessing.mean, train.mean(axis=0))


def test_every_candidate_is_scored_on_every_fold(rng):
    values = linear_table(rng, 100, columns=20)
    trials = compare(values, label=values[:, 0] > 0, goal="predict", **PCA_ONLY).results
    assert set(trials.query("split == 'verdict'").groupby(["model", "k"]).fold.nunique()) == {5}
