"""The most that is read, checked before the reading starts."""

from contextlib import suppress
from pathlib import Path

import psutil

from pca2vae.errors import UserError

MOST_ROWS = 5_000_000
MOST_FEATURES = 1_000_000
MOST_PIXELS = 150_000_000  # of one image file, before it is resized
BYTES_PER_VALUE = 24  # as read, standardized, and the copies that splitting and PCA make

CGROUP = Path("/sys/fs/cgroup")
# A container's limit, what it uses, and the statistics that say how much of that is only cache.
LIMITS = [
    ("memory.max", "memory.current", "memory.stat"),
    ("memory/memory.limit_in_bytes", "memory/memory.usage_in_bytes", "memory/memory.stat"),
]

SMALLER = "Use fewer rows or columns or, for images, a smaller --size such as 64x64."


def check_shape(rows: int, features: int) -> None:
    if rows > MOST_ROWS:
        raise UserError(f"{rows:,} rows are over the limit of {MOST_ROWS:,}. Take a sample.")
    if features > MOST_FEATURES:
        raise UserError(f"{features:,} features are over the limit of {MOST_FEATURES:,}. {SMALLER}")
    check_memory(BYTES_PER_VALUE * rows * features, f"{rows:,} rows of {features:,} features")


def free_memory() -> int:
    free = psutil.virtual_memory().available
    for files in LIMITS:
        with suppress(OSError, ValueError):  # no container, or no limit
            limit, used, statistics = ((CGROUP / name).read_text() for name in files)
            cache = dict(map(str.split, statistics.splitlines())).get("inactive_file", 0)
            free = min(free, int(limit) - int(used) + int(cache))
    return free


def check_memory(needed: int, what: str) -> None:
    if needed > (free := free_memory()):
        raise UserError(
            f"{what} would take about {needed / 1e9:.1f} GB of memory, and {free / 1e9:.1f} GB "
            f"is free. {SMALLER}"
        )
