"""Rows and the distances between them. Methods ask a `Space` questions, and do not know its metric."""

from typing import Any, Self

import numpy as np

from covey.distances import precomputed
from covey.distances.columns import Columns, require_magnitude
from covey.distances.metric import Metric, MetricLike, metric_name, plain_metric
from covey.engine.checks import malformed
from covey.engine.jit import frozen
from covey.engine.memory import require
from covey.engine.strips import pack
from covey.engine.threads import map_ranges
from covey.text import InputError, Message, say

Selection = slice | np.ndarray
ALL = slice(None)

_TASK_TERMS = 1 << 24  # column comparisons in a task: about a millisecond
_WORTH_MIRRORING = 96  # with more columns, copying a distance is quicker than computing it again
_SMALL_BYTES = 1 << 20  # not worth asking the system about
_UNDEFINED = {
    "cosine": "unfit.zero_row",
    "jensenshannon": "unfit.zero_row",
    "correlation": "unfit.constant_row",
}


class Space:
    """The rows of `X` under a metric, which is a name or a function with its `params`, or a fitted `Metric`.

    `X` is an array or a data frame, or with ``"precomputed"`` a square or condensed matrix. `values` holds
    the encoded rows (or the whole matrix), `ids` their positions in `X`, and `has_missing` whether any value is
    missing. An undefined distance raises InputError, unless `strict` is set to False: then it is NaN.
    A row of zeros has no direction, so under cosine it counts as missing, and a strict space puts it at 1 from others.

    >>> space = Space([[0, 0], [3, 4], [6, 8]])
    >>> space.block(slice(0, 1))
    array([[ 0.,  5., 10.]])
    >>> space.like([[5, 8]]).nearest(space)
    (array([2]), array([1.]))
    """

    is_graph = False  # see `covey.distances.sparse`

    def __init__(self, X: Any, metric: MetricLike = "euclidean", **params: Any) -> None:
        self.precomputed = metric_name(metric) == "precomputed"
        if params and (self.precomputed or isinstance(metric, Metric)):
            raise InputError(say("metric.fitted", names=sorted(params)))
        if self.precomputed:
            matrix, n = precomputed.check_matrix(X)
            self._hold(Metric("precomputed", 1.0, np.ones(n), np.zeros(n)), matrix, np.arange(n))
            return
        if not isinstance(metric, Metric):
            X = X if isinstance(X, Columns) else Columns(X)
            metric = Metric.fit(X, metric, **params)
        values = metric.encode(X)
        if metric.p == 2:
            require_magnitude(values)
        self._hold(metric, values, np.arange(len(values)))

    @classmethod
    def encoded(cls, metric: Metric, values: np.ndarray) -> Self:
        """The space of stored `values`, which another space with this metric encoded."""
        if values.ndim != 2 or values.shape[1] != metric.width or not len(values):
            raise ValueError(say("fault.width", width=metric.width, shape=values.shape))
        return cls.__new__(cls)._hold(metric, frozen(values), np.arange(len(values)))

    @classmethod
    def restored(cls, metric: Metric, stored: np.ndarray) -> Self:
        """The rows that a model has `stored`, to measure new ones `to`."""
        if metric.name != "precomputed":
            return cls.encoded(metric, stored)
        if stored.ndim != 1 or stored.dtype.kind != "i" or not np.isin(stored, range(metric.width)).all():
            raise malformed("points")
        return cls.__new__(cls)._hold(metric, frozen(np.empty(0)), stored)

    @property
    def stored(self) -> np.ndarray:
        """What a model keeps of these rows: their encoded values, or their positions in a given matrix."""
        return self.ids if self.precomputed else self.values

    @classmethod
    def plain(cls, points: np.ndarray) -> Self:
        """The Euclidean space of covey's own `points`, which need no checks."""
        return cls.encoded(plain_metric(points.shape[1]), points)

    def _hold(self, metric: Metric, values: np.ndarray, ids: np.ndarray) -> Self:
        self.metric, self.values, self.ids, self.n = metric, values, ids, len(ids)
        self.precomputed = metric.name == "precomputed"
        self.has_missing = not self.precomputed and bool(np.isnan(values.min(initial=0)))
        self.has_missing |= metric.name == "cosine" and not values.any(axis=1).all()
        self.strict = True
        self._table = object()  # shared by the spaces whose ids count rows of one table
        self._strips: np.ndarray | None = None
        return self

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_strips": None}  # their width is this machine's

    @property
    def coordinates(self) -> np.ndarray | None:
        """Points whose plain Euclidean distances are this space's, or None if the metric is another."""
        return self.values if self.metric.is_euclidean and not self.has_missing else None

    @property
    def triangle(self) -> bool:
        """Whether the triangle inequality holds here, so that it may be used to skip work."""
        return self.metric.triangle and not self.has_missing

    def take(self, indices: Selection) -> "Space":
        """Some of the rows, in the given order, with the same fitted metric. Rows may repeat."""
        values = self.values if self.precomputed else frozen(self.values[indices])
        part = Space.__new__(type(self))._hold(self.metric, values, self.ids[indices])
        part.has_missing = self.has_missing  # one kernel, the same bits
        part.strict, part._table = self.strict, self._table
        return part

    def keep(self, indices: Selection) -> "Space":
        """Rows for a fitted model to measure new ones `to`: like `take`, but it lets go of a given matrix."""
        part = self.take(indices)
        if self.precomputed:
            part.values = frozen(np.empty(0))
        return part

    def like(self, X: Any) -> "Space":
        """New rows, to be measured `to` this space. If precomputed, `X` is their distances to its rows."""
        return Space.encoded(self.metric, self.metric.encode(X))

    def block(
        self,
        rows: Selection = ALL,
        columns: Selection = ALL,
        *,
        to: "Space | None" = None,
        out: np.ndarray | None = None,
    ) -> np.ndarray:
        """Distances from `rows` to the rows `columns` of the space `to`, by default this one.

        It runs on the calling thread, without the GIL. Slices of `columns` are fastest, so `take` a selection
        that is needed often. `out` is a C-ordered float64 buffer of at least the block's size.
        """
        to = to or self
        if not isinstance(columns, slice) or columns.step not in (None, 1):
            to, columns = to.take(columns), ALL
        if to.metric.width != self.metric.width or (
            self.precomputed and to.ids.max(initial=0) >= to.metric.width
        ):
            raise ValueError(say("fault.other_space"))
        start, stop, _ = columns.indices(to.n)
        ids = self.ids[rows]
        shape = len(ids), max(stop - start, 0)
        size = shape[0] * shape[1]
        if out is not None and not (out.size >= size and out.dtype == np.float64 and out.flags.c_contiguous):
            raise ValueError(say("fault.buffer", size=size))
        flat = np.empty(size) if out is None else out.reshape(-1)[:size]
        result = flat.reshape(shape)
        if size and self._fill(rows, to, start, stop, 0, flat):
            if to._table is self._table:
                result[ids[:, None] == to.ids[start:stop]] = 0
            if self.metric.name == "cosine":
                is_zero, other_is_zero = ~self.values[rows].any(axis=1), ~to.values[start:stop].any(axis=1)
                result[is_zero], result[:, other_is_zero] = ~other_is_zero, ~np.c_[is_zero]
            for i, j in np.argwhere(np.isnan(result))[: int(self.strict)]:
                code = _UNDEFINED.get(self.metric.name, "unfit.no_shared_column")
                raise InputError(say(code, metric=self.metric.name, first=ids[i], second=to.ids[start + j]))
        return result

    def matrix(self, n_jobs: int | None = None, *, to: "Space | None" = None) -> np.ndarray:
        """A new array of the distances from every row to every row of `to`, if the memory budget allows."""
        to = to or self
        out = _allocate(self.n * to.n, "memory.matrix", rows=self.n, columns=to.n).reshape(self.n, to.n)

        def fill(start: int, stop: int) -> None:
            if to is self and not self.precomputed and self.metric.width > _WORTH_MIRRORING:
                out[start:stop, start:] = upper = self.block(slice(start, stop), slice(start, None))
                out[start:, start:stop] = upper.T
            else:
                self.block(slice(start, stop), to=to, out=out[start:stop])

        map_ranges(fill, self.n, to._task_rows(), n_jobs, Message("progress.distances"))
        return out

    def condensed(self, n_jobs: int | None = None) -> np.ndarray:
        """A new array of the distance of every pair, in SciPy's order, if the memory budget allows."""
        n = self.n
        out = _allocate(n * (n - 1) // 2, "memory.condensed", rows=n)

        def fill(start: int, stop: int) -> None:
            part = out[start * (2 * n - start - 1) // 2 : stop * (2 * n - stop - 1) // 2]
            if self._fill(slice(start, stop), self, start + 1, n, 1, part) and self.strict:
                block = self.block(slice(start, stop))  # it defines the distance, or names the pair
                part[:] = block[np.arange(n) > np.arange(start, stop)[:, None]]

        map_ranges(fill, n - 1, self._task_rows(), n_jobs, Message("progress.distances"))
        return out

    def nearest(self, to: "Space", n_jobs: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """For each row, the position of the nearest row of `to` (the first, if tied) and its distance."""
        position, distance = np.empty(self.n, np.intp), np.empty(self.n)

        def search(start: int, stop: int) -> None:
            block = self.block(slice(start, stop), to=to)
            position[start:stop] = best = block.argmin(axis=1)
            distance[start:stop] = block[np.arange(len(block)), best]

        map_ranges(search, self.n, max(8, (1 << 17) // to.n), n_jobs, Message("progress.nearest"))
        return position, distance

    def _fill(
        self, rows: Selection, to: "Space", start: int, stop: int, shrink: int, out: np.ndarray
    ) -> bool:
        """Write a rectangle or a trapezium of distances, and say whether any of them is undefined."""
        if self.precomputed:
            if not self.values.size and self.metric.width > 1:
                raise ValueError(say("fault.no_distances"))
            precomputed.read(self.values, self.metric.width, self.ids[rows], to.ids[start:stop], shrink, out)
            return False
        if self.metric.function:
            from covey.distances.custom import fill

            fill(self.metric.function, self.values[rows], to.values[start:stop], shrink, out)
            return False
        if to._strips is None:
            to._strips = pack(frozen(to.values))
        missing = self.has_missing or to.has_missing
        self.metric.fill(frozen(self.values[rows]), to._strips, start, stop, shrink, missing, out)
        return (missing or self.metric.skips_absences) and self.strict and bool(np.isnan(out.min()))

    def _task_rows(self) -> int:
        terms = self.n * (8 + (0 if self.precomputed else self.metric.width))
        return 32 * max(1, _TASK_TERMS // (32 * terms))


def _allocate(size: int, code: str, **fields: int) -> np.ndarray:
    if 8 * size > _SMALL_BYTES:
        require(8 * size, code, **fields)
    return np.empty(size)
