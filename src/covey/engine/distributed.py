"""The block runner on Dask. Import this module only once `rows.is_dask` has said yes.

Each partition becomes `LocalRows` on a worker. If they all fit they stay in memory, with their scratch space;
otherwise they are read again on every pass. Dask rebuilds whatever a lost worker held.

A round of tasks takes tens of milliseconds, often longer than a pass over rows that are in memory. So each
pass first asks the workers directly to reduce what they hold, and only what is left becomes tasks.
"""

import asyncio
import functools
import math
import pickle
import threading
from collections.abc import Callable
from itertools import accumulate
from typing import Any
from uuid import uuid4

import dask
import dask.array as da
import numpy as np
from dask.delayed import Delayed
from distributed import Client, Worker, get_client
from numpy.typing import DTypeLike

from covey.engine.jit import frozen
from covey.engine.memory import budget
from covey.engine.rows import Block, LocalRows, add, is_dask
from covey.text import InputError, say

_FAN_IN = 64  # the most results that one task merges
_LIBRARIES = 400_000_000  # the bytes that a worker needs before it holds any rows


class DaskRows:
    """`Rows` for a Dask array or data frame. Nothing is computed before the first `reduce` or `take`.

    Parameters
    ----------
    X : Dask array or data frame
    weight : None, a number, or one number a row (NumPy or Dask)
    convert : turns one partition, a NumPy array or a pandas frame, into a 2-d array. It runs on the workers,
        is never given an empty partition, and is the place to refuse bad values.
    n_columns : the width of what `convert` returns, if that is not the width of `X`
    dtype : the type of the blocks
    """

    def __init__(
        self,
        X: Any,
        weight: Any = None,
        convert: Callable[[Any], np.ndarray] = np.asarray,
        n_columns: int | None = None,
        dtype: DTypeLike = np.float64,
    ) -> None:
        self._sources = partitions_of(X)
        self._known_sizes = X.chunks[0] if isinstance(X, da.Array) and not math.isnan(X.shape[0]) else None
        self.n_columns, self.dtype = n_columns or X.shape[1], np.dtype(dtype)
        self._convert = convert
        self._weights = self._split(1.0 if weight is None else weight)

    @property
    def n_rows(self) -> int:
        return sum(self._sizes())

    def reduce(self, function: Callable[..., Any], *args: Any, merge: Callable[[Any, Any], Any] = add) -> Any:
        call = functools.partial(_reduce, function, args, merge)
        partitions = list(self._partitions.values())
        done = _ask_workers(call, {partition.key for partition in partitions}) if self._fits else {}
        sent = opaque(call)
        results = [done[part.key] if part.key in done else task(_run, sent, part) for part in partitions]
        while not self._fits and len(results) > _FAN_IN:
            groups = (results[at : at + _FAN_IN] for at in range(0, len(results), _FAN_IN))
            results = [task(functools.reduce, merge, group) for group in groups]
        if len(done) < len(partitions):
            results = dask.compute(*results, optimize_graph=False, traverse=False)
        return functools.reduce(merge, results)

    def apply(self, function: Callable[..., np.ndarray], *args: Any) -> Any:
        # The result hangs on the input alone, so keeping it keeps nothing in the workers' memory.
        probe = Block(frozen(np.zeros((1, self.n_columns)), self.dtype), frozen(np.ones(1)), 0)
        empty = function(probe, *args)[:0]
        call = opaque(functools.partial(_apply, function, args, empty))
        sizes = self._known_sizes or [math.nan] * len(self._sources)
        pieces = [
            da.from_delayed(task(_run, call, self._load(position, 0)), (size, *empty.shape[1:]), meta=empty)
            for position, size in enumerate(sizes)
        ]
        return da.concatenate(pieces)

    def take(self, indices: np.ndarray) -> np.ndarray:
        partitions = self._partitions
        starts = np.array(list(partitions))
        homes = starts[np.searchsorted(starts, indices, "right") - 1]
        taken = np.empty((len(indices), self.n_columns), self.dtype)
        pieces = {
            start: task(LocalRows.take, partitions[start], np.compress(homes == start, indices) - start)
            for start in set(homes.tolist())
        }
        for start, piece in dask.compute(pieces)[0].items():
            taken[homes == start] = piece
        return taken

    def _sizes(self) -> tuple[int, ...]:
        if self._known_sizes is None:
            self._known_sizes = _lengths(self._sources)
        return self._known_sizes

    def _split(self, weight: Any) -> list[Any]:
        """The weights of each partition."""
        if np.isscalar(weight):
            return [weight] * len(self._sources)
        is_aligned = isinstance(weight, da.Array) and weight.chunks == (self._known_sizes,)
        if is_dask(weight) and weight.ndim == 1 and not is_aligned:
            # Dask may read one column in other partitions than it reports, so they are measured.
            parts = [task(np.asarray, part, np.float64) for part in weight.to_delayed()]
            sized = zip(parts, _lengths(parts), strict=True)
            weight = da.concatenate([da.from_delayed(part, (size,), np.float64) for part, size in sized])
        weight = da.asarray(weight)
        if weight.shape != (wanted := (self.n_rows,)):
            raise InputError(say("param.shape", name="sample_weight", wanted=wanted, shape=weight.shape))
        return list(weight.rechunk((self._sizes(),)).to_delayed())

    def _load(self, position: int, start: int) -> Delayed:
        load = functools.partial(_read, self._convert, self.dtype, start)
        return task(load, self._sources[position], self._weights[position])

    @functools.cached_property
    def _fits(self) -> bool:
        """Whether there is room for the rows, a float32 copy as scratch space, and a few numbers a row."""
        return self.n_rows * (self.n_columns * (self.dtype.itemsize + 4) + 40) <= _memory_budget()

    @functools.cached_property
    def _partitions(self) -> dict[int, Delayed]:
        """The partitions that have rows, by their first row."""
        if not self.n_rows:
            raise InputError(say("input.no_rows"))
        starts = list(accumulate(self._sizes(), initial=0))
        loads = {starts[at]: self._load(at, starts[at]) for at, size in enumerate(self._sizes()) if size}
        return dict(zip(loads, dask.persist(*loads.values()), strict=True)) if self._fits else loads


