"""The undirected graph that lists of nearest neighbours make."""

from typing import Any, NamedTuple

import numpy as np

from covey.distances.unionfind import components
from covey.engine.jit import frozen, kernel
from covey.engine.simd import prefetch
from covey.text import say


class Graph(NamedTuple):
    """Node i's edges are at ``starts[i]:starts[i + 1]`` in `targets` and `weights`. Both ends list an edge."""

    starts: np.ndarray
    targets: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, starts: Any, targets: Any, weights: Any) -> "Graph":
        """The graph with the types that kernels expect."""
        return cls(frozen(starts, np.int64), frozen(targets, np.uint32), frozen(weights))

    @property
    def n(self) -> int:
        """The number of nodes."""
        return len(self.starts) - 1

    def sources(self) -> np.ndarray:
        """The node that each of `targets` is listed for."""
        return np.repeat(np.arange(self.n), np.diff(self.starts))

    def degrees(self) -> np.ndarray:
        """The weight of each node's edges."""
        sums, linked = np.zeros(self.n), np.flatnonzero(np.diff(self.starts))
        sums[linked] = np.add.reduceat(self.weights, self.starts[linked])
        return sums

    def components(self) -> np.ndarray:
        """For each node, the first one that edges of some weight connect it to."""
        sources = self.sources()
        once = np.flatnonzero((sources < self.targets) & (self.weights > 0))
        return components(self.n, np.column_stack([sources[once], self.targets[once]]))

    def unweighted(self) -> "Graph":
        """The same edges, each of weight 1."""
        return self._replace(weights=frozen(np.ones(len(self.weights))))

    def with_edges(self, edges: np.ndarray, weights: np.ndarray) -> "Graph":
        """The graph with more `edges`, each given once as a pair of nodes."""
        order = np.argsort(edges.ravel(), kind="stable")
        sources, targets = edges.ravel()[order], edges[:, ::-1].ravel()[order]
        return Graph.of(
            self.starts + np.searchsorted(sources, np.arange(self.n + 1)),
            np.insert(self.targets, self.starts[sources], targets),
            np.insert(self.weights, self.starts[sources], np.repeat(weights, 2)[order]),
        )

    def to_sparse(self) -> Any:
        """The weights as a SciPy matrix."""
        from scipy.sparse import csr_matrix

        matrix = csr_matrix((self.weights, self.targets, self.starts), (self.n, self.n), copy=True)
        matrix.sum_duplicates()
        return matrix


def neighbour_graph(neighbours: np.ndarray) -> Graph:
    """Link each row to its distinct `neighbours`: mutual ones by 1, others by a half, and none to itself.

    >>> neighbour_graph(np.array([[1], [0], [1]])).to_sparse().toarray()
    array([[0. , 1. , 0. ], [1. , 0. , 0.5], [0. , 0.5, 0. ]])
    """
    n, k = neighbours.shape
    if neighbours.size and not 0 <= neighbours.min() <= neighbours.max() < n:
        raise ValueError(say("fault.neighbours", rows=n))
    neighbours = frozen(neighbours, np.uint32)
    mutual, counts = np.empty((n, k), np.bool_), np.zeros(n + 1, np.int64)
    _count_edges(neighbours, mutual, counts[1:])
    starts = np.cumsum(counts)
    targets, weights = np.empty(starts[-1], np.uint32), np.empty(starts[-1])
    _list_edges(neighbours, mutual, starts.copy(), targets, weights)
    return Graph.of(starts, targets, weights)


@kernel
def _count_edges(neighbours: np.ndarray, mutual: np.ndarray, counts: np.ndarray) -> None:
    """Count each node's edges, and note which neighbours are `mutual`."""
    n, k = neighbours.shape
    for i in range(n):
        for rank in range(k):
            j, found = neighbours[i, rank], 0
            prefetch(neighbours, (neighbours[min(i + 1, n - 1), rank], 0))
            for other in range(k):
                found += neighbours[j, other] == i
            mutual[i, rank] = found > 0
            counts[i] += j != i
            counts[j] += found == 0


@kernel
def _list_edges(
    neighbours: np.ndarray, mutual: np.ndarray, ends: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> None:
    n, k = neighbours.shape
    for i in range(n):
        for rank in range(k):
            j, weight = neighbours[i, rank], 1.0 if mutual[i, rank] else 0.5
            if j != i:
                targets[ends[i]], weights[ends[i]] = j, weight
                ends[i] += 1
            if not mutual[i, rank]:
                targets[ends[j]], weights[ends[j]] = i, weight
                ends[j] += 1
