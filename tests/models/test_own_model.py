"""A model of one's own is a subclass of any network, and uses only exported names."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from small_models import NETWORKS, fit, small_model

import pca2vae


class CapacityVAE(pca2vae.VAE):
    """Holds the KL near a set number of nats."""

    capacity: float = 3.0

    def loss(self, network, x, epsilon):
        terms = super().loss(network, x, epsilon)
        excess = (terms["kl"] - self.capacity).abs()
        return terms | {"loss": terms["reconstruction"] + self.beta * excess, "excess": excess}


class TanhAutoencoder(pca2vae.NeuralModel):
    def build(self, features):
        encoder = torch.nn.Sequential(torch.nn.Linear(features, self.n_components), torch.nn.Tanh())
        return pca2vae.Network(encoder, torch.nn.Linear(self.n_components, features))

    def loss(self, network, x):
        return {"loss": network.likelihood.loss(network.decoder(network.encode(x)), x)}


def test_a_new_setting_and_a_new_term_are_used_recorded_and_saved(X, tmp_path):
    model = CapacityVAE(hidden=(16,), learning_rate=0.01, epochs=200, beta=20, capacity=5.0)
    clone(model).fit(X).save(tmp_path / "model")
    loaded = pca2vae.load(tmp_path / "model")
    assert (type(loaded), loaded.capacity) == (CapacityVAE, 5.0)
    assert loaded.terms_ == ("reconstruction", "kl", "excess")
    _, kl, excess = loaded.history_.T
    assert kl[-20:].mean() == pytest.approx(5, abs=0.2)
    assert_allclose(excess, np.abs(kl - 5), atol=1e-5)


@pytest.mark.parametrize("name", NETWORKS)
def test_the_loss_of_a_subclass_of_any_network_is_the_one_that_trains(name, X):
    parent = small_model(name, validation_fraction=0, weight_decay=0)

    class Frozen(type(parent)):
        def loss(self, network, *batch):
            terms = super().loss(network, *batch)
            return terms | {"loss": 0 * terms["loss"], "one": torch.ones(())}

    def weights(model):
        return torch.cat([tensor.flatten() for tensor in fit(model, X).network_.parameters()])

    frozen = Frozen(**parent.get_params())
    untrained = weights(clone(parent).set_params(learning_rate=0))
    assert torch.equal(weights(frozen), untrained)
    assert not torch.equal(weights(parent), untrained)
    assert frozen.terms_ == (*parent.terms_, "one")
    assert_array_equal(frozen.history_[:, -1], 1)


def test_a_network_of_ones_own_takes_categories_and_gaps_in_compare(X):
    table = pd.DataFrame(X[:, :4]).add_prefix("x").assign(kind=["a", "b", "c"] * 20)
    table.loc[::7, "x1"] = np.nan
    model = TanhAutoencoder(epochs=60, learning_rate=0.05)
    options = {"goal": "compress", "k": 3, "seeds": 1, "holdout": 0.3}
    results = pca2vae.compare(table, models=[model], **options).results
    (scores,) = results.query("model == 'TanhAutoencoder' and split == 'train'").itertuples()
    assert scores.mse < 0.5 * scores.mse_of_mean


def test_a_loss_without_terms_is_recorded_itself(X):
    assert TanhAutoencoder(epochs=2).fit(X).terms_ == ("loss",)


def test_a_new_default_needs_no_type():
    class Strict(pca2vae.VAE):
        beta = 4

    assert Strict().beta == 4
    assert Strict(5, beta=2).get_params() == pca2vae.VAE(5, beta=2).get_params()


@pytest.mark.parametrize(
    "returned", [lambda e: e, lambda e: {"error": e}, lambda e: {"loss": e.expand(2)}]
)
def test_a_loss_of_another_form_is_refused(returned, X):
    class Wrong(pca2vae.Autoencoder):
        def loss(self, network, x):
            return returned(super().loss(network, x)["loss"])

    with pytest.raises(pca2vae.UserError, match=r"Wrong\.loss must return a dict"):
        Wrong(hidden=(), epochs=1).fit(X)


@pytest.mark.parametrize(
    ("parent", "name"), [(pca2vae.PCA, "loss"), (pca2vae.VAE, "_network_class")]
)
def test_what_would_be_ignored_is_refused(parent, name):
    with pytest.raises(TypeError, match=name):
        type("Mine", (parent,), {name: torch.nn.Module})


def test_a_plain_fit_runs_at_most_ten_of_our_files(X):
    package = Path(pca2vae.__file__).parent
    model = pca2vae.VAE(hidden=(4,), epochs=2)
    files = set()
    sys.setprofile(lambda frame, *_: files.add(frame.f_code.co_filename))
    try:
        model.fit(X)
    finally:
        sys.setprofile(None)
    ours = {Path(file).name for file in files if Path(file).is_relative_to(package)}
    assert {"vae.py", "loop.py"} <= ours
    assert len(ours) <= 10, ours
