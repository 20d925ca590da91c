"""Which K the search tries, and which fits it spares."""

import numpy as np
from known_tables import linear_table

import pca2vae
from pca2vae.comparison.losses import Candidate


def test_on_one_split_the_linear_model_is_fitted_once_and_counts_for_every_seed(rng):
    table = linear_table(rng, 200, columns=6, rank=2)
    result = pca2vae.compare(table, holdout=0.3, seeds=3, epochs=1, verdict_only=True)
    assert result.results.query("model == 'ppca'").k.is_unique
    by_seed = result._findings.losses.table(Candidate("ppca", 2))
    np.testing.assert_array_equal(by_seed, np.tile(by_seed[0], (3, 1)))


def test_a_compact_network_is_tried_even_if_the_large_one_gains_nothing(rng):
    table = linear_table(rng, 200, columns=12, rank=4)
    result = pca2vae.compare(table, epochs=1, verdict_only=True)
    assert (result.verdict, result.k) == ("pca", 4)
    assert set(result.results.query("model == 'masked'").k) == {2, 4, 11}
