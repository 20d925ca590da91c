"""The share of each row's nearest neighbours that a code keeps."""

import numpy as np
import pytest
from known_tables import PCA_ONLY, linear_table
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import scale

from pca2vae import PCA, compare
from pca2vae.apply.explain import share_of_neighbours_kept
from pca2vae.comparison.reporting import verdict_record
from pca2vae.data.prepared import prepare
from pca2vae.io import read
from pca2vae.metrics.scaled_model import ScaledModel


def ten_nearest(points):
    return NearestNeighbors(n_neighbors=10).fit(points).kneighbors(return_distance=False)


def test_the_reported_share_is_that_of_scikit_learns_neighbours(rng):
    values = linear_table(rng, 100)
    result = compare(values, **PCA_ONLY)
    pairs = zip(
        ten_nearest(scale(values)), ten_nearest(result.pipeline.transform(values)), strict=True
    )
    expected = np.mean([np.isin(of_code, of_row) for of_row, of_code in pairs])
    assert 0.5 < expected < 1
    assert verdict_record(result._findings)["neighbours_kept"] == pytest.approx(expected)
    assert f"10 nearest neighbours, {expected:.0%} are still" in repr(result)


def test_a_rotation_keeps_all_even_where_distances_tie(rng):
    data = prepare(read(rng.integers(2, size=(100, 4))), "files")
    assert share_of_neighbours_kept(ScaledModel(PCA(4).fit(data.train.X), data)) == 1


def test_a_few_rows_have_no_share(rng):
    assert "neighbours" not in repr(compare(linear_table(rng, 20), **PCA_ONLY))
