"""Fits in float64: against a plain implementation, and against other ways of rounding."""

import json
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from project import run
from sklearn.base import clone
from small_models import EVERY_NETWORK, fit, small_model
from torch import nn

import pca2vae
from pca2vae import VAE, Autoencoder

STEPS = 20
HIDDEN = (16, 8)
K = 3


def plain_layers(widths):
    layers = []
    for inputs, outputs in pairwise(widths):
        layers += [nn.Linear(inputs, outputs), nn.BatchNorm1d(outputs), nn.ReLU()]
    return layers


class Plain(nn.Module):
    """The paper's AE or VAE, with nothing of pca2vae in it."""

    def __init__(self, features, variational):
        super().__init__()
        self.body = nn.Sequential(*plain_layers([features, *HIDDEN]))
        self.mean = nn.Linear(HIDDEN[-1], K)
        last = nn.Linear(HIDDEN[0], features)
        self.decoder = nn.Sequential(*plain_layers([K, *HIDDEN[::-1]]), last)
        self.log_var = nn.Linear(HIDDEN[-1], K) if variational else None

    def terms(self, x, epsilon):
        hidden = self.body(x)
        mean = self.mean(hidden)
        if self.log_var is None:
            return [((self.decoder(mean) - x) ** 2).mean()]
        log_var = self.log_var(hidden)
        x_hat = self.decoder(mean + (log_var / 2).exp() * epsilon)
        kl = -0.5 * (1 + log_var - mean**2 - log_var.exp()).sum() / len(x)
        return [((x_hat - x) ** 2).sum() / len(x), kl]


@pytest.mark.parametrize("model_class", [Autoencoder, VAE])
def test_a_fit_equals_a_plain_one_from_the_same_weights_and_noise(model_class, X):
    first_weights, noise = [], []

    class Recorded(model_class):
        def initialize(self, network, *_):
            first_weights.extend(weights.detach().clone() for weights in network.parameters())

        def draw(self, *arguments):
            noise.append(super().draw(*arguments))
            return noise[-1]

    ours = Recorded(K, HIDDEN, epochs=STEPS, precision="float64").fit(X)

    plain = Plain(X.shape[1], variational=model_class is VAE).double()
    for weights, first in zip(plain.parameters(), first_weights, strict=True):
        weights.data = first
    optimizer = torch.optim.Adam(plain.parameters(), lr=0.001, weight_decay=0.00001)
    x = torch.tensor(X)
    history = []
    for drawn in noise:
        terms = plain.terms(x, *drawn or [None])
        optimizer.zero_grad()
        sum(terms).backward()
        optimizer.step()
        history.append([term.item() for term in terms])

    assert len(history) == STEPS
    assert_allclose(ours.history_, history, rtol=1e-9)
    with torch.no_grad():
        codes = plain.eval().mean(plain.body(x))
        assert_allclose(ours.transform(X), codes, atol=1e-9, rtol=0)
        assert_allclose(ours.inverse_transform(codes), plain.decoder(codes), atol=1e-9, rtol=0)


EVERY_FIT_IN_FLOAT64 = """
import json, numpy as np
from small_models import EVERY_NETWORK, fit, small_model
X = np.random.default_rng(0).standard_normal((60, 12))
models = [small_model(name, precision="float64", **settings) for name, settings in EVERY_NETWORK]
histories = [fit(model, X).history_.tolist() for model in models]
"""


def test_every_network_gives_the_same_numbers_without_vector_instructions():
    here = {}
    exec(EVERY_FIT_IN_FLOAT64, here)
    script = EVERY_FIT_IN_FLOAT64 + "print(json.dumps(histories))"
    variables = {"ATEN_CPU_CAPABILITY": "default", "OMP_NUM_THREADS": "2"}
    there = run(sys.executable, "-c", script, cwd=Path(__file__).parents[1], **variables).stdout
    for case, one, other in zip(EVERY_NETWORK, here["histories"], json.loads(there), strict=True):
        # A single step in float32 would leave a difference of about 1e-8.
        assert_allclose(one, other, rtol=1e-11, err_msg=str(case))


@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize(("name", "settings"), EVERY_NETWORK, ids=str)
def test_torchs_default_type_changes_nothing(name, settings, precision, X):
    model = small_model(name, precision=precision, **settings)
    expected = fit(clone(model), X).transform(X)
    torch.set_default_dtype(torch.float64)
    try:
        codes = fit(model, X).transform(X)
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)
    assert_allclose(codes, expected, atol=1e-12 if precision == "float64" else 1e-6, rtol=0)


def test_a_float64_model_is_saved_with_all_its_digits(X, tmp_path):
    model = VAE(hidden=(8,), epochs=3, precision="float64").fit(X)
    model.save(tmp_path / "model")
    loaded = pca2vae.load(tmp_path / "model")
    assert loaded.precision_ == "float64"
    assert_array_equal(loaded.transform(X), model.transform(X))
    assert loaded.transform(X.astype(np.float32)).dtype == np.float32


def test_compare_passes_the_precision_on_to_the_scaling_and_the_fits(X):
    seen = []

    class Probe(Autoencoder):
        def loss(self, network, x):
            seen.append(x.dtype == torch.float64 and not torch.equal(x, x.float().double()))
            return super().loss(network, x)

    options = {"goal": "compress", "k": 2, "seeds": 1, "holdout": 0.3, "precision": "float64"}
    pca2vae.compare(X, models=["pca", Probe(hidden=(4,), epochs=1)], **options)
    assert seen
    assert all(seen)
