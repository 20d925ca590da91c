"""The components of the verdict's linear model."""

import numpy as np
import pytest
from known_tables import linear_table

from pca2vae import FactorAnalysis


@pytest.mark.parametrize(
    ("rows", "columns", "rank"), [(100, 8, 1), (400, 10, 3), (2000, 20, 4), (60, 100, 2)]
)
def test_components_come_sorted_by_variance_and_those_of_noise_are_zero(rng, rows, columns, rank):
    X = linear_table(rng, rows, columns, rank)
    model = FactorAnalysis(rank + 3).fit((X - X.mean(axis=0)) / X.std(axis=0))
    variances = np.square(model.components_).sum(axis=1)
    assert (np.diff(variances) <= 0).all()
    assert np.count_nonzero(variances) == rank
