"""Overlapping k-means (Cleuziou, 2008): a row may belong to several clusters."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from covey.cluster.base import count_distinct
from covey.cluster.centres import check_centres, nearest, require_no_overflow, rows_of, starts
from covey.cluster.kmeans import kmeans_centres
from covey.cluster.sample import draw_rows
from covey.engine.checks import check_integer
from covey.engine.jit import frozen, kernel
from covey.engine.progress import Progress
from covey.engine.rows import Block, Rows
from covey.engine.simd import bits, convert, fma, load, minimum, splat, store, where
from covey.engine.strips import WIDTH, aligned, by_row, chunks, squared_distances
from covey.text import Message

# Three groups in a line can pass for two and their overlap, which frees a centre to fit noise. That gains
# little, whereas a centre that was stuck in a real overlap costs a great deal.
_CLEARLY_BETTER = 0.8
_SEARCH_ROWS, _SEARCH_STARTS, _CORNER_STARTS, _MOST_GROUPS = 2000, 16, 2, 100


@dataclass(frozen=True, eq=False)
class OverlappingCentres:
    """The fitted state of overlapping k-means.

    >>> OverlappingCentres(np.array([[0.0], [10.0]]), max_memberships=2).memberships([[1], [4]])
    array([[ True, False],
           [ True,  True]])
    """

    centres: np.ndarray
    max_memberships: int

    def __post_init__(self) -> None:
        check_centres(self.centres)
        check_integer("max_memberships", self.max_memberships)

    def predict(self, X: np.ndarray | Rows) -> np.ndarray:
        """Each row's nearest centre, which is always one of its clusters."""
        return nearest(X, self.centres)

    def memberships(self, X: np.ndarray | Rows) -> np.ndarray:
        """Whether each row belongs to each cluster."""
        return rows_of(X, self.centres.shape[1]).apply(_memberships, self)


class OverlappingFit(NamedTuple):
    """The centres, and the sum of squared distances from the rows to the means of theirs."""

    model: OverlappingCentres
    inertia: float
    n_iter: int


def fit_overlapping(
    rows: Rows, k: int, most: int, init: Any, n_init: int, max_iter: int, tol: float, rng: np.random.Generator
) -> OverlappingFit:
    """The best of several runs in which a row joins at `most` so many clusters. See `OverlappingKMeans`."""
    is_auto = isinstance(init, str) and init == "auto"
    runs = [
        _iterate(rows, OverlappingCentres(centres, most), max_iter, tol)
        for centres in starts(rows, k, "kmeans" if is_auto else init, n_init, rng)
    ]
    best = min(runs, key=lambda run: run.inertia)
    if is_auto and most > 1 and (start := _search(rows, k, most, rng)):
        rival = _iterate(rows, start, max_iter, tol)
        return rival if rival.inertia < _CLEARLY_BETTER * best.inertia else best
    return best


