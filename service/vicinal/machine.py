"""The cores and the memory that this process may use, which a container limits."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_ROOT = Path("/")


def n_cores(root: Path = _ROOT) -> int:
    allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ()
    quotas = [
        *_limits(root, "", "cpu.max"),
        *_limits(root, "cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us"),
    ]
    shares = (math.ceil(quota / period) for quota, period in quotas)
    return min([len(allowed) or os.cpu_count() or 1, *shares])


def memory_bytes(root: Path = _ROOT) -> int:
    limits = [*_limits(root, "", "memory.max"), *_limits(root, "memory", "memory.limit_in_bytes")]
    installed = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return min([installed, *(limit for (limit,) in limits)])


def _limits(root: Path, controller: str, *files: str) -> Iterator[list[int]]:
    """Those of the process's cgroup and its ancestors. Version 2 names no controller."""
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            own = Path(path.lstrip("/"))
            for group in (own, *own.parents) if controller in controllers.split(",") else ():
                folder = root / "sys/fs/cgroup" / controller / group
                with suppress(OSError):
                    words = " ".join((folder / name).read_text() for name in files).split()
                    if words[0].isdigit():  # No limit is "max" or -1.
                        yield list(map(int, words))
