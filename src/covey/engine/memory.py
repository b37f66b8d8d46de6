"""The memory budget, against which anything larger than the input is a deliberate choice."""

import os
from contextlib import suppress
from pathlib import Path

import psutil

_CGROUP = Path("/sys/fs/cgroup")
_LIMITS = ("memory.max", "memory/memory.limit_in_bytes")  # in cgroup v2, and in v1


def budget() -> int:
    """The bytes that one job may allocate: ``COVEY_MEMORY_GB`` if set, or else half of what is free."""
    if setting := os.environ.get("COVEY_MEMORY_GB"):
        return int(float(setting) * 1e9)
    free = psutil.virtual_memory().available
    for name in _LIMITS:
        with suppress(OSError, ValueError):  # no container, or one without a limit
            free = min(free, int((_CGROUP / name).read_bytes()))
    return free // 2


def require(n_bytes: int, job: str, instead: str) -> None:
    """Refuse a `job` that needs more than the budget, and say what would work `instead`."""
    if n_bytes > (allowed := budget()):
        raise MemoryError(
            f"{job} needs {n_bytes / 1e9:.3g} GB, and the memory budget is {allowed / 1e9:.3g} GB. "
            f"{instead}, or raise the budget with COVEY_MEMORY_GB."
        )
