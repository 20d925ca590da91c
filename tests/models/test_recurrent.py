"""The recurrent autoencoder, on sequences of equal and unequal lengths."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

import pca2vae
from pca2vae import (
    PCA,
    RecurrentAutoencoder,
)
from pca2vae.models.recurrent import RecurrentNetwork


def test_padding_changes_no_code_of_sequences_of_unequal_length(rng, tmp_path):
    sequences = [rng.standard_normal((steps, 2)) for steps in (3, 60, 17, 41, 8)]
    RecurrentAutoencoder(2, hidden=(8,), epochs=2).fit(sequences).save(tmp_path / "model")
    model = pca2vae.load(tmp_path / "model")
    codes = model.transform(sequences)
    one_by_one = np.vstack([model.transform([sequence]) for sequence in sequences])
    assert_allclose(one_by_one, codes, atol=1e-12)
    longer = np.pad(sequences[2], [(0, 80), (0, 0)], constant_values=np.nan)
    assert_allclose(model.transform(longer[None]), codes[2:3], atol=1e-12)
    assert model.inverse_transform(codes).shape == (5, 60, 2)
    assert_allclose(model.inverse_transform(codes, steps=7), model.inverse_transform(codes)[:, :7])


def test_a_recurrent_network_beats_pca_on_shifted_waves(rng):
    peak_times = rng.random((200, 1))
    waves = 4 * np.exp(-(((np.linspace(0, 1, 20) - peak_times) / 0.12) ** 2))
    train, test = np.split(waves, [150])
    model = RecurrentAutoencoder(2, (24,), steps=200, learning_rate=0.02).fit(train)
    pca_error = -PCA(2).fit(train).score(test)
    assert -model.score(test) < 0.3 * pca_error


@pytest.mark.usefixtures("blank_figures")
def test_compare_takes_three_axes_for_sequences_only_when_told(cli, tmp_path, rng):
    np.save(tmp_path / "s.npy", rng.standard_normal((30, 10, 2)).cumsum(axis=1))
    options = ["--sequences", "--k", 2, "--seeds", 1, "--epochs", 1, "--models", "pca,recurrent"]
    assert cli("compare", tmp_path / "s.npy", "--out", tmp_path / "out", *options).error is None
    path = tmp_path / "out/models/recurrent-k2-seed0.safetensors"
    assert pca2vae.load(path).channels_ == 2
    assert '"step 10, channel 2"' in cli("reconstruct", path, tmp_path / "s.npy").out


def test_the_grus_are_kept_out_of_cudas_autocast():
    """There they would run in float16. torch keeps the switch even where there is no CUDA."""
    network = RecurrentNetwork(features=6, channels=1, k=2, hidden=[4])
    autocast_was_on = []
    for layer in (network.encoder, network.to_code, network.decoder):
        layer.register_forward_pre_hook(
            lambda *_: autocast_was_on.append(torch.is_autocast_enabled("cuda"))
        )
    torch.set_autocast_enabled("cuda", True)
    try:
        network.decode(network.encode(torch.ones(3, 6)))
    finally:
        torch.set_autocast_enabled("cuda", False)
    assert autocast_was_on == [False, True, False]
