"""Each variant has the property that defines it, against the plain autoencoder."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from sklearn.neighbors import NearestNeighbors

import pca2vae
from pca2vae import PCA, AugmentedPCA, Autoencoder, BestAutoencoder
from pca2vae.data.preprocessing import Preprocessing
from pca2vae.data.schema import Schema
from pca2vae.models.images.shape import Averaging
from pca2vae.models.images.warp import SHIFT, Warp, blended

SETTINGS = {"n_components": 12, "hidden": (64,), "epochs": 200, "learning_rate": 0.01}


@pytest.fixture(scope="module")
def plain(digits):
    return Autoencoder(**SETTINGS).fit(digits)


def jacobians(model, rows):
    encode = model.network_.encode
    return torch.stack(
        [torch.autograd.functional.jacobian(encode, torch.tensor(x[None]))[0, :, 0] for x in rows]
    )


def blobs(rng, count, side=12, spread=2.0):
    """A bright spot that moves: two numbers to a network, many to PCA."""
    centres = side / 2 + rng.uniform(-spread, spread, (count, 2, 1, 1))
    return np.exp(-((np.mgrid[:side, :side] - centres) ** 2).sum(axis=1) / 4).reshape(count, -1)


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
        [model.network_.loss(x, v.expand(5, 2)).named["jacobian"] for v in signs]
    ).mean()
    torch.testing.assert_close(penalty, jacobians(model, digits[:5]).square().sum() / (5 * 2))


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


def test_convolutions_learn_a_moving_spot_with_fewer_weights(rng):
    train, test = 4 * blobs(rng, 128), 4 * blobs(rng, 50)
    model = pca2vae.ConvolutionalAutoencoder(2, (8, 16), 40, image_shape=(12, 12))
    assert -model.set_params(learning_rate=0.01).fit(train).score(test) < 0.5 * -PCA(2).fit(
        train
    ).score(test)
    counts = [sum(p.numel() for p in m._network(144).parameters()) for m in (model, Autoencoder())]
    assert counts[0] < counts[1] / 10


@pytest.mark.parametrize("shape", [(1, 5), (7, 13, 1), (10, 3, 3), (70, 9, 3)])
@pytest.mark.parametrize("kind", [pca2vae.ConvolutionalAutoencoder, BestAutoencoder])
def test_image_models_take_any_size_grey_or_colour(kind, shape, rng):
    rows = rng.standard_normal((6, np.prod(shape)))
    model = kind(epochs=1, image_shape=shape).fit(rows)
    assert model.inverse_transform(model.transform(rows[:1])).shape == (1, rows.shape[1])


@pytest.mark.parametrize("kind", [pca2vae.ConvolutionalAutoencoder, AugmentedPCA])
def test_image_models_refuse_a_table(kind, X):
    with pytest.raises(ValueError, match="needs images"):
        kind().fit(X)
    with pytest.raises(ValueError, match="12 values in all"):
        kind(image_shape=(5, 5)).fit(X)


@pytest.mark.parametrize("size", [(13, 13), (28, 9)])
def test_averaging_is_torchs_adaptive_pooling(size, rng):
    x = torch.tensor(rng.standard_normal((2, 3, *size)), dtype=torch.float32)
    torch.testing.assert_close(Averaging((8, 8))(x), torch.nn.AdaptiveAvgPool2d((8, 8))(x))


def test_augmentation_moves_pixels_in_their_own_units(rng):
    images = rng.uniform(0, 255, (50, 4, 6, 3)) * np.arange(1, 7)[:, None] ** 0.1
    preprocessing = Preprocessing.fit_standardizer(images.reshape(50, -1), Schema())
    X, warp = preprocessing.transform(images.reshape(50, -1)), Warp((4, 6, 3))
    warp.adapt(X, preprocessing)

    def moved(uniform, strength):
        rows = warp.augment(torch.tensor(X), torch.tensor([uniform] * 50), strength, mirror=True)
        return preprocessing.inverse_transform(rows.numpy()).reshape(images.shape)

    assert_allclose(moved([0.5, 0.5, 0.5, 0.5, 0.0], 1), images[:, :, ::-1], atol=0.01)
    one_pixel = moved([0.5, 0.5, 1.0, 0.5, 1.0], 1 / 6 / SHIFT)
    assert_allclose(one_pixel[:, :, :-1], images[:, :, 1:], atol=0.01)


def test_a_displacement_is_damped_on_nearly_blank_pixels():
    deviations = np.array([0, 1, 40, 100, 30], np.float32)
    images = np.outer([-1, 1], deviations).astype(np.float32)
    preprocessing = Preprocessing.fit_standardizer(images, Schema())
    warp = Warp((1, 5, 1))
    warp.adapt(preprocessing.transform(images), preprocessing)
    from_the_right = torch.tensor([2 / 5, 0]).view(1, 2, 1, 1)
    rows = warp.displace(torch.tensor([[0.0, 0, 0.05, 0.4, 1]]), from_the_right)
    # The second pixel takes 1/25 of its neighbour's 2 units; the louder ones take all.
    assert_allclose(preprocessing.inverse_transform(rows.numpy()), [[0, 0.08, 40, 30, 30]], 1e-4)


def test_augmented_pca_mirrors_only_where_that_helps(rng):
    def chosen(basis):
        rows = rng.standard_normal((8, len(basis))) @ basis.reshape(len(basis), -1)
        model = AugmentedPCA(len(basis), image_shape=(6, 6), strengths=(), mirror=True)
        return model.fit(rows).mirror_

    patterns = rng.standard_normal((4, 6, 6))
    assert chosen(np.concatenate([patterns, patterns[:, :, ::-1]]))
    assert not chosen(patterns[:3])


@pytest.mark.parametrize("images", [{}, {"image_shape": (8, 8), "augment": 0}], ids=str)
def test_best_begins_as_pca(digits, images):
    model = BestAutoencoder(
        5, epochs=1, learning_rate=0, refine_steps=0, validation_fraction=0, **images
    ).fit(digits)
    assert model.score(digits) == pytest.approx(PCA(5).fit(digits).score(digits), rel=1e-5)


def test_dense_best_does_not_start_from_its_early_stopping_rows(rng):
    noise = rng.standard_normal((20, 30))
    start = BestAutoencoder(16, epochs=1, learning_rate=0, refine_steps=0).fit(noise)
    errors = np.square(start.inverse_transform(start.transform(noise)) - noise).mean(axis=1)
    assert (errors > 1e-6).sum() == 3  # 16 axes hold the other 17 rows exactly


def test_best_beats_pca_on_unseen_images_and_refining_never_hurts(rng):
    train, test = 4 * blobs(rng, 128), 4 * blobs(rng, 30)
    model = BestAutoencoder(2, steps=120, image_shape=(12, 12), refine_steps=10).fit(train)

    def errors():
        return np.square(model.inverse_transform(model.transform(test)) - test).mean(axis=1)

    refined = errors()
    model.set_params(refine_steps=0)
    assert (refined <= errors() + 1e-12).all()
    assert refined.mean() < errors().mean() < 0.5 * -PCA(2).fit(train).score(test)


def test_best_reports_divergence_on_images(rng):
    with pytest.raises(ValueError, match="stopped being finite"):
        BestAutoencoder(image_shape=(12, 12), steps=30, learning_rate=1e30).fit(blobs(rng, 40))


def test_blending_takes_parts_of_another_image_and_nothing_else():
    x = torch.arange(3.0)[:, None].expand(3, 4)
    field = torch.tensor([-50, 0.5, 50, 50]).expand(3, 4)
    assert blended(x, field, 1)[1].tolist() == [1, 0.5, 0, 0]
    colour = np.random.default_rng(0).random((8, 4 * 5 * 3))
    plain, mixed = (
        BestAutoencoder(image_shape=(4, 5, 3), epochs=1, blend=b).fit(colour) for b in (0, 1)
    )
    assert plain.history_[0, 0] != mixed.history_[0, 0]
