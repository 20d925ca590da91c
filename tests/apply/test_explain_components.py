"""What each number of a code stands for."""

import numpy as np
from numpy.testing import assert_allclose

from pca2vae import PCA
from pca2vae.apply.explain import explain_components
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
