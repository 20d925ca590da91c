"""Settings of the whole process that make our own commands faster.

Only the entry points call ``tune``. A program that imports pca2vae is left as it is.
"""

import atexit
import gc
import sys

# New objects between two runs of the garbage collector, which by default is 2,000 or fewer.
GC_THRESHOLD = 1_000_000
# How long a thread may keep Python's global lock while another waits. The default is 0.005.
SWITCH_INTERVAL_SECONDS = 0.0001


def tune() -> None:
    """Tune the garbage collector and the threads. Call it before torch loads."""
    # The collector would scan the libraries' many objects again and again while they are imported,
    # and once more on exit. That is a fifth of a short command.
    gc.set_threshold(GC_THRESHOLD)
    atexit.register(gc.freeze)
    # A thread that computes with NumPy needs the lock back after each operation. Beside one that
    # draws a figure, it would otherwise spend half of its time waiting.
    sys.setswitchinterval(SWITCH_INTERVAL_SECONDS)
