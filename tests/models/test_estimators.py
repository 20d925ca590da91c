"""What all estimators promise: scikit-learn's interface, seeding, and clear errors."""

import random

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import pca2vae
from pca2vae import PCA, VAE, Autoencoder
from pca2vae.support.settings import compose, model_names, split_target

SMALL = {"hidden": (8,), "epochs": 3}
TRAINED = {"hidden": (32,), "epochs": 150, "learning_rate": 0.01}
NETWORKS = [Autoencoder(**SMALL), VAE(**SMALL)]
ALL = [PCA(), *NETWORKS]
OTHER_FAMILIES = [
    pca2vae.FactorAnalysis(),
    pca2vae.MaskedAutoencoder(hidden=(8,), epochs=1, batch_size=1024),
    pca2vae.BayesianAutoencoder(**SMALL),
    pca2vae.DiffusionAutoencoder(**SMALL, denoising_steps=2),
    pca2vae.RecurrentAutoencoder(**SMALL),
]


def for_each(models):
    return pytest.mark.parametrize("model", models, ids=lambda model: type(model).__name__)


@for_each(
    [
        *ALL,
        PCA(solver="covariance"),
        pca2vae.BestAutoencoder(**SMALL, refine_steps=3),
        *OTHER_FAMILIES,
    ]
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_passes_scikit_learns_checks(model):
    outcomes = check_estimator(model, on_fail=None)
    assert [(o["check_name"], o["exception"]) for o in outcomes if o["status"] == "failed"] == []
    assert len(outcomes) > 40


@for_each([PCA(), Autoencoder(**TRAINED), VAE(**TRAINED)])
def test_a_search_over_a_pipeline_finds_that_a_larger_code_is_better(model, X):
    name = f"{type(model).__name__.lower()}__n_components"
    search = GridSearchCV(make_pipeline(StandardScaler(), model), {name: [1, 6]}, cv=2).fit(X)
    assert search.best_params_ == {name: 6}
    assert search.transform(X).shape == (60, 6)


@pytest.mark.parametrize("name", model_names())
def test_each_settings_file_repeats_its_classs_defaults(name):
    configured_name, model_class, arguments = split_target(compose([f"model={name}"]).model)
    arguments = {n: tuple(v) if isinstance(v, list) else v for n, v in arguments.items()}
    assert configured_name == name
    assert model_class(**arguments).get_params() == model_class().get_params()


@for_each(NETWORKS)
@pytest.mark.parametrize("precision", ["float32", "bf16"])
def test_a_seed_fixes_the_bits(model, precision, X):
    def codes(seed):
        settings = {"random_state": seed, "batch_size": 16, "precision": precision}
        return clone(model).set_params(**settings).fit_transform(X)

    first = codes(0)
    assert not np.allclose(first, codes(1))
    assert_array_equal(first, codes(0))


@for_each(NETWORKS)
@pytest.mark.parametrize("seed", [0, None])
def test_global_random_state_is_left_alone(model, seed, X):
    def states():
        return torch.get_rng_state().tolist(), repr(np.random.get_state()), random.getstate()

    before = states()
    clone(model).set_params(random_state=seed, batch_size=16).fit(X).sample(3)
    assert states() == before


@for_each(NETWORKS)
def test_a_loss_that_overflows_names_the_epoch_and_leaves_no_model(model, X):
    model = clone(model).fit(X)
    with pytest.raises(ValueError, match=r"finite in epoch 1\. Standardize"):
        model.fit(X * 1e30)
    with pytest.raises(ValueError, match="not fitted"):
        model.transform(X)


@for_each(ALL)
def test_bad_input_is_named(model, X):
    with pytest.raises(ValueError, match="n_components=13 must be between 1 and 12"):
        clone(model).set_params(n_components=13).fit(X)
    with pytest.raises(ValueError, match="n_components=0"):
        clone(model).set_params(n_components=0).fit(X)
    with pytest.raises(ValueError, match="NaN"):
        clone(model).fit(np.where(X > 1, np.nan, X))
    fitted = clone(model).fit(X)
    with pytest.raises(ValueError, match="expecting 12 features"):
        fitted.transform(X[:, :5])
    with pytest.raises(ValueError, match="codes have 5 columns"):
        fitted.inverse_transform(X[:, :5])


@pytest.mark.parametrize(
    "setting",
    [
        {"hidden": 64},
        {"batch_size": 1},
        {"epochs": 0},
        {"beta": -1},
        {"precision": "half"},
        {"likelihood": "poisson"},
        {"random_state": -1},
    ],
    ids=str,
)
def test_a_bad_setting_is_named(setting, X):
    with pytest.raises(ValueError, match=next(iter(setting))):
        VAE(**setting).fit(X)
