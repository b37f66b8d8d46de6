"""Test every boundary of a partition, and sum the information in the real ones and in the false ones."""

from dataclasses import dataclass
from math import log

import numpy as np

from covey.distances.neighbours import nearest_neighbours
from covey.distances.space import Space
from covey.engine.jit import frozen
from covey.selection.constants import (
    DIVIDING_ROWS,
    DIVIDING_SHARES,
    FALSE_BOUNDARY_COST,
    GAP_NEIGHBOURS,
    LEAST_PEAKEDNESS,
    ROWS_FOR_HUMPS,
    UNREACHED,
)
from covey.selection.gaps import saddle
from covey.selection.gaps.spacing import Spacings
from covey.selection.gaps.steps import CountSteps
from covey.selection.gaps.valley import valley_test


def least_share(n: int) -> float:
    """The share of `n` rows that a gap must set apart to divide a table, and not merely show its outliers."""
    return float(np.clip(DIVIDING_ROWS / n, *DIVIDING_SHARES))


@dataclass(frozen=True)
class Gaps:
    """The gaps between the clusters of one partition.

    `gain` is the information in its real boundaries and `loss` that in its false ones. `strength` belongs to
    the best gap that divides the table, and `depths` to each cluster's weakest boundary, halved if chance
    could have made it.
    """

    gain: float
    loss: float
    strength: float
    depths: np.ndarray

    @property
    def net(self) -> float:
        """Positive when its gaps make the partition better than leaving the rows in one group."""
        return self.gain - self.loss


class GapTests:
    """The neighbours of a table's rows, found once and used to test many partitions.

    A boundary is real if it passes the saddle, the spacing or the valley test. Its strength is the best test's,
    in standard errors beyond chance, and its depth runs from 0 (as crowded as the clusters) to 1 (empty).

    >>> points = np.random.default_rng(0).normal(size=(200, 2)) + np.repeat([[0, 0], [8, 0]], 100, axis=0)
    >>> tests = GapTests(points)
    >>> tests.gaps(points[:, 0] > 4).net > 0 > tests.gaps(points[:, 1] > 0).net
    True
    """

    def __init__(self, points: np.ndarray, counts: CountSteps | None = None) -> None:
        self.points, self.counts, space = points, counts, Space(points)
        distances, neighbours = nearest_neighbours(space, min(GAP_NEIGHBOURS, len(points) - 1))
        self.distances, self.neighbours = frozen(distances, np.float32), frozen(neighbours, np.int32)
        self.spacings = Spacings(space)

    def gaps(self, labels: np.ndarray) -> Gaps:
        """Test a partition that labels all rows."""
        labels = (np.cumsum(np.bincount(labels) > 0) - 1).astype(np.int16)[labels.astype(np.intp)]
        sizes = np.bincount(labels)
        pairs, strength, depth = self._boundaries(labels, sizes)
        # A boundary that a count made is as false as any, whatever the tests say.
        if self.counts and len(made := self.counts.boundaries(labels)):
            pairs, depth = np.r_[pairs, made], np.r_[depth, np.zeros(len(made))]
            strength = np.r_[strength, np.full(len(made), -UNREACHED)]
        credit = np.tanh(strength) * np.where(strength > 0, depth, FALSE_BOUNDARY_COST)
        depths = np.full(len(sizes), float(len(sizes) > 1))
        np.minimum.at(depths, pairs.ravel(), np.repeat(np.where(strength > 0, depth, depth / 2), 2))

        # Undo the boundaries from the weakest up. Each one is worth the entropy that undoing it loses.
        edges = [(*pairs[at].tolist(), credit[at], strength[at]) for at in np.argsort(credit, kind="stable")]
        edges += [(0, other, 1.0, UNREACHED) for other in range(1, len(sizes))]
        group, share = list(range(len(sizes))), (sizes / len(labels)).tolist()
        gain, loss, best = 0.0, 0.0, -UNREACHED
        for first, second, worth, sureness in edges:
            a, b = group[first], group[second]
            if a != b:
                both = share[a] + share[b]
                value = worth * (share[a] * log(both / share[a]) + share[b] * log(both / share[b]))
                gain, loss = gain + max(value, 0), loss - min(value, 0)
                if min(share[a], share[b]) >= least_share(len(labels)):
                    best = max(best, sureness)
                group, share[a] = [a if g == b else g for g in group], both
        return Gaps(float(gain), float(loss), float(min(best, UNREACHED)), depths)

    def _boundaries(self, labels: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The pairs of clusters that face each other, with the strength and the depth of the gap between."""
        order = np.argsort(labels, kind="stable")
        saddles = saddle.find_saddles(self.neighbours, self.distances, labels, len(sizes))
        if not len(pairs := saddles.pairs):
            return pairs, np.empty(0), np.empty(0)
        rows, starts = self.points[order], np.cumsum(sizes) - sizes
        centres = np.add.reduceat(rows, starts) / sizes[:, None]
        residuals = rows - np.repeat(centres, sizes, axis=0)

        strengths, depths = np.full((3, len(pairs)), -np.inf), np.zeros((3, len(pairs)))
        strengths[0], depths[0] = saddle.saddle_test(saddles, self.distances, order, sizes)
        strengths[1], depths[1] = self.spacings.test(labels, sizes, pairs)
        peakedness = saddle.peakedness(saddles, residuals, sizes)
        if (peaked := (peakedness > LEAST_PEAKEDNESS) & (len(labels) >= ROWS_FOR_HUMPS)).any():
            strengths[2, peaked], depths[2, peaked] = valley_test(centres, residuals, sizes, pairs[peaked])
            strengths[2] = np.minimum(strengths[2], peakedness)
        real, shallow = strengths > 0, np.where(peaked, depths[2], depths[0])
        return pairs, strengths.max(axis=0), np.where(real.any(axis=0), (depths * real).max(axis=0), shallow)
