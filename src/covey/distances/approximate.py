"""Nearly all of each row's nearest neighbours, for tables so long and wide that finding all is slow.

The rows are split into cells by k-means. A row searches its own cell, and then each cell whose centre is not much
further away than its own. How much is tuned on a sample of rows whose true neighbours are known, so the recall
holds on any table, and only the time varies.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from covey.distances.indexed import NORMS
from covey.distances.neighbours import nearest_neighbours
from covey.distances.space import Space
from covey.engine.jit import frozen, kernel, lean
from covey.engine.memory import require
from covey.engine.simd import F32, bits, first_bit, fma, load, store
from covey.engine.strips import aligned
from covey.engine.threads import map_ranges
from covey.text import Message

_LANES, _TOGETHER = 2 * F32, 4  # so many rows of a cell meet so many queries in registers
_FEWEST_ROWS, _FEWEST_COLUMNS = 30_000, 12  # below either, the kd-tree is about as quick
_BATCH, _SAMPLE, _ROWS_A_CENTRE, _LLOYD_STEPS = 256, 512, 24, 4
_SLACKS = (*(0.1 * 1.15 ** np.arange(30)).tolist(), 1e30)


def neighbour_lists(space: Space, k: int, n_jobs: int | None = None) -> np.ndarray:
    """Each row's `k` nearest others, or all of them: exact where that is quick, and otherwise 95% right."""
    if not (k := min(k, space.n - 1)):
        return np.empty((space.n, 0), np.int64)
    require(96 * space.n * k, "memory.neighbours", k=k, rows=space.n)
    euclidean = space.metric.name in NORMS and NORMS[space.metric.name][0] == 2 and not space.has_missing
    if euclidean and space.n >= max(_FEWEST_ROWS, 200 * k) and space.metric.width >= _FEWEST_COLUMNS:
        return approximate_neighbours(space, k, n_jobs=n_jobs)
    return nearest_neighbours(space, k, n_jobs=n_jobs)[1]


