"""One pass over the pairs of rows, which serves any number of partitions without storing the distances."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from covey.distances.space import Space
from covey.engine.jit import frozen, kernel
from covey.engine.memory import require
from covey.engine.threads import map_ranges
from covey.metrics.runs import BAND, TILE, run_sums, worthwhile
from covey.text import Message

_SUM, _MIN, _MAX = range(3)
_NEUTRAL = np.array([0.0, np.inf, 0.0])


@dataclass(frozen=True)
class Pairs:
    """What the distances say about each row of one partition. Noise rows are left out altogether.

    Attributes
    ----------
    codes, sizes : each row's cluster, and each cluster's number of rows.
    own, others : the sums of a row's distances to its own cluster and to all others.
    neighbour : its mean distance to the closest other cluster.
    nearest, farthest : its least distance to another cluster and greatest within its own, if asked for.
    sums : ``sums[c, row]`` is the sum of its distances to cluster c, if asked for.
    """

    codes: np.ndarray
    sizes: np.ndarray
    own: np.ndarray
    others: np.ndarray
    neighbour: np.ndarray
    nearest: np.ndarray
    farthest: np.ndarray
    sums: np.ndarray

    @property
    def n_all(self) -> int:
        """The number of pairs."""
        return len(self.codes) * (len(self.codes) - 1) // 2

    @property
    def n_within(self) -> int:
        """The number of pairs inside clusters."""
        return int(self.sizes @ (self.sizes - 1)) // 2

    def mean_within(self) -> float:
        """The mean distance inside clusters."""
        return self.own.sum() / 2 / self.n_within

    def mean_between(self) -> float:
        """The mean distance across clusters."""
        return self.others.sum() / 2 / (self.n_all - self.n_within)

    def widths(self) -> np.ndarray:
        """Rousseeuw's silhouette of each row. It is 0 for a row alone, and NaN with a single cluster."""
        if len(self.sizes) < 2:
            return np.full(len(self.codes), np.nan)
        company = self.sizes[self.codes] - 1
        a, b = self.own / np.maximum(company, 1), self.neighbour
        return np.divide(b - a, np.maximum(a, b), out=np.zeros(len(a)), where=(company > 0) & (a != b))

    def dunn(self) -> float:
        """The least distance across clusters over the greatest inside one."""
        gap, diameter = self.nearest.min(), self.farthest.max()
        return gap / diameter if gap > 0 else 0.0

    def point_biserial(self, variance: float) -> float:
        """The correlation of distance with being in different clusters, given the distances' variance."""
        share = self.n_within / self.n_all
        return (self.mean_between() - self.mean_within()) * np.sqrt(share * (1 - share) / variance)

    def hubert(self, variance: float, centroid_distances: np.ndarray) -> float:
        """The correlation of two rows' distance with the distance between their centroids."""
        counts = np.outer(self.sizes, self.sizes) - np.diag(self.sizes)
        deviations = centroid_distances - np.sum(counts * centroid_distances) / counts.sum()
        covariance = np.sum(self.sums * deviations[:, self.codes]) / counts.sum()
        return covariance / np.sqrt(variance * np.sum(counts * deviations**2) / counts.sum())


