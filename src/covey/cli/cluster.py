"""The Dask cluster that a command runs on: one that is running, or one of its own."""

import logging
import signal
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import covey.analysis.distributed  # noqa: F401  (without Dask, it says how to install it)
from covey.report.staging import scratch

# isort: split
import dask
from dask.utils import parse_bytes
from distributed import Client, KilledWorker, LocalCluster

from covey import __version__
from covey.engine.checks import check_integer
from covey.engine.memory import budget
from covey.engine.threads import thread_count
from covey.text import InputError, say

_LOOPBACK = "127.0.0.1"
_CONNECT_SECONDS, _WORKER_SECONDS = 5, 20
_WORKER_BYTES = 10**9
# Polars installs a handler of its own as it is imported, so it comes first.
_LEAVE_CTRL_C_TO_COVEY = "import polars, signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)"
# Each worker has one CPU. And memory that one part frees is kept for the next, not mapped afresh.
_WORKER_ENVIRONMENT = {
    "POLARS_MAX_THREADS": "1",
    "LOKY_MAX_CPU_COUNT": "1",
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**27),
}


@contextmanager
def running_cluster(address: str) -> Iterator[Client]:
    """A client of the scheduler at `address`, once it has a worker with this version of covey."""
    try:
        client = Client(address, timeout=_CONNECT_SECONDS)
    except OSError as error:
        raise ConnectionError(say("dask.unreachable", address=address)) from error
    with client, _plain_errors():
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError as error:
            raise TimeoutError(say("dask.no_workers", address=address)) from error
        for worker, installed in client.run(version, "covey", on_error="return").items():
            if installed != __version__:
                raise ModuleNotFoundError(say("dask.other_version", version=__version__, worker=worker))
        yield client


@contextmanager
def local_cluster(workers: int | None, memory: str | None, dashboard: bool = False) -> Iterator[Client]:
    """A client of new worker processes, which listen on loopback alone and end with the block."""
    if workers is None:
        workers = max(1, min(thread_count(), budget() // _WORKER_BYTES))
    workers = check_integer("--workers", workers)
    limit = max(2 * budget() // workers, _WORKER_BYTES) if memory is None else _memory_limit(memory)
    if dashboard and not find_spec("bokeh"):
        raise ModuleNotFoundError(say("dask.no_bokeh"))
    settings: dict[str, Any] = {
        f"distributed.nanny.pre-spawn-environ.{name}": to for name, to in _WORKER_ENVIRONMENT.items()
    }
    if not dashboard:  # Dask always opens its HTTP ports, but they need not serve anything
        settings |= {"distributed.scheduler.http.routes": [], "distributed.worker.http.routes": []}
    with ExitStack() as stack:
        spilled = stack.enter_context(scratch(Path(tempfile.gettempdir())))
        stack.enter_context(dask.config.set(settings))
        with _delaying_ctrl_c():  # Dask cannot close a cluster that is half started
            cluster = LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                memory_limit=limit,
                host=_LOOPBACK,
                dashboard_address=None,
                scheduler_kwargs={"dashboard": dashboard, "dashboard_address": f"{_LOOPBACK}:0"},
                local_directory=str(spilled),
                preload=[_LEAVE_CTRL_C_TO_COVEY],
                silence_logs=logging.CRITICAL,
            )
            client = stack.enter_context(Client(stack.enter_context(cluster)))
        with _plain_errors():
            yield client


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except KilledWorker as error:
        raise MemoryError(say("dask.workers_die")) from error
    except CancelledError as error:
        raise ConnectionError(say("dask.cancelled")) from error


def _memory_limit(text: str) -> int:
    with suppress(ValueError):
        if (limit := parse_bytes(text)) >= _WORKER_BYTES // 2:
            return limit
    raise InputError(say("dask.memory_syntax", text=text))


@contextmanager
def _handling(number: int, handler: Callable[..., Any]) -> Iterator[None]:
    before = signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, before)


@contextmanager
def _delaying_ctrl_c() -> Iterator[None]:
    """Let the block end before Ctrl-C takes effect."""
    pressed = []
    try:
        with _handling(signal.SIGINT, lambda *_: pressed.append(True)):
            yield
    finally:
        if pressed:
            raise KeyboardInterrupt
