"""Merging on a condensed distance matrix, after Müllner (2011), "Modern hierarchical, agglomerative
clustering algorithms".

Half of a cluster's distances lie down a column of the matrix, a cache miss apiece. So they are copied once
into a *line*, with NaN for clusters that are gone, and searched and updated there with vectors.
"""

from typing import NamedTuple

import numpy as np

from covey.cluster.hierarchical.methods import WITH_INVERSIONS, lance_williams
from covey.engine.jit import kernel, lean
from covey.engine.progress import Progress
from covey.engine.simd import F64, bits, first_bit, load, lowest, minimum, splat

_LANES = 4 * F64
_LINES = 8  # kept for the end of the chain
_STEP_PAIRS = 1 << 23


class _Matrix(NamedTuple):
    """Clusters i < j are ``distances[offset[i] + j]`` apart, and `alive` starts with those that remain."""

    distances: np.ndarray
    offset: np.ndarray
    alive: np.ndarray
    size: np.ndarray
    lines: np.ndarray
    edges: np.ndarray
    heights: np.ndarray


def merge_matrix(distances: np.ndarray, size: np.ndarray, method: int) -> tuple[np.ndarray, np.ndarray]:
    """Merge clusters of the given sizes down to one, overwriting `distances`.

    Returns a cluster from each side of every merge, and its height, in the order of the merges.
    """
    n = len(size)
    alive, padded = np.arange(n), -(-n // _LANES) * _LANES
    offset = alive * (2 * n - alive - 3) // 2 - 1
    lines, edges = np.full((_LINES, padded), np.nan), np.empty((n - 1, 2), np.int64)
    matrix = _Matrix(distances, offset, alive, size.astype(np.float64), lines, edges, np.empty(n - 1))
    if method in WITH_INVERSIONS:
        advance, notes = _merge_lowest, (np.where(np.arange(padded) < n, -np.inf, np.nan), np.arange(n))
    else:
        advance, notes = _follow_chain, (np.full(n + 1, -1), np.full(_LINES, -1))
    step = _STEP_PAIRS // n + 1
    with Progress("Merging clusters", n) as progress:
        for done in range(0, n - 1, step):
            advance(matrix, method, *notes, done, min(done + step, n - 1))
            progress.reach(done)
    return matrix.edges, matrix.heights


@kernel
def _follow_chain(
    matrix: _Matrix, method: int, chain: np.ndarray, owner: np.ndarray, done: int, stop: int
) -> None:
    """Step from nearest neighbour to nearest neighbour, and merge two that are each other's.

    The chain ends at the first -1. Its link i uses line ``i % _LINES``, if that has not another `owner`.
    """
    lines, depth = matrix.lines, 0
    while chain[depth] >= 0:
        depth += 1
    while done < stop:
        if depth == 0:
            chain[0], depth = matrix.alive[0], 1
        for link in range(max(depth - 2, 0), depth):
            if owner[link % _LINES] != chain[link]:
                owner[link % _LINES] = chain[link]
                _read(matrix, done, chain[link], link % _LINES, False)
        last, previous = (depth - 1) % _LINES, (depth - 2) % _LINES
        nearest = _first_lowest(lines[last])
        if depth == 1 or lines[last, nearest] < lines[last, chain[depth - 2]]:
            chain[depth] = nearest
            depth += 1
            continue
        a, b = chain[depth - 1], chain[depth - 2]
        _merge(matrix, method, done, a, b, last, previous)
        for line in range(_LINES):
            if owner[line] == a or owner[line] == b:
                owner[line] = -1
            elif owner[line] >= 0:
                lines[line, max(a, b)] = lines[last, owner[line]]
        chain[depth - 1] = chain[depth - 2] = -1
        depth, done = depth - 2, done + 1


@kernel
def _merge_lowest(
    matrix: _Matrix, method: int, bound: np.ndarray, nearest: np.ndarray, done: int, stop: int
) -> None:
    """Merge the closest pair each time. `bound` is at most a cluster's distance to any later cluster."""
    lines, n = matrix.lines, len(matrix.size)
    bound[n - 1] = np.nan
    while done < stop:
        a = _first_lowest(bound)
        b = nearest[a]
        if a == b or matrix.size[b] == 0 or matrix.distances[matrix.offset[a] + b] != bound[a]:
            _read(matrix, done, a, 0, True)
            nearest[a] = _first_lowest(lines[0])
            bound[a] = lines[0, nearest[a]]
            continue
        _read(matrix, done, a, 0, False)
        _read(matrix, done, b, 1, False)
        _merge(matrix, method, done, a, b, 0, 1)
        for x in range(b):
            if lines[0, x] < bound[x]:
                bound[x], nearest[x] = lines[0, x], b
        bound[a] = np.nan
        if b < n - 1:
            bound[b] = -np.inf
        done += 1


@lean
def _read(matrix: _Matrix, done: int, a: int, line: int, later_only: bool) -> None:
    """Copy the distances of cluster `a` into a line."""
    distances, offset, values = matrix.distances, matrix.offset, matrix.lines[line]
    for i in range(len(offset) - done):
        x = np.uint64(matrix.alive[i])  # unsigned indices spare Numba's test for negative ones
        if x > a:
            values[x] = distances[np.uint64(offset[a] + np.int64(x))]
        else:
            values[x] = np.nan if later_only or x == a else distances[np.uint64(offset[x] + a)]


@lean
def _merge(matrix: _Matrix, method: int, done: int, a: int, b: int, line_a: int, line_b: int) -> None:
    """Replace the later of two clusters with their merger, whose distances are left in `line_a`."""
    distances, offset, alive, size, lines, edges, heights = matrix
    gone, kept, height = min(a, b), max(a, b), lines[line_a, b]
    edges[done, 0], edges[done, 1], heights[done] = a, b, height
    from_a, from_b, size_a, size_b, count = lines[line_a], lines[line_b], size[a], size[b], 0
    for i in range(len(alive) - done):
        x = alive[i]
        alive[np.uint64(count)] = x
        count += x != gone
        if x != gone and x != kept:
            at = np.uint64(x)
            from_a[at] = lance_williams(method, from_a[at], from_b[at], height, size_a, size_b, size[at])
            distances[np.uint64(offset[at] + kept if x < kept else offset[kept] + x)] = from_a[at]
    size[gone], size[kept] = 0, size_a + size_b
    for line in range(_LINES):
        lines[line, gone] = np.nan


@lean
def _first_lowest(values: np.ndarray) -> int:
    """The first position of the smallest value that is not NaN."""
    low = splat(np.inf, _LANES)
    for at in range(0, len(values), _LANES):
        low = minimum(load(values, at, _LANES), low)
    least = lowest(low)
    for at in range(0, len(values), _LANES):
        found = bits(load(values, at, _LANES) == least)
        if found:
            return at + first_bit(found)
    return 0
