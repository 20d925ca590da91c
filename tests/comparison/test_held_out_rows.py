"""Which rows `compare` holds out."""

import warnings

import numpy as np
import pandas as pd
import pytest
from known_tables import PCA_ONLY, linear_table
from numpy.testing import assert_allclose

from pca2vae import compare
from pca2vae.comparison.evaluation_setup import set_up_evaluation
from pca2vae.comparison.reporting import verdict_record
from pca2vae.comparison.settings import CompareSettings
from pca2vae.io import read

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
    with pytest.warns(UserWarning, match="--time COLUMN"):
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


def panel(rng, n_subjects=30):
    """Eight measurements of each subject, which differ less than subjects do."""
    subject = np.repeat(np.arange(n_subjects), 8)
    values = linear_table(rng, n_subjects, 6)[subject] + 0.5 * rng.normal(size=(len(subject), 6))
    return pd.DataFrame(values).add_prefix("x"), subject


def hints(frame, **options):
    settings = CompareSettings(transform="none", **options)
    return set_up_evaluation(read(frame, **settings.reading), settings).warnings


@pytest.mark.parametrize("as_text", [False, True])
def test_the_hint_to_name_the_subjects_is_the_same_in_any_order(rng, as_text):
    frame, subject = panel(rng)
    frame["who"] = [f"subject {number}" for number in subject] if as_text else subject
    (hint,) = hints(frame)
    assert 'agree in "who"' in hint
    assert "--group" in hint
    assert hints(frame.sample(frac=1, random_state=0)) == [hint]
    assert "the label" in hints(frame, label="who")[0]
    assert hints(frame, group="who") == []


def test_neither_an_age_nor_a_few_classes_are_taken_for_subjects(rng):
    age = rng.integers(20, 60, 400)
    values = age[:, None] + rng.normal(0, 3, (400, 4))
    assert hints(pd.DataFrame(values).assign(age=age, decade=(age // 10).astype(str))) == []


def test_a_test_file_is_scored_and_never_fitted(rng):
    train, test = np.split(linear_table(rng), [300])
    result = compare(train, test=test + 0.1, **PCA_ONLY)
    assert set(result.results.query("split != 'train'").rows) == {100}
    assert_allclose(result.pipeline[0].preprocessing.mean, train.mean(axis=0))


def test_every_candidate_is_scored_on_every_fold(rng):
    values = linear_table(rng, 100, columns=20)
    trials = compare(values, label=values[:, 0] > 0, goal="predict", **PCA_ONLY).results
    assert set(trials.query("split == 'verdict'").groupby(["model", "k"]).fold.nunique()) == {5}
