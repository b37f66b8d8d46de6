"""The block runner: a kernel turns each fixed block of rows into small statistics, merged in block order.

An iterative method is written once against `Rows`, and so gives the same bits on any number of threads
and runs unchanged on Dask.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from covey.engine.threads import map_tasks


@dataclass
class Block:
    """Consecutive rows, from row `start` of the whole table. Only `Rows.reduce` promises `start`."""

    X: np.ndarray
    weight: np.ndarray
    start: int
    # What a method keeps between passes, such as bounds. It may be lost with a worker, so it is a cache.
    scratch: dict[str, Any] = field(default_factory=dict)


def add(a: Any, b: Any) -> Any:
    """Merge two blocks' statistics by adding them, part by part if they are tuples."""
    return tuple(map(add, a, b)) if isinstance(a, tuple) else a + b


def stack(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Merge two blocks' rows by keeping them all."""
    return np.concatenate([a, b])


def is_dask(X: Any) -> bool:
    """Whether `X` is a Dask collection. Asking does not import Dask."""
    return hasattr(type(X), "__dask_graph__")


class Rows(Protocol):
    """A table of numbers with row weights, seen one block at a time.

    A `function` is called as ``function(block, *args)``. It must be defined at module level, so that it
    can travel to a worker.
    """

    n_columns: int
    dtype: np.dtype

    @property
    def n_rows(self) -> int:
        """How many rows there are."""

    def reduce(self, function: Callable[..., Any], *args: Any, merge: Callable[[Any, Any], Any] = add) -> Any:
        """Every block's statistics, merged in block order."""

    def apply(self, function: Callable[..., np.ndarray], *args: Any) -> Any:
        """One result per row, as an array of the same kind as the input."""

    def take(self, indices: np.ndarray) -> np.ndarray:
        """A few rows, by position."""


class LocalRows:
    """`Rows` held in memory and worked on by threads. Blocks are views, sized by the table's shape alone.

    >>> LocalRows(np.ones((3, 2)), np.ones(3)).reduce(lambda block: block.X.sum(axis=0))
    array([3., 3.])
    """

    def __init__(
        self,
        X: np.ndarray,
        weight: np.ndarray,
        n_jobs: int | None = None,
        start: int = 0,
        min_block_rows: int = 0,
    ) -> None:
        self.X, self.weight, self.n_jobs, self.dtype = X, weight, n_jobs, X.dtype
        self.n_rows, self.n_columns = X.shape
        size = _block_rows(self.n_rows, self.n_columns, min_block_rows)
        self.blocks = [
            Block(X[at : at + size], weight[at : at + size], start + at) for at in range(0, len(X), size)
        ]

    def reduce(self, function: Callable[..., Any], *args: Any, merge: Callable[[Any, Any], Any] = add) -> Any:
        if len(self.blocks) == 1:
            return function(self.blocks[0], *args)
        # Statistics are merged as soon as it is their turn, so that only a few are held at once.
        waiting: dict[int, Any] = {}
        lock, turn, merged = threading.Lock(), 0, None

        def work(position: int) -> None:
            nonlocal turn, merged
            waiting[position] = function(self.blocks[position], *args)
            with lock:
                while turn in waiting:
                    merged = merge(merged, waiting.pop(turn)) if turn else waiting.pop(turn)
                    turn += 1

        map_tasks(work, range(len(self.blocks)), self.n_jobs)
        return merged

    def apply(self, function: Callable[..., np.ndarray], *args: Any) -> np.ndarray:
        return np.concatenate(map_tasks(lambda block: function(block, *args), self.blocks, self.n_jobs))

    def take(self, indices: np.ndarray) -> np.ndarray:
        return self.X[indices]


def _block_rows(n_rows: int, n_columns: int, at_least: int) -> int:
    """Enough rows to dwarf the cost of a task, and enough blocks to keep many threads busy."""
    smallest = max(2048, 65536 // max(n_columns, 1))
    size = max(min(max(n_rows // 16, smallest), 65536), at_least)
    return -(-max(n_rows, 1) // -(-max(n_rows, 1) // size))