class _Partition(LocalRows):
    """What a worker holds. It travels and spills without its scratch space."""

    def __init__(self, X: np.ndarray, weight: np.ndarray, start: int) -> None:
        super().__init__(frozen(X, X.dtype), frozen(weight), n_jobs=1, start=start)
        self.lock = threading.Lock()  # a pass that was given up for lost may still be using the scratch space

    def __reduce__(self) -> tuple[Any, ...]:
        return _Partition, (self.X, self.weight, self.blocks[0].start)

    def __sizeof__(self) -> int:
        return self.X.nbytes + self.weight.nbytes


def partitions_of(X: Any) -> list[Delayed]:
    """The runs of whole rows in a Dask array or data frame."""
    return list(X.rechunk({1: -1}).to_delayed().ravel()) if isinstance(X, da.Array) else X.to_delayed()


def _lengths(parts: list[Delayed]) -> tuple[int, ...]:
    return dask.compute(*(task(len, part) for part in parts))


def current_client() -> Client | None:
    """The client that Dask would compute on."""
    try:
        return get_client()
    except ValueError:  # no cluster: Dask computes in this process
        return None


def _memory_budget() -> int:
    """What the workers can hold before Dask spills, or this machine's budget where they have no limit."""
    workers = client.scheduler_info(n_workers=-1)["workers"].values() if (client := current_client()) else []
    limits = [worker["memory_limit"] for worker in workers if worker["memory_limit"]]
    return sum(int(max(0.7 * limit - _LIBRARIES, 0.05 * limit)) for limit in limits) or budget()


def _ask_workers(call: Callable[..., Any], keys: set[Any]) -> dict[Any, Any]:
    """`call` on each partition that a worker has ready. Whatever fails is left out, to be run as a task."""
    answers = (
        client.run(_answer, call, keys, on_error="ignore") if keys and (client := current_client()) else {}
    )
    return {key: result for answer in answers.values() for key, result in pickle.loads(answer).items()}


async def _answer(call: Callable[..., Any], keys: set[Any], dask_worker: Worker) -> bytes:
    loop, threads = asyncio.get_running_loop(), asyncio.Semaphore(dask_worker.state.nthreads)
    results = {}

    async def run(key: Any) -> None:
        async with threads:  # so that spilled partitions come back one at a time
            if key in dask_worker.data:
                results[key] = await loop.run_in_executor(dask_worker.executor, call, dask_worker.data[key])

    await asyncio.gather(*map(run, keys))
    return pickle.dumps(results)


def task(function: Callable[..., Any], *args: Any) -> Delayed:
    """A call for a worker to make. Its arguments are not hashed."""
    return dask.delayed(function, name="covey")(*args, dask_key_name=f"covey-{uuid4().hex}")


def opaque(value: Any) -> Delayed:
    """A value that is sent once, and that Dask neither hashes nor searches for keys."""
    return dask.delayed(value, name=f"arguments-{uuid4().hex}", traverse=False)


def _run(call: Callable[..., Any], partition: _Partition | None) -> Any:
    return call(partition)


def _read(convert: Callable[[Any], np.ndarray], dtype: np.dtype, start: int, source: Any, weight: Any) -> Any:
    if not len(source):
        return None
    weight = np.full(len(source), weight, np.float64)
    if not (np.isfinite(weight).all() and weight.min() >= 0):
        raise InputError(say("param.sample_weight"))
    return _Partition(np.ascontiguousarray(convert(source), dtype), weight, start)


def _reduce(function: Callable[..., Any], args: tuple[Any, ...], merge: Any, partition: _Partition) -> Any:
    with partition.lock:
        return partition.reduce(function, *args, merge=merge)


def _apply(
    function: Callable[..., Any], args: tuple[Any, ...], empty: np.ndarray, partition: _Partition | None
) -> np.ndarray:
    return empty if partition is None else partition.apply(function, *args)
