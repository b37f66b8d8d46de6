"""Merging on a distance matrix, after Müllner (2011), "Modern hierarchical, agglomerative clustering
algorithms".

A cluster's distances are copied into a *line*, with NaN for itself and for clusters that are gone, and are
searched and updated there. The lines last used are kept, because the matrix is slow to reach.
"""

from typing import NamedTuple

import numpy as np

from covey.cluster.hierarchical.methods import WITH_INVERSIONS, lance_williams
from covey.cluster.hierarchical.triangle import Triangle, cell
from covey.engine.jit import kernel, lean
from covey.engine.progress import Progress
from covey.engine.simd import prefetch
from covey.engine.strips import WIDTH, first_lowest
from covey.text import Message

_LINES = 12
_AHEAD = np.uint64(128)  # how many clusters ahead to ask memory for a distance
_STEP_PAIRS = 1 << 23


class _Matrix(NamedTuple):
    triangle: Triangle
    alive: np.ndarray  # starts with the clusters that remain, in order
    size: np.ndarray
    lines: np.ndarray
    owner: np.ndarray  # of each line
    used: np.ndarray  # when each line was last asked for


def merge_matrix(triangle: Triangle, size: np.ndarray, method: int) -> tuple[np.ndarray, np.ndarray]:
    """Merge clusters of the given sizes down to one, overwriting their distances.

    Returns a cluster from each side of every merge, and its height, in the order of the merges.
    """
    n = len(size)
    lines = np.full((_LINES + 2, -(-n // WIDTH) * WIDTH), np.nan)  # two more for `_merge_lowest`
    alive, owner, used = np.arange(n, dtype=np.uint64), np.full(_LINES, -1), np.zeros(_LINES, np.int64)
    matrix = _Matrix(triangle, alive, size.astype(np.float64), lines, owner, used)
    edges, heights, links = np.empty((n - 1, 2), np.int64), np.empty(n - 1), np.full(n + 1, -1)
    advance, step = _follow_chain, _STEP_PAIRS // n + 1
    if method in WITH_INVERSIONS:
        advance, lines[_LINES, : n - 1] = _merge_lowest, -np.inf
    with Progress(Message("progress.merging"), n) as progress:
        for done in range(0, n - 1, step):
            advance(matrix, method, links, done, edges, heights[: done + step])
            progress.reach(done)
    return edges, heights


@kernel
def _follow_chain(
    matrix: _Matrix, method: int, chain: np.ndarray, done: int, edges: np.ndarray, heights: np.ndarray
) -> None:
    """Step from nearest neighbour to nearest neighbour, and merge two that are each other's.

    The chain ends at the first -1.
    """
    depth = 0
    while chain[depth] >= 0:
        depth += 1
    while done < len(heights):
        if depth == 0:
            chain[0], depth = matrix.alive[0], 1
        a, b, line_a, line_b = chain[depth - 1], chain[depth - 2], np.int64(0), np.int64(0)
        for link in range(max(depth - 2, 0), depth):
            line_a, line_b = _line(matrix, done, chain[link]), line_a
        from_a = matrix.lines[line_a]
        nearest = first_lowest(from_a)
        if depth == 1 or from_a[nearest] < from_a[b]:
            chain[depth] = nearest
            depth += 1
        else:
            edges[done, 0], edges[done, 1], heights[done] = a, b, from_a[b]
            line_a, line_b = (line_a, line_b) if a < b else (line_b, line_a)
            _merge(matrix, method, done, line_a, line_b)
            chain[depth - 1] = chain[depth - 2] = -1
            depth, done = depth - 2, done + 1


@kernel
def _merge_lowest(
    matrix: _Matrix, method: int, nearest: np.ndarray, done: int, edges: np.ndarray, heights: np.ndarray
) -> None:
    """Merge the closest pair each time. `bound` is at most a cluster's distance to any later cluster."""
    triangle, bound, later, n = (
        matrix.triangle,
        matrix.lines[_LINES],
        matrix.lines[_LINES + 1],
        len(matrix.size),
    )
    while done < len(heights):
        a = first_lowest(bound)
        b = nearest[a]
        if b < 0 or matrix.size[b] == 0 or triangle.values[cell(triangle, a, b)] != bound[a]:
            _read(matrix, done, a, later, True)
            nearest[a] = first_lowest(later)
            bound[a] = later[nearest[a]]
            continue
        edges[done, 0], edges[done, 1], heights[done] = a, b, bound[a]
        line_a, line_b = _line(matrix, done, a), _line(matrix, done, b)
        _merge(matrix, method, done, line_a, line_b)
        merged = matrix.lines[line_b]
        for x in range(np.uint64(b)):
            if merged[x] < bound[x]:
                bound[x], nearest[x] = merged[x], b
        bound[b] = -np.inf if b < n - 1 else np.nan
        done += 1


@lean
def _line(matrix: _Matrix, done: int, a: int) -> int:
    """The line of cluster `a`, read in place of the least recently used if it is not there."""
    owner, used, line, latest = matrix.owner, matrix.used, 0, 0
    for other in range(_LINES):
        latest = max(latest, used[other])
        if owner[line] != a and (owner[other] == a or used[other] < used[line]):
            line = other
    used[line] = latest + 1
    if owner[line] != a:
        owner[line] = a
        _read(matrix, done, a, matrix.lines[line], False)
    return line


@lean
def _read(matrix: _Matrix, done: int, a: int, values: np.ndarray, later_only: bool) -> None:
    """Copy the distances of cluster `a` to all others, or only to later ones."""
    triangle, alive, count = matrix.triangle, matrix.alive, np.uint64(len(matrix.size) - done)
    place, last = _place(alive, np.int64(count), a), count - np.uint64(1)
    for i in range(np.uint64(place)):
        if later_only:
            values[alive[i]] = np.nan
        else:
            prefetch(triangle.values, cell(triangle, alive[min(i + _AHEAD, last)], a))
            values[alive[i]] = triangle.values[cell(triangle, alive[i], a)]
    values[a] = np.nan
    for i in range(np.uint64(place + 1), count):
        prefetch(triangle.values, cell(triangle, a, alive[min(i + _AHEAD, last)]))
        values[alive[i]] = triangle.values[cell(triangle, a, alive[i])]


@lean
def _merge(matrix: _Matrix, method: int, done: int, line_a: int, line_b: int) -> None:
    """Merge the owners a < b of two lines into b."""
    triangle, alive, size, lines, owner, used = matrix
    a, b, left = owner[line_a], owner[line_b], len(size) - done - 1
    from_a, from_b, height, size_a, size_b = lines[line_a], lines[line_b], lines[line_a, b], size[a], size[b]
    for x in range(np.uint64(len(size))):
        from_b[x] = lance_williams(method, from_a[x], from_b[x], height, size_a, size_b, size[x])
    size[a], size[b], owner[line_a], used[line_a] = 0, size_a + size_b, -1, 0
    for line in range(len(lines)):
        lines[line, a] = np.nan
        if line < _LINES and owner[line] >= 0:
            lines[line, b] = from_b[owner[line]]
    for i in range(np.uint64(_place(alive, left + 1, a)), np.uint64(left)):
        alive[i] = alive[i + np.uint64(1)]
    place = _place(alive, left, b)
    for x in alive[:place]:
        triangle.values[cell(triangle, x, b)] = from_b[x]
    for x in alive[place + 1 : left]:
        triangle.values[cell(triangle, b, x)] = from_b[x]


@lean
def _place(alive: np.ndarray, count: int, a: int) -> int:
    """Where `a` is among the first `count` of `alive`."""
    low, high = 0, count
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if np.int64(alive[middle]) <= a else (low, middle)
    return low
