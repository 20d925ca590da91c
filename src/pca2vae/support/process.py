"""Tuning that lasts as long as the process. Our own commands ask for it, and no library call."""

import atexit
import gc
from ctypes import CDLL, c_size_t, c_void_p
from platform import libc_ver


def tune() -> None:
    # Searching torch's and scikit-learn's objects for cycles, on import and on exit, would take
    # a third of the start-up.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if libc_ver()[0] == "glibc":
        # It would hand a step's tensors back to the system, to fault them in again. It keeps up
        # to twice the largest block under 32 MB that it has seen freed (mallopt(3)): show it one.
        libc = CDLL(None)
        libc.malloc.restype = c_void_p
        libc.free(c_void_p(libc.malloc(c_size_t(31 * 2**20))))
