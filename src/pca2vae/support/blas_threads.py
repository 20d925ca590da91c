"""Running small linear algebra on one thread.

NumPy's linear algebra library (BLAS) splits each step of a decomposition among its threads, which
spin while they wait for each other. That gains little on a small matrix. On a busy machine they
wait for a thread that is not running, and a factor analysis can take ten times as long.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cache

from threadpoolctl import ThreadpoolController


@dataclass
class _SharedLimit:
    """BLAS has one thread count for the whole process, so all callers share one limit."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    users: int = 0
    exit_stack: ExitStack = field(default_factory=ExitStack)


_LIMIT = _SharedLimit()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """A block, or a decorator, within which BLAS has one thread. The last to leave restores it."""
    with _LIMIT.lock:
        if _LIMIT.users == 0:
            _LIMIT.exit_stack.enter_context(_blas_libraries().limit(limits=1))
        _LIMIT.users += 1
    try:
        yield
    finally:
        with _LIMIT.lock:
            _LIMIT.users -= 1
            if _LIMIT.users == 0:
                _LIMIT.exit_stack.close()


@cache
def _blas_libraries() -> ThreadpoolController:
    """The BLAS libraries that are loaded. Searching for them takes longer than a small fit."""
    return ThreadpoolController().select(user_api="blas")
