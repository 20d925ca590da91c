"""The progress bar of a fit."""

import sys

import pytest

from pca2vae import Autoencoder
from pca2vae.models.neural import fitting


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_on_a_terminal_only(terminal, X, capsys, monkeypatch):
    bar = fitting.tqdm
    monkeypatch.setattr(fitting, "tqdm", lambda **options: bar(**options | {"delay": 0}))
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    Autoencoder(hidden=(4,), epochs=2).fit(X)
    assert ("Autoencoder K=2" in capsys.readouterr().err) == terminal
