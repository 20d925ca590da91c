"""With a time, a model must add to what a column's last known value says."""

import numpy as np
import pytest
from known_tables import CONTEST, PCA_ONLY
from numpy import nan
from numpy.testing import assert_array_equal

from pca2vae import compare
from pca2vae.comparison.reporting import verdict_record
from pca2vae.comparison.structure import last_known_values

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

N_STEPS = 300


def random_walks(rng, n_walks):
    return rng.standard_normal((N_STEPS, n_walks)).cumsum(axis=0)


def test_unrelated_random_walks_are_not_to_be_reduced(rng):
    result = compare(random_walks(rng, 4), time=np.arange(N_STEPS), **CONTEST)
    assert result.verdict == "none"
    assert "the last known value" in repr(result)


def test_walks_that_share_their_steps_are_reduced_to_their_rank(rng):
    values = random_walks(rng, 2) @ rng.standard_normal((2, 10))
    values += 0.2 * rng.standard_normal(values.shape)
    result = compare(values, time=np.arange(N_STEPS), **PCA_ONLY)
    record = verdict_record(result._findings)
    assert (result.k, record["winner"]) == (2, "ppca")
    assert record["error"] < 0.3 * record["baseline_error"]


def test_with_groups_each_series_has_its_own_last_value(rng):
    # Three series take turns. Only within a series is the last value a good prediction.
    values = random_walks(rng, 3 * 4).reshape(-1, 4)
    time, group = np.divmod(np.arange(len(values)), 3)
    findings = compare(values, time=time, group=group, **PCA_ONLY)._findings
    assert verdict_record(findings)["baseline_error"] < 0.05
    for train, test in findings.setup.cv.splits:
        assert time[train].max() < time[test].min()


@pytest.mark.parametrize(
    ("groups", "expected"),
    [
        (None, [[3, 20], [nan, nan], [4, 40], [1, 10], [1, 20]]),
        (np.array(list("aabba")), [[3, 10], [nan, nan], [nan, 20], [nan, nan], [1, 10]]),
    ],
)
def test_the_last_known_value_skips_gaps_and_stays_within_its_group(groups, expected):
    times = np.array([4, 1, 5, 2, 3])
    X = np.array([[4, 40], [1, 10], [5, 50], [nan, 20], [3, nan]])
    assert_array_equal(last_known_values(X, times, groups), expected)