def scan(
    space: Space,
    partitions: Sequence[np.ndarray],
    *,
    extremes: bool = False,
    sums: bool = False,
    n_jobs: int | None = None,
) -> list[Pairs]:
    """Summarise the distances for each partition, given as codes from 0 with -1 for noise.

    Rows are sorted so that those which share a cluster in every partition form a run. A run's distances
    are reduced once, and the result goes to one slot for each partition: that of the run's cluster.
    """
    codes = np.array(partitions, dtype=np.intp)
    sizes = [np.bincount(row[row >= 0]) for row in codes]
    first = np.cumsum([0, *(len(size) + 1 for size in sizes)])  # a partition's first slot takes its noise
    slot_sizes = np.concatenate([np.append(1, size) for size in sizes])
    order = np.lexsort(codes.astype(np.min_scalar_type(-max(map(len, sizes)) - 1))[::-1])
    slots = frozen((codes + 1 + first[:-1, None]).T[order], np.intp)
    run_ends = frozen(np.append((slots[1:] != slots[:-1]).any(axis=1), True), np.bool_)
    space = space.take(order)
    neutral = _NEUTRAL[: 3 if extremes else 1]
    per_row = np.full((5, *codes.shape), np.nan)
    if sums:
        require(16 * first[-1] * space.n, "memory.cluster_sums", rows=space.n)
    kept = np.empty((first[-1] * sums, space.n))

    summed = None
    if not extremes and worthwhile(space, run_ends.sum()):
        summed, last = run_sums(space, run_ends, n_jobs)
        run_slots, ends = frozen(slots[last], np.intp), frozen(run_ends[last], np.bool_)

    def measure(start: int, stop: int) -> None:
        band, width = slice(start, stop), stop - start
        run = np.repeat(neutral, width).reshape(-1, width)
        totals = np.repeat(run[:, None], first[-1], axis=1)
        if summed is not None:
            _reduce(summed[:, band].copy(), 0, run_slots, ends, run, totals)
        else:
            buffer = np.empty(TILE * width)
            for at in range(0, space.n, TILE):
                _reduce(space.block(slice(at, at + TILE), band, out=buffer), at, slots, run_ends, run, totals)

        rows, own = order[band], (slots[band].T, np.arange(width))
        if sums:
            kept[:, rows] = totals[_SUM]

        def over_others(function: np.ufunc, values: np.ndarray, neutral: float) -> np.ndarray:
            values[own] = values[first[:-1]] = neutral
            return function.reduceat(values, first[:-1])

        per_row[0][:, rows] = totals[_SUM][own]
        per_row[1][:, rows] = over_others(np.add, totals[_SUM], 0)
        per_row[2][:, rows] = over_others(np.minimum, totals[_SUM] / slot_sizes[:, None], np.inf)
        if extremes:
            per_row[3][:, rows] = over_others(np.minimum, totals[_MIN], np.inf)
            per_row[4][:, rows] = totals[_MAX][own]

    map_ranges(measure, space.n, BAND, n_jobs, Message("progress.pairs"))

    def summary(at: int) -> Pairs:
        rows = slice(None) if codes[at].min() >= 0 else codes[at] >= 0
        own, others, neighbour, nearest, farthest = per_row[:, at][:, rows]
        to_clusters = kept[first[at] + 1 : first[at + 1], rows]
        return Pairs(codes[at, rows], sizes[at], own, others, neighbour, nearest, farthest, to_clusters)

    return [summary(at) for at in range(len(codes))]


@kernel
def _reduce(
    tile: np.ndarray, start: int, slots: np.ndarray, run_ends: np.ndarray, run: np.ndarray, totals: np.ndarray
) -> None:
    """Fold the distances from rows `start` onwards into `run`, and each finished run into its slots."""
    width, extremes = tile.shape[1], len(run) > 1
    for j in range(len(tile)):
        for i in range(width):
            run[_SUM, i] += tile[j, i]
        if extremes:
            for i in range(width):
                run[_MIN, i] = tile[j, i] if tile[j, i] < run[_MIN, i] else run[_MIN, i]
                run[_MAX, i] = tile[j, i] if tile[j, i] > run[_MAX, i] else run[_MAX, i]
        if run_ends[start + j]:
            for partition in range(slots.shape[1]):
                slot = slots[start + j, partition]
                for i in range(width):
                    totals[_SUM, slot, i] += run[_SUM, i]
                if extremes:
                    for i in range(width):
                        low, high = totals[_MIN, slot, i], totals[_MAX, slot, i]
                        totals[_MIN, slot, i] = run[_MIN, i] if run[_MIN, i] < low else low
                        totals[_MAX, slot, i] = run[_MAX, i] if run[_MAX, i] > high else high
            for reduction in range(len(run)):
                for i in range(width):
                    run[reduction, i] = np.inf if reduction == _MIN else 0.0
