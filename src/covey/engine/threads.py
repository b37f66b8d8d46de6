"""Run independent tasks on threads, with results that do not depend on how many there are."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import copy_context
from functools import cache
from itertools import count
from numbers import Integral
from typing import Any, TypeVar

from covey.engine.progress import Label, Progress
from covey.text import InputError, Message, say

Item = TypeVar("Item")
Value = TypeVar("Value")

_WORKING = Message("progress.working")
_this_thread = threading.local()


@cache
def usable_cpus() -> int:
    """How many CPUs this process may use."""
    from joblib import cpu_count  # heeds CPU affinity and container quotas

    return cpu_count()


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max_workers=max(64, usable_cpus()), thread_name_prefix="covey")


if hasattr(os, "register_at_fork"):  # a child inherits the pool but not its threads
    os.register_at_fork(after_in_child=_pool.cache_clear)
    os.register_at_fork(after_in_child=usable_cpus.cache_clear)


def thread_count(n_jobs: int | None = None) -> int:
    """How many threads `n_jobs` means here: None or -1 is every usable CPU, -2 all but one, and so on.

    Inside a task it is 1, because the other threads are busy with the other tasks.
    """
    if n_jobs == 0 or not isinstance(n_jobs, int | Integral | None):
        raise InputError(say("param.n_jobs", value=n_jobs))
    if getattr(_this_thread, "in_task", False):
        return 1
    if n_jobs is None:
        return usable_cpus()
    return int(n_jobs) if n_jobs > 0 else max(1, usable_cpus() + 1 + int(n_jobs))


def map_tasks(
    function: Callable[[Item], Value],
    items: Sequence[Item],
    n_jobs: int | None = None,
    label: Label = _WORKING,
) -> list[Value]:
    """``[function(item) for item in items]``, shared among threads.

    The calling thread works too, and sees Ctrl-C between tasks, so a task should be short.

    >>> map_tasks(abs, [-1, 2, -3])
    [1, 2, 3]
    """
    threads = thread_count(n_jobs)
    if len(items) == 1:
        return [function(items[0])]
    results: list[Any] = [None] * len(items)
    tickets = count()
    stopped = False

    def work(progress: Progress | None = None) -> None:
        nonlocal stopped
        was_in_task = getattr(_this_thread, "in_task", False)
        _this_thread.in_task = True
        try:
            while not stopped and (ticket := next(tickets)) < len(items):
                results[ticket] = function(items[ticket])
                if progress:
                    progress.reach(ticket + 1)
        finally:
            stopped = True
            _this_thread.in_task = was_in_task

    helpers = [_pool().submit(copy_context().run, work) for _ in range(min(threads, len(items)) - 1)]
    try:
        with Progress(label, len(items)) as progress:
            work(progress)
    finally:
        stopped = True
        helpers = [helper for helper in helpers if not helper.cancel()]
        wait(helpers)
    for helper in helpers:
        helper.result()
    return results


def map_ranges(
    function: Callable[[int, int], Value],
    n: int,
    size: int,
    n_jobs: int | None = None,
    label: Label = _WORKING,
) -> list[Value]:
    """``function(start, stop)`` for each run of `size` positions below `n`, with results in order.

    >>> map_ranges(lambda start, stop: (start, stop), 5, 2)
    [(0, 2), (2, 4), (4, 5)]
    """
    return map_tasks(lambda start: function(start, min(start + size, n)), range(0, n, size), n_jobs, label)
