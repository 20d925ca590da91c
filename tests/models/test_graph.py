"""The graph autoencoder, and the command that predicts links with it."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import roc_auc_score
from torch.testing import assert_close

import pca2vae
from pca2vae import (
    GraphAutoencoder,
)
from pca2vae.models import graph


@pytest.fixture
def communities(rng):
    """Features that hint at four communities, and edges that stay inside them."""
    community = rng.integers(4, size=200)
    pairs = rng.integers(200, size=(5000, 2))
    same_community = community[pairs[:, 0]] == community[pairs[:, 1]]
    edges = np.unique(np.sort(pairs[same_community], axis=1), axis=0)
    features = np.eye(4, 8)[community] + 0.5 * rng.standard_normal((200, 8))
    return features, rng.permutation(edges)


def test_the_sparse_convolution_is_the_dense_formula():
    dense = torch.tensor([[1.0, 1, 0], [1, 1, 1], [0, 1, 1]])
    inverse_sqrt_degree = dense.sum(dim=1).rsqrt()
    expected = inverse_sqrt_degree[:, None] * dense * inverse_sqrt_degree
    edges = torch.tensor([[0, 1], [1, 2]])
    assert_close(graph.normalized_adjacency(edges, 3, torch.float32).to_dense(), expected)


@pytest.mark.parametrize("hidden", [(16,), ()])
def test_a_graph_model_predicts_edges_that_it_never_saw(communities, hidden, rng, tmp_path):
    X, edges = communities
    GraphAutoencoder(4, hidden).fit(X, edges=edges[100:]).save(tmp_path / "model")
    model = pca2vae.load(tmp_path / "model")
    scores = model.link_scores(np.vstack([edges[:100], rng.integers(200, size=(500, 2))]))
    assert roc_auc_score(np.arange(600) < 100, scores) > 0.8  # the best possible is 0.875
    assert_allclose(model.transform(X), model.codes_, atol=1e-6)
    assert_array_equal(model.link_scores(edges), model.link_scores(edges[:, ::-1]))
    with pytest.raises(ValueError, match="numbered from 0 to 199"):
        model.link_scores([[0, 200]])


def test_a_large_graph_needs_no_nodes_by_nodes_matrix(rng):
    nodes = 300_000  # as float32, such a matrix would take 360 GB
    X = rng.random((nodes, 2))
    edges = rng.integers(nodes, size=(1000, 2))
    model = GraphAutoencoder(2, hidden=(), epochs=1).fit(X, edges=edges)
    assert model.codes_.shape == (nodes, 2)


def test_links_reads_edges_by_name_and_finds_nothing_in_a_random_graph(cli, tmp_path, rng):
    names = np.array([f"n{number}" for number in range(300)])
    pd.DataFrame(rng.random((300, 4)), names).add_prefix("x").to_csv(tmp_path / "nodes.csv")
    edges = pd.DataFrame(names[rng.integers(300, size=(600, 2))], columns=["from", "to"])
    edges.to_csv(tmp_path / "edges.csv", index=False)
    command = ["links", tmp_path / "nodes.csv", tmp_path / "edges.csv", "--k", "2"]
    assert cli(*command, "--out", tmp_path / "out").error is None
    verdict = json.loads((tmp_path / "out/verdict.json").read_text())["verdict"]
    assert verdict in ("none", "undecided")
    edges.replace("n7", "nobody").to_csv(tmp_path / "edges.csv", index=False)
    assert '"nobody" is no row' in cli(*command).error


def test_self_loops_change_no_code(communities):
    X, edges = communities
    with_loops = np.vstack([edges, [[0, 0], [7, 7]]])
    model = GraphAutoencoder(4, (16,), epochs=2).fit(X, edges=with_loops)
    assert_array_equal(model.transform(X, with_loops), model.transform(X))