def _search(rows: Rows, k: int, most: int, rng: np.random.Generator) -> OverlappingCentres | None:
    """The best of many short runs on a sample, if that has enough distinct rows."""
    if rows.n_rows > _SEARCH_ROWS:
        rows = draw_rows(rows, _SEARCH_ROWS, rng)
    # Enough groups for each cluster and each overlap of two, where that is not too many.
    n_groups = count_distinct(rows, max(min(k * (k + 1) // 2, _MOST_GROUPS), k))
    if n_groups < k:
        return None
    groups = [kmeans_centres(rows, n_groups, rng, refine=False) for _ in range(_CORNER_STARTS)]
    offers = [*starts(rows, k, "k-means++", _SEARCH_STARTS, rng), *(_corners(points, k) for points in groups)]
    runs = (_iterate(rows, OverlappingCentres(centres, most), 20, 1e-2) for centres in offers)
    return min(runs, key=lambda run: run.inertia).model


def _corners(points: np.ndarray, k: int) -> np.ndarray:
    """The `k` points that are least like mixtures of others, since an overlap lies between its clusters.

    Each is the farthest from the flat through those before it (successive projection, Araújo et al., 2001).
    """
    chosen = [int(np.square(points - points.mean(axis=0)).sum(axis=1).argmax())]
    residuals = points - points[chosen]
    while len(chosen) < k:
        lengths = np.square(residuals).sum(axis=1)
        lengths[chosen] = -1
        chosen.append(int(lengths.argmax()))
        if len(chosen) <= points.shape[1] and (length := lengths[chosen[-1]]) > 0:
            direction = residuals[chosen[-1]] / np.sqrt(length)
            residuals = residuals - np.einsum("ij,j->i", residuals, direction)[:, None] * direction
    return points[chosen]


class _Residuals(NamedTuple):
    """The inertia, the normal equations ``gram @ moves = descent`` that lower it, and the worst-fitted row."""

    inertia: float
    gram: np.ndarray
    descent: np.ndarray
    worst_error: float
    worst_row: np.ndarray


def _iterate(rows: Rows, model: OverlappingCentres, max_iter: int, tol: float) -> OverlappingFit:
    """Alternate assignment with a least-squares move of all centres at once."""
    residuals, step = rows.reduce(_block_residuals, model, merge=_merge), 0
    require_no_overflow(residuals.inertia)
    with Progress(Message("progress.overlapping"), max_iter) as progress:
        for step in range(1, max_iter + 1):
            centres = model.centres + np.linalg.lstsq(residuals.gram, residuals.descent)[0]
            centres[np.flatnonzero(residuals.gram.diagonal() == 0)[:1]] = residuals.worst_row
            moved = OverlappingCentres(centres, model.max_memberships)
            before, after = residuals, rows.reduce(_block_residuals, moved, merge=_merge)
            if after.inertia < before.inertia:  # assignment is greedy, so a step can do harm
                model, residuals = moved, after
            if after.inertia >= before.inertia * (1 - tol):
                break
            progress.reach(step)
    return OverlappingFit(model, residuals.inertia, step)


def _block_residuals(block: Block, model: OverlappingCentres) -> _Residuals:
    centres, (k, d) = frozen(model.centres), model.centres.shape
    gram, descent, errors = np.zeros((k, k)), np.zeros((k, d)), np.empty(len(block.X))
    for place, joined in _assignments(block, model, keep=True):
        _add_residuals(
            block.X[place], block.weight[place], centres, joined, np.empty(d), gram, descent, errors[place]
        )
    worst = errors.argmax()
    return _Residuals(float(errors.sum()), gram, descent, errors[worst], block.X[worst])


def _merge(a: _Residuals, b: _Residuals) -> _Residuals:
    worse = b if b.worst_error > a.worst_error else a
    return _Residuals(
        a.inertia + b.inertia, a.gram + b.gram, a.descent + b.descent, worse.worst_error, worse.worst_row
    )


def _memberships(block: Block, model: OverlappingCentres) -> np.ndarray:
    k = len(model.centres)
    result = np.zeros((len(block.X), k + 1), dtype=bool)
    for place, joined in _assignments(block, model):
        np.put_along_axis(result[place], by_row(joined, place), True, axis=1)
    return result[:, :k]


def _assignments(
    block: Block, model: OverlappingCentres, keep: bool = False
) -> Iterator[tuple[slice, np.ndarray]]:
    """For each chunk of a block, its place and as strips each row's clusters, nearest first, and then -1."""
    centres, (k, d) = frozen(model.centres), model.centres.shape
    squared, offsets = aligned(k, WIDTH), aligned(d, WIDTH)
    for place, strips, _ in chunks(block, k, keep=keep):
        joined = np.full((len(strips), min(model.max_memberships, k), WIDTH), -1, dtype=np.int32)
        _assign(strips, centres, squared, offsets, joined)
        yield place, joined


@kernel
def _assign(
    strips: np.ndarray, centres: np.ndarray, squared: np.ndarray, offsets: np.ndarray, joined: np.ndarray
) -> None:
    """`offsets` sums the vectors from each row to its centres: their mean is ``offsets / count`` away."""
    k, d = centres.shape
    for s in range(len(strips)):
        for c in range(k):
            store(squared, (c, 0), squared_distances(strips, s, centres, c))
        for j in range(d):
            store(offsets, (j, 0), splat(0.0, WIDTH))
        error = splat(np.inf, WIDTH)
        for count in range(1, joined.shape[1] + 1):
            least, choice = splat(np.inf, WIDTH), splat(0.0, WIDTH)
            for c in range(k):
                choice = where(load(squared, (c, 0), WIDTH) < least, c, choice)
                least = minimum(load(squared, (c, 0), WIDTH), least)
            store(joined, (s, count - 1, 0), convert(choice, np.int32))
            for lane in range(WIDTH):
                chosen = np.uintp(joined[s, count - 1, lane])
                squared[chosen, lane] = np.inf
                for j in range(d):
                    offsets[j, lane] += centres[chosen, j] - strips[s, j, lane]
            offered = splat(0.0, WIDTH)
            for j in range(d):
                offered = fma(load(offsets, (j, 0), WIDTH), load(offsets, (j, 0), WIDTH), offered)
            offered /= count * count
            closer = offered < error
            error = where(closer, offered, 0.0)  # a row that has stopped takes no more clusters
            if count > 1:
                store(joined, (s, count - 1, 0), convert(where(closer, choice, -1.0), np.int32))
            if not bits(closer):
                break


@kernel
def _add_residuals(
    X: np.ndarray,
    weight: np.ndarray,
    centres: np.ndarray,
    joined: np.ndarray,
    residual: np.ndarray,
    gram: np.ndarray,
    descent: np.ndarray,
    errors: np.ndarray,
) -> None:
    n, d = X.shape
    for i in range(n):
        s, lane, count = i // WIDTH, i % WIDTH, 0
        for j in range(d):
            residual[j] = 0.0
        while count < joined.shape[1] and joined[s, count, lane] >= 0:
            c = np.uintp(joined[s, count, lane])
            for j in range(d):
                residual[j] += X[i, j] - centres[c, j]
            count += 1
        share, error = weight[i] / (count * count), 0.0
        for j in range(d):
            error += residual[j] * residual[j]
        errors[i] = share * error
        for a in range(count):
            c = np.uintp(joined[s, a, lane])
            for j in range(d):
                descent[c, j] += share * residual[j]
            for b in range(count):
                gram[c, np.uintp(joined[s, b, lane])] += share
