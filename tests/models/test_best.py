"""BestAutoencoder starts as PCA."""

import numpy as np
import pytest

from pca2vae import PCA, BestAutoencoder, load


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


def test_a_short_run_beats_pca_on_new_images_and_loads_as_it_was_saved(digits, tmp_path):
    train, test = np.array_split(digits, 2)
    settings = {"image_shape": (8, 8), "steps": 60, "learning_rate": 0.005, "refine_steps": 0}
    model = BestAutoencoder(3, short_run=True, augment=0, **settings).fit(train)
    assert model.score(test) > PCA(3).fit(train).score(test)
    model.save(tmp_path / "model.safetensors")
    loaded = load(tmp_path / "model.safetensors")
    np.testing.assert_array_equal(loaded.transform(test), model.transform(test))
