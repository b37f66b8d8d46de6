"""Score a partition by the information in its real boundaries, less the information in its false ones."""

from dataclasses import dataclass
from math import log

import numpy as np

from covey.distances.neighbours import nearest_neighbours
from covey.distances.space import Space
from covey.engine.jit import frozen
from covey.selection.gaps import saddle
from covey.selection.gaps.valley import valley_test

_SOLID = (32, 1.1), (8, 1.6)  # rows near the centre, and the slack in their reach. Few rows show a thin arc.
_FALSE_BOUNDARY_COST = 2  # inventing a cluster misleads more than missing one
_UNREACHED = 10.0  # the strength of a gap that no row's neighbours cross, and the most that is reported


def least_share(n: int) -> float:
    """The share of `n` rows that a gap must set apart to divide a table, and not merely show its outliers."""
    return min(max(25 / n, 0.005), 0.02)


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
    def score(self) -> float:
        """Positive when the partition is better than leaving the rows in one group."""
        return self.gain - self.loss


class Terrain:
    """Where a table's rows are dense and where they are sparse, measured once and asked of many partitions.

    A boundary is real if it passes the saddle test or the valley test. Its strength is the better test's, in
    standard errors beyond chance, and its depth runs from 0 (as crowded as the clusters) to 1 (empty).

    >>> points = np.random.default_rng(0).normal(size=(200, 2)) + np.repeat([[0, 0], [8, 0]], 100, axis=0)
    >>> terrain = Terrain(points)
    >>> terrain.gaps(points[:, 0] > 4).score > 0 > terrain.gaps(points[:, 1] > 0).score
    True
    """

    def __init__(self, points: np.ndarray) -> None:
        self.points = points
        distances, neighbours = nearest_neighbours(Space(points), min(saddle.NEIGHBOURS, len(points) - 1))
        self.distances, self.neighbours = frozen(distances, np.float32), frozen(neighbours, np.int32)

    def gaps(self, labels: np.ndarray) -> Gaps:
        """Test every boundary of a partition that labels all rows."""
        labels = np.unique(labels, return_inverse=True)[1]
        sizes = np.bincount(labels)
        pairs, strength, depth = self._boundaries(labels, sizes)
        credit = np.tanh(strength) * np.where(strength > 0, depth, _FALSE_BOUNDARY_COST)
        depths = np.full(len(sizes), float(len(sizes) > 1))
        np.minimum.at(depths, pairs.ravel(), np.repeat(np.where(strength > 0, depth, depth / 2), 2))

        # Undo the boundaries from the weakest up. Each one is worth the entropy that undoing it loses.
        edges = [(*pairs[at].tolist(), credit[at], strength[at]) for at in np.argsort(credit, kind="stable")]
        edges += [(0, other, 1.0, _UNREACHED) for other in range(1, len(sizes))]
        group, share = list(range(len(sizes))), (sizes / len(labels)).tolist()
        gain, loss, best = 0.0, 0.0, -_UNREACHED
        for first, second, worth, sureness in edges:
            a, b = group[first], group[second]
            if a != b:
                both = share[a] + share[b]
                value = worth * (share[a] * log(both / share[a]) + share[b] * log(both / share[b]))
                gain, loss = gain + max(value, 0), loss - min(value, 0)
                if min(share[a], share[b]) >= least_share(len(labels)):
                    best = max(best, sureness)
                group, share[a] = [a if g == b else g for g in group], both
        return Gaps(float(gain), float(loss), float(min(best, _UNREACHED)), depths)

    def _boundaries(self, labels: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The pairs of clusters that face each other, with the strength and the depth of the gap between."""
        order = np.argsort(labels.astype(np.min_scalar_type(len(sizes))), kind="stable")
        typical = saddle.typical_radii(self.distances, order, sizes)
        pairs, strength, depth = saddle.saddle_test(self.neighbours, self.distances, labels, sizes, typical)

        # The valley test holds only for solid clusters: about as dense at their centre as at their rows.
        rows, starts = self.points[order], np.cumsum(sizes) - sizes
        centres = np.add.reduceat(rows, starts) / sizes[:, None]
        residuals = rows - np.repeat(centres, sizes, axis=0)
        from_centre, solid = np.einsum("ij,ij->i", residuals, residuals), np.ones(len(sizes), bool)
        for most, slack in _SOLID:
            enough = (sizes // 5).clip(1, most)
            reach = slack * typical[np.arange(len(sizes)), enough - 1]
            solid &= (
                np.add.reduceat(from_centre <= np.repeat(reach**2, sizes), starts, dtype=np.intp) >= enough
            )
        if len(at := np.flatnonzero(solid[pairs].all(axis=1))):
            valley_strength, valley_depth = valley_test(centres, residuals, sizes, pairs[at])
            real = valley_strength > 0
            depth[at] = np.where(strength[at] > 0, np.maximum(depth[at], real * valley_depth), valley_depth)
            strength[at] = np.maximum(strength[at], valley_strength)
        return pairs, strength, depth
