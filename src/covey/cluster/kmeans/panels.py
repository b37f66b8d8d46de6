"""Nearest centres when columns or centres are many: centres in the vector lanes, and bounds to skip most.

Neighbouring centres share a panel, and panels form groups. Each row keeps an upper bound on the distance to
its own centre and a lower bound for each group (Ding and others, "Yinyang k-means", 2015), and is scored
only against the groups whose bound fails. Scores are float32 dot products, lowered by their worst rounding
error so that they are lower bounds too. Close calls are settled in float64. The block is never copied.

Indices in the inner loops are unsigned, which spares Numba its test for negative ones.
"""

import math
from typing import NamedTuple

import numpy as np

from covey.cluster.kmeans.exact import ROUNDING, frame, squared_distance
from covey.engine.jit import kernel, lean, summing_kernel
from covey.engine.simd import (
    F32,
    F64,
    bits,
    convert,
    count_bits,
    first_bit,
    fma,
    load,
    lowest,
    maximum,
    minimum,
    prefetch,
    splat,
    sqrt,
    store,
    total,
    where,
)
from covey.engine.strips import aligned

PANEL = 2 * F32
_ROWS = 6  # with two registers a panel, twelve accumulators: what sixteen registers allow
_GROUPS = 4  # group bounds are handled this many at a time
_CHUNK = 288
_AHEAD = 6  # rows of the next chunk that are fetched for each `_ROWS` scored
# Coordinates are clipped here, which can only shorten distances, so nothing overflows.
_CLIP = 2.0**50
_UNDERFLOW = np.float32(1e-30)
_UP, _DOWN = np.float32(1 + 4 * ROUNDING), np.float32(1 - 4 * ROUNDING)
_INF = np.float32(np.inf)


class CentreGroups(NamedTuple):
    """Where each centre sits, which stays fixed while the centres move."""

    order: np.ndarray  # the centre in each lane of each panel
    home: np.ndarray  # each centre's group
    group_size: int  # in panels
    origin: np.ndarray
    scale: float
    moving: bool  # if not, there is one pass, and no bound is used again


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


