"""A caller who has turned torch's gradients off gets the same models and the same codes."""

import pickle

import pytest
import torch
from numpy.testing import assert_array_equal
from sklearn.base import clone
from small_models import fit, small_model

import pca2vae
from pca2vae.support.settings import model_names

MODES = [torch.inference_mode, torch.no_grad]


@pytest.mark.parametrize("name", model_names())
def test_every_model_fits_and_transforms(name, X):
    X = X.astype("float32")
    model = fit(small_model(name), X)
    expected = model.transform(X)
    for mode in MODES:
        with mode():
            assert_array_equal(model.transform(X), expected)
            fitted_within = fit(clone(model), X)
            assert not torch.is_grad_enabled()
        assert_array_equal(fitted_within.transform(X), expected)


def test_best_refines_its_codes_after_being_loaded_in_inference_mode(X, tmp_path):
    X = X.astype("float32")
    model = small_model("best").fit(X)
    model.save(tmp_path / "model")
    with torch.inference_mode():
        copies = [pca2vae.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))]
    for copy in copies:
        assert_array_equal(copy.transform(X), model.transform(X))
