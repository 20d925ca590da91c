"""An estimator among ``models`` is fitted with its own ``n_components``."""

import pytest
from known_tables import linear_table
from sklearn import decomposition
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pca2vae import PCA, VAE, compare
from pca2vae.comparison.evaluation_setup import set_up_evaluation
from pca2vae.comparison.planning import FitPlanner
from pca2vae.comparison.settings import CompareSettings
from pca2vae.io import read


def planned_ks(values, estimator, ks=None):
    settings = CompareSettings(models=[estimator], k=ks, seeds=1, goal="compress")
    planner = FitPlanner(settings, set_up_evaluation(read(values), settings))
    return [fit.k for fit in planner.requested.values()]


@pytest.mark.parametrize(
    ("estimator", "expected"),
    [
        (PCA(7), [7]),
        (VAE(7), [7]),
        (decomposition.PCA(7), [7]),
        (make_pipeline(StandardScaler(), decomposition.PCA(7)), [7]),
        (decomposition.PCA(0.9), [4]),  # three factors of four explain less
        (decomposition.PCA(), [2, 3, 6]),  # it has none, so it gets the default ones
    ],
)
def test_an_estimator_keeps_its_k(rng, estimator, expected):
    assert planned_ks(linear_table(rng, columns=12, rank=4), estimator) == expected


def test_it_is_also_fitted_at_each_k_that_was_asked_for(rng):
    assert planned_ks(linear_table(rng), decomposition.PCA(7), ks=[1]) == [1, 7]


def test_it_meets_pca_at_its_k_and_has_the_same_error(rng):
    models = ["pca", decomposition.PCA(7)]
    results = compare(linear_table(rng, 100), models=models, goal="compress", seeds=1).results
    errors = results.query("split == 'test' and k == 7").set_index("model").mse
    assert errors["PCA"] == pytest.approx(errors["pca"], rel=1e-4)
