"""The models of images: the convolutional autoencoder, AugmentedPCA and BestAutoencoder."""

import numpy as np
import pytest
import torch

import pca2vae
from pca2vae import PCA, AugmentedPCA, Autoencoder, BestAutoencoder
from pca2vae.models.images.shape import AdaptiveAvgPool


def blobs(rng, count, side=12, spread=2.0):
    """A bright spot that moves: two numbers to a network, many to PCA."""
    centres = side / 2 + rng.uniform(-spread, spread, (count, 2, 1, 1))
    return np.exp(-((np.mgrid[:side, :side] - centres) ** 2).sum(axis=1) / 4).reshape(count, -1)


def test_convolutions_learn_a_moving_spot_with_fewer_weights(rng):
    train = 4 * blobs(rng, 128)
    test = 4 * blobs(rng, 50)
    model = pca2vae.ConvolutionalAutoencoder(2, (8, 16), 40, image_shape=(12, 12))
    error = -model.set_params(learning_rate=0.01).fit(train).score(test)
    pca_error = -PCA(2).fit(train).score(test)
    assert error < 0.5 * pca_error

    def weights(model):
        return sum(parameter.numel() for parameter in model.build(144).parameters())

    assert weights(model) < weights(Autoencoder()) / 10


@pytest.mark.parametrize("shape", [(1, 5), (7, 13, 1), (10, 3, 3), (70, 9, 3)])
@pytest.mark.parametrize("model_class", [pca2vae.ConvolutionalAutoencoder, BestAutoencoder])
def test_image_models_take_any_size_grey_or_colour(model_class, shape, rng):
    rows = rng.standard_normal((6, np.prod(shape)))
    model = model_class(epochs=1, image_shape=shape).fit(rows)
    assert model.inverse_transform(model.transform(rows[:1])).shape == (1, rows.shape[1])


@pytest.mark.parametrize("model_class", [pca2vae.ConvolutionalAutoencoder, AugmentedPCA])
def test_image_models_refuse_a_table(model_class, X):
    with pytest.raises(ValueError, match="needs images"):
        model_class().fit(X)
    with pytest.raises(ValueError, match="12 values in all"):
        model_class(image_shape=(5, 5)).fit(X)


@pytest.mark.parametrize("size", [(13, 13), (28, 9)])
def test_averaging_is_torchs_adaptive_pooling(size, rng):
    x = torch.tensor(rng.standard_normal((2, 3, *size)), dtype=torch.float32)
    torch.testing.assert_close(AdaptiveAvgPool((8, 8))(x), torch.nn.AdaptiveAvgPool2d((8, 8))(x))


def test_augmented_pca_mirrors_only_where_that_helps(rng):
    def chosen(basis):
        rows = rng.standard_normal((8, len(basis))) @ basis.reshape(len(basis), -1)
        model = AugmentedPCA(len(basis), image_shape=(6, 6), strengths=(), mirror=True)
        return model.fit(rows).mirror_

    patterns = rng.standard_normal((4, 6, 6))
    assert chosen(np.concatenate([patterns, patterns[:, :, ::-1]]))
    assert not chosen(patterns[:3])


def test_best_beats_pca_on_unseen_images_and_refining_never_hurts(rng):
    train = 4 * blobs(rng, 128)
    test = 4 * blobs(rng, 30)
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
