"""A saved result belongs to its data and its settings."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA, KernelPCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from pca2vae import compare
from pca2vae.comparison import sizing
from pca2vae.comparison.evaluation_setup import set_up_evaluation
from pca2vae.comparison.fingerprint import fingerprint_of
from pca2vae.comparison.planning import FitPlanner
from pca2vae.comparison.settings import CompareSettings
from pca2vae.errors import UserError
from pca2vae.io import read


@dataclass(frozen=True)
class SettingsWithNewField(CompareSettings):
    extra: object = None


@pytest.fixture
def dataset(X):
    return read(X)


@pytest.fixture
def fits(dataset):
    settings = CompareSettings(models=["pca"], ks=[1], seeds=1)
    return FitPlanner(settings, set_up_evaluation(dataset, settings)).requested_fits(None)


def distinct_values():
    """Values that differ, mostly where their ``repr`` or their name does not show it."""
    one_changed = np.zeros(5000)
    one_changed[2500] = 1
    return [
        None,
        np.zeros(5000),
        one_changed,
        pd.Series(one_changed),
        pd.Series(one_changed, index=np.arange(5000)[::-1]),
        np.array(["a", None], dtype=object),
        PCA(random_state=np.random.RandomState(0)),
        PCA(random_state=np.random.RandomState(1)),
        KernelPCA(kernel=lambda a, b: a @ b + 1),
        KernelPCA(kernel=lambda a, b: a @ b + 2),
        make_pipeline(FunctionTransformer(np.log), PCA()),
        make_pipeline(FunctionTransformer(np.exp), PCA()),
        FunctionTransformer(kw_args={"weights": np.zeros(5000)}),
        FunctionTransformer(kw_args={"weights": one_changed}),
    ]


def test_a_new_setting_counts_in_full_and_equal_objects_agree(dataset, fits):
    def fingerprints(values):
        return [fingerprint_of(dataset, SettingsWithNewField(extra=x), fits) for x in values]

    values = distinct_values()
    first = fingerprints(values)
    assert len(set(first)) == len(values)
    assert fingerprints(distinct_values()) == first


def test_the_prepared_rows_and_the_presets_count(dataset, fits, monkeypatch):
    settings = CompareSettings()
    original = fingerprint_of(dataset, settings, fits)
    [fit] = fits
    rescaled = replace(fit.data, splits={"train": replace(fit.data.train, X=2 * fit.data.train.X)})
    assert fingerprint_of(dataset, settings, [replace(fit, data=rescaled)]) != original
    assert fingerprint_of(replace(dataset, source="elsewhere"), settings, fits) == original
    monkeypatch.setitem(sizing.PRESETS, "masked", lambda size, batch_size: {"steps": 1})
    assert fingerprint_of(dataset, settings, fits) != original


def test_a_regression_does_not_come_back_as_a_classification(X, tmp_path):
    frame = pd.DataFrame(X[:, :3], columns=list("abc")).assign(y=np.arange(60) % 12)
    options = {"goal": "predict", "label": "y", "models": "pca", "k": 1, "seeds": 1}
    compare(frame, out=tmp_path, **options)
    with pytest.raises(UserError, match="other data or settings"):
        compare(frame, out=tmp_path, categorical="y", **options)
