"""How much memory is free, on the machine or in the container that the process runs in."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

CGROUP = Path("/sys/fs/cgroup")  # where Linux describes a container's control group


class CgroupFiles(NamedTuple):
    """The files under ``CGROUP`` that describe a container's memory."""

    limit: str
    usage: str
    statistics: str


CGROUP_V2 = CgroupFiles("memory.max", "memory.current", "memory.stat")
CGROUP_V1 = CgroupFiles(
    "memory/memory.limit_in_bytes", "memory/memory.usage_in_bytes", "memory/memory.stat"
)


def free_memory() -> int:
    """The bytes that this process can still allocate."""
    free = psutil.virtual_memory().available
    for files in (CGROUP_V2, CGROUP_V1):
        # Outside a container the files are absent, and without a limit one of them reads "max".
        with suppress(OSError, ValueError):
            free = min(free, _free_in_container(files))
    return free


def _free_in_container(files: CgroupFiles) -> int:
    limit = int((CGROUP / files.limit).read_text())
    usage = int((CGROUP / files.usage).read_text())
    lines = (CGROUP / files.statistics).read_text().splitlines()
    statistics = dict(line.split() for line in lines)
    # The usage includes cached files, which the system drops when it needs the memory.
    reclaimable = int(statistics.get("inactive_file", 0))
    return limit - usage + reclaimable
