"""Reading clusters from the reachability plot: at one height, or between its steep slopes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from covey.cluster.optics.ordering import Ordering
from covey.distances.neighbours import ROUNDING


def cut_at(found: Ordering, eps: float) -> np.ndarray:
    """DBSCAN's clusters for `eps`, except that a border row visited before its cluster is noise."""
    limit = min(eps * ROUNDING, np.finfo(float).max)
    is_reached, is_core = found.reachability[found.order] <= limit, found.core[found.order] <= limit
    labels = np.empty(len(found.order), np.int64)
    labels[found.order] = np.where(is_reached | is_core, np.cumsum(is_core & ~is_reached) - 1, -1)
    return labels


def innermost_labels(order: np.ndarray, valleys: np.ndarray) -> np.ndarray:
    """Number the `valleys` that overlap none numbered before. Rows outside those are noise."""
    labels, count = np.full(len(order), -1), 0
    for first, last in valleys.tolist():
        if labels[rows := order[first : last + 1]].max() < 0:
            labels[rows], count = count, count + 1
    return labels


class _Slope(NamedTuple):
    first: int
    last: int
    falls: bool


def steep_valleys(found: Ordering, xi: float, min_samples: int, least: int, correct: bool) -> np.ndarray:
    """The first and last place of each run of `least` rows or more between a steep fall and a steep rise.

    A step is steep if the lower height is at most ``1 - xi`` of the higher. Inner valleys come first. To
    `correct` them is to drop last rows that were reached from outside (Schubert and Gertz 2018).
    """
    n, share = len(found.order), 1 - xi
    heights, place = np.append(found.reachability[found.order], np.inf), np.full(n + 1, -1)
    place[found.order] = np.arange(n)
    plot, reached_from = heights.tolist(), place[found.predecessor[found.order]].tolist()
    valleys, behind = [], 0
    open_falls: list[tuple[_Slope, float]] = []  # each with the highest point since it
    for slope in _slopes(heights, share, min_samples):
        peak, behind = max(plot[behind : slope.first + 1]), slope.last + 1
        open_falls = [
            (fall, max(since, peak))
            for fall, since in open_falls
            if np.inf > peak <= plot[fall.first] * share
        ]
        if slope.falls:
            open_falls.append((slope, 0.0))
            continue
        for fall, since in reversed(open_falls):
            first, last, left, right = fall.first, slope.last, plot[fall.first], plot[slope.last + 1]
            if since > right * share:
                continue
            # The higher side is trimmed to the level of the lower.
            while left * share >= right and first < fall.last and plot[first + 1] > right:
                first += 1
            while right * share >= left and last > slope.first and plot[last - 1] > left:
                last -= 1
            while (
                correct and last >= slope.first and plot[first] <= plot[last] and reached_from[last] < first
            ):
                last -= 1
            if last >= slope.first and last - first + 1 >= least:
                valleys.append((first, last))
    return np.array(valleys, np.int64).reshape(-1, 2)


def _slopes(heights: np.ndarray, share: float, patience: int) -> Iterator[_Slope]:
    """The longest runs that start and end steeply, never turn, and have at most `patience` gentle steps in a row."""
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = heights[:-1] / heights[1:]
        falls, rises = ratio * share >= 1, ratio <= share
    steep = np.flatnonzero(falls | rises)
    is_fall = falls[steep]
    turns = np.where(is_fall[1:], np.diff(np.cumsum(ratio < 1)[steep]), np.diff(np.cumsum(ratio > 1)[steep]))
    ends = np.flatnonzero((np.diff(steep) > patience + 1) | (is_fall[1:] != is_fall[:-1]) | (turns > 0))
    for run in np.split(steep, ends + 1) if len(steep) else ():
        yield _Slope(int(run[0]), int(run[-1]), bool(falls[run[0]]))
