"""The pipeline under scikit-learn's tools, which clone it and fit it again."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context, decomposition
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import Pipeline, make_pipeline

import pca2vae
from pca2vae import PCA
from pca2vae.apply.pipeline import as_pipeline
from pca2vae.data.prepared import prepare
from pca2vae.io import read
from pca2vae.models.common.sklearn_adapter import SklearnAdapter

MODELS = [
    PCA(2),
    pca2vae.FactorAnalysis(1),
    pca2vae.MaskedAutoencoder(2, (16,), steps=10),
    pca2vae.Autoencoder(2, (16,), 10),
    pca2vae.BestAutoencoder(2, (16,), steps=10, refine_steps=2),
    SklearnAdapter(2, decomposition.TruncatedSVD()),
]


def pipeline_of(model, rows):
    data = prepare(read(rows), "files")
    return as_pipeline(clone(model).fit(data.train.X, preprocessing=data.preprocessing))


@pytest.fixture
def with_gaps(animals, rng):
    return animals.drop(columns="barks").mask(rng.random((len(animals), 3)) < 0.05)


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_a_refitted_clone_equals_a_first_fit_to_the_same_rows(model, with_gaps):
    other = with_gaps.assign(weight=with_gaps.weight * 7 + 100)
    other.loc[:30, "kind"] = "fox"
    refitted = clone(pipeline_of(model, with_gaps))
    codes = refitted.fit_transform(other, np.arange(len(other)) % 2)
    assert_allclose(codes, pipeline_of(model, other).transform(other), atol=1e-5)
    assert refitted[0].preprocessing.schema.levels[0] == ("cat", "dog", "fox")
    assert_array_equal(pickle.loads(pickle.dumps(refitted)).transform(other), codes)


def test_an_image_model_is_refitted(rng):
    model = pca2vae.BestAutoencoder(2, (8,), steps=2, refine_steps=0, image_shape=(8, 8, 1))
    dark = rng.integers(0, 100, (12, 8, 8), np.uint8)
    bright = dark + 150
    refitted = clone(pipeline_of(model, dark)).fit(bright)
    assert_allclose(refitted["model"].preprocessing_.mean, bright.mean(axis=0).ravel(), rtol=1e-5)
    assert refitted.n_features_in_ == 64
    assert not hasattr(refitted, "feature_names_in_")


def test_a_model_that_needs_the_unit_interval_gets_it(X):
    pipeline = clone(pipeline_of(PCA(2), X))
    pipeline.set_params(model=pca2vae.VAE(2, (8,), 2, likelihood="bernoulli")).fit(X)
    assert_allclose(np.ptp(pipeline[0].transform(X), axis=0), 1, atol=1e-6)


@pytest.mark.parametrize("arrangement", ["nested", "flat", "appended"])
def test_each_fold_has_its_own_scaling(arrangement, with_gaps, animals):
    pipeline = pipeline_of(PCA(1), with_gaps)
    steps = [*pipeline.steps, ("classifier", LogisticRegression())]
    classifier = {
        "nested": make_pipeline(pipeline, LogisticRegression()),
        "flat": Pipeline(steps),
        "appended": clone(pipeline).set_params(steps=steps),
    }[arrangement]
    folds = cross_validate(
        classifier, with_gaps, animals.barks, cv=3, return_estimator=True, return_indices=True
    )
    assert folds["test_score"].min() > 0.95
    for fitted, train in zip(folds["estimator"], folds["indices"]["train"], strict=True):
        columns = fitted[0][0] if arrangement == "nested" else fitted[0]
        assert_allclose(columns.preprocessing.mean[-1], with_gaps.length[train].mean())


def test_a_grid_search_finds_the_size_that_predicts(rng):
    shared = rng.standard_normal((150, 1))
    frame = pd.DataFrame(shared + 0.1 * rng.standard_normal((150, 3)), columns=list("abc"))
    frame["d"] = rng.standard_normal(150)
    classifier = Pipeline([("reduce", pipeline_of(PCA(1), frame)), ("fit", LogisticRegression())])
    search = GridSearchCV(classifier, {"reduce__model__n_components": [1, 2]}, cv=3)
    assert search.fit(frame, frame.d > 0).best_params_ == {"reduce__model__n_components": 2}
    alone = GridSearchCV(pipeline_of(PCA(1), frame), {"model__n_components": [1, 2]}, cv=3)
    assert alone.fit(frame).best_params_ == {"model__n_components": 2}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("refit", [False, True])
def test_names_go_in_and_come_out(with_gaps, refit):
    frame = with_gaps.set_axis(with_gaps.index + 1000)
    pipeline = pipeline_of(PCA(2), with_gaps)
    expected = pipeline.transform(frame)
    pipeline.set_output(transform="pandas")
    with config_context(enable_metadata_routing=True):
        codes = clone(pipeline).fit_transform(frame) if refit else pipeline.transform(frame)
    assert_allclose(codes, expected, atol=1e-5)
    assert codes.index.equals(frame.index)
    assert list(codes.columns) == list(pipeline.get_feature_names_out()) == ["pca0", "pca1"]
    assert list(pipeline.inverse_transform(codes).columns) == list(frame.columns)
    assert list(pipeline.feature_names_in_) == list(frame.columns)
    assert pipeline.n_features_in_ == 3
    features = clone(pipeline[:1]).fit_transform(frame)
    assert list(features.columns) == ["kind = cat", "kind = dog", "weight", "length"]


def test_a_clone_has_forgotten_the_rows(animals):
    with pytest.raises(NotFittedError):
        clone(pipeline_of(PCA(1), animals))[0].transform(animals)


@pytest.mark.parametrize("model", MODELS[:-1], ids=lambda model: type(model).__name__)
def test_a_model_is_saved_as_it_was_fitted(model, X, tmp_path):
    fitted = clone(model).fit(X)
    codes = fitted.transform(X)
    for name in ("fitted", "loaded"):
        fitted.set_params(n_components=5)
        if "hidden" in fitted.get_params():
            fitted.set_params(hidden=(3, 3))
        fitted.save(tmp_path / name)
        assert fitted.n_components == 5
        fitted = pca2vae.load(tmp_path / name)
        assert fitted.n_components == model.n_components
        assert_array_equal(fitted.transform(X), codes)


def test_a_comparison_can_be_pickled(with_gaps, tmp_path):
    result = pca2vae.compare(with_gaps, models="pca", goal="compress", k=1, seeds=1)
    again = pickle.loads(pickle.dumps(result))
    assert repr(again) == repr(result)
    assert_array_equal(again.pipeline.transform(with_gaps), result.pipeline.transform(with_gaps))
