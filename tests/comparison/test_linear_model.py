"""The components of the verdict's linear model."""

import numpy as np
import pytest
from known_tables import linear_table
from sklearn.preprocessing import scale

from pca2vae import FactorAnalysis, compare

NARROW_TABLES = [(100, 8, 1), (400, 10, 3), (2000, 20, 4)]  # rows, columns and rank
WIDE_TABLE = (300, 100, 5)


def component_variances(rng, rows, columns, rank):
    """Those of a model with three components to spare."""
    model = FactorAnalysis(rank + 3).fit(scale(linear_table(rng, rows, columns, rank)))
    return np.square(model.components_).sum(axis=1)


@pytest.mark.parametrize(("rows", "columns", "rank"), [WIDE_TABLE, *NARROW_TABLES])
def test_components_come_sorted_by_variance(rng, rows, columns, rank):
    assert (np.diff(component_variances(rng, rows, columns, rank)) <= 0).all()


@pytest.mark.parametrize(("rows", "columns", "rank"), [WIDE_TABLE, *NARROW_TABLES])
def test_components_of_pure_noise_are_zero(rng, rows, columns, rank):
    assert np.count_nonzero(component_variances(rng, rows, columns, rank)) == rank


@pytest.mark.parametrize(("rank", "largest_k_tried"), [(2, 4), (6, 16)])
def test_on_a_wide_table_the_search_ends_at_about_twice_the_rank(rng, rank, largest_k_tried):
    table = rng.normal(size=(60, rank)) @ rng.normal(size=(rank, 2100))
    table += rng.normal(size=table.shape)
    result = compare(table, models="pca", verdict_only=True, holdout=0.3, seeds=1)
    assert result.k == rank
    assert result.results.k.max() == largest_k_tried
