import numpy as np
import pytest
from project import fitted
from scipy import ndimage
from sklearn.manifold import trustworthiness

from pca2vae import VAE
from pca2vae.data import digits
from pca2vae.data.prepared import prepare
from pca2vae.data.preprocessing import chunks
from pca2vae.experiments.fits import plan_fits
from pca2vae.metrics import generation, latent, scaled_model, scores
from pca2vae.metrics.generation import sharpness
from pca2vae.models.neural import estimator

LINE = np.array([[0.0], [1.0], [10.0], [11.0]])


def test_neighbour_accuracy_by_hand():
    labels = np.array(list("aabb"))
    assert latent.neighbour_accuracy(LINE, labels) == 1
    assert latent.neighbour_accuracy(LINE, np.array(list("abab"))) == 0  # not its own neighbour
    assert latent.neighbour_accuracy(LINE, labels, (LINE + 0.2, np.array(list("abbb")))) == 0.75
    assert latent.neighbour_accuracy(LINE, labels, (LINE, np.array(list("ccdd")))) == 1


def test_silhouette_by_hand():
    expected = (9.5 / 10.5 + 8.5 / 9.5) / 2
    assert latent.silhouette(LINE, np.array(list("aabb"))) == pytest.approx(expected)
    assert latent.silhouette(LINE, np.array(list("abcd"))) is None


def test_trustworthiness_is_one_for_a_copy_and_a_half_by_chance(rng):
    X = rng.standard_normal((500, 3))
    assert latent.trust(X, 2 * X) == 1
    assert latent.trust(X, X[:, :2]) == pytest.approx(trustworthiness(X, X[:, :2]))
    assert latent.trust(X, rng.permutation(X)) == pytest.approx(0.5, abs=0.03)


def test_precision_and_recall_see_a_dropped_mode(rng):
    near = rng.standard_normal((100, 2))
    both = np.concatenate([near, near + 100])
    assert generation.precision_and_recall(near, both) == (1, 0.5)
    assert generation.precision_and_recall(both, near) == (0.5, 1)


def test_nearest_gives_the_row_and_the_mean_square():
    rows, distances = generation.nearest(np.array([[9.0, 8.0]]), np.array([[0, 0], [10, 10.0]]))
    assert (rows[0], distances[0]) == (1, pytest.approx(2.5))


@pytest.fixture(scope="module")
def data():
    return prepare(digits.load([8, 8], "none", 120), "digits", "random")


def test_scores_do_not_depend_on_the_evaluation_batch(data, monkeypatch):
    model = VAE(3, hidden=(16,), epochs=30).fit(data.train.X)
    whole = scores.score(scaled_model.ScaledModel(model, data))
    for module in (estimator, scaled_model):
        monkeypatch.setattr(module, "blocks", lambda count, *_, **__: chunks(count, 1, cells=7))
    for row, expected in zip(
        scores.score(scaled_model.ScaledModel(model, data)), whole, strict=True
    ):
        assert row.pop("split") == expected.pop("split")
        assert row == pytest.approx(expected, rel=1e-5)


def test_a_bernoulli_vae_is_scored_in_standardized_units(data):
    rows, (model,) = fitted(
        plan_fits("vae", VAE, {"likelihood": "bernoulli", "epochs": 3}, [2], [0], data)
    )
    pixels = data.preprocessing.inverse_transform(data.train.X)
    rebuilt = 16 * model.inverse_transform(model.transform((pixels / 16).clip(0, 1)))
    scale = np.where(data.preprocessing.scale > 0, data.preprocessing.scale, np.inf)
    assert rows.mse[0] == pytest.approx(np.mean(((rebuilt - pixels) / scale) ** 2))


def test_sharpness_is_the_variance_of_the_laplacian(rng):
    image = rng.random((9, 7))
    assert sharpness(image[None]) == pytest.approx(ndimage.laplace(image)[1:-1, 1:-1].var())
