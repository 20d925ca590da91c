"""BestAutoencoder starts as PCA."""

import numpy as np
import pytest

from pca2vae import PCA, BestAutoencoder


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
