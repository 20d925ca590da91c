"""How much memory is free."""

from contextlib import suppress
from pathlib import Path

import psutil

CGROUP = Path("/sys/fs/cgroup")
# A container's limit, what it uses, and the statistics that say how much of that is only cache.
LIMITS = [
    ("memory.max", "memory.current", "memory.stat"),
    ("memory/memory.limit_in_bytes", "memory/memory.usage_in_bytes", "memory/memory.stat"),
]


def free_memory() -> int:
    free = psutil.virtual_memory().available
    for files in LIMITS:
        with suppress(OSError, ValueError):  # no container, or no limit
            limit, used, statistics = ((CGROUP / name).read_text() for name in files)
            cache = dict(map(str.split, statistics.splitlines())).get("inactive_file", 0)
            free = min(free, int(limit) - int(used) + int(cache))
    return free
