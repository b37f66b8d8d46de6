"""Nearest centres when columns or centres are many: centres in the vector lanes, and bounds to skip most.

Neighbouring centres share a panel, and panels form groups. Each row keeps an upper bound on the distance to
its own centre and a lower bound for each group (Ding and others, "Yinyang k-means", 2015), and is scored
only against the groups whose bound fails. Scores are float32 dot products, lowered by their worst rounding
error so that they are lower bounds too. Close calls are settled in float64. The block is never copied.
"""

import math
from typing import NamedTuple

import numpy as np

from covey.cluster.kmeans.exact import ROUNDING, aligned, frame, squared_distance
from covey.engine.jit import inline, kernel, summing_kernel
from covey.engine.simd import (
    F32,
    bits,
    count_bits,
    first_bit,
    fma,
    load,
    lowest,
    maximum,
    splat,
    sqrt,
    store,
    where,
)

PANEL = 2 * F32
_ROWS = 6  # with two registers a panel, twelve accumulators: what sixteen registers allow
_GROUPS = 8  # group bounds are handled this many at a time
_CHUNK = 384
# Coordinates are clipped here, which can only shorten distances, so nothing overflows.
_CLIP = 1e15
_UNDERFLOW = np.float32(1e-30)
_UP, _DOWN = np.float32(1 + 4 * ROUNDING), np.float32(1 - 4 * ROUNDING)
_INF = np.float32(np.inf)


class Layout(NamedTuple):
    """Where each centre sits, which stays fixed while the centres move."""

    order: np.ndarray  # the centre in each lane of each panel
    home: np.ndarray  # each centre's group
    group_size: int  # in panels
    origin: np.ndarray
    scale: float


class Panels(NamedTuple):
    """The centres in float32, and how far they last moved."""

    values: np.ndarray  # times -2, by panel, column and lane
    norms: np.ndarray  # squared, rounded down, by panel and lane
    drift: np.ndarray
    group_drift: np.ndarray


class Bounds(NamedTuple):
    """What a block's rows remember."""

    labels: np.ndarray
    upper: np.ndarray
    lower: np.ndarray


