"""Column transforms, counts and nearly constant columns, as the preprocessing applies them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from pca2vae.data.preprocessing import Preprocessing
from pca2vae.data.ranges import ColumnRanges
from pca2vae.data.schema import Schema
from pca2vae.data.transforms import TRANSFORMS, Log, NormalScores, candidate_transforms
from pca2vae.errors import UserError

MIXED = Schema(("kind", "price", "size"), levels=(("a", "b", "c"), (), ()))
NUMBERS = Schema(("a", "b", "c"))


@pytest.fixture
def values(rng):
    return np.column_stack([rng.integers(3, size=200), rng.lognormal(size=(200, 2))])


def test_the_log_of_counts_is_log1p():
    counts = np.array([0.0, 1, 1, 2, 7, 30])
    assert_allclose(Log.fit(counts).forward(counts), np.log1p(counts))


def test_normal_scores_are_the_normal_quantiles_of_the_ranks(rng):
    column = rng.lognormal(size=60).round(1)  # with ties
    expected = stats.norm.ppf((stats.rankdata(column) - 0.5) / 60)
    assert_allclose(NormalScores.fit(column).forward(column), expected, atol=1e-9)


@pytest.mark.parametrize("name", TRANSFORMS)
def test_a_transform_increases_and_can_be_undone_also_outside_the_training_range(name, rng):
    transform = TRANSFORMS[name].fit(rng.lognormal(size=300))
    grid = np.linspace(-50, 500, 999)
    assert (np.diff(transform.forward(grid)) > 0).all()
    assert_allclose(transform.inverse(transform.forward(grid)), grid, atol=1e-6)


def test_a_transformed_column_is_standardized_and_comes_back_from_a_file(values):
    fitted = Preprocessing.fit_standardizer(
        values, MIXED, transforms={1: "log", 2: "normal scores"}
    )
    stored = Preprocessing.from_arrays(fitted.arrays(), MIXED, True)
    X = stored.transform(values)
    assert_array_equal(X, fitted.transform(values))
    assert_allclose(X[:, 3], stats.zscore(np.log(values[:, 1])), atol=1e-6)
    assert_allclose(stored.inverse_transform(X), values, rtol=1e-5)
    assert_array_equal(stored.ranges.maximum, values.max(axis=0))


def test_rows_convert_between_maps_with_different_transforms(values):
    plain = Preprocessing.fit_standardizer(values, MIXED)
    logged = Preprocessing.fit_standardizer(values, MIXED, transforms={1: "log"})
    converted = logged.convert(plain.transform(values), plain)
    assert_allclose(converted, logged.transform(values), atol=1e-4)


def test_a_refit_keeps_the_recipe_and_nothing_of_the_first_rows(values):
    first = Preprocessing.fit_standardizer(values[:100], MIXED, transforms={1: "log"})
    X = first.refit(values[100:], MIXED).transform(values[100:])
    assert_allclose(X[:, 3], stats.zscore(np.log(values[100:, 1])), atol=1e-6)


def test_the_log_is_offered_first_and_for_the_skewed_column_alone(rng):
    table = np.column_stack([rng.normal(size=500), rng.lognormal(size=500), np.arange(500) % 2])
    assert candidate_transforms(table, NUMBERS)[0] == {1: "log"}


def test_counts_do_not_depend_on_a_rows_total(rng):
    counts = rng.poisson(20, (50, 3)).astype(float)
    fitted = Preprocessing.fit_standardizer(counts, NUMBERS, "counts")
    X = fitted.transform(counts)
    assert_allclose(fitted.transform(7 * counts), X, atol=1e-6)
    assert_allclose(fitted.inverse_transform(X) * fitted.size_factors(counts), counts, atol=1e-4)
    with pytest.raises(UserError, match="-1 is negative"):
        fitted.transform(-np.ones((1, 3)))


def test_a_column_that_is_seldom_lit_gets_a_share_of_the_variance(rng):
    rows = np.arange(1000)
    table = np.column_stack([rng.normal(size=1000), rows < 300, rows < 10])
    fitted = Preprocessing.fit_standardizer(table, NUMBERS, damp_nearly_constant=True)
    assert_allclose(fitted.transform(table).var(axis=0), [1, 1, 0.1], rtol=1e-4)


def test_the_nearest_possible_value_is_in_range_and_whole_where_the_column_is():
    ranges = ColumnRanges.of(np.array([[0, 0.5], [3, np.nan], [1, 2.5]]))
    made_up = np.array([[-0.4, 9], [1.6, 1.6], [np.nan, 0]])
    assert_array_equal(ranges.nearest_possible(made_up), [[0, 2.5], [2, 1.6], [np.nan, 0.5]])