def lay_out(centres: np.ndarray, row_bytes: int, moving: bool) -> CentreGroups:
    """Seat the centres, neighbours together if they are `moving`. Bounds get half of `row_bytes` at most."""
    k = len(centres)
    group_size = -(-k // (PANEL * _GROUPS * max(2, row_bytes // (8 * _GROUPS))))
    group_size = max(group_size, 16 // PANEL)  # narrow registers must not cost more bounds
    origin, scale = frame(centres)
    order = _by_neighbourhood((centres - origin) * scale, group_size * PANEL) if moving else np.arange(k)
    home = np.empty(k, np.int64)
    home[order] = np.arange(k) // (group_size * PANEL)
    return CentreGroups(order, home, group_size, origin, scale, moving)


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


def make_panels(layout: CentreGroups, centres: np.ndarray, previous: np.ndarray) -> Panels:
    """Pack centres that have just moved from `previous`."""
    (k, d), count = centres.shape, -(-len(centres) // PANEL)
    panels = Panels(
        aligned(count, d, PANEL, dtype=np.float32),
        np.empty((count, PANEL), np.float32),
        np.empty(k, np.float32),
        np.zeros(_padded_groups(layout), np.float32),
    )
    _pack(centres, previous, layout, panels)
    return panels


def no_bounds(layout: CentreGroups, n: int) -> Bounds:
    """Bounds that rule nothing out."""
    lower = np.zeros((n, _padded_groups(layout)), np.float32)
    return Bounds(np.zeros(n, np.int32), np.full(n, np.inf, np.float32), lower)


def _padded_groups(layout: CentreGroups) -> int:
    return -(-len(layout.order) // (layout.group_size * PANEL * _GROUPS)) * _GROUPS


@lean
def _relative_error(d: int) -> float:
    """A float32 score is within this share of the sum of the row's and the centre's squared norms."""
    return math.expm1((d + 24) * ROUNDING)


@lean
def _clipped(value: float) -> float:
    return value if -_CLIP < value < _CLIP else -_CLIP if value < 0 else _CLIP


@summing_kernel
def _pack(centres: np.ndarray, previous: np.ndarray, layout: CentreGroups, panels: Panels) -> None:
    order, home, _, origin, scale, _ = layout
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


def update_bounds(
    X: np.ndarray, centres: np.ndarray, layout: CentreGroups, panels: Panels, bounds: Bounds
) -> None:
    """Bring `bounds` up to date, after one move of the centres."""
    d, groups = X.shape[1], len(panels.group_drift)
    size = min(_CHUNK, len(X))
    chunk = _Chunk(
        values=aligned(size, d, dtype=np.float32),
        norm=np.empty(size, np.float32),
        queue=np.empty(size + _ROWS, np.uint64),
        best=np.empty(size, np.float32),
        best_panel=np.empty(size, np.uint64),
        best_scores=aligned(size + 1, PANEL, dtype=np.float32),
        others=np.empty((size, groups), np.float32),
    )
    _update(X, centres, layout, panels, bounds, chunk, np.empty(len(X), np.uint32))


class _Chunk(NamedTuple):
    """Working space for the rows that need scoring, a cacheful at a time."""

    values: np.ndarray
    norm: np.ndarray
    queue: np.ndarray  # the rows that one group must score
    best: np.ndarray
    best_panel: np.ndarray
    best_scores: np.ndarray  # the whole of the best panel's scores; the last row takes the discards
    others: np.ndarray  # by group: the least score but for the best, or -inf if the group is ruled out


@kernel
def _update(
    X: np.ndarray,
    centres: np.ndarray,
    layout: CentreGroups,
    panels: Panels,
    bounds: Bounds,
    chunk: _Chunk,
    row: np.ndarray,
) -> None:
    """Loosen every row's bounds, list in `row` those that fail, and score them a chunk at a time."""
    labels, upper, lower = bounds
    drift, group_drift = panels.drift, panels.group_drift
    size, count = len(chunk.norm), 0
    for i in range(len(X)):
        upper[i] = reach = (upper[i] + drift[np.uint32(labels[i])]) * _UP
        failed = 0
        for g in range(0, len(group_drift), _GROUPS):
            bound = (load(lower, (i, g), _GROUPS) - load(group_drift, g, _GROUPS)) * _DOWN
            store(lower, (i, g), bound)
            failed |= bits(~(bound > reach))
        row[np.uint64(count)] = i
        count += failed != 0
    for start in range(0, count, size):
        stop = start + size if start + size < count else count
        _gather(X, layout, bounds, chunk, row[start:stop])
        _score(layout, panels, chunk, stop - start, X, row[stop:count][:size])
        _conclude(X, centres, layout, panels, bounds, chunk, row[start:stop])


@kernel
def _gather(X: np.ndarray, layout: CentreGroups, bounds: Bounds, chunk: _Chunk, row: np.ndarray) -> None:
    """Convert the chunk's rows, and rule out the groups, other than a row's own, whose bound holds."""
    _, home, _, origin, scale, _ = layout
    labels, upper, lower = bounds
    values, norm, _, best, best_panel, _, others = chunk
    d = X.shape[1]
    for r in range(len(row)):
        i, lanes = row[r], splat(np.float32(0), F64)
        for j in range(0, d - F64 + 1, F64):
            moved = (convert(load(X, (i, j), F64), np.float64) - load(origin, j, F64)) * scale
            clipped = maximum(minimum(convert(moved, np.float32), _CLIP), -_CLIP)
            store(values, (r, j), clipped)
            lanes = fma(clipped, clipped, lanes)
        squared = total(lanes)
        for j in range(d - d % F64, d):
            values[r, j] = _clipped((X[i, j] - origin[j]) * scale)
            squared += values[r, j] * values[r, j]
        norm[r], best[r], best_panel[r] = squared, _INF, 0
        for g in range(0, lower.shape[1], _GROUPS):
            store(others, (r, g), where(load(lower, (i, g), _GROUPS) > upper[i], -_INF, _INF))
        others[r, np.uint32(home[np.uint32(labels[i])])] = _INF


@kernel
def _score(
    layout: CentreGroups, panels: Panels, chunk: _Chunk, count: int, X: np.ndarray, coming: np.ndarray
) -> None:
    """Score each panel against the rows that have not ruled out its group, while the `coming` rows load."""
    centres, norms, _, _ = panels
    x, _, queue, best, best_panel, best_scores, others = chunk
    group_size, queued, fetched = np.uint32(layout.group_size), 0, 0
    for panel in range(len(centres)):
        p = np.uint64(panel)
        if panel % layout.group_size == 0:
            g, queued = np.uint32(p) // group_size, 0
            for row in range(count):
                queue[np.uint64(queued)] = row
                queued += others[row, g] > -_INF
            for q in range(queued, queued + _ROWS - 1):
                queue[q] = 0
        for q in range(0, queued, _ROWS):
            for _ in range(_AHEAD):
                if fetched < len(coming):
                    for j in range(0, X.shape[1], 64 // X.itemsize):
                        prefetch(X, (coming[fetched], j))
                    prefetch(X, (coming[fetched], X.shape[1] - 1))  # rows need not start on a cache line
                    fetched += 1
            r0, r1, r2 = queue[q], queue[q + 1], queue[q + 2]
            r3, r4, r5 = queue[q + 3], queue[q + 4], queue[q + 5]
            s0 = s1 = s2 = s3 = s4 = s5 = splat(np.float32(0), PANEL)
            for j in range(x.shape[1]):
                column = load(centres, (p, j, 0), PANEL)
                s0, s1, s2 = fma(column, x[r0, j], s0), fma(column, x[r1, j], s1), fma(column, x[r2, j], s2)
                s3, s4, s5 = fma(column, x[r3, j], s3), fma(column, x[r4, j], s4), fma(column, x[r5, j], s5)
            for offset, product in enumerate((s0, s1, s2, s3, s4, s5)):
                if q + offset < queued:
                    r, scores = queue[q + offset], product + load(norms, (p, 0), PANEL)
                    least, leader, leader_panel = lowest(scores), best[r], best_panel[r]
                    wins = least < leader
                    best[r], best_panel[r] = (least, p) if wins else (leader, leader_panel)
                    store(best_scores, (r if wins else np.uint64(len(best)), 0), scores)
                    loser, loser_panel = (leader, leader_panel) if wins else (least, p)
                    its_group = np.uint32(loser_panel) // group_size
                    others[r, its_group] = min(loser, others[r, its_group])


@kernel
def _conclude(
    X: np.ndarray,
    centres: np.ndarray,
    layout: CentreGroups,
    panels: Panels,
    bounds: Bounds,
    chunk: _Chunk,
    row: np.ndarray,
) -> None:
    """Turn the chunk's scores into labels and bounds."""
    order, home, group_size, _, _, _ = layout
    labels, upper, lower = bounds
    _, norm, _, best, best_panel, best_scores, others = chunk
    norms, error = panels.norms, _relative_error(X.shape[1])
    unshrink = 1 / (1 - error)
    for r in range(len(row)):
        i, p = row[r], best_panel[r]
        scores = load(best_scores, (r, 0), PANEL)
        winners = scores == best[r]
        lane = np.uint64(first_bit(bits(winners)))
        labels[i] = label = np.uint32(order[p * np.uint64(PANEL) + lane])
        second = lowest(where(winners, _INF, scores)) if count_bits(bits(winners)) == 1 else best[r]
        own = np.uint32(home[label])
        others[r, own] = min(second, others[r, own])
        size = norm[r] + norms[p, lane] * unshrink
        norm[r] = norm[r] * (1 - error) - _UNDERFLOW
        most = np.float32(best[r] + norm[r] + 2 * (error * size + _UNDERFLOW))
        upper[i] = np.sqrt(most) * _UP if size < _CLIP * _CLIP / 2 else _INF
    for r in range(len(row)):  # apart, because a vector load stalls right after a store to one of its lanes
        i = row[r]
        base, reach = norm[r], upper[i]
        doubtful = 0
        for g in range(0, lower.shape[1], _GROUPS):
            least_scores = load(others, (r, g), _GROUPS)
            fresh = sqrt(maximum(least_scores + base, 0)) * _DOWN
            bound = where(least_scores > -_INF, fresh, load(lower, (i, g), _GROUPS))
            store(lower, (i, g), bound)
            doubtful |= bits(~(bound > reach))
        if doubtful:
            lower[i, home[labels[i]]], least = 0, np.inf
            for g in range(lower.shape[1]):
                if not lower[i, g] > reach:
                    for c in order[g * group_size * PANEL : (g + 1) * group_size * PANEL]:
                        squared = squared_distance(X, i, centres, c)
                        if squared < least or (squared == least and c < labels[i]):
                            labels[i], least = c, squared
