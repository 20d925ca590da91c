"""The Bayesian, diffusion, recurrent and graph autoencoders, each against a known answer."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import roc_auc_score
from torch.distributions import MultivariateNormal, kl_divergence
from torch.testing import assert_close

import pca2vae
from pca2vae import (
    PCA,
    BayesianAutoencoder,
    DiffusionAutoencoder,
    GraphAutoencoder,
    RecurrentAutoencoder,
)
from pca2vae.models import bayesian, diffusion, graph


@pytest.mark.parametrize("correlated", [512, 0])
def test_the_weights_kl_and_noise_match_torch_distributions(correlated, monkeypatch, rng):
    monkeypatch.setattr(bayesian, "CORRELATED", correlated)
    layer = bayesian.BayesianLinear(4, 3, prior=1.5).double().requires_grad_(False)
    for parameter in layer.parameters():
        parameter.copy_(torch.tensor(rng.standard_normal(parameter.shape)))
    root = layer.prior * (layer.root() if correlated else layer.root().diag())
    prior = MultivariateNormal(torch.zeros(4).double(), 1.5**2 / 4 * torch.eye(4).double())
    assert_close(
        layer.kl(), kl_divergence(MultivariateNormal(layer.weight, scale_tril=root), prior).sum()
    )
    x = torch.tensor(rng.standard_normal((1, 4)))
    assert_close(
        (layer.noisy(x, torch.ones(1, 3)) - layer(x)).square(),
        (x @ root @ root.T @ x.T).expand(1, 3),
    )


def test_the_kl_is_shared_among_the_rows_and_unseen_rows_are_uncertain(X, rng):
    few, many = (
        BayesianAutoencoder(hidden=(8,), epochs=1, learning_rate=0).fit(np.tile(X, (n, 1)))
        for n in (1, 4)
    )
    assert few.history_[0, 1] == pytest.approx(4 * many.history_[0, 1])
    axes = rng.standard_normal((2, 12))
    known, new = np.split(
        rng.standard_normal((300, 2)) @ axes + 0.1 * rng.standard_normal((300, 12)), [250]
    )
    model = BayesianAutoencoder(2, (32,), steps=300).fit(known)
    both = np.vstack([new, rng.standard_normal((50, 12))])
    assert roc_auc_score(np.arange(100) >= 50, model.uncertainty(both)) > 0.9
    assert_allclose(model.uncertainty(both[:2]), model.uncertainty(both)[:2])


def test_the_schedule_runs_from_clean_to_noise_and_keeps_the_variance():
    signal, noise = diffusion.schedule(torch.linspace(0, 1, 11))
    assert_close(signal.square() + noise.square(), torch.ones(11))
    assert_close(torch.stack([signal[0], signal[-1]]), torch.tensor([1.0, 0.0]))
    assert (signal.diff() < 0).all()


def test_the_sampler_carries_noise_to_a_gaussian_whose_denoiser_is_known():
    mean, deviation = 2.0, 0.5

    def velocity(x, t):
        signal, noise = diffusion.schedule(t)
        pull = (x - signal * mean) / ((signal * deviation) ** 2 + noise**2)
        return signal * noise * pull - noise * (mean + signal * deviation**2 * pull)

    start = torch.linspace(-2, 2, 5).double()[:, None]
    gaps = [
        (diffusion.denoised(velocity, start, n) - mean - deviation * start).abs().max()
        for n in (10, 1000)
    ]
    assert gaps[1] < 0.002 < gaps[0]


def test_diffusion_decodes_repeatably_and_samples_what_the_code_leaves_out(rng):
    coin = rng.choice([-1.0, 1.0], 400)
    rows = np.column_stack([5 * rng.standard_normal(400), coin])
    model = DiffusionAutoencoder(1, (64, 64), 150, 100).fit(rows)
    codes = model.transform(rows)
    assert_allclose(
        model.inverse_transform(codes[:3]), model.inverse_transform(codes)[:3], atol=1e-9
    )
    drawn = model.sample(300, 0)[:, 1]
    assert np.median(np.abs(np.abs(drawn) - 1)) < 0.2  # heads or tails, where the mean is 0
    assert 0.3 < (drawn > 0).mean() < 0.7


def test_padding_changes_no_code_of_sequences_of_unequal_length(rng, tmp_path):
    sequences = [rng.standard_normal((steps, 2)) for steps in (3, 60, 17, 41, 8)]
    RecurrentAutoencoder(2, (8,), 2).fit(sequences).save(tmp_path / "model")
    model = pca2vae.load(tmp_path / "model")
    codes = model.transform(sequences)
    assert_allclose(np.vstack([model.transform([own]) for own in sequences]), codes, atol=1e-12)
    longer = np.pad(sequences[2], [(0, 80), (0, 0)], constant_values=np.nan)
    assert_allclose(model.transform(longer[None]), codes[2:3], atol=1e-12)
    assert model.inverse_transform(codes).shape == (5, 60, 2)
    assert_allclose(model.inverse_transform(codes, steps=7), model.inverse_transform(codes)[:, :7])


def test_a_recurrent_network_beats_pca_on_shifted_waves(rng):
    train, test = np.split(
        np.exp(-(((np.linspace(0, 1, 20) - rng.random((200, 1))) / 0.12) ** 2)), [150]
    )
    model = RecurrentAutoencoder(2, (24,), steps=200, learning_rate=0.02).fit(4 * train)
    assert -model.score(4 * test) < 0.3 * -PCA(2).fit(4 * train).score(4 * test)


def test_compare_takes_three_axes_for_sequences_only_when_told(cli, tmp_path, rng):
    np.save(tmp_path / "s.npy", rng.standard_normal((30, 10, 2)).cumsum(axis=1))
    options = [
        "--sequences",
        "--k",
        "2",
        "--seeds",
        "1",
        "--epochs",
        "1",
        "--models",
        "pca,recurrent",
    ]
    assert cli("compare", tmp_path / "s.npy", "--out", tmp_path / "out", *options).error is None
    path = tmp_path / "out/models/recurrent-k2-seed0.safetensors"
    assert pca2vae.load(path).channels_ == 2
    assert '"step 10, channel 2"' in cli("reconstruct", path, tmp_path / "s.npy").out


@pytest.fixture
def communities(rng):
    """Features that hint at four communities, and edges that stay inside them."""
    member, pairs = rng.integers(4, size=200), rng.integers(200, size=(5000, 2))
    edges = np.unique(np.sort(pairs[member[pairs[:, 0]] == member[pairs[:, 1]]], axis=1), axis=0)
    return np.eye(4, 8)[member] + 0.5 * rng.standard_normal((200, 8)), rng.permutation(edges)


def test_the_sparse_convolution_is_the_dense_formula():
    dense = torch.tensor([[1.0, 1, 0], [1, 1, 1], [0, 1, 1]])
    root = dense.sum(dim=1).rsqrt()
    assert_close(
        graph.normalized(torch.tensor([[0, 1], [1, 2]]), 3).to_dense(), root[:, None] * dense * root
    )


@pytest.mark.parametrize("hidden", [(16,), ()])
def test_a_graph_model_predicts_edges_that_it_never_saw(communities, hidden, rng, tmp_path):
    X, edges = communities
    GraphAutoencoder(4, hidden).fit(X, edges=edges[100:]).save(tmp_path / "model")
    model = pca2vae.load(tmp_path / "model")
    scores = model.link_scores(np.vstack([edges[:100], rng.integers(200, size=(500, 2))]))
    assert roc_auc_score(np.arange(600) < 100, scores) > 0.8  # 0.875 is the most there is
    assert_allclose(model.transform(X), model.codes_, atol=1e-6)
    assert_array_equal(model.link_scores(edges), model.link_scores(edges[:, ::-1]))
    with pytest.raises(ValueError, match="numbered from 0 to 199"):
        model.link_scores([[0, 200]])


def test_a_large_graph_needs_no_nodes_by_nodes_matrix(rng):
    nodes = 300_000  # as float32, such a matrix would take 360 GB
    model = GraphAutoencoder(2, (), 1).fit(
        rng.random((nodes, 2)), edges=rng.integers(nodes, size=(1000, 2))
    )
    assert model.codes_.shape == (nodes, 2)


def test_links_reads_edges_by_name_and_finds_nothing_in_a_random_graph(cli, tmp_path, rng):
    names = np.array([f"n{number}" for number in range(300)])
    pd.DataFrame(rng.random((300, 4)), names).add_prefix("x").to_csv(tmp_path / "nodes.csv")
    edges = pd.DataFrame(names[rng.integers(300, size=(600, 2))], columns=["from", "to"])
    edges.to_csv(tmp_path / "edges.csv", index=False)
    command = ["links", tmp_path / "nodes.csv", tmp_path / "edges.csv", "--k", "2"]
    assert cli(*command, "--out", tmp_path / "out").error is None
    assert json.loads((tmp_path / "out/verdict.json").read_text())["verdict"] in (
        "none",
        "undecided",
    )
    edges.replace("n7", "nobody").to_csv(tmp_path / "edges.csv", index=False)
    assert '"nobody" is no row' in cli(*command).error
