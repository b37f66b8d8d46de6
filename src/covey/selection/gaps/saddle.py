"""The saddle test: is the densest crossing between two clusters much emptier than both of them?

The crossing at scale K is the smallest radius that reaches from one cluster to the other while holding K rows
at both ends. A ball of that radius is then moved to a typical row of each cluster, and its rows are counted.
Comparing counts needs no bandwidth, dimension or shape.
"""

from typing import NamedTuple

import numpy as np

from covey.engine.jit import frozen, kernel

_SCALES = np.array([2, 4, 8, 16, 32, 64])
NEIGHBOURS = 160  # enough to tell a cluster from a saddle at the largest scale
_PROBES = 96  # the rows of each cluster that estimate its typical density
# The square root of a count has a standard error of 1/2. A cluster's must beat the saddle's by a factor, and by
# what picking the best place and scale gains by chance. Chance gains much more on a short boundary, such as one
# across a ring, since a single empty spot is all that it takes.
_FACTOR, _CHANCE, _CHANCE_IF_SHORT = 0.9, 0.9, 0.6 + 1.4 / np.sqrt(_SCALES)
_FACING_REACH, _LONG = 1.5, 3  # a boundary is long if this many balls of rows face it, within this many radii


class Saddles(NamedTuple):
    """The pairs of clusters that face each other, and the gap between each: see `Terrain`."""

    pairs: np.ndarray
    strength: np.ndarray
    depth: np.ndarray


def typical_radii(distances: np.ndarray, order: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Each cluster's median distance to a row's 1st, 2nd, ... neighbour. `order` sorts the rows by cluster."""
    count = min(_PROBES, sizes.max())
    positions = (np.cumsum(sizes) - sizes)[:, None] + sizes[:, None] * np.arange(count) // count
    return np.sort(distances[order[positions]], axis=1)[:, count // 2]


def saddle_test(
    neighbours: np.ndarray, distances: np.ndarray, labels: np.ndarray, sizes: np.ndarray, typical: np.ndarray
) -> Saddles:
    """Test the boundary between each pair of clusters in which one is the nearest rival of a row of the other."""
    radii = np.full((len(sizes), len(sizes), len(_SCALES)), np.inf, np.float32)
    facing, rivals = np.zeros(radii.shape, np.int32), np.empty(len(labels), np.int64)
    _crossings(neighbours, distances, frozen(labels, np.int32), rivals, radii, facing)
    pairs = np.argwhere(np.isfinite(radii[:, :, 0]))
    radii, facing = radii[tuple(pairs.T)], facing[tuple(pairs.T)]
    counts = (typical[pairs][:, :, None, :] <= radii[:, None, :, None]).sum(axis=-1)
    peak = np.minimum(counts, sizes[pairs][:, :, None]).min(axis=1) + 3 / 8  # Anscombe's correction
    saddle = _SCALES + 3 / 8
    shortness = (1 - np.log(np.maximum(facing / peak, 1)) / np.log(_LONG)).clip(0)
    strength = 2 * (_FACTOR * np.sqrt(peak) - np.sqrt(saddle) - _CHANCE - _CHANCE_IF_SHORT * shortness)
    return Saddles(pairs, strength.max(axis=1), (1 - saddle / peak).max(axis=1).clip(0))


@kernel
def _crossings(
    neighbours: np.ndarray,
    distances: np.ndarray,
    labels: np.ndarray,
    rivals: np.ndarray,
    radii: np.ndarray,
    facing: np.ndarray,
) -> None:
    """For clusters a < b and each scale, the radius of their crossing and the number of rows that face it."""
    n, width = neighbours.shape
    for i in range(n):
        first = 0
        while first < width and labels[neighbours[i, first]] == labels[i]:
            first += 1
        rivals[i] = first
        if first < width:
            rival = labels[neighbours[i, first]]
            a, b = min(labels[i], rival), max(labels[i], rival)
            for j in range(first, width):
                other = neighbours[i, j]
                if distances[i, j] >= radii[a, b, -1]:
                    break
                if labels[other] == rival:
                    for s in range(len(_SCALES)):
                        rank = min(_SCALES[s], width) - 1
                        radius = max(distances[i, j], max(distances[i, rank], distances[other, rank]))
                        radii[a, b, s] = min(radii[a, b, s], radius)
    for i in range(n):
        if rivals[i] < width:
            rival = labels[neighbours[i, rivals[i]]]
            a, b = min(labels[i], rival), max(labels[i], rival)
            for s in range(len(_SCALES)):
                facing[a, b, s] += distances[i, rivals[i]] <= _FACING_REACH * radii[a, b, s]
