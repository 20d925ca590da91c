"""What each number of a code stands for."""

import numpy as np
from numpy.testing import assert_allclose
from sklearn.decomposition import FactorAnalysis
from sklearn.preprocessing import scale

from pca2vae import PCA
from pca2vae.apply.explain import explain_components, varimax
from pca2vae.data.prepared import prepare
from pca2vae.io import read
from pca2vae.metrics.scaled_model import ScaledModel


def test_pcas_components_are_explained_by_its_loadings_and_explained_variance(X):
    data = prepare(read(X), "files")
    model = PCA(3).fit(data.train.X)
    summary = explain_components(ScaledModel(model, data))
    correlations = np.corrcoef(X.T, model.transform(data.train.X).T)[:12, 12:]
    assert_allclose(summary.loadings, correlations, atol=1e-4)
    assert_allclose(summary.variance.variance_explained, model.explained_variance_ratio_, atol=1e-5)
    assert_allclose(
        summary.columns.variance_explained, np.square(correlations).sum(axis=1), atol=1e-4
    )


def test_the_rotation_is_scikit_learns_varimax(X):
    rotated = FactorAnalysis(3, rotation="varimax").fit(scale(X)).components_.T
    ours = varimax(FactorAnalysis(3).fit(scale(X)).components_.T)
    theirs = rotated[:, np.argsort(-np.square(rotated).sum(axis=0))]
    assert_allclose(np.abs(ours), np.abs(theirs), atol=0.01)


def test_a_rotation_of_any_code_explains_as_much_of_each_column(X):
    data = prepare(read(X), "files")
    summary = explain_components(ScaledModel(PCA(3).fit(data.train.X), data))
    communalities = np.square(summary.rotated[["f1", "f2", "f3"]]).sum(axis=1)
    explained = summary.columns.variance_explained
    assert_allclose(communalities[explained.index], explained, atol=1e-4)
