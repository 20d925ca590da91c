"""How far a comparison is, and how long it has to go."""

import sys
import threading
import time
from contextlib import AbstractContextManager

from tqdm import tqdm

from pca2vae.experiments.runner import ProgressListener

LINE_EVERY = 15  # seconds, where there is no terminal to draw a bar on


class Progress(ProgressListener, AbstractContextManager["Progress"]):
    """The estimate is the work that is planned, at the pace seen so far. A search that turns out
    to need more fits adds to it."""

    def __init__(self, verbose: bool) -> None:
        self.verbose, self.lock = verbose, threading.Lock()
        self.total = self.done = 0.0
        self.recalled = 0
        self.bar: tqdm | None = None
        self.start = self.last = time.monotonic()

    def say(self, text: str) -> None:
        """The answer so far. The networks, which take the time, begin after it."""
        if self.verbose:
            print(text, flush=True)
            form = "Fitting {percentage:3.0f}% |{bar:30}| {elapsed}{desc}"
            self.bar = tqdm(total=1, bar_format=form, disable=None, leave=False)
        self.total, self.done, self.start = self.total - self.done, 0.0, time.monotonic()

    def planned(self, cost: float, already_done: int) -> None:
        with self.lock:
            self.total, self.recalled = self.total + cost, self.recalled + already_done

    def advanced(self, cost: float) -> None:
        with self.lock:
            self.done, now = self.done + cost, time.monotonic()
            if self.bar is None or now - self.last < (LINE_EVERY if self.bar.disable else 0.2):
                return
            self.last, share = now, min(1, self.done / (self.total or 1))
            left = (
                f", about {tqdm.format_interval((now - self.start) * (1 / share - 1))} to go"
                if share > 0.02
                else ""
            )
            if self.bar.disable:
                print(f"Fitting: {share:.0%}{left}", file=sys.stderr)
            else:
                self.bar.n = share
                self.bar.set_description_str(left)

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()
        if self.verbose and self.recalled:
            print(f"Went on from {self.recalled} fits that were already done.", file=sys.stderr)
        self.bar, self.recalled = None, 0

    def __exit__(self, *_: object) -> None:
        self.close()
