"""One BLAS thread while covey works: its own threads fill the CPUs, and BLAS rounds differently on each number."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from threadpoolctl import threadpool_limits

_lock = threading.Lock()
_limits: list[threadpool_limits] = []
_users = 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so only the last of several overlapping blocks lifts it."""
    global _users
    with _lock:
        _limits.append(threadpool_limits(1, "blas"))  # each time, since another BLAS may have been loaded
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            while _limits and not _users:
                _limits.pop().restore_original_limits()
