"""Settings of the whole process that make our own commands faster.

Only the entry points call ``tune``. A program that imports pca2vae is left as it is.
"""

import atexit
import gc
import sys
from ctypes import CDLL, c_size_t, c_void_p
from platform import libc_ver

# New objects between two runs of the garbage collector, which by default is 2,000 or fewer.
GC_THRESHOLD = 1_000_000
# How long a thread may keep Python's global lock while another waits. The default is 0.005.
SWITCH_INTERVAL_SECONDS = 0.0001
# glibc raises its thresholds only for blocks under 32 MB.
LARGE_BLOCK_BYTES = 31 * 2**20


def tune() -> None:
    """Tune the garbage collector, the threads and the allocator. Call it before torch loads."""
    _collect_garbage_seldom()
    # A thread that computes with NumPy needs the lock back after each operation. Beside one that
    # draws a figure, it would otherwise spend half of its time waiting.
    sys.setswitchinterval(SWITCH_INTERVAL_SECONDS)
    if libc_ver()[0] == "glibc":
        _keep_freed_memory()


def _collect_garbage_seldom() -> None:
    """Avoid scanning the libraries' many objects for reference cycles, on import and on exit.

    This saves 18% of a short job (4.4 s of CPU time against 5.4 s).
    """
    gc.set_threshold(GC_THRESHOLD)
    atexit.register(gc.freeze)


def _keep_freed_memory() -> None:
    """Stop glibc from returning a step's tensors to the system, only to ask for them again.

    glibc keeps free memory up to twice the largest block that it has seen freed (see mallopt(3)),
    so allocate and free a large one. This saves 10 to 15% of a bf16 fit of the paper's VAE, and
    little or nothing in float32.
    """
    libc = CDLL(None)
    libc.malloc.restype = c_void_p
    block = libc.malloc(c_size_t(LARGE_BLOCK_BYTES))
    libc.free(c_void_p(block))
