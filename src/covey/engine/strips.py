"""Rows turned on their side, so that a kernel holds a different row in each vector lane.

A strip is `WIDTH` consecutive rows, stored column by column. Four registers wide, it gives each step of a
sum enough independent work to hide the latency of the arithmetic.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from covey.engine.jit import kernel, lean
from covey.engine.simd import F64, REGISTER_BYTES, fma, load, splat

WIDTH = 4 * F64
_CACHED_VALUES = 100_000


def aligned(*shape: int) -> np.ndarray:
    """An uninitialised float64 array whose vectors do not straddle cache lines."""
    size = math.prod(shape)
    memory = np.empty(size + F64)
    skip = -memory.ctypes.data % REGISTER_BYTES // 8
    return memory[skip : skip + size].reshape(shape)


def chunks(X: np.ndarray, results_per_row: int) -> Iterator[tuple[slice, np.ndarray]]:
    """Runs of rows that stay in cache with their results: each run's place in `X`, and its strips.

    Strips have the shape (strips, columns, `WIDTH`). The last row is repeated to fill the last strip.
    """
    n, d = X.shape
    size = max(_CACHED_VALUES // (d + results_per_row) // WIDTH * WIDTH, 1024)
    for start in range(0, n, size):
        place = slice(start, min(start + size, n))
        strips = aligned(-(-(place.stop - start) // WIDTH), d, WIDTH)
        _turn(X[place], strips)
        yield place, strips


def by_strip(values: np.ndarray) -> np.ndarray:
    """One value a row in the shape (strips, `WIDTH`), filled up with zeros."""
    padded = np.zeros(-(-len(values) // WIDTH) * WIDTH)
    padded[: len(values)] = values
    return padded.reshape(-1, WIDTH)


def by_row(strips: np.ndarray, place: slice) -> np.ndarray:
    """Results held as strips, back in the shape (rows, results)."""
    return strips.transpose(0, 2, 1).reshape(-1, strips.shape[1])[: place.stop - place.start]


@lean
def squared_distances(strips: np.ndarray, s: int, centres: np.ndarray, c: int) -> Any:
    """The squared Euclidean distance from each row of strip `s` to centre `c`."""
    squared = splat(0.0, WIDTH)
    for j in range(centres.shape[1]):
        difference = load(strips, (s, j, 0), WIDTH) - centres[c, j]
        squared = fma(difference, difference, squared)
    return squared


@kernel
def _turn(X: np.ndarray, strips: np.ndarray) -> None:
    n, d = X.shape
    for s in range(len(strips)):
        for j in range(d):
            for lane in range(WIDTH):
                strips[s, j, lane] = X[np.uintp(min(s * WIDTH + lane, n - 1)), j]
