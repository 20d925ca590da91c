"""How far a comparison is, and how long it has to go."""

import sys
import threading
import time
from contextlib import AbstractContextManager

from tqdm import tqdm

from pca2vae.errors import counted
from pca2vae.experiments.runner import Listener

BAR_FORMAT = "Fitting {percentage:3.0f}% |{bar:30}| {elapsed}{desc}"
SECONDS_BETWEEN_REDRAWS = 0.2
SECONDS_BETWEEN_LINES = 15  # where there is no terminal to draw a bar on
MIN_SHARE_FOR_ESTIMATE = 0.02  # of the work. Before that, the pace says too little


class Progress(Listener, AbstractContextManager["Progress"]):
    """Shows the share of the planned work that is done, and the time left at the pace so far.

    A search that turns out to need more fits adds to the planned work.
    """

    shows_progress = True

    def __init__(self, verbose: bool) -> None:
        self.verbose = verbose
        self.planned_cost = 0.0
        self.done_cost = 0.0
        self.n_resumed = 0
        self.bar: tqdm | None = None
        self.started_at = time.monotonic()
        self.shown_at = self.started_at
        self._lock = threading.Lock()  # the workers report from their own threads

    def start(self) -> None:
        """Begin to show a stage of the work."""
        if self.verbose:
            # With disable=None, tqdm draws on a terminal only.
            self.bar = tqdm(total=1, bar_format=BAR_FORMAT, disable=None, leave=False)
        self.planned_cost = 0.0
        self.done_cost = 0.0
        self.started_at = time.monotonic()

    def planned(self, cost: float, already_done: int) -> None:
        """Count new work, and the fits that an earlier run has left."""
        with self._lock:
            self.planned_cost += cost
            self.n_resumed += already_done

    def advanced(self, cost: float) -> None:
        """Count work that is done, and show it now and then."""
        with self._lock:
            self.done_cost += cost
            if self.bar is None:
                return
            interval = SECONDS_BETWEEN_LINES if self.bar.disable else SECONDS_BETWEEN_REDRAWS
            if time.monotonic() - self.shown_at >= interval:
                self._show(self.bar)

    def _show(self, bar: tqdm) -> None:
        self.shown_at = time.monotonic()
        share = min(1, self.done_cost / (self.planned_cost or 1))
        time_left = ""
        if share > MIN_SHARE_FOR_ESTIMATE:
            seconds = (self.shown_at - self.started_at) * (1 / share - 1)
            time_left = f", about {tqdm.format_interval(seconds)} to go"
        if bar.disable:
            print(f"Fitting: {share:.0%}{time_left}", file=sys.stderr)
        else:
            bar.n = share
            bar.set_description_str(time_left)

    def close(self) -> None:
        """Remove the bar, and say whether the run was resumed."""
        if self.bar is not None:
            self.bar.close()
        if self.verbose and self.n_resumed:
            print(f"Resumed from {counted(self.n_resumed, 'finished fit')}.", file=sys.stderr)
        self.bar = None
        self.n_resumed = 0

    def __exit__(self, *_: object) -> None:
        self.close()
