"""Complete, average and weighted linkage between clusters of Euclidean rows, from the rows themselves."""

from typing import NamedTuple

import numpy as np

from covey.cluster.hierarchical.triangle import Triangle, cell, empty_triangle
from covey.distances.kdtree import LEAF
from covey.engine.jit import kernel, lean, summing_kernel
from covey.engine.simd import fma, load, maximum, splat, sqrt, store
from covey.engine.threads import map_tasks
from covey.text import Message

_LANES = 2 * LEAF
_TASK_WORK = 1 << 24


class Members(NamedTuple):
    """Each cluster's rows as a linked list, which ends at -1, with weights that sum to 1."""

    X: np.ndarray
    following: np.ndarray
    weight: np.ndarray
    farthest: bool  # complete linkage takes the largest distance, and the others the weighted mean


@lean
def join_members(members: Members, a: int, b: int, part: float) -> None:
    """Append the list that starts at row `b`, which makes up `part` of the whole, to that of row `a`."""
    while members.following[a] >= 0:
        members.weight[a] *= 1 - part
        a = members.following[a]
    members.weight[a] *= 1 - part
    members.following[a] = b
    while b >= 0:
        members.weight[b] *= part
        b = members.following[b]


@summing_kernel
def member_cost(members: Members, a: int, b: int, limit: float) -> tuple[float, int]:
    """The squared linkage of the lists from rows `a` and `b`, or `limit` if that is less; and the work."""
    X, following, weight, farthest = members
    cost, mean, pairs = 0.0, 0.0, 0
    while a >= 0 and cost < limit:
        other = b
        while other >= 0:
            squared = 0.0
            for column in range(X.shape[1]):
                squared += (X[a, column] - X[other, column]) ** 2
            if farthest:
                cost = max(cost, squared)
            else:
                mean += weight[a] * weight[other] * np.sqrt(squared)
                cost = mean * mean
            other, pairs = following[other], pairs + 1
        a = following[a]
    return min(cost, limit), pairs * (2 + X.shape[1] // 8)


def member_matrix(members: Members, heads: np.ndarray, n_jobs: int | None) -> Triangle:
    """The linkages between the lists that start at the rows `heads`."""
    m, d = len(heads), members.X.shape[1]
    rows, starts = np.zeros(len(members.X) + _LANES, np.int64), np.empty(m + 1, np.int64)
    _list_rows(members.following, heads, rows, starts)
    rows = rows[: -(-starts[m] // _LANES) * _LANES]
    tiles = np.ascontiguousarray(members.X[rows].reshape(-1, _LANES, d).transpose(0, 2, 1))
    weight, triangle = members.weight[rows], empty_triangle(m)
    work = np.cumsum(np.diff(starts) * (starts[m] - starts[1:]) * (d + 4)) // _TASK_WORK
    cuts = [0, *(np.flatnonzero(np.diff(work)) + 1), m]

    def fill(task: int) -> None:
        _fill(tiles, weight, starts, members.farthest, *cuts[task : task + 2], np.empty(len(rows)), triangle)

    map_tasks(fill, range(len(cuts) - 1), n_jobs, Message("progress.comparing_clusters"))
    return triangle


@kernel
def _list_rows(following: np.ndarray, heads: np.ndarray, rows: np.ndarray, starts: np.ndarray) -> None:
    starts[0] = count = 0
    for cluster in range(len(heads)):
        row = heads[cluster]
        while row >= 0:
            rows[count] = row
            row, count = following[row], count + 1
        starts[cluster + 1] = count


@kernel
def _fill(
    tiles: np.ndarray,
    weight: np.ndarray,
    starts: np.ndarray,
    farthest: bool,
    first: int,
    last: int,
    to_row: np.ndarray,
    triangle: Triangle,
) -> None:
    """Link each cluster from `first` up to `last` to every later row, and from those to later clusters."""
    m = len(starts) - 1
    for a in range(first, last):
        for tile in range(starts[a + 1] // _LANES, len(tiles)):
            linked = splat(0.0, _LANES)
            for p in range(starts[a], starts[a + 1]):
                squared = splat(0.0, _LANES)
                for column in range(tiles.shape[1]):
                    step = load(tiles, (tile, column, 0), _LANES) - tiles[p // _LANES, column, p % _LANES]
                    squared = fma(step, step, squared)
                linked = maximum(squared, linked) if farthest else fma(sqrt(squared), weight[p], linked)
            store(to_row, tile * _LANES, linked if farthest else linked * load(weight, tile * _LANES, _LANES))
        for b in range(a + 1, m):
            value = 0.0
            for p in range(np.uint64(starts[b]), np.uint64(starts[b + 1])):
                value = max(value, to_row[p]) if farthest else value + to_row[p]
            triangle.values[cell(triangle, a, b)] = np.sqrt(value) if farthest else value
