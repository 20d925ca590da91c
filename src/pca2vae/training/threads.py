"""Keeping a fit fast when its threads share the cores with other programs.

OpenMP's threads spin while they wait for each other, which is fastest on a quiet machine. On a
busy one, they spin for a thread that is not running. GNU OpenMP almost stops spinning while it has
more threads than cores (see GOMP_SPINCOUNT in its manual), so a second, idle team of threads cures
that. On two busy cores, it saved over half of a fit's CPU time and a quarter of its wall time.
"""

import threading
import time
from contextlib import AbstractContextManager

import torch

MIN_WINDOW = 0.25  # seconds; over a shorter time, the share of the CPU is too noisy to judge
MIN_CPU_SHARE = 0.8  # spinning threads get nearly all of their cores' time, unless they share them
PARALLEL_TENSOR_SIZE = 2**20  # large enough that torch sums it with a team of threads


class ContentionMonitor(AbstractContextManager["ContentionMonitor"]):
    """Starts the idle team once a fit loses CPU time to others, and ends it when the block ends."""

    def __init__(self) -> None:
        self._watching = torch.get_num_threads() > 1
        self._fit_ended = threading.Event()
        self._start_window()

    def check(self) -> None:
        """Start the idle team if the threads got too little CPU time since the last check."""
        wall_seconds = time.monotonic() - self._wall_start
        if not self._watching or wall_seconds <= MIN_WINDOW:
            return
        cpu_seconds = time.process_time() - self._cpu_start
        self._start_window()
        if cpu_seconds < MIN_CPU_SHARE * wall_seconds * torch.get_num_threads():
            self._watching = False
            threading.Thread(target=self._keep_idle_team, daemon=True).start()

    def _start_window(self) -> None:
        self._wall_start = time.monotonic()
        self._cpu_start = time.process_time()

    def _keep_idle_team(self) -> None:
        torch.ones(PARALLEL_TENSOR_SIZE).sum()  # the team lives as long as this thread
        self._fit_ended.wait()

    def __exit__(self, *exception: object) -> None:
        self._fit_ended.set()
