import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from pca2vae import VAE, load
from pca2vae.data import digits
from pca2vae.data.prepared import prepare
from pca2vae.data.preprocessing import blocks
from pca2vae.evaluation import advice, generation, latent, scores, view
from pca2vae.experiments import grid, results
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
    whole, _ = scores.score(model, data)
    for module in (estimator, view):
        monkeypatch.setattr(module, "blocks", lambda count, *_, **__: blocks(count, 1, cells=7))
    for row, expected in zip(scores.score(model, data)[0], whole, strict=True):
        assert row.pop("split") == expected.pop("split")
        assert row == pytest.approx(expected, rel=1e-5)


def test_a_bernoulli_vae_is_scored_in_standardized_units(data, tmp_path):
    fits = grid.plan("vae", VAE, {"likelihood": "bernoulli", "epochs": 3}, [2], [0], data)
    rows, _ = grid.Grid(data, tmp_path).run(fits)
    model = load(results.model_path(tmp_path, *fits[0].key))
    pixels = data.preprocessing.inverse_transform(data.train.X)
    rebuilt = 16 * model.inverse_transform(model.transform((pixels / 16).clip(0, 1)))
    assert rows.mse[0] == pytest.approx(
        np.mean(((rebuilt - pixels) / data.preprocessing.scale) ** 2)
    )


def test_noise_with_one_seed_is_the_paired_t_interval(rng):
    differences = rng.standard_normal(30)
    interval = stats.ttest_1samp(differences, 0).confidence_interval()
    assert_allclose(advice.noise(differences[None]), (interval.high - interval.low) / 2)


def test_a_gain_must_pass_the_noise_and_matter(rng):
    pca = np.tile(rng.uniform(0.2, 0.4, 200), (3, 1))

    def worth_it(network, scale=1):
        (contest,) = advice.contests({("pca", 2): scale * pca, ("ae", 2): scale * network}, 1)
        return contest.worth_it

    assert worth_it(0.8 * pca)
    assert not worth_it(0.98 * pca)  # certain, but small
    assert not worth_it(0.8 * pca, scale=0.01)  # of an error that is nearly zero
    assert not worth_it(pca * [[0.4], [0.8], [1.2]])  # one lucky seed
    assert not worth_it(pca - 12 * (np.arange(200) == 0))  # one lucky row


def test_the_smallest_k_near_the_lowest_error_is_chosen():
    errors = {
        (m, k): np.full((1, 5), e)
        for m in ("pca", "ae")
        for k, e in {1: 0.3, 2: 0.11, 9: 0.1}.items()
    }
    assert advice.choose(advice.contests(errors, 1)).k == 2


def test_an_erratic_network_does_not_hide_a_steady_one(rng):
    pca = np.tile(rng.uniform(0.2, 0.4, 200), (3, 1))
    errors = {("pca", 2): pca, ("ae", 2): 0.8 * pca, ("best", 2): pca * [[0.2], [0.7], [1.2]]}
    (contest,) = advice.contests(errors, 1)
    assert (contest.network, contest.worth_it) == ("ae", True)