def lay_out(centres: np.ndarray, row_bytes: int, tidy: bool) -> Layout:
    """Seat the centres, with neighbours together if `tidy`. Bounds get at most half of `row_bytes`."""
    k = len(centres)
    group_size = -(-k // (PANEL * _GROUPS * max(1, row_bytes // (8 * _GROUPS))))
    origin, scale = frame(centres)
    order = _by_neighbourhood((centres - origin) * scale, group_size * PANEL) if tidy else np.arange(k)
    home = np.empty(k, np.int64)
    home[order] = np.arange(k) // (group_size * PANEL)
    return Layout(order, home, group_size, origin, scale)


def _by_neighbourhood(points: np.ndarray, size: int) -> np.ndarray:
    """Peel off the outermost point with its nearest neighbours, `size` at a time."""
    points = points.clip(-_CLIP, _CLIP)
    norms = np.einsum("ij,ij->i", points, points)
    order = np.arange(len(points))
    for done in range(0, len(points) - size, size):
        rest = order[done:]
        outermost = points[rest[norms[rest].argmax()]]
        order[done:] = rest[np.argsort((norms - 2 * np.einsum("ij,j->i", points, outermost))[rest])]
    return order


def make_panels(layout: Layout, centres: np.ndarray, previous: np.ndarray) -> Panels:
    """Pack centres that have just moved from `previous`."""
    (k, d), count = centres.shape, -(-len(centres) // PANEL)
    panels = Panels(
        aligned(count, d, PANEL),
        np.empty((count, PANEL), np.float32),
        np.empty(k, np.float32),
        np.zeros(_padded_groups(layout), np.float32),
    )
    _pack(centres, previous, layout, panels)
    return panels


def no_bounds(layout: Layout, n: int) -> Bounds:
    """Bounds that rule nothing out."""
    lower = np.zeros((n, _padded_groups(layout)), np.float32)
    return Bounds(np.zeros(n, np.int32), np.full(n, np.inf, np.float32), lower)


def _padded_groups(layout: Layout) -> int:
    return -(-len(layout.order) // (layout.group_size * PANEL * _GROUPS)) * _GROUPS


@inline
def _relative_error(d: int) -> float:
    """A float32 score is within this share of the sum of the row's and the centre's squared norms."""
    return math.expm1((d + 24) * ROUNDING)


@inline
def _clipped(value: float) -> float:
    return _CLIP if value > _CLIP else -_CLIP if value < -_CLIP else value


@summing_kernel
def _pack(centres: np.ndarray, previous: np.ndarray, layout: Layout, panels: Panels) -> None:
    order, home, _, origin, scale = layout
    values, norms, drift, group_drift = panels
    k, d = centres.shape
    for seat in range(norms.size):
        p, lane = seat // PANEL, seat % PANEL
        c = order[seat if seat < k else 0]
        norm = 0.0
        for j in range(d):
            value = _clipped((centres[c, j] - origin[j]) * scale)
            values[p, j, lane] = -2 * value
            norm += value * value
        norms[p, lane] = norm * (1 - _relative_error(d)) if seat < k else np.inf
        drift[c] = np.sqrt(squared_distance(centres, c, previous, c)) * scale * _UP
        if drift[c] > group_drift[home[c]]:
            group_drift[home[c]] = drift[c]


def update_bounds(X: np.ndarray, centres: np.ndarray, layout: Layout, panels: Panels, bounds: Bounds) -> None:
    """Bring `bounds` up to date, after one move of the centres."""
    d, groups = X.shape[1], len(panels.group_drift)
    size = min(_CHUNK, len(X))
    chunk = _Chunk(
        row=np.empty(size + 1, np.int64),
        values=aligned(size, d),
        norm=np.empty(size, np.float32),
        queue=np.empty((groups, size + _ROWS), np.int64),
        queued=np.zeros(groups, np.int64),
        best=np.empty(size, np.float32),
        best_panel=np.empty(size, np.int64),
        best_scores=aligned(size + 1, PANEL),
        others=np.empty((size, groups), np.float32),
    )
    _update(X, centres, layout, panels, bounds, chunk)


class _Chunk(NamedTuple):
    """Working space for the rows that need scoring, a cacheful at a time."""

    row: np.ndarray
    values: np.ndarray
    norm: np.ndarray
    queue: np.ndarray  # by group: who must be scored against it
    queued: np.ndarray
    best: np.ndarray
    best_panel: np.ndarray
    best_scores: np.ndarray  # the whole of the best panel's scores; the last row takes the discards
    others: np.ndarray  # by group: the least score outside the best panel


@kernel
def _update(
    X: np.ndarray, centres: np.ndarray, layout: Layout, panels: Panels, bounds: Bounds, chunk: _Chunk
) -> None:
    labels, upper, lower = bounds
    drift, group_drift, row = panels.drift, panels.group_drift, chunk.row
    count = 0
    for i in range(len(X)):
        upper[i] = reach = (upper[i] + drift[labels[i]]) * _UP
        failed = 0
        for g in range(0, len(group_drift), _GROUPS):
            bound = (load(lower, (i, g), _GROUPS) - load(group_drift, g, _GROUPS)) * _DOWN
            store(lower, (i, g), bound)
            failed |= bits(~(bound > reach))
        row[count] = i
        count += failed != 0
        if count == len(chunk.norm) or i == len(X) - 1:
            _enqueue(X, layout, bounds, chunk, count)
            _score(layout, panels, chunk)
            _conclude(X, centres, layout, panels, bounds, chunk, count)
            count = 0


@summing_kernel
def _enqueue(X: np.ndarray, layout: Layout, bounds: Bounds, chunk: _Chunk, count: int) -> None:
    """Convert the chunk's rows, and queue each for its own group and those whose bound failed."""
    _, home, _, origin, scale = layout
    labels, upper, lower = bounds
    row, values, norm, queue, queued, best, best_panel, _, others = chunk
    for r in range(count):
        i = row[r]
        squared = np.float32(0)
        for j in range(X.shape[1]):
            values[r, j] = value = np.float32(_clipped((X[i, j] - origin[j]) * scale))
            squared += value * value
        norm[r], best[r], best_panel[r] = squared, _INF, 0
        lower[i, home[labels[i]]] = 0
        for g in range(0, len(queued), _GROUPS):
            store(others, (r, g), splat(_INF, _GROUPS))
            failed = bits(~(load(lower, (i, g), _GROUPS) > upper[i]))
            while failed:
                group = g + first_bit(failed)
                queue[group, queued[group]] = r
                queued[group] += 1
                failed &= failed - 1


@kernel
def _score(layout: Layout, panels: Panels, chunk: _Chunk) -> None:
    """Score each panel against its group's queue, and empty the queues."""
    centres, norms, _, _ = panels
    _, x, _, queue, queued, best, best_panel, best_scores, others = chunk
    group_size = np.uint32(layout.group_size)
    for p in range(len(centres)):
        g = p // layout.group_size
        count = queued[g]
        for q in range(count, count + _ROWS - 1 if count else 0):
            queue[g, q] = queue[g, count - 1]
        for q in range(0, count, _ROWS):
            r0, r1, r2 = np.uint64(queue[g, q]), np.uint64(queue[g, q + 1]), np.uint64(queue[g, q + 2])
            r3, r4, r5 = np.uint64(queue[g, q + 3]), np.uint64(queue[g, q + 4]), np.uint64(queue[g, q + 5])
            s0 = s1 = s2 = s3 = s4 = s5 = splat(np.float32(0), PANEL)
            for j in range(x.shape[1]):
                column = load(centres, (p, j, 0), PANEL)
                s0, s1, s2 = fma(column, x[r0, j], s0), fma(column, x[r1, j], s1), fma(column, x[r2, j], s2)
                s3, s4, s5 = fma(column, x[r3, j], s3), fma(column, x[r4, j], s4), fma(column, x[r5, j], s5)
            for offset, product in enumerate((s0, s1, s2, s3, s4, s5)):
                if q + offset < count:
                    r = np.uint64(queue[g, q + offset])
                    scores = product + load(norms, (p, 0), PANEL)
                    least = lowest(scores)
                    wins = least < best[r]
                    loser, its_panel = (best[r], best_panel[r]) if wins else (least, p)
                    its_group = np.uint32(its_panel) // group_size
                    others[r, its_group] = loser if loser < others[r, its_group] else others[r, its_group]
                    best[r], best_panel[r] = (least, p) if wins else (best[r], best_panel[r])
                    store(best_scores, (r if wins else np.uint64(len(best)), 0), scores)
    for g in range(len(queued)):
        queued[g] = 0


@kernel
def _conclude(
    X: np.ndarray,
    centres: np.ndarray,
    layout: Layout,
    panels: Panels,
    bounds: Bounds,
    chunk: _Chunk,
    count: int,
) -> None:
    """Turn the chunk's scores into labels and bounds."""
    order, home, group_size, _, _ = layout
    labels, upper, lower = bounds
    row, _, norm, _, _, best, best_panel, best_scores, others = chunk
    norms, error = panels.norms, _relative_error(X.shape[1])
    for r in range(count):
        i, p = row[r], best_panel[r]
        scores = load(best_scores, (r, 0), PANEL)
        winners = scores == best[r]
        lane = first_bit(bits(winners))
        label = order[p * PANEL + lane]
        second = lowest(where(winners, _INF, scores)) if count_bits(bits(winners)) == 1 else best[r]
        others[r, home[label]] = second if second < others[r, home[label]] else others[r, home[label]]

        base = np.float32(norm[r] * (1 - error) - _UNDERFLOW)
        size = norm[r] + norms[p, lane] / (1 - error)
        reach = np.float32(np.sqrt(best[r] + base + 2 * (error * size + _UNDERFLOW))) * _UP
        if size > _CLIP * _CLIP / 2:
            reach = _INF
        doubtful = 0
        for g in range(0, lower.shape[1], _GROUPS):
            old = load(lower, (i, g), _GROUPS)
            bound = where(old > upper[i], old, sqrt(maximum(load(others, (r, g), _GROUPS) + base, 0)) * _DOWN)
            store(lower, (i, g), bound)
            doubtful |= bits(~(bound > reach))
        labels[i], upper[i] = label, reach
        if doubtful:
            lower[i, home[label]], least = 0, np.inf
            for g in range(lower.shape[1]):
                if not lower[i, g] > reach:
                    for c in order[g * group_size * PANEL : (g + 1) * group_size * PANEL]:
                        squared = squared_distance(X, i, centres, c)
                        if squared < least or (squared == least and c < labels[i]):
                            labels[i], least = c, squared
