"""Rows turned on their side, so that a kernel holds a different row in each vector lane.

A strip is `WIDTH` consecutive rows, stored column by column. Four registers wide, it gives each step of a
sum enough independent work to hide the latency of the arithmetic.
"""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from covey.engine.jit import kernel, lean
from covey.engine.rows import Block
from covey.engine.simd import F64, bits, first_bit, fma, load, lowest, minimum, splat

WIDTH = 4 * F64
_CACHED_VALUES = 100_000
_KEPT_VALUES = 32_000_000


def aligned(*shape: int, dtype: type = np.float64) -> np.ndarray:
    """An uninitialised array that starts on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    memory: np.ndarray = np.empty(size + 16, dtype)
    skip = -memory.ctypes.data % 64 // memory.itemsize
    return memory[skip : skip + size].reshape(shape)


class Chunk(NamedTuple):
    """The rows at `place` in a block as `pack` lays them out, and their weights, 0 for the filling."""

    place: slice
    strips: np.ndarray
    weight: np.ndarray


def chunks(block: Block, results_per_row: int, *, keep: bool = False) -> Iterable[Chunk]:
    """A block in runs of rows that stay in cache with their results.

    A method that makes many passes asks to `keep` them, which is granted for the first part of a table.
    """
    n, d = block.X.shape
    size = max(_CACHED_VALUES // (d + results_per_row) // WIDTH * WIDTH, 1024)
    kept_size, kept = block.scratch.get("chunks", (0, None))
    if kept_size == size:
        return kept
    made = (_chunk(block, slice(start, min(start + size, n))) for start in range(0, n, size))
    if not keep or (block.start + n) * d > _KEPT_VALUES:
        return made
    kept = list(made)
    block.scratch["chunks"] = size, kept
    return kept


def _chunk(block: Block, place: slice) -> Chunk:
    return Chunk(place, pack(block.X[place]), by_strip(block.weight[place]))


def pack(X: np.ndarray) -> np.ndarray:
    """Rows in the shape (strips, columns, `WIDTH`). The last row is repeated to fill the last strip."""
    strips = aligned(-(-len(X) // WIDTH), X.shape[1], WIDTH)
    _turn(X, strips)
    return strips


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


@lean
def first_lowest(values: np.ndarray) -> int:
    """The first position of the smallest value that is not NaN, among whole strips of `values`."""
    low = splat(np.inf, WIDTH)
    for at in range(0, len(values), WIDTH):
        low = minimum(load(values, at, WIDTH), low)
    least = lowest(low)
    for at in range(0, len(values), WIDTH):
        found = bits(load(values, at, WIDTH) == least)
        if found:
            return at + first_bit(found)
    return 0


@kernel
def _turn(X: np.ndarray, strips: np.ndarray) -> None:
    n, d = X.shape
    for s in range(len(strips)):
        for j in range(d):
            for lane in range(WIDTH):
                strips[s, j, lane] = X[np.uintp(min(s * WIDTH + lane, n - 1)), j]
