"""How many cores a command may use."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import joblib
import pyarrow
import torch
from threadpoolctl import threadpool_limits


def usable_cores(n_jobs: int | None) -> int:
    """``n_jobs``, or else OMP_NUM_THREADS, but never more than the machine or container has."""
    available = joblib.cpu_count()
    if n_jobs is not None and n_jobs > 0:
        return min(n_jobs, available)
    requested = os.environ.get("OMP_NUM_THREADS", "")
    if requested.isdigit() and int(requested) > 0:
        return min(int(requested), available)
    return available


@contextmanager
def limit_threads(n_threads: int, *, has_network: bool = True) -> Iterator[None]:
    """Limit the libraries that have threads, and give the calling program its settings back after.

    Those are torch, NumPy and scikit-learn, and pyarrow, which reads Parquet files. Without a
    network, torch gets one thread. It then only solves thousands of small systems, and on a busy
    machine its threads would spend more time waiting for each other than working.
    """
    torch_threads = torch.get_num_threads()
    pyarrow_threads = pyarrow.cpu_count()
    try:
        with threadpool_limits(n_threads):
            torch.set_num_threads(n_threads if has_network else 1)
            pyarrow.set_cpu_count(n_threads)
            yield
    finally:
        torch.set_num_threads(torch_threads)
        pyarrow.set_cpu_count(pyarrow_threads)
