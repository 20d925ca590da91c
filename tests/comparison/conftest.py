import pytest


@pytest.fixture
def blank_figures(monkeypatch):
    """Write each figure as an empty file. Drawing them is most of a small comparison's time."""
    monkeypatch.setattr("pca2vae.plots.style.save", lambda figure, path: path.touch())