def approximate_neighbours(
    space: Space, k: int, recall: float = 0.95, n_jobs: int | None = None
) -> np.ndarray:
    """`k` near rows for each row, nearest first, of which a share of at least `recall` are among the `k` nearest.

    The metric must rise with the Euclidean distance of the encoded rows, as "cosine" does.

    >>> approximate_neighbours(Space([[0], [1], [5]]), 1)
    array([[1], [0], [1]])
    """
    rng = np.random.default_rng(0)
    sample = rng.choice(space.n, min(space.n, _SAMPLE), replace=False)
    reach = nearest_neighbours(space, k + 1, space.take(sample), n_jobs)[0][:, -1]
    cells = _Cells(space.values, max(1, min(int(2 * math.sqrt(space.n)), space.n // (8 * k))), rng, n_jobs)

    def suffices(slack: float) -> bool:
        found = cells.search(sample, k, slack)
        if found.min() < 0:
            return False
        right = _distances(space, sample, found) <= reach[:, None] * (1 + 1e-9)
        shares = right.mean(axis=1)
        return bool(shares.mean() - 4 * shares.std() / math.sqrt(len(sample)) >= recall)

    slack = next(filter(suffices, _SLACKS), None)
    neighbours = np.empty((space.n, k), np.int64)
    if slack is not None:
        neighbours[cells.order] = cells.search(cells.order, k, slack)
    if slack is None or neighbours.min() < 0:  # float32 cannot tell these rows apart
        return nearest_neighbours(space, k, n_jobs=n_jobs)[1]
    return neighbours


def _distances(space: Space, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    _, factor, power = NORMS[space.metric.name]
    return (factor * np.square(space.values[others] - space.values[rows, None]).sum(axis=2)) ** power


class _Strips(NamedTuple):
    """Points in float32, `_LANES` to a strip and column by column, with their squared lengths and their rows."""

    points: np.ndarray
    squares: np.ndarray
    rows: np.ndarray

    @classmethod
    def of(cls, points: np.ndarray, rows: np.ndarray, places: np.ndarray) -> "_Strips":
        """Put each point at its place. The places between them are infinitely far away."""
        count = places[-1] // _LANES + 1
        strips = aligned(count, points.shape[1], _LANES, dtype=np.float32)
        squares, ids = np.full(count * _LANES, np.inf, np.float32), np.full(count * _LANES, -1)
        strips[:] = 0
        strips[places // _LANES, :, places % _LANES] = points
        squares[places], ids[places] = np.einsum("ij,ij->i", points, points), rows
        return cls(strips, squares, ids)


class _Cells:
    """The rows by cell. Each is kept as its offset from the cell's centre, so that float32 loses little."""

    def __init__(self, X: np.ndarray, count: int, rng: np.random.Generator, n_jobs: int | None) -> None:
        self.X, self.n_jobs = X, n_jobs
        sample = rng.choice(len(X), min(len(X), _ROWS_A_CENTRE * count), replace=False)
        self.origin = np.median(X[sample[:_SAMPLE]], axis=0)
        self.scale = 1 / (max(X.max() - self.origin.min(), self.origin.max() - X.min()) or 1)
        points = self._points(sample)
        self._place(points[:count])
        for _ in range(_LLOYD_STEPS):
            cell = self._homes(sample)
            sizes = np.bincount(cell)
            sums = np.column_stack([np.bincount(cell, column) for column in points.T])
            kept = 4 * sizes >= sizes.mean()  # a cell of a few rows would give them too few neighbours
            self._place(sums[kept] / sizes[kept, None])

        cell = self._homes(np.arange(len(X)))
        self.order, sizes = np.argsort(cell, kind="stable"), np.bincount(cell, minlength=len(self.centres))
        self.starts = np.append(0, np.cumsum(-(-sizes // _LANES)))
        places = np.arange(len(X)) + np.repeat(self.starts[:-1] * _LANES - (np.cumsum(sizes) - sizes), sizes)
        offsets = np.concatenate(
            self._map(
                lambda rows: (self._points(rows) - self.centres[cell[rows]]).astype(np.float32), self.order
            )
        )
        self.strips = _Strips.of(offsets, self.order, places)

    def search(self, rows: np.ndarray, k: int, slack: float) -> np.ndarray:
        """The `k` nearest rows in the cells that each of `rows` visits.

        It visits those whose squared distance exceeds that of its own by at most `slack` times the squared
        distance to its k-th neighbour at home.
        """
        return np.concatenate(self._map(lambda batch: self._search(batch, k, slack), rows, _BATCH))

    def _search(self, rows: np.ndarray, k: int, slack: float) -> np.ndarray:
        points, queries = self._points(rows), np.arange(len(rows))
        best, found = np.full((len(rows), k), np.inf, np.float32), np.full((len(rows), k), -1)
        scratch = (
            np.zeros((_TOGETHER, points.shape[1]), np.float32),
            np.zeros((_TOGETHER, _LANES), np.float32),
        )

        def visit(queries: np.ndarray, cells: np.ndarray) -> None:
            order = np.argsort(cells.astype(np.min_scalar_type(len(self.centres))), kind="stable")
            visits = queries[order], cells[order]
            _visit(
                points,
                frozen(rows, np.int64),
                *visits,
                self.centres,
                self.starts,
                *self.strips,
                *scratch,
                best,
                found,
            )

        far = self._to_centres(points)
        home = far.argmin(axis=1)
        visit(queries, home)
        limit = far[queries, home] + np.float32(slack) * best[:, -1]
        far[queries, home] = np.inf
        visit(*np.divmod(np.flatnonzero(far < limit[:, None]), far.shape[1]))
        return found

    def _points(self, rows: np.ndarray) -> np.ndarray:
        return (self.X.take(rows, axis=0) - self.origin) * self.scale

    def _place(self, centres: np.ndarray) -> None:
        places = np.arange(len(centres))
        self.centres, self.centre_strips = centres.copy(), _Strips.of(centres, places, places)

    def _to_centres(self, points: np.ndarray) -> np.ndarray:
        """Squared distances to the centres, less each point's squared length."""
        doubled = np.zeros((-(-len(points) // _TOGETHER) * _TOGETHER, points.shape[1]), np.float32)
        doubled[: len(points)] = -2 * points
        far = aligned(len(doubled), len(self.centre_strips.squares), dtype=np.float32)
        _measure(doubled, self.centre_strips.points, self.centre_strips.squares, far)
        return far[: len(points)]

    def _homes(self, rows: np.ndarray) -> np.ndarray:
        return np.concatenate(
            self._map(lambda part: self._to_centres(self._points(part)).argmin(axis=1), rows)
        )

    def _map(self, function: Any, rows: np.ndarray, size: int = 2 * _BATCH) -> list[np.ndarray]:
        return map_ranges(
            lambda a, b: function(rows[a:b]), len(rows), size, self.n_jobs, Message("progress.neighbours")
        )


@lean
def _four_scores(doubled: np.ndarray, first: int, points: np.ndarray, squares: np.ndarray, strip: int) -> Any:
    """``x.x - 2 q.x`` for a strip of points x and four queries q, which come `doubled` and negated."""
    a = b = c = d = load(squares, strip * _LANES, _LANES)
    at = np.uintp(first)
    for j in range(np.uintp(doubled.shape[1])):
        x = load(points, (strip, j, 0), _LANES)
        a, b = fma(x, doubled[at, j], a), fma(x, doubled[at + np.uintp(1), j], b)
        c, d = fma(x, doubled[at + np.uintp(2), j], c), fma(x, doubled[at + np.uintp(3), j], d)
    return a, b, c, d


@kernel
def _measure(doubled: np.ndarray, points: np.ndarray, squares: np.ndarray, far: np.ndarray) -> None:
    for first in range(0, len(doubled), _TOGETHER):
        for strip in range(len(points)):
            scores = _four_scores(doubled, first, points, squares, strip)
            for at in range(_TOGETHER):
                store(far, (first + at, strip * _LANES), scores[at])


@kernel
def _visit(
    asking: np.ndarray,
    own_rows: np.ndarray,
    queries: np.ndarray,
    cells: np.ndarray,
    centres: np.ndarray,
    starts: np.ndarray,
    points: np.ndarray,
    squares: np.ndarray,
    rows: np.ndarray,
    doubled: np.ndarray,
    held: np.ndarray,
    best: np.ndarray,
    found: np.ndarray,
) -> None:
    """Offer each of `queries` the rows of its cell. `cells` is sorted, so that queries can share a visit."""
    first, last = 0, best.shape[1] - 1
    while first < len(cells):
        cell, count = cells[first], 0
        while count < _TOGETHER and first + count < len(cells) and cells[first + count] == cell:
            query = np.uintp(queries[first + count])
            for j in range(np.uintp(asking.shape[1])):
                doubled[np.uintp(count), j] = 2 * (centres[np.uintp(cell), j] - asking[query, j])
            count += 1
        lengths = _quarter_squares(doubled)
        for strip in range(starts[cell], starts[cell + 1]):
            scores = _four_scores(doubled, 0, points, squares, strip)
            for at in range(_TOGETHER):
                store(held, (at, 0), scores[at] + lengths[at])
            for at in range(count):
                query = np.uintp(queries[first + at])
                closer = bits(load(held, (at, 0), _LANES) < best[query, np.uintp(last)])
                while closer:
                    lane = np.uintp(first_bit(closer))
                    square, row = held[at, lane], rows[np.uintp(strip * _LANES) + lane]
                    if square < best[query, np.uintp(last)] and row != own_rows[query]:
                        _insert(best, found, query, square, row)
                    closer &= closer - 1
        first += count


@lean
def _quarter_squares(doubled: np.ndarray) -> Any:
    a = b = c = d = np.float32(0)
    for j in range(doubled.shape[1]):
        a, b = a + doubled[0, j] * doubled[0, j], b + doubled[1, j] * doubled[1, j]
        c, d = c + doubled[2, j] * doubled[2, j], d + doubled[3, j] * doubled[3, j]
    quarter = np.float32(0.25)
    return a * quarter, b * quarter, c * quarter, d * quarter


@lean
def _insert(best: np.ndarray, found: np.ndarray, query: int, square: float, row: int) -> None:
    one = np.uintp(1)
    at = np.uintp(best.shape[1]) - one
    while at and best[query, at - one] > square:
        best[query, at], found[query, at] = best[query, at - one], found[query, at - one]
        at -= one
    best[query, at], found[query, at] = square, row
