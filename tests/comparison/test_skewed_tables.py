"""Columns are transformed where that makes a table linear, and nowhere else."""

import numpy as np
import pandas as pd
import pytest
from known_tables import CONTEST, PCA_ONLY, linear_table, log_normal_table
from numpy.testing import assert_allclose, assert_array_equal

from pca2vae import compare, load_pipeline
from pca2vae.comparison.evaluation_setup import set_up_evaluation
from pca2vae.comparison.settings import CompareSettings
from pca2vae.io import read

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def prices():
    return pd.DataFrame(log_normal_table(np.random.default_rng(0))).add_prefix("x")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("prices")


@pytest.fixture(scope="module")
def transformed(prices, folder):
    return compare(prices, out=folder, **PCA_ONLY)


def transforms_of(values):
    return set_up_evaluation(read(values), CompareSettings()).for_verdict.transforms


def test_pca_is_enough_for_a_log_normal_table_at_the_rank_of_its_logarithm(prices):
    result = compare(prices, **CONTEST)
    assert (result.verdict, result.k) == ("pca", 2)
    assert "PCA is enough once these columns are transformed." in repr(result)
    assert 'takes the logarithm of: "x0", "x1"' in repr(result)
    assert "factor analysis after the transform (recommended)" in repr(result)


def test_the_pipeline_and_the_saved_file_take_the_logarithm(prices, transformed, folder):
    logs = np.log(prices.to_numpy())
    saved = load_pipeline(folder / "model.safetensors")
    for pipeline in (transformed.pipeline, saved):
        standardized = pipeline[0].transform(prices)
        assert_allclose(standardized, (logs - logs.mean(axis=0)) / logs.std(axis=0), atol=1e-5)
        assert_allclose(pipeline[0].inverse_transform(standardized), prices, rtol=1e-5)
    assert_array_equal(saved.transform(prices), transformed.pipeline.transform(prices))


def test_the_transform_can_be_turned_off_and_changes_no_reconstruction_error(
    prices, transformed, folder
):
    plain = compare(prices, transform="none", **PCA_ONLY)
    assert plain.pipeline[0].preprocessing.transforms == {}
    assert "transform" not in repr(plain)
    errors = plain.results.query("model == 'pca'").mse
    assert len(errors) == 6  # three K, on training rows and on held-out ones
    assert_array_equal(transformed.results.query("model == 'pca'").mse, errors)
    assert_allclose(pd.read_csv(folder / "results.csv").mse, errors, rtol=1e-5)


@pytest.mark.parametrize("mean", [0, 20])  # at 20 every column has a logarithm
def test_a_gaussian_table_is_not_transformed(rng, mean):
    assert transforms_of(linear_table(rng) + mean) == {}


def test_a_table_that_is_linear_in_skewed_factors_is_not_transformed(rng):
    signal = rng.exponential(size=(400, 2)) @ rng.uniform(0.2, 1, (2, 8))
    assert transforms_of(1 + signal + 0.1 * rng.standard_normal(signal.shape)) == {}
