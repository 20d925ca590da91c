"""PCA against scikit-learn, SciPy and the closed form of probabilistic PCA."""

from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal
from sklearn import decomposition

from pca2vae import PCA
from pca2vae.support.cache import caching

SHAPES = {"tall": (80, 9), "wide": (9, 30)}


@pytest.fixture(params=SHAPES)
def rows(request, rng):
    shape = SHAPES[request.param]
    return rng.standard_normal(shape) * np.linspace(3, 0.5, shape[1]) + 5


def ppca_covariance(rows, k):
    """Tipping and Bishop's maximum-likelihood covariance, from the full eigendecomposition."""
    values, vectors = np.linalg.eigh(np.cov(rows.T, ddof=0))
    values[:-k] = values[:-k].mean()
    return vectors * values @ vectors.T


@pytest.mark.parametrize("solver", ["svd", "covariance"])
def test_matches_scikit_learns_exact_solver(rows, solver):
    ours = PCA(4, solver).fit(rows)
    theirs = decomposition.PCA(4, svd_solver="full").fit(rows)
    assert_allclose(ours.components_, theirs.components_, atol=1e-9)
    assert_allclose(ours.explained_variance_, theirs.explained_variance_)
    assert_allclose(ours.explained_variance_ratio_, theirs.explained_variance_ratio_)
    codes = theirs.transform(rows)
    assert_allclose(ours.transform(rows), codes, atol=1e-9)
    assert_allclose(ours.inverse_transform(codes), theirs.inverse_transform(codes))


@pytest.mark.parametrize("solver", ["svd", "covariance"])
def test_many_rows_far_from_zero_keep_their_variances(rng, solver):
    rows = rng.standard_normal((600_000, 8)) * np.arange(8, 0, -1) + 1e6
    expected = np.linalg.eigvalsh(np.cov(rows.T))[::-1]
    assert_allclose(PCA(8, solver).fit(rows).explained_variance_, expected)


def test_svd_builds_no_features_by_features_matrix(rng):
    rows = rng.standard_normal((6, 300_000))  # that matrix would take 720 GB
    model = PCA(5).fit(rows)
    assert_allclose(model.inverse_transform(model.transform(rows)), rows, atol=1e-9)


def test_several_k_share_one_decomposition_and_keep_their_bits(rows, monkeypatch):
    svd = Mock(wraps=np.linalg.svd)
    monkeypatch.setattr(np.linalg, "svd", svd)
    models = [PCA(1), PCA(3)]
    with caching([rows]):
        for model in models:
            model.fit(rows)
    assert svd.call_count == 1
    assert_array_equal(models[1].transform(rows), PCA(3).fit(rows).transform(rows))


def test_log_likelihood_matches_scipy(rows, rng):
    new = rows[:5] + rng.standard_normal(rows[:5].shape)
    expected = multivariate_normal(rows.mean(axis=0), ppca_covariance(rows, 3)).logpdf(new)
    assert_allclose(PCA(3).fit(rows).log_likelihood(new), expected)


def test_log_likelihood_with_every_component_is_the_full_gaussian(X):
    expected = multivariate_normal(X.mean(axis=0), np.cov(X.T, ddof=0)).logpdf(X)
    assert_allclose(PCA(12).fit(X).log_likelihood(X), expected)


def test_no_density_where_no_variance_is_left(rng):
    rows = rng.standard_normal((4, 10))
    with pytest.raises(ValueError, match="smaller n_components"):
        PCA(3).fit(rows).log_likelihood(rows)


def test_samples_have_the_models_covariance(rows):
    samples = PCA(2).fit(rows).sample(100_000, random_state=0)
    assert_allclose(samples.mean(axis=0), rows.mean(axis=0), atol=0.05)
    assert_allclose(np.cov(samples.T), ppca_covariance(rows, 2), atol=0.2)


def test_constant_data_has_no_variance_to_explain():
    model = PCA(1).fit(np.ones((5, 3)))
    assert model.explained_variance_ratio_ == [0]
    assert model.score(np.ones((2, 3))) == 0


@pytest.mark.parametrize("share", [0.5, 0.95])
def test_a_share_of_the_variance_chooses_k_as_in_scikit_learn(rows, share):
    codes = PCA(share).fit(rows).transform(rows)
    assert codes.shape[1] == decomposition.PCA(share).fit(rows).n_components_
