"""Logging the terms of each network's loss through DVCLive, where `dvc plots` can show them."""

import threading
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pca2vae.experiments.fits import Fit
from pca2vae.experiments.runner import Listener

FOLDER = "live"  # within a job's. It gets a file plots/metrics/FIT/TERM.tsv for each term


class LiveLog(Listener):
    """Appends each epoch's terms to their files."""

    def __init__(self, live: Any) -> None:
        self.live = live
        self._lock = threading.Lock()  # the fits of several workers share the log's step

    def after_epoch(self, fit: Fit, epoch: int, terms: dict[str, float]) -> None:
        """Log the terms, with the epoch as the step."""
        with self._lock:
            self.live.step = epoch
            for name, value in terms.items():
                self.live.log_metric(f"{fit.name}/{name}", value)


@contextmanager
def live_log(out: Path, resume: bool) -> Iterator[LiveLog]:
    """A log in the job's folder ``out``. With ``resume`` it goes on from the one that is there."""
    from dvclive import Live  # it loads all of DVC, which only a job with a network waits for

    folder = str(out.absolute() / FOLDER)
    # DVCLive runs `dvc init` in any git repository that it starts in, so it starts in none.
    with TemporaryDirectory() as elsewhere, chdir(elsewhere):
        live = Live(folder, resume=resume, save_dvc_exp=False, dvcyaml=None)
    with live:
        yield LiveLog(live)
