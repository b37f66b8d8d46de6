"""Nearest centres when columns and centres are few: rows in the vector lanes, scored against every centre.

A block is copied once to float32 tiles. A row whose two nearest centres are closer together than rounding
could explain is settled in float64. Each tile remembers its narrowest margin of nearest over second nearest,
and is skipped until the centres have moved enough to use that up.
"""

from typing import NamedTuple

import numpy as np

from covey.cluster.kmeans.exact import ROUNDING, frame, squared_distance
from covey.engine.jit import kernel, lean
from covey.engine.simd import (
    F32,
    bits,
    convert,
    first_bit,
    fma,
    highest,
    load,
    lowest,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    where,
)
from covey.engine.strips import aligned

TILE = 2 * F32
_FAR = np.float32(1e37)  # squared distances stop here, short of overflow
_UNDERFLOW = np.float32(1e-15)  # distances below this may have lost their digits


class Tiles(NamedTuple):
    """A block's rows as ``(x - origin) * scale``, indexed by tile, column and lane."""

    values: np.ndarray
    error: np.ndarray  # by tile: how far float32 storage may move a margin
    origin: np.ndarray
    scale: float


class Margins(NamedTuple):
    """What the last sweep over the tiles found."""

    labels: np.ndarray
    margin: np.ndarray  # by tile
    centres: np.ndarray
    screen: np.ndarray  # the centres in the tiles' frame, padded to a multiple of four


def make_tiles(X: np.ndarray) -> Tiles:
    """Copy a block."""
    count = -(-len(X) // TILE)
    tiles = Tiles(aligned(count, X.shape[1], TILE, dtype=np.float32), np.empty(count, np.float32), *frame(X))
    _fill(X, *tiles)
    return tiles


def no_margins(tiles: Tiles, k: int) -> Margins:
    """The state before any sweep."""
    count, d, _ = tiles.values.shape
    screen = np.empty((k + -k % 4, d), np.float32)
    screen[k:] = np.inf
    return Margins(np.empty(count * TILE, np.int32), np.zeros(count), np.zeros((k, d)), screen)


@kernel
def _fill(X: np.ndarray, values: np.ndarray, error: np.ndarray, origin: np.ndarray, scale: float) -> None:
    n, d = X.shape
    for t in range(len(values)):
        for lane in range(TILE):
            i = t * TILE + lane if t * TILE + lane < n else n - 1
            for j in range(d):
                values[t, j, lane] = (X[i, j] - origin[j]) * scale
        norm = splat(np.float32(0), TILE)
        for j in range(d):
            column = load(values, (t, j, 0), TILE)
            norm = fma(column, column, norm)
        error[t] = highest(sqrt(norm)) * 5 * ROUNDING + _UNDERFLOW


@kernel
def sweep(X: np.ndarray, tiles: Tiles, margins: Margins, centres: np.ndarray, two: np.ndarray) -> None:
    """Bring `margins` up to date for `centres`.

    If `two` has columns, it gets each row's two least squared distances, to float32 accuracy.
    """
    values, error, origin, scale = tiles
    labels, margin, last, screen = margins
    (n, d), k = X.shape, len(centres)
    most = next_most = 0.0
    for c in range(k):
        drift = 0.0
        for j in range(d):
            step = (centres[c, j] - last[c, j]) * scale
            drift += step * step
            last[c, j] = centres[c, j]
            screen[c, j] = (centres[c, j] - origin[j]) * scale
        if drift > next_most:
            most, next_most = (drift, most) if drift > most else (most, drift)
    spent = np.sqrt(most) + np.sqrt(next_most)
    relative = np.float32((d + 16) * ROUNDING)

    for t in range(len(values)):
        margin[t] -= spent
        if margin[t] > 0 and not two.shape[1]:
            continue
        best = second = splat(_FAR, TILE)
        label = splat(np.int32(0), TILE)
        for c in range(0, k, 4):
            s0 = s1 = s2 = s3 = splat(np.float32(0), TILE)
            for j in range(d):
                x = load(values, (t, j, 0), TILE)
                g0, g1, g2, g3 = (
                    x - screen[c, j],
                    x - screen[c + 1, j],
                    x - screen[c + 2, j],
                    x - screen[c + 3, j],
                )
                s0, s1, s2, s3 = fma(g0, g0, s0), fma(g1, g1, s1), fma(g2, g2, s2), fma(g3, g3, s3)
            for offset, squared in enumerate((s0, s1, s2, s3)):
                label = where(squared < best, c + offset, label)
                second = minimum(maximum(squared, best), second)
                best = minimum(squared, best)
        at = t * TILE
        store(labels, at, label)
        if two.shape[1]:
            store(two, (0, at), convert(best, np.float64) * (1 / (scale * scale)))
            store(two, (1, at), convert(second, np.float64) * (1 / (scale * scale)))
        ahead = sqrt(second) * (1 - relative) - sqrt(best) * (1 + relative) - error[t]
        margin[t] = lowest(maximum(ahead, 0))
        doubtful = bits(~(ahead > 0))
        while doubtful:
            i = at + first_bit(doubtful)
            if i < n:
                labels[i], least, next_least = _two_nearest(X, i, centres)
                if two.shape[1]:
                    two[0, i], two[1, i] = least, next_least
            doubtful &= doubtful - 1


@lean
def _two_nearest(X: np.ndarray, i: int, centres: np.ndarray) -> tuple[int, float, float]:
    label, best, second = 0, np.inf, np.inf
    for c in range(len(centres)):
        squared = squared_distance(X, i, centres, c)
        if squared < best:
            label, best, second = c, squared, best
        elif squared < second:
            second = squared
    return label, best, second
