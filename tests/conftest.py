import os

# Test workers already fill the cores. Set before torch loads, and inherited by subprocesses.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", DVC_NO_ANALYTICS="1")

import numpy as np
import pytest
from hypothesis import settings
from sklearn.datasets import load_digits

from pca2vae.data import olivetti
from pca2vae.errors import UserError

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def X(rng):
    """Sixty rows with a decaying spectrum in twelve features."""
    return (
        (rng.standard_normal((60, 12)) * 0.8 ** np.arange(12)) @ rng.standard_normal((12, 12)) / 2
    )


@pytest.fixture(scope="session")
def digits():
    """400 digits, centred and with about unit variance."""
    pixels = load_digits().data[:400]
    return ((pixels - pixels.mean(axis=0)) / 4).astype(np.float32)


@pytest.fixture
def faces(monkeypatch):
    """The loader of the real faces, where scikit-learn's cache has them. It never downloads."""
    from sklearn import datasets

    fetch = datasets.fetch_olivetti_faces
    monkeypatch.setattr(
        datasets, "fetch_olivetti_faces", lambda **_: fetch(download_if_missing=False)
    )
    try:
        olivetti.fetch()
    except UserError:
        pytest.skip("the Olivetti faces are not in scikit-learn's cache")
    return lambda resize: olivetti.load([50, 50], resize)
