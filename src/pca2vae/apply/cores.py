"""How many cores a command may use."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import joblib
import pyarrow
from threadpoolctl import threadpool_limits

from pca2vae.support.torch_threads import limit_torch_threads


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
def limit_threads(n_threads: int) -> Iterator[None]:
    """Limit the libraries that have threads, and give the calling program its settings back after.

    Those are NumPy and scikit-learn, pyarrow, which reads Parquet files, and torch if it is loaded.
    So load a network before the block.
    """
    pyarrow_threads = pyarrow.cpu_count()
    try:
        with limit_torch_threads(n_threads), threadpool_limits(n_threads):
            pyarrow.set_cpu_count(n_threads)
            yield
    finally:
        pyarrow.set_cpu_count(pyarrow_threads)
