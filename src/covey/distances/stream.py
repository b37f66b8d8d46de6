"""Neighbour questions for any metric, answered from blocks of distances that are never all held."""

from collections.abc import Callable
from dataclasses import dataclass
from threading import Lock
from typing import NamedTuple, TypeVar

import numpy as np

from covey.distances.duplicates import core_distances
from covey.distances.space import Space
from covey.distances.unionfind import roots, unite
from covey.engine.jit import kernel
from covey.engine.progress import Progress
from covey.engine.threads import map_ranges
from covey.text import Message

Value = TypeVar("Value")

_BLOCK_DISTANCES = 1 << 18
_MATRIX_ROWS = 1024
_WAITING_PAIRS = 32  # a row


@dataclass
class StreamSearch:
    """A `NeighbourSearch` that measures every pair."""

    space: Space
    n_jobs: int | None

    def nearest(self, k: int, queries: Space | None = None) -> tuple[np.ndarray, np.ndarray]:
        parts = self._map(lambda start, stop: self._nearest(k, queries, start, stop), queries or self.space)
        distances, indices = zip(*parts, strict=True)
        return np.concatenate(distances), np.concatenate(indices)

    def core(self, rank: int, counts: np.ndarray) -> np.ndarray:
        plain = counts.max() == 1

        def measure(start: int, stop: int) -> np.ndarray:
            if plain:
                return np.partition(self.space.block(slice(start, stop)), rank - 1)[:, rank - 1].copy()
            distances, indices = self._nearest(min(rank, self.space.n) - 1, None, start, stop)
            return core_distances(distances, counts[indices], counts[start:stop], rank)

        return np.concatenate(self._map(measure, self.space)) if rank > 1 else np.zeros(self.space.n)

    def regions(self, radius: float, weight: np.ndarray, enough: float) -> tuple[np.ndarray, np.ndarray]:
        """Meet each pair once. A close pair waits unless both rows are already dense, so few pairs wait."""
        n, lock = self.space.n, Lock()
        lacking, parent = np.where(weight > 0, enough - weight, np.inf), np.arange(n)
        room = n * int(min(enough + 1, _WAITING_PAIRS))
        pairs, lengths, waiting = np.empty((room, 2), np.int64), np.empty(room), np.zeros(1, np.int64)

        def count(start: int, stop: int) -> None:
            block = self.space.block(slice(start, stop), slice(stop))
            with lock:
                _count_pairs(block, start, radius, weight, lacking, parent, pairs, lengths, waiting)

        self._map(count, self.space)
        dense = lacking <= 0
        anchor = np.where(dense, np.arange(n), -1)
        if waiting[0] <= room:
            _resolve_pairs(pairs[: waiting[0]], lengths, dense, parent, anchor, np.full(n, np.inf))
            return dense, np.append(roots(parent), -1)[anchor]
        if dense.any() and not dense.all():  # too many waited, so measure again
            position, distance = self.space.take(~dense).nearest(self.space.take(dense), self.n_jobs)
            anchor[~dense] = np.where(distance <= radius, np.flatnonzero(dense)[position], -1)
        return dense, np.append(self.components(np.where(dense, radius, -1)), -1)[anchor]

    def components(self, radii: np.ndarray) -> np.ndarray:
        members, component = np.flatnonzero(radii >= 0), np.arange(self.space.n)
        if len(members):
            space, radii, parent = self.space.take(members), radii[members], np.arange(len(members))
            self._map(lambda a, b: _link(space.block(slice(a, b), slice(b)), a, radii, parent), space)
            component[members] = members[roots(parent)]
        return component

    def span(self, rank: int, counts: np.ndarray, alpha: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Prim's algorithm. Rows that have joined are dropped now and then, and the last few get a matrix."""
        n, core = self.space.n, self.core(rank, counts)
        rest = _Rest(
            np.arange(n), core * alpha, np.full(n, np.inf), np.full(n, np.inf), np.zeros(n, np.int64)
        )
        edges, lengths, step, newest = np.empty((n - 1, 2), np.int64), np.empty(n - 1), 0, 0
        with Progress(Message("progress.linking"), n) as progress:
            while step < n - 1:
                space, joined = self.space.take(rest.row), np.zeros(len(rest.row), np.bool_)
                steps = space.n - 1 if space.n <= _MATRIX_ROWS else 1
                for _ in range(1 if steps > 1 else space.n // 8 + 1):
                    block = space.block() if steps > 1 else space.block(slice(newest, newest + 1))
                    newest = _grow(block, newest, rest, joined, edges, lengths, step, step + steps)
                    step += steps
                    progress.reach(step)
                rest, newest = _Rest(*(part[~joined] for part in rest)), int((~joined[:newest]).sum())
        return edges, lengths, core

    def _nearest(self, k: int, queries: Space | None, start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        block = (queries or self.space).block(slice(start, stop), to=self.space)
        rows = np.arange(stop - start)[:, None]
        if queries is None:
            block[rows, rows + start] = np.inf
        indices = block.argmin(axis=1)[:, None] if k == 1 else np.argpartition(block, k - 1)[:, :k]
        indices = indices[rows, np.argsort(block[rows, indices], kind="stable")]
        return block[rows, indices], indices

    def _map(self, function: Callable[[int, int], Value], rows: Space) -> list[Value]:
        size = max(16, _BLOCK_DISTANCES // self.space.n)
        return map_ranges(function, rows.n, size, self.n_jobs, Message("progress.neighbours"))


@kernel
def _link(block: np.ndarray, start: int, radii: np.ndarray, parent: np.ndarray) -> None:
    for i in range(start, start + len(block)):
        for j in range(i):
            if (block[i - start, j] <= min(radii[i], radii[j])) & (parent[i] != parent[j]):
                unite(parent, i, j)


@kernel
def _count_pairs(
    block: np.ndarray,
    start: int,
    radius: float,
    weight: np.ndarray,
    lacking: np.ndarray,
    parent: np.ndarray,
    pairs: np.ndarray,
    lengths: np.ndarray,
    waiting: np.ndarray,
) -> None:
    """Count each close pair for both its rows, and unite them or let them wait."""
    for i in range(start, start + len(block)):
        for j in range(i):
            if block[np.uint64(i - start), np.uint64(j)] <= radius:
                lacking[i] -= weight[j]
                lacking[j] -= weight[i]
                if lacking[i] > 0 or lacking[j] > 0:
                    if waiting[0] < len(pairs):
                        at = waiting[0]
                        pairs[at, 0], pairs[at, 1], lengths[at] = i, j, block[i - start, j]
                    waiting[0] += 1
                elif parent[i] != parent[j]:
                    unite(parent, i, j)


@kernel
def _resolve_pairs(
    pairs: np.ndarray,
    lengths: np.ndarray,
    dense: np.ndarray,
    parent: np.ndarray,
    anchor: np.ndarray,
    nearest: np.ndarray,
) -> None:
    """Unite the pairs that became dense, and `anchor` other rows to the first of their nearest dense ones."""
    for at in range(len(pairs)):
        i, j = pairs[at, 0], pairs[at, 1]
        if dense[i] and dense[j]:
            unite(parent, i, j)
        elif dense[i] or dense[j]:
            inner, outer = (i, j) if dense[i] else (j, i)
            if lengths[at] < nearest[outer] or (lengths[at] == nearest[outer] and inner < anchor[outer]):
                anchor[outer], nearest[outer] = inner, lengths[at]


class _Rest(NamedTuple):
    """The rows outside the tree, each with its lightest edge into it, which comes from `source`."""

    row: np.ndarray
    core: np.ndarray
    weight: np.ndarray
    length: np.ndarray
    source: np.ndarray


@kernel
def _grow(
    block: np.ndarray,
    newest: int,
    rest: _Rest,
    joined: np.ndarray,
    edges: np.ndarray,
    lengths: np.ndarray,
    first: int,
    last: int,
) -> int:
    """Take steps of Prim's algorithm, and return the row to join next.

    `block` holds the distances of every row, or only those of the `newest`. The shorter of two edges of equal
    weight wins.
    """
    row, core, weight, length, source = rest
    for step in range(first, last):
        joined[newest], weight[newest], length[newest] = True, np.inf, np.inf
        line, own_core, own_row = newest if len(block) > 1 else 0, core[newest], row[newest]
        for j in range(len(row)):
            offer = max(block[line, j], core[j], own_core)
            lighter = (offer < weight[j]) | ((offer == weight[j]) & (block[line, j] < length[j]))
            if lighter & ~joined[j]:
                weight[j], length[j], source[j] = offer, block[line, j], own_row
        lightest = shortest = np.inf
        for j in range(len(row)):
            if weight[j] <= lightest and not joined[j] and (weight[j] < lightest or length[j] <= shortest):
                newest, lightest, shortest = j, weight[j], length[j]
        edges[step, 0], edges[step, 1], lengths[step] = source[newest], row[newest], shortest
    return newest
