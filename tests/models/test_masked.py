"""What the masked network is shown in training, and what is kept from it."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from pca2vae import MaskedAutoencoder
from pca2vae.models.common.factor_model import FactorModel, posterior_codes

N_FEATURES = 8


@pytest.fixture(params=[0, 0.02, 0.3], ids="{:.0%} missing".format)
def table(request, rng):
    values = rng.standard_normal((1001, 2)) @ rng.standard_normal((2, N_FEATURES))
    values += 0.3 * rng.standard_normal(values.shape)
    values[rng.random(values.shape) < request.param] = np.nan
    return torch.tensor(values).float()


@pytest.fixture
def model(table):
    return MaskedAutoencoder(2, hidden=[4], epochs=1).fit(table.numpy())


def draw(model, x):
    return model.draw(model.network_, x, torch.Generator().manual_seed(0))


def test_each_observed_value_is_either_masked_or_seen(model, table):
    *_, is_masked, is_seen = draw(model, table)
    assert set(is_masked.unique().tolist()) == set(is_seen.unique().tolist()) == {0, 1}
    assert torch.equal(is_masked + is_seen == 1, ~table.isnan())


def test_no_masked_value_reaches_the_encoder(model, table):
    z_linear, encoder_input, is_masked, _ = draw(model, table)
    other_z_linear, other_encoder_input, *_ = draw(model, table + 5 * is_masked)
    assert_allclose(other_z_linear, z_linear, atol=1e-6)
    assert_allclose(other_encoder_input, encoder_input, atol=1e-5)


def test_each_rows_linear_code_is_the_posterior_mean_given_what_it_was_shown(model, table):
    z_linear, _, _, is_seen = draw(model, table)
    network = model.network_
    arrays = [tensor.double().numpy() for tensor in (network.mean, network.loadings, network.noise)]
    shown = table.where(is_seen == 1, torch.nan).double().numpy()
    assert_allclose(z_linear, posterior_codes(shown, FactorModel(*arrays)), atol=1e-3)
