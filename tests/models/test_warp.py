"""Augmenting, displacing and blending images."""

import numpy as np
import torch
from numpy.testing import assert_allclose

from pca2vae import BestAutoencoder
from pca2vae.data.preprocessing import Preprocessing
from pca2vae.data.schema import Schema
from pca2vae.models.images.warp import MAX_SHIFT, Warp, blended


def test_augmentation_moves_pixels_in_their_own_units(rng):
    images = rng.uniform(0, 255, (50, 4, 6, 3)) * np.arange(1, 7)[:, None] ** 0.1
    preprocessing = Preprocessing.fit_standardizer(images.reshape(50, -1), Schema())
    X = preprocessing.transform(images.reshape(50, -1))
    warp = Warp((4, 6, 3))
    warp.adapt(X, preprocessing)

    def moved(uniform, strength):
        rows = warp.augment(torch.tensor(X), torch.tensor([uniform] * 50), strength, mirror=True)
        return preprocessing.inverse_transform(rows.numpy()).reshape(images.shape)

    assert_allclose(moved([0.5, 0.5, 0.5, 0.5, 0.0], 1), images[:, :, ::-1], atol=0.01)
    one_pixel = moved([0.5, 0.5, 1.0, 0.5, 1.0], 1 / 6 / MAX_SHIFT)
    assert_allclose(one_pixel[:, :, :-1], images[:, :, 1:], atol=0.01)


def test_a_displacement_is_damped_on_nearly_blank_pixels():
    deviations = np.array([0, 1, 40, 100, 30], np.float32)
    images = np.outer([-1, 1], deviations).astype(np.float32)
    preprocessing = Preprocessing.fit_standardizer(images, Schema())
    warp = Warp((1, 5, 1))
    warp.adapt(preprocessing.transform(images), preprocessing)
    from_the_right = torch.tensor([2 / 5, 0]).view(1, 2, 1, 1)
    rows = warp.displace(torch.tensor([[0.0, 0, 0.05, 0.4, 1]]), from_the_right)
    # The second pixel takes 1/25 of its neighbour's 2 units; the later ones take it all.
    assert_allclose(preprocessing.inverse_transform(rows.numpy()), [[0, 0.08, 40, 30, 30]], 1e-4)


def test_blending_takes_parts_of_another_image_and_nothing_else():
    x = torch.arange(3.0)[:, None].expand(3, 4)
    field = torch.tensor([-50, 0.5, 50, 50]).expand(3, 4)
    assert blended(x, field, 1)[1].tolist() == [1, 0.5, 0, 0]
    colour = np.random.default_rng(0).random((8, 4 * 5 * 3))
    plain = BestAutoencoder(image_shape=(4, 5, 3), epochs=1, blend=0).fit(colour)
    mixed = BestAutoencoder(image_shape=(4, 5, 3), epochs=1, blend=1).fit(colour)
    assert plain.history_[0, 0] != mixed.history_[0, 0]
