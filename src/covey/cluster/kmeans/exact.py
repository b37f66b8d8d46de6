"""Squared distances in float64, which settle whatever the float32 screens leave in doubt."""

import math

import numpy as np

from covey.engine.jit import kernel, lean
from covey.engine.simd import convert, fma, load, splat, total

ROUNDING = 2.0**-24  # the largest relative error of one float32 operation


@lean
def squared_distance(X: np.ndarray, i: int, centres: np.ndarray, c: int) -> float:
    """From row `i` to centre `c`. Four lanes on every machine, so that all machines break ties alike."""
    d = X.shape[1]
    lanes = splat(0.0, 4)
    for j in range(0, d - 3, 4):
        deltas = convert(load(X, (i, j), 4), np.float64) - load(centres, (c, j), 4)
        lanes = fma(deltas, deltas, lanes)
    squared = total(lanes)
    for j in range(d - d % 4, d):
        delta = X[i, j] - centres[c, j]
        squared += delta * delta
    return squared


@kernel
def own_squared_distances(X: np.ndarray, centres: np.ndarray, labels: np.ndarray, out: np.ndarray) -> None:
    """From each row to the centre that its label names."""
    for i in range(len(X)):
        out[i] = squared_distance(X, i, centres, np.int64(labels[i]))


@kernel
def all_distances(X: np.ndarray, centres: np.ndarray, out: np.ndarray) -> None:
    """From each row to every centre, not squared."""
    for i in range(len(X)):
        for c in range(len(centres)):
            out[i, c] = np.sqrt(squared_distance(X, i, centres, c))


def frame(points: np.ndarray) -> tuple[np.ndarray, float]:
    """An origin among `points` and a power of two, with which ``(x - origin) * scale`` suits float32.

    They come from a few typical rows, so that an outlier costs time only on its own account.
    """
    some = np.sort(points[:: -(-len(points) // 15)], axis=0).astype(np.float64, copy=False)
    quartile = len(some) // 4
    spread = (some[-1 - quartile] - some[quartile]).max()
    return some[len(some) // 2], 2.0 ** -max(math.frexp(spread)[1], -500)
