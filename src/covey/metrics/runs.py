"""Sums of distances to runs of consecutive rows, measuring each pair once instead of twice."""

from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from covey.distances.space import Space
from covey.engine.jit import frozen, summing_kernel
from covey.engine.threads import map_tasks
from covey.text import Message

BAND, TILE = 256, 384  # the sides of a block of distances that stays in cache
_STRIPES = 32


def worthwhile(space: Space, n_runs: int) -> bool:
    """Whether the table is large enough to gain, and the runs few enough for their sums to be held."""
    terms = space.n**2 * (16 if space.precomputed else 16 + space.metric.width)
    return terms > 1 << 26 and n_runs <= min(space.n // 16, max(64, (1 << 24) // space.n))


def run_sums(space: Space, run_ends: np.ndarray, n_jobs: int | None) -> tuple[np.ndarray, np.ndarray]:
    """``sums[run, row]``, and each run's last row. Runs end where `run_ends` says, and where a stripe does.

    A task takes two stripes of rows and alone writes their sums, so threads cannot change the result.
    """
    n, size = space.n, BAND * -(-space.n // (BAND * _STRIPES))
    ends = run_ends.copy()
    ends[size - 1 :: size] = True
    last = frozen(np.flatnonzero(ends), np.intp)
    run_of = frozen(np.cumsum(ends) - ends, np.intp)
    sums = np.zeros((len(last), n))

    def measure(stripes: tuple[int, int]) -> None:
        left, top = stripes
        buffer, bottom = np.empty(TILE * BAND), min(top + size, n)
        for start in range(left, min(left + size, n), BAND):
            band = slice(start, start + BAND)
            for at in range(max(top, start), bottom, TILE):
                tile = space.block(slice(at, min(at + TILE, bottom)), band, out=buffer)
                _add_both_ways(tile, at, start, run_of, last, sums)

    map_tasks(
        measure, list(combinations_with_replacement(range(0, n, size), 2)), n_jobs, Message("progress.pairs")
    )
    return sums, last


@summing_kernel
def _add_both_ways(tile: Any, top: int, left: int, run_of: Any, last: Any, sums: Any) -> None:
    """Add a block, whose corner is the pair (top, left), down its columns and along its rows."""
    width = tile.shape[1]
    for j in range(len(tile)):
        start = 0
        while start < width:
            run = run_of[left + start]
            stop = min(last[run] + 1 - left, width)
            distances, down = tile[j, start:stop], sums[run_of[top + j], left + start : left + stop]
            along = 0.0
            for i in range(stop - start):
                down[i] += distances[i]
                along += distances[i]
            if top + j >= left + width:  # a block on the diagonal holds both copies of its pairs already
                sums[run, top + j] += along
            start = stop
