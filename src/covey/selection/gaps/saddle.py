"""The saddle test: is the densest crossing between two clusters much emptier than both of them?

The crossing at scale K is the smallest radius that reaches from one cluster to the other while holding K rows
at both ends. A ball of that radius is then moved to a typical row of each cluster, and its rows are counted.
Comparing counts needs no bandwidth, dimension or shape.
"""

from typing import NamedTuple

import numpy as np

from covey.engine.jit import frozen, kernel
from covey.selection.constants import (
    FACING_REACH,
    SADDLE_CHANCE,
    SADDLE_MARGIN,
    SADDLE_PROBES,
    SADDLE_SCALES,
    SHORT_BOUNDARY,
    SHORT_CHANCE,
    SMALL_COUNT,
)

_SCALES = np.array(SADDLE_SCALES)


class Saddles(NamedTuple):
    """The pairs of clusters that face each other. By scale, their crossing's radius and the rows that face it."""

    pairs: np.ndarray
    radii: np.ndarray
    facing: np.ndarray


def find_saddles(neighbours: np.ndarray, distances: np.ndarray, labels: np.ndarray, k: int) -> Saddles:
    """The crossing of each pair of clusters in which one is the nearest rival of a row of the other."""
    radii = np.full((k, k, len(_SCALES)), np.inf, np.float32)
    facing, rivals = np.zeros(radii.shape, np.int32), np.empty(len(labels), np.int64)
    _crossings(neighbours, distances, frozen(labels, np.int32), rivals, radii, facing)
    found = np.isfinite(radii[:, :, 0])
    return Saddles(np.argwhere(found), radii[found], facing[found])


def saddle_test(
    saddles: Saddles, distances: np.ndarray, order: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The strength and the depth of each pair's gap. `order` sorts the rows by cluster."""
    (pairs, radii, facing), count = saddles, min(SADDLE_PROBES, sizes.max())
    probes = (np.cumsum(sizes) - sizes)[:, None] + sizes[:, None] * np.arange(count) // count
    typical = np.sort(distances[order[probes]], axis=1)[:, count // 2]
    counts = (typical[pairs][:, :, None, :] <= radii[:, None, :, None]).sum(axis=-1)
    # With Anscombe's 3/8, the square root of a count has a standard error of 1/2.
    peak, saddle = np.minimum(counts, sizes[pairs][:, :, None]).min(axis=1) + 3 / 8, _SCALES + 3 / 8
    # Chance gains more on a boundary that fewer than three balls of rows face: one empty spot can break a ring.
    shortness = (1 - np.log(np.maximum(facing / peak, 1)) / np.log(SHORT_BOUNDARY)).clip(0)
    chance = SADDLE_CHANCE + shortness * (SHORT_CHANCE[0] + SHORT_CHANCE[1] / np.sqrt(_SCALES))
    strength = 2 * (np.sqrt(peak) / SADDLE_MARGIN - np.sqrt(saddle) - chance)
    return strength.max(axis=1), (1 - saddle / peak).max(axis=1).clip(0)


def peakedness(saddles: Saddles, residuals: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The evidence that each pair is denser at its centres than at its crossing, as stretches of a curve are not.

    `residuals` are the rows, sorted by cluster, less their cluster's centre.
    """
    scale = _SCALES[:-1].searchsorted(sizes[saddles.pairs].min(axis=1) / 4, "right").clip(1) - 1
    reach = saddles.radii[np.arange(len(scale)), scale] ** 2
    squares = np.split(np.einsum("ij,ij->i", residuals, residuals), np.cumsum(sizes)[:-1])
    counts = [
        np.count_nonzero(squares[a] <= limit) * np.count_nonzero(squares[b] <= limit)
        for (a, b), limit in zip(saddles.pairs.tolist(), reach.tolist(), strict=True)
    ]
    root = np.sqrt(_SCALES[scale])
    # Small counts get the benefit of the doubt.
    return 4 * (np.array(counts) ** 0.25 - SADDLE_MARGIN * root + SMALL_COUNT / root)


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
                facing[a, b, s] += distances[i, rivals[i]] <= FACING_REACH * radii[a, b, s]
