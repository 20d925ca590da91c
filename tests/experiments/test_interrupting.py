"""Ctrl-C ends a run without waiting for its fits."""

import _thread
import signal

import pytest
from project import run_here

from pca2vae.experiments.runner import FitWatcher

EPOCHS = 5000
# By then the main thread is waiting for the worker.
INTERRUPTED_EPOCH = 20


@pytest.fixture
def heeding_ctrl_c():
    """A process that a script starts in the background would ignore it."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.mark.usefixtures("heeding_ctrl_c")
def test_ctrl_c_stops_a_fit_even_where_it_cannot_end_a_wait(tmp_path, monkeypatch):
    epochs = []

    def press_ctrl_c(watcher, epochs_done, terms):
        epochs.append(epochs_done)
        if epochs_done == INTERRUPTED_EPOCH:
            _thread.interrupt_main()  # like Ctrl-C on Windows, this wakes no waiting thread

    monkeypatch.setattr(FitWatcher, "after_epoch", press_ctrl_c)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        run_here("job", "data=digits", "data.rows=60", "model=ae", f"epochs={EPOCHS}")
    assert INTERRUPTED_EPOCH <= epochs[-1] < EPOCHS
    assert not list(tmp_path.rglob("*.safetensors"))
