"""Metrics of link prediction."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from pca2vae.metrics.links import misranked_share, sample_non_edges


def test_the_mean_misranked_share_is_one_minus_the_auc_even_with_ties(rng):
    edge_scores = rng.integers(2, 8, 40)
    non_edge_scores = rng.integers(0, 6, 70)
    is_edge = np.arange(110) < 40
    auc = roc_auc_score(is_edge, np.concatenate([edge_scores, non_edge_scores]))
    assert misranked_share(edge_scores, non_edge_scores).mean() == pytest.approx(1 - auc)


def test_non_edges_are_the_unconnected_pairs_of_different_nodes(rng):
    path_graph = np.array([[0, 1], [1, 2], [2, 3]])
    non_edges = sample_non_edges(path_graph, 4, rng)
    assert np.unique(non_edges, axis=0).tolist() == [[0, 2], [0, 3], [1, 3]]
