"""A saved result belongs to its data, its settings and its code."""

import importlib
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA, KernelPCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from pca2vae import compare
from pca2vae.comparison.evaluation_setup import set_up_evaluation
from pca2vae.comparison.planning import FitPlanner
from pca2vae.comparison.settings import CompareSettings
from pca2vae.errors import UserError
from pca2vae.experiments import fingerprint
from pca2vae.io import read

OWN_MODEL = """
import pca2vae

class Shrunk(pca2vae.PCA):
    def _encode(self, X):
        return {factor} * super()._encode(X)
"""


def fingerprint_with(values, **options):
    settings = CompareSettings(
        **{"models": "pca", "k": 1, "seeds": 1, "goal": "compress"} | options
    )
    return FitPlanner(settings, set_up_evaluation(read(values), settings)).fingerprint


def distinct_models():
    """They differ where their ``repr`` or their name does not show it."""
    one_changed = np.zeros(5000)
    one_changed[2500] = 1
    steps = [
        FunctionTransformer(np.log),
        FunctionTransformer(np.exp),
        FunctionTransformer(kw_args={"weights": np.zeros(5000)}),
        FunctionTransformer(kw_args={"weights": one_changed}),
        FunctionTransformer(kw_args={"weights": pd.Series(one_changed)}),
        FunctionTransformer(kw_args={"weights": pd.Series(one_changed, np.arange(5000)[::-1])}),
    ]
    return [
        PCA(random_state=np.random.RandomState(0)),
        PCA(random_state=np.random.RandomState(1)),
        KernelPCA(kernel=lambda a, b: a @ b + 1),
        KernelPCA(kernel=lambda a, b: a @ b + 2),
        *(make_pipeline(step, PCA()) for step in steps),
    ]


def test_an_estimator_counts_in_full_and_equal_ones_agree(X):
    first, second = ([fingerprint_with(X, models=m) for m in distinct_models()] for _ in range(2))
    assert len(set(first)) == len(first)
    assert first == second


def test_the_cores_and_the_output_do_not_count(X):
    assert fingerprint_with(X, n_jobs=1, out="there", force=True) == fingerprint_with(X)


@pytest.mark.usefixtures("blank_figures")
def test_after_an_edit_to_a_users_model_the_old_fits_are_not_resumed(X, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def error_with(factor, **options):
        (tmp_path / "shrunk.py").write_text(OWN_MODEL.format(factor=factor))
        monkeypatch.delitem(sys.modules, "shrunk", raising=False)
        models = ["pca", importlib.import_module("shrunk").Shrunk(2)]
        result = compare(X, models=models, k=2, seeds=1, out=tmp_path / "out", **options)
        return result.results.query("model == 'Shrunk' and split == 'train'").mse.item()

    options = {"goal": "compress", "holdout": 0.3}
    before = error_with(1, **options)
    with pytest.raises(UserError, match="other code"):
        error_with(0, **options)
    (tmp_path / "out/report.html").unlink()  # as if interrupted, after which --force may resume
    assert error_with(0, force=True, **options) == pytest.approx(1) != before


def test_the_source_of_our_own_models_counts(X, monkeypatch):
    before = fingerprint_with(X)
    edited = [*fingerprint._core_source()[:-1], "another hash"]
    monkeypatch.setattr(fingerprint, "_core_source", lambda: edited)
    assert fingerprint_with(X) != before


@pytest.mark.usefixtures("blank_figures")
def test_a_regression_does_not_come_back_as_a_classification(X, tmp_path):
    frame = pd.DataFrame(X[:, :3], columns=list("abc")).assign(y=np.arange(60) % 12)
    options = {"goal": "predict", "label": "y", "models": "pca", "k": 1, "seeds": 1}
    compare(frame, out=tmp_path, **options)
    with pytest.raises(UserError, match="other data or settings"):
        compare(frame, out=tmp_path, categorical="y", **options)
