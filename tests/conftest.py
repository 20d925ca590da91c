"""The environment and the fixtures that all tests share."""

import os

# Test workers already fill the cores. Set before torch loads, and inherited by subprocesses.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", DVC_NO_ANALYTICS="1")
# Equal bits are promised on the CPU alone. Tests of a GPU ask for it by name.
os.environ["PCA2VAE_DEVICE"] = "cpu"

from types import SimpleNamespace

import committed

from pca2vae.support import settings as conf
from pca2vae.support.process import tune

tune()  # as the first test of a command would, but in time for the imports
conf.CONF = committed.SOURCE / "conf"  # before any other module takes its value

# isort: split

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings
from sklearn.datasets import load_digits

from pca2vae.cli import main
from pca2vae.data import olivetti
from pca2vae.errors import UserError

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_report_header():
    if committed.SOURCE != committed.ROOT:
        return "conf/ differs from the last commit. The tests use the committed settings."


def pytest_collection_modifyitems(items):
    """Start with the files that run whole pipelines, so that no worker is left alone with one."""
    slow = {"test_dvc_commands", "test_wheel", "test_studies"}
    items.sort(key=lambda item: item.path.stem not in slow)


@pytest.fixture
def blank_figures(monkeypatch):
    """Build each figure, but write an empty file. Drawing is most of a small run's time."""
    monkeypatch.setattr("pca2vae.plots.style.save", lambda figure, path: path.touch())


@pytest.fixture
def checkpoint_every_epoch(monkeypatch):
    monkeypatch.setattr("pca2vae.training.checkpoint.MIN_INTERVAL", 0)
    monkeypatch.setattr("pca2vae.training.checkpoint.MAX_OVERHEAD", float("inf"))


@pytest.fixture
def rng():
    """A generator that gives each test the same numbers."""
    return np.random.default_rng(0)


@pytest.fixture
def X(rng):
    """Sixty rows with a decaying spectrum in twelve features."""
    factors = rng.standard_normal((60, 12)) * 0.8 ** np.arange(12)
    mixing = rng.standard_normal((12, 12))
    return factors @ mixing / 2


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


@pytest.fixture
def cli(capsys):
    """Run the command line in this process. ``error`` is the message that it exits with."""

    def run(*arguments):
        error = None
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stop:
            error = stop.code
        out, err = capsys.readouterr()
        return SimpleNamespace(out=out, err=err, error=error)

    return run


@pytest.fixture
def table(tmp_path, X):
    """A CSV with a name, a label and twelve columns far from zero."""
    frame = pd.DataFrame(X * 10 + 1e6, columns=[f"x{number}" for number in range(12)])
    frame.insert(0, "kind", ["a", "b", "c"] * 20)
    frame.insert(0, "who", [f"row {number}" for number in range(60)])
    frame.to_csv(tmp_path / "table.csv", index=False)
    return tmp_path / "table.csv"
