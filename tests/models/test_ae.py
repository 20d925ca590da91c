"""The paper's autoencoder."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy.linalg import subspace_angles

from pca2vae import PCA, VAE, Autoencoder


def test_the_default_network_is_the_papers():
    network = Autoencoder(10).build(2500)
    layers = [*network.encoder, *network.decoder]
    half = ["Linear", "BatchNorm1d", "ReLU"] * 3 + ["Linear"]
    expected_types = [*half, "Identity", *half]  # the code has no activation
    assert [type(layer).__name__ for layer in layers] == expected_types
    widths = [layer.out_features for layer in layers if isinstance(layer, torch.nn.Linear)]
    assert widths == [512, 256, 128, 10, 128, 256, 512, 2500]
    assert (Autoencoder().epochs, VAE().epochs, VAE().beta) == (300, 400, 1)


def test_a_linear_autoencoder_reaches_pcas_error_and_subspace(X):
    settings = {"epochs": 1500, "learning_rate": 0.01, "weight_decay": 0, "precision": "float32"}
    linear = Autoencoder(2, hidden=(), **settings).fit(X)
    pca = PCA(2).fit(X)
    directions = linear.inverse_transform(np.eye(2)) - linear.inverse_transform(np.zeros((1, 2)))
    assert linear.score(X) == pytest.approx(pca.score(X), rel=1e-3)
    assert np.degrees(subspace_angles(directions.T, pca.components_.T)).max() < 1


@pytest.mark.parametrize(("output", "low"), [("sigmoid", 0), ("tanh", -1)])
def test_a_squashed_output_stays_in_its_range_and_refuses_data_outside_it(output, low, X):
    model = Autoencoder(4, (32,), 200, output=output, learning_rate=0.01)
    with pytest.raises(ValueError, match=rf'output="{output}" needs data in \[{low}, 1\]'):
        model.fit(X)
    rows = low + (1 - low) * (X - X.min()) / np.ptp(X)
    assert -model.fit(rows).score(rows) < 0.3 * rows.var(axis=0).mean()
    far = model.inverse_transform(1000 * model.transform(rows))
    assert low <= far.min() < far.max() <= 1


def test_the_mixture_follows_the_codes_and_the_normal_does_not(rng):
    model = Autoencoder(1, hidden=(), epochs=400, learning_rate=0.05, precision="float32")
    clusters = np.repeat([[-20.0], [20.0]], 50, axis=0) + rng.standard_normal((100, 1))
    model.fit(clusters)
    assert_allclose(np.abs(model.sample(200, 0)), 20, atol=5)
    assert np.abs(model.sample(200, 0, prior="normal")).mean() < 5
