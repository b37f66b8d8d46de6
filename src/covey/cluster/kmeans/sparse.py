"""Sparse rows for Lloyd's loop. The centres are dense, and the rows never are.

A squared distance is ``|x|^2 - 2 x.c + |c|^2``, which would lose digits to an offset. Only a column that every
row stores can have one, so those columns are measured from an `origin`, and no zero is filled in.
"""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from covey.cluster.base import refuse
from covey.cluster.kmeans.centres import Centres
from covey.cluster.kmeans.totals import Step, Totals, assess, new_totals
from covey.engine.jit import frozen, kernel
from covey.engine.rows import Block, LocalRows
from covey.engine.simd import F64, fma, load, splat, store, where
from covey.engine.strips import aligned
from covey.engine.threads import map_ranges
from covey.text import Message

_PANEL = 2 * F64  # centres scored at once
_TASK_SCORES = 1 << 17
_NOISE = 1e-12  # a squared distance below this share of the squared lengths is rounding error
_SHRUNK = 1e4  # sums that have been this many times larger are counted afresh


class SparseTable:
    """A CSR matrix of float64 without repeated entries. Indexing gives dense rows."""

    def __init__(self, matrix: Any, n_jobs: int | None) -> None:
        self.matrix, self.n_jobs, self.shape, self.dtype = matrix, n_jobs, matrix.shape, matrix.dtype
        starts, columns, values = frozen(matrix.indptr, np.int64), matrix.indices, matrix.data
        first = columns[: starts[1]]
        is_full = np.bincount(columns, minlength=self.shape[1])[first] == len(self)
        self.origin = np.zeros(self.shape[1])
        if is_full.any():
            self.origin[first[is_full]] = values[: starts[1]][is_full]
            values = values - self.origin[columns]
        self.entries = starts, frozen(columns, np.uint32), frozen(values)
        self.norms = np.empty(len(self))
        _squared_lengths(*self.entries, self.norms)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        return self.matrix[rows].toarray()

    def measure(self, points: np.ndarray, read: Callable[[np.ndarray], Any]) -> list[Any]:
        """What `read` makes of the squared distances from each run of rows to all the `points`."""
        (k, d), panels = points.shape, -(-len(points) // _PANEL)
        turned, sizes = aligned(panels, d, _PANEL), np.zeros(panels * _PANEL)
        _turn(frozen(points), self.origin, turned, sizes)

        def run(start: int, stop: int) -> Any:
            squared = np.empty((stop - start, len(sizes)))
            _score(*self.entries, self.norms, turned, sizes, start, squared)
            return read(squared[:, :k])

        size = 1 + max(_TASK_SCORES // len(sizes), 1024)
        return map_ranges(run, len(self), size, self.n_jobs, Message("progress.nearest"))

    def squared_distances(self, points: np.ndarray) -> np.ndarray:
        """From each row to every point."""
        return np.concatenate(self.measure(points, np.asarray))


class SparseRows(LocalRows):
    """`Rows` of one block, because a block's sums are as large as the centres. Threads share its scoring."""

    X: Any

    def __init__(self, matrix: Any, weight: np.ndarray, n_jobs: int | None) -> None:
        self.X, self.weight, self.n_jobs = SparseTable(matrix, n_jobs), weight, n_jobs
        (self.n_rows, self.n_columns), self.dtype = matrix.shape, matrix.dtype
        self.blocks = [Block(self.X, weight, 0)]

    def place(self, points: np.ndarray) -> Centres:
        """The `points` as centres for these rows."""
        return SparseCentres(points, self.X)

    def corners(self) -> tuple[np.ndarray, np.ndarray]:
        """Each column's least and greatest value among the rows that have weight."""
        counted = self.X.matrix[self.weight > 0]
        return counted.min(axis=0).toarray().ravel(), counted.max(axis=0).toarray().ravel()

    def greedy_seeds(self, k: int, rng: np.random.Generator) -> np.ndarray:
        """`seeding.greedy_seeds`, whose kernel needs dense columns."""
        chosen, squared = [], np.ones(self.n_rows)
        for seed, draws in enumerate(rng.random((k, 2 + int(math.log(k))))):
            mass = np.cumsum(self.weight * squared)
            if not 0 < mass[-1] < np.inf:
                refuse(self, k)
            trials = np.searchsorted(mass, draws[: None if seed else 1] * mass[-1], "right")
            offers = self.X.squared_distances(self.X[trials])
            if seed:
                np.minimum(offers, squared[:, None], out=offers)
            best = np.einsum("i,ij->j", self.weight, offers).argmin()
            chosen.append(trials[best])
            squared = offers[:, best]
        return self.X[np.array(chosen)]


class SparseCentres(Centres):
    """`Centres` for one sparse table. Its origin anchors all the totals, so only stored values change them."""

    def __init__(self, points: np.ndarray, table: SparseTable) -> None:
        super().__init__(points, None)
        self._table = table

    @property
    def is_tiled(self) -> bool:
        return False

    def moved_to(self, points: np.ndarray) -> Centres:
        return SparseCentres(points, self._table)

    @cached_property
    def _nearest(self) -> tuple[np.ndarray, np.ndarray]:
        def least(squared: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            labels = squared.argmin(axis=1)
            return labels, squared[np.arange(len(labels)), labels]

        labels, squared = zip(*self._table.measure(self.points, least), strict=True)
        return np.concatenate(labels, dtype=np.int32), np.concatenate(squared)

    def labels(self, block: Block) -> np.ndarray:
        return self._nearest[0]

    def nearest(self, block: Block) -> tuple[np.ndarray, np.ndarray]:
        return self._nearest

    def no_totals(self, means: np.ndarray) -> Totals:
        return new_totals(np.broadcast_to(self._table.origin, means.shape))

    def transfer(self, block: Block, counted: np.ndarray, anchors: np.ndarray, sums: np.ndarray) -> int:
        return _transfer(
            *self._table.entries, self._table.norms, block.weight, self._nearest[0], counted, sums
        )

    def assess(self, totals: Totals) -> Step:
        step = assess(totals, self.points)
        np.maximum(totals.within, 0, out=totals.within)
        shrunk = bool((totals.peak > _SHRUNK * totals.sums[:, -1]).any())
        return step._replace(imprecise=shrunk, inertia=float(totals.within.sum()))


@kernel
def _squared_lengths(starts: np.ndarray, columns: np.ndarray, values: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(out)):
        length = 0.0
        for at in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            length += values[at] * values[at]
        out[i] = length


@kernel
def _turn(points: np.ndarray, origin: np.ndarray, turned: np.ndarray, sizes: np.ndarray) -> None:
    """Lay the points out by panel, column and lane, and find their squared lengths."""
    k, d = points.shape
    for panel in range(len(turned)):
        first = panel * _PANEL
        for j in range(d):
            for lane in range(_PANEL):
                c = np.uint64(first + lane)
                turned[panel, j, lane] = points[c, j] - origin[j] if first + lane < k else 0.0
        size = splat(0.0, _PANEL)
        for j in range(d):
            column = load(turned, (panel, j, 0), _PANEL)
            size = fma(column, column, size)
        store(sizes, first, size)


@kernel
def _score(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    norms: np.ndarray,
    turned: np.ndarray,
    sizes: np.ndarray,
    first: int,
    out: np.ndarray,
) -> None:
    """The squared distances of the rows from `first` on. A panel at a time keeps the common columns in cache."""
    for panel in range(len(turned)):
        for i in range(first, first + len(out)):
            product = splat(0.0, _PANEL)
            for at in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
                product = fma(load(turned, (panel, columns[at], 0), _PANEL), values[at], product)
            lengths = load(sizes, panel * _PANEL, _PANEL) + norms[i]
            squared = lengths - 2.0 * product
            store(out, (i - first, panel * _PANEL), where(squared < _NOISE * lengths, 0.0, squared))


@kernel
def _transfer(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    norms: np.ndarray,
    weight: np.ndarray,
    labels: np.ndarray,
    counted: np.ndarray,
    sums: np.ndarray,
) -> int:
    """`totals.transfer` for sparse rows."""
    moved = 0
    for i in range(len(labels)):
        if weight[i] > 0 and labels[i] != counted[i]:
            moved += 1
            for c, w in ((labels[i], weight[i]), (counted[i], -weight[i])):
                if c >= 0:
                    for at in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
                        sums[np.uint64(c), columns[at]] += w * values[at]
                    sums[c, -2] += w
                    sums[c, -1] += w * norms[i]
        counted[i] = labels[i]
    return moved
