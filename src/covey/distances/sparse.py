"""A sparse matrix of precomputed distances: a graph, in which a pair that is left out is infinitely far apart."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import minimum_spanning_tree

from covey.distances.metric import Metric, plain_metric
from covey.distances.precomputed import check_distances
from covey.distances.space import Selection, Space
from covey.distances.stream import StreamSearch
from covey.distances.unionfind import components
from covey.text import InputError, say


class GraphSpace(Space):
    """The rows of a square CSR matrix, or with a fitted `metric` new rows. A stored 0 is a distance.

    A distance that is stored for one of its two rows holds for both, and of two the shorter does.
    """

    is_graph = True
    values: Any

    def __init__(self, matrix: Any, metric: Metric | None = None) -> None:
        n, width = matrix.shape
        if n != width and metric is None:
            raise InputError(say("given.not_square", shape=matrix.shape))
        matrix = csr_array((check_distances(matrix.data), matrix.indices, matrix.indptr), matrix.shape)
        graph: Any = matrix if metric else _undirected(matrix)
        self._hold(metric or plain_metric(n, "precomputed", 1.0), graph, np.arange(n))

    def _fill(self, rows: Selection, to: Space, start: int, stop: int, shrink: int, out: np.ndarray) -> bool:
        stored = self.values[self.ids[rows]][:, to.ids[start:stop]].tocoo()
        out[:] = np.inf
        out.reshape(stored.shape)[stored.row, stored.col] = stored.data
        return True  # so that each row is put at 0 from itself


def _undirected(matrix: Any) -> Any:
    stored, n = matrix.tocoo(), matrix.shape[0]
    i, j, lengths = (part[stored.row != stored.col] for part in (stored.row, stored.col, stored.data))
    keys = np.concatenate([i.astype(np.int64) * n + j, j.astype(np.int64) * n + i])
    order = np.argsort(keys)
    keys = keys[order]
    first = np.flatnonzero(np.diff(keys, prepend=-1))
    sources, targets = np.divmod(keys[first], n)
    shortest = np.minimum.reduceat(np.tile(lengths, 2)[order], first)
    return csr_array((shortest, targets, np.searchsorted(sources, np.arange(n + 1))), (n, n))


class GraphSearch(StreamSearch):
    """A `NeighbourSearch` that visits only the edges of a whole `GraphSpace`."""

    def core(self, rank: int, counts: np.ndarray) -> np.ndarray:
        if rank == 1:
            return np.zeros(self.space.n)
        sources, _, lengths = self._edges()
        starts = np.searchsorted(sources, np.arange(self.space.n + 1))
        at = np.where(np.diff(starts) >= rank - 1, starts[:-1] + rank - 2, -1)
        return np.append(lengths[np.lexsort((lengths, sources))], np.inf)[at]

    def regions(self, radius: float, weight: np.ndarray, enough: float) -> tuple[np.ndarray, np.ndarray]:
        sources, targets, lengths = self._edges()
        is_near = lengths <= radius
        within = weight + np.bincount(sources, weight[targets] * is_near, self.space.n)
        dense = (weight > 0) & (within >= enough)
        region = np.where(dense, self.components(np.where(dense, radius, -1)), -1)
        inward = np.flatnonzero(is_near & ~dense[sources] & dense[targets])
        inward = inward[np.argsort(lengths[inward], kind="stable")]
        border, nearest = np.unique(sources[inward], return_index=True)
        region[border] = region[targets[inward[nearest]]]
        return dense, region

    def components(self, radii: np.ndarray) -> np.ndarray:
        sources, targets, lengths = self._edges()
        linked = (sources < targets) & (lengths <= np.minimum(radii[sources], radii[targets]))
        return components(self.space.n, np.column_stack([sources[linked], targets[linked]]))

    def span(self, rank: int, counts: np.ndarray, alpha: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        n, core = self.space.n, self.core(rank, counts)
        if core.max() == np.inf:
            raise InputError(say("given.few_for_core", row=core.argmax(), count=rank - 1))
        sources, targets, lengths = self._edges()
        once = np.flatnonzero(sources < targets)
        weights = np.maximum(lengths[once], alpha * np.maximum(core[sources[once]], core[targets[once]]))
        once = once[np.lexsort((lengths[once], weights))]
        ranks = csr_array((np.arange(1.0, len(once) + 1), (sources[once], targets[once])), (n, n))
        ranks.indices, ranks.indptr = ranks.indices.astype(np.int32), ranks.indptr.astype(np.int32)
        kept = once[minimum_spanning_tree(ranks).data.astype(np.intp) - 1]
        if len(kept) < n - 1:
            raise InputError(say("given.unconnected", parts=n - len(kept)))
        return np.column_stack([sources[kept], targets[kept]]), lengths[kept], core

    def _edges(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        graph: Any = self.space.values
        return np.repeat(np.arange(self.space.n), np.diff(graph.indptr)), graph.indices, graph.data
