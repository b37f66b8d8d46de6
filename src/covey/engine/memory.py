"""The memory budget, against which anything larger than the input is a deliberate choice."""

import os
from contextlib import suppress
from pathlib import Path

import psutil

from covey.text import InputError, say

_CGROUP = Path("/sys/fs/cgroup")
_LIMITS = ("memory.max", "memory/memory.limit_in_bytes")  # in cgroup v2, and in v1


def budget() -> int:
    """The bytes that one job may allocate: ``COVEY_MEMORY_GB`` if set, or else half of what is free."""
    if setting := os.environ.get("COVEY_MEMORY_GB"):
        try:
            return int(float(setting) * 1e9)
        except (ValueError, OverflowError):
            raise InputError(say("param.memory", value=setting)) from None
    free = psutil.virtual_memory().available
    for name in _LIMITS:
        with suppress(OSError, ValueError):  # no container, or one without a limit
            free = min(free, int((_CGROUP / name).read_bytes()))
    return free // 2


def require(n_bytes: int, code: str, /, **fields: object) -> None:
    """Refuse a job that needs more than the budget. The sentence `code` gives its `gb`, and a way out."""
    if n_bytes > (allowed := budget()):
        reason = say(code, gb=n_bytes / 1e9, **fields)
        raise MemoryError(say("memory.refusal", reason=reason, gb=allowed / 1e9))
