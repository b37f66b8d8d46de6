"""The distances between clusters, laid out so that rows and columns are both quick to read.

In a condensed matrix every step down a column misses the cache. Here `BAND` rows are interleaved, so one
cache line serves that many steps.
"""

import math
from typing import NamedTuple

import numpy as np

from covey.cluster.hierarchical.methods import BY_CENTRES, ease
from covey.distances.space import Space
from covey.engine.jit import kernel, lean
from covey.engine.strips import aligned
from covey.engine.threads import map_ranges
from covey.text import InputError, Message, say

BAND = 4
_TASK_PAIRS = 1 << 17
_LARGEST = 1e290  # leaves room to multiply by sizes


class Triangle(NamedTuple):
    """The distance of every pair of clusters, each in its `cell` of `values`."""

    values: np.ndarray
    offset: np.ndarray


@lean
def cell(triangle: Triangle, i: int, j: int) -> np.uint64:
    """Where the distance of clusters i < j is kept. Unsigned indices spare Numba's test for negative ones."""
    return triangle.offset[np.uint64(i)] + np.uint64(BAND) * np.uint64(j)


def empty_triangle(n: int) -> Triangle:
    """Room for `n` clusters: each band has the columns from its own first row onwards."""
    first = np.arange(0, n, BAND)
    ends = np.cumsum(BAND * (n - first))
    return Triangle(
        aligned(ends[-1]), (ends[:, None] + np.arange(BAND) - BAND * n).ravel()[:n].view(np.uint64)
    )


def measure(space: Space, size: np.ndarray, method: int, n_jobs: int | None) -> tuple[Triangle, float]:
    """The heights at which rows, `size` copies of each, would merge; and the unit in which they are counted.

    Methods that compare centres get squared heights.

    The unit is a power of two, so it costs no digits, and keeps squares from overflowing or vanishing.
    """
    triangle, n = empty_triangle(space.n), space.n
    unit = math.ldexp(0.5, math.frexp(space.block(slice(0, 1)).max())[1])
    squared, eases = method in BY_CENTRES, ease(method, size)

    def fill(start: int, stop: int) -> bool:
        return _interleave(
            space.block(slice(start, stop), slice(start, n)), start, unit, squared, eases, triangle
        )

    if not all(
        map_ranges(fill, n, (_TASK_PAIRS // (BAND * n) + 2) * BAND, n_jobs, Message("progress.distances"))
    ):
        raise InputError(say("unfit.huge_distances"))
    return triangle, unit


@kernel
def _interleave(
    block: np.ndarray, start: int, unit: float, squared: bool, eases: np.ndarray, triangle: Triangle
) -> bool:
    """Store the distances between the rows from `start` onwards, and say whether they are all in range."""
    in_range, scale, last = True, 1 / unit, len(block) - 1
    eases = eases[start:]
    for first in range(0, len(block), BAND):
        at = cell(triangle, start + first, start + first)
        for j in range(np.uint64(first), np.uint64(block.shape[1])):
            for i in range(BAND):
                row = np.uint64(min(first + i, last))
                value = block[row, j] * scale
                if squared:
                    value *= value / (eases[row] + eases[j])
                triangle.values[at] = value
                in_range &= value < _LARGEST
                at += np.uint64(1)
    return in_range
