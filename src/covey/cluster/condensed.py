"""HDBSCAN's condensed tree: the clusters of a hierarchy that are large enough, and the choice among them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from covey.cluster.base import number_by_first_row
from covey.distances.neighbours import ROUNDING
from covey.distances.spanning import SpanningTree
from covey.engine.checks import check_integer
from covey.engine.jit import kernel


@dataclass(frozen=True)
class CondensedTree:
    """Clusters, the root first and parents before children, and where each row leaves them.

    Going down from the top, a cluster is split from its `parent` at the distance `birth`, with `size` rows.
    A row stays in its last cluster, `home`, down to the distance `exit`.
    """

    parent: np.ndarray
    birth: np.ndarray
    size: np.ndarray
    home: np.ndarray
    exit: np.ndarray

    @classmethod
    def of(cls, tree: SpanningTree, min_cluster_size: int) -> Self:
        """Condense a spanning tree. Edges of equal height go together, so their order cannot matter."""
        n, Z = len(tree.core), tree.linkage()
        opens = np.append(True, tree.heights[1:] > tree.heights[:-1] * ROUNDING)[: n - 1]
        level = np.maximum.accumulate(np.where(opens, tree.heights, 0))
        limit = 2 * n // min_cluster_size + 1
        parent, birth, size = np.zeros(limit, np.int64), np.full(limit, np.inf), np.full(limit, n)
        home, exit = np.zeros(2 * n - 1, np.int64), np.zeros(2 * n - 1)
        scratch = np.arange(n - 1), np.zeros(n - 1, np.int64)
        count = _condense(Z, level, min_cluster_size, *scratch, parent, birth, size, home, exit)
        return cls(parent[:count], birth[:count], size[:count], home[:n], exit[:n])

    def select(self, leaves: bool, allow_root: bool, epsilon: float, max_size: float) -> np.ndarray:
        """For each cluster, the chosen cluster that it lies in, or -1.

        The choice is the `leaves`, or else the clusters of the greatest total stability (excess of mass).
        One born below the distance `epsilon` gives way to its parent.
        """
        parent, count = self.parent.tolist(), len(self.parent)
        if leaves:
            worthy = (np.bincount(self.parent[1:], minlength=count) == 0).tolist()
        else:
            stability, below, worthy = (
                self._stability().tolist(),
                [0.0] * count,
                (self.size <= max_size).tolist(),
            )
            for cluster in reversed(range(count)):
                worthy[cluster] &= stability[cluster] >= below[cluster]
                below[parent[cluster]] += stability[cluster] if worthy[cluster] else below[cluster]
        worthy[0] &= allow_root
        chosen = _topmost(parent, worthy)
        if epsilon > 0:
            worthy = [top == cluster for cluster, top in enumerate(chosen)]
            for cluster in reversed(range(1, count)):
                if worthy[cluster] and self.birth[cluster] < epsilon and (allow_root or parent[cluster]):
                    worthy[parent[cluster]] = True
            chosen = _topmost(parent, worthy)
        return np.array(chosen)

    def ends(self) -> tuple[np.ndarray, np.ndarray]:
        """For each cluster, the distance at which it splits or vanishes, and at which its last row does.

        Copies of a row never part. To keep ratios finite, they count as parting at half the distance at which
        the cluster last changed.
        """
        end = self.birth.copy()
        np.minimum.at(end, self.home, np.where(self.exit > 0, self.exit, np.inf))
        end[self.parent[1:]] = self.birth[1:]
        end[self.home[self.exit == 0]] /= 2
        end[np.isinf(end)] = 1  # all rows are equal
        last, parent = end.tolist(), self.parent.tolist()
        for cluster in reversed(range(len(last))):
            last[parent[cluster]] = min(last[parent[cluster]], last[cluster])
        return end, np.array(last)

    def _stability(self) -> np.ndarray:
        """The sum over a cluster's rows of the range of densities (1 / distance) for which they are in it."""
        count, parent = len(self.parent), self.parent[1:]
        with np.errstate(divide="ignore"):
            born = 1 / self.birth
            rows = np.bincount(self.home, 1 / self.exit - born[self.home], count)
        return rows + np.bincount(parent, self.size[1:] * (born[1:] - born[parent]), count)


def _topmost(parent: list[int], marked: list[bool]) -> list[int]:
    """For each cluster, the marked one nearest the root on its way there, or -1."""
    top = [-1] * len(parent)
    for cluster, above in enumerate(parent):
        top[cluster] = top[above] if top[above] >= 0 else cluster if marked[cluster] else -1
    return top


def hdbscan_labels(tree: SpanningTree, min_cluster_size: int) -> np.ndarray:
    """HDBSCAN's labels from a spanning tree: its most stable clusters. Noise is -1."""
    condensed = CondensedTree.of(tree, check_integer("min_cluster_size", min_cluster_size, 2))
    return number_by_first_row(condensed.select(False, False, 0, np.inf)[condensed.home])


@kernel
def _condense(
    Z: np.ndarray,
    level: np.ndarray,
    least: int,
    split: np.ndarray,
    large_parts: np.ndarray,
    parent: np.ndarray,
    birth: np.ndarray,
    size: np.ndarray,
    home: np.ndarray,
    exit: np.ndarray,
) -> int:
    """Fill in the clusters, and each node's `home` and `exit`, from the top down. Returns how many there are.

    Adjacent merges of one level are one `split` into many parts, named after the highest of them.
    """
    n = len(Z) + 1
    for merge in range(n - 2, -1, -1):
        for side in range(2):
            child = int(Z[merge, side]) - n
            if child >= 0 and level[child] == level[merge]:
                split[child] = split[merge]
            elif child >= 0 and Z[child, 3] >= least:
                large_parts[split[merge]] += 1
    count = 1
    for merge in range(n - 2, -1, -1):
        top = split[merge]
        leaves_at = level[merge] if Z[top, 3] >= least or top == n - 2 else exit[n + top]
        for side in range(2):
            node = int(Z[merge, side])
            home[node], exit[node] = home[n + merge], leaves_at
            if node >= n and split[node - n] != top and Z[node - n, 3] >= least and large_parts[top] > 1:
                parent[count], birth[count], size[count] = home[node], level[merge], Z[node - n, 3]
                home[node] = count
                count += 1
    return count
