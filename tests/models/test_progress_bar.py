"""The progress bar of a fit."""

import sys

import pytest

from pca2vae import Autoencoder
from pca2vae.training import loop


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_on_a_terminal_only(terminal, X, capsys, monkeypatch):
    bar = loop.trange
    at_once = {"delay": 0, "mininterval": 0}
    monkeypatch.setattr(loop, "trange", lambda *ends, **options: bar(*ends, **options | at_once))
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    model = Autoencoder(hidden=(4,), epochs=2).fit(X)
    shown = capsys.readouterr().err
    assert ("Autoencoder K=2" in shown) == terminal
    assert (f"loss={model.history_[0, 0]:.3g}" in shown) == terminal
