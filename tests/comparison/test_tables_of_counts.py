"""Counts of genes in cells, whose totals say nothing of the kind of cell."""

import numpy as np
import pytest
from known_tables import PCA_ONLY
from sklearn.metrics import silhouette_score

from pca2vae import compare

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

KINDS = np.arange(150) % 3


@pytest.fixture
def counts(rng):
    is_marker = rng.random((3, 40)) < 0.2
    rates = rng.lognormal(size=40) * np.where(is_marker, 4, 1)
    depths = rng.lognormal(1, 0.8, size=(len(KINDS), 1))
    counts = rng.poisson(depths * rates[KINDS])
    counts[:3, rates.max(axis=0).argmin()] = 99  # far above the rest of the rarest gene
    return counts


def test_scaled_as_counts_the_kinds_are_found_and_99_is_a_count(counts):
    result = compare(counts, scale="counts", k=2, **PCA_ONLY)
    assert silhouette_score(result.pipeline.transform(counts)[:, :2], KINDS) > 0.4
    assert [warning for warning in result.warnings if "99" in warning or "--scale" in warning] == []


def test_otherwise_the_totals_hide_the_kinds_and_the_scale_is_suggested(counts):
    result = compare(counts, transform="none", k=2, **PCA_ONLY)
    assert silhouette_score(result.pipeline.transform(counts)[:, :2], KINDS) < 0.4
    assert "--scale counts" in result.warnings[0]
