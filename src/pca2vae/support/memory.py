"""How much memory is free, on the machine or in the container that the process runs in."""

from contextlib import suppress
from pathlib import Path

import psutil

CGROUP = Path("/sys/fs/cgroup")  # where Linux describes a container's control group
# Its files with the limit, the usage and the statistics of memory, in versions 2 and 1.
CGROUP_FILES = [
    ("memory.max", "memory.current", "memory.stat"),
    ("memory/memory.limit_in_bytes", "memory/memory.usage_in_bytes", "memory/memory.stat"),
]


def free_memory() -> int:
    """The bytes that this process can still allocate."""
    free = psutil.virtual_memory().available
    for names in CGROUP_FILES:
        # Outside a container the files are absent, and without a limit one of them reads "max".
        with suppress(OSError, ValueError):
            limit, usage, statistics = ((CGROUP / name).read_text() for name in names)
            # The usage includes cached files, which the system drops when it needs the memory.
            sizes = dict(line.split() for line in statistics.splitlines())
            reclaimable = int(sizes.get("inactive_file", 0))
            free = min(free, int(limit) - int(usage) + reclaimable)
    return free
