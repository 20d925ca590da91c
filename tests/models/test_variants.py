"""Each regularized autoencoder has the property that defines it, against the plain one."""

import numpy as np
import pytest
import torch
from sklearn.neighbors import NearestNeighbors

import pca2vae
from pca2vae import Autoencoder
from pca2vae.models.contractive import encode_with_vector_jacobian

SETTINGS = {"n_components": 12, "hidden": (64,), "epochs": 200, "learning_rate": 0.01}


@pytest.fixture(scope="module")
def plain(digits):
    return Autoencoder(**SETTINGS).fit(digits)


def jacobians(model, rows):
    encode = model.network_.encode
    return torch.stack(
        [torch.autograd.functional.jacobian(encode, torch.tensor(x[None]))[0, :, 0] for x in rows]
    )


def test_sparse_has_more_inactive_units(digits):
    def inactive(model):
        return (model.fit_transform(digits) == 0).mean()

    sparse = inactive(pca2vae.SparseAutoencoder(**SETTINGS, strength=0.5))
    assert sparse > inactive(Autoencoder(**SETTINGS, code_activation="relu")) + 0.1
    assert sparse > inactive(pca2vae.SparseAutoencoder(**SETTINGS, strength=0)) + 0.1


def test_contractive_has_a_smaller_jacobian(digits, plain):
    def size(model):  # per unit of the code's spread, so that a smaller code alone does not count
        spread = torch.tensor(model.transform(digits).std(axis=0))
        return (jacobians(model, digits[:20]) / spread[:, None]).square().mean()

    assert size(pca2vae.ContractiveAutoencoder(**SETTINGS).fit(digits)) < 0.7 * size(plain)


@pytest.mark.parametrize("batch_norm", ["before", "after", "none"])
def test_the_contractive_penalty_is_autograds_jacobian(digits, batch_norm):
    settings = {"hidden": (16, 8), "epochs": 5, "batch_norm": batch_norm}
    model = pca2vae.ContractiveAutoencoder(2, **settings).fit(digits)
    x = torch.tensor(digits[:5])
    signs = torch.tensor([[1.0, 1.0], [1.0, -1.0]])  # all there are, up to the overall sign
    penalty = torch.stack(
        [model.loss(model.network_, x, v.expand(5, 2))["jacobian"] for v in signs]
    ).mean()
    torch.testing.assert_close(penalty, jacobians(model, digits[:5]).square().sum() / (5 * 2))


def test_the_contractive_penalty_follows_the_units_that_dropout_keeps(digits):
    model = pca2vae.ContractiveAutoencoder(2, hidden=(16,), batch_norm="none", dropout=0.5)
    encoder = model.build(digits.shape[1]).encoder[:-2]  # without the code's own BatchNorm
    x = torch.tensor(digits[:5], requires_grad=True)
    z, v_jacobian = encode_with_vector_jacobian(encoder, x, torch.ones(5, 2))
    torch.testing.assert_close(v_jacobian, *torch.autograd.grad(z.sum(), x))


def test_laplacian_keeps_neighbours_closer(digits, plain):
    nearest = NearestNeighbors(n_neighbors=5).fit(digits).kneighbors(return_distance=False)

    def distance(model):
        codes = model.transform(digits)
        codes /= codes.std(axis=0)
        return np.square(codes[:, None] - codes[nearest]).mean()

    laplacian = pca2vae.LaplacianAutoencoder(**SETTINGS, strength=0.5).fit(digits)
    assert distance(laplacian) < 0.8 * distance(plain)


def test_denoising_has_lower_error_from_noisy_input(digits, plain, rng):
    noisy = digits + rng.standard_normal(digits.shape)

    def error(model):
        return np.square(model.inverse_transform(model.transform(noisy)) - digits).mean()

    denoising = pca2vae.DenoisingAutoencoder(**SETTINGS, noise=1.0).fit(digits)
    assert error(denoising) < 0.85 * error(plain)
