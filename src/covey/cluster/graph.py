"""Clusters as the connected components of a graph of neighbours."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin

from covey.cluster.base import number_by_first_row
from covey.cluster.dbscan import knee_radius
from covey.cluster.nearest import NearestRowMixin
from covey.distances.duplicates import distinct_rows
from covey.distances.neighbours import ROUNDING, NeighbourSearch, search
from covey.distances.unionfind import roots, unite
from covey.engine.checks import check_choice, check_integer, check_number
from covey.engine.jit import kernel
from covey.engine.memory import require
from covey.engine.threads import map_ranges
from covey.text import InputError, say


class GraphClustering(NearestRowMixin, ClusterMixin, BaseEstimator):
    """The connected components of a radius, mutual-neighbour or shared-neighbour graph.

    Equal rows are one node of the graph, and no row is its own neighbour.

    Parameters
    ----------
    graph : "radius" links rows within `radius`. "mutual" links rows that are each among the other's
        `n_neighbors` nearest, ties included. "shared" also demands `min_shared` neighbours in common (Jarvis
        and Patrick 1973). "auto" is "radius" or "shared" if their own parameter is given, and else "mutual".
    n_neighbors : the number of neighbours, at most all the other rows.
    radius : by default, the knee of the curve of distances to the last neighbour.
    min_shared : by default, a third of the neighbours.
    min_cluster_size : smaller components are noise, labelled -1.
    metric, metric_params : any metric of `covey.pdist`, or "precomputed".
    n_jobs : the number of threads; by default, all.

    Attributes
    ----------
    labels_ : each row's cluster, or -1.
    n_clusters_ : the number of clusters.
    radius_ : the radius used, or None for the other graphs.

    >>> GraphClustering(radius=1.5).fit_predict([[0], [1], [2], [7], [8], [20]])
    array([0, 0, 0, 1, 1, 2])
    """

    def __init__(
        self,
        graph: str = "auto",
        *,
        n_neighbors: int = 10,
        radius: float | None = None,
        min_shared: int | None = None,
        min_cluster_size: int = 1,
        metric: Any = "euclidean",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.graph = graph
        self.n_neighbors = n_neighbors
        self.radius = radius
        self.min_shared = min_shared
        self.min_cluster_size = min_cluster_size
        self.metric = metric
        self.metric_params = metric_params
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster the rows of `X`."""
        graph = check_choice("graph", self.graph, ["auto", "radius", "mutual", "shared"])
        k = check_integer("n_neighbors", self.n_neighbors)
        radius = None if self.radius is None else check_number("radius", self.radius, above=0)
        shared = None if self.min_shared is None else check_integer("min_shared", self.min_shared, 0)
        least = check_integer("min_cluster_size", self.min_cluster_size)
        if shared is not None and shared >= k:
            raise InputError(say("param.min_shared", k=k))
        if graph == "auto":
            graph = "radius" if radius else "mutual" if shared is None else "shared"
        for name, value, owner in ("radius", radius, "radius"), ("min_shared", shared, "shared"):
            if value is not None and graph != owner:
                raise InputError(say("param.other_graph", name=name, graph=graph, owner=owner))
        space = self._fit_space(X)
        nodes, _, _, node = distinct_rows(space)
        if space.precomputed:
            equal = search(space, self.n_jobs).components(np.zeros(space.n))
            _, first, node = np.unique(equal, return_index=True, return_inverse=True)
            nodes = space.take(first)
        rows, k, once = search(nodes, self.n_jobs), min(k, nodes.n - 1), np.ones(nodes.n, np.int64)

        self.radius_ = (radius or knee_radius(rows, once, k + 1)) if graph == "radius" else None
        if graph == "shared" and k:
            component, radii = self._share(rows, nodes.n, k, k // 3 if shared is None else shared)
        else:
            radii = np.full(nodes.n, self.radius_) if self.radius_ else rows.core(k + 1, once)
            component = rows.components(radii * ROUNDING)
        component = component[node]
        self.labels_ = number_by_first_row(
            np.where(np.bincount(component)[component] >= least, component, -1)
        )
        self.n_clusters_ = int(self.labels_.max()) + 1
        self._keep(space, radii[node] * ROUNDING)
        return self

    def _share(self, rows: NeighbourSearch, n: int, k: int, shared: int) -> tuple[np.ndarray, np.ndarray]:
        """Each node's component in the shared-neighbour graph, and the distance to its last neighbour."""
        require(32 * n * k, "memory.neighbours", k=k, rows=n)
        distances, neighbours = rows.nearest(k)
        neighbours.sort()
        parent = np.arange(n)
        map_ranges(lambda *span: _link_sharing(neighbours, shared, parent, *span), n, 2048, self.n_jobs)
        return roots(parent), distances[:, -1]


@kernel
def _link_sharing(neighbours: np.ndarray, shared: int, parent: np.ndarray, start: int, stop: int) -> None:
    """Unite mutual neighbours whose sorted lists have at least `shared` rows in common."""
    k = neighbours.shape[1]
    for i in range(start, stop):
        for rank in range(k):
            j = neighbours[i, rank]
            if j < i and parent[i] != parent[j]:
                mutual, common, a, b = False, 0, 0, 0
                for other in range(k):
                    mutual |= neighbours[j, other] == i
                while mutual and a < k and b < k:
                    mine, theirs = neighbours[i, a], neighbours[j, b]
                    common, a, b = common + (mine == theirs), a + (mine <= theirs), b + (theirs <= mine)
                if mutual and common >= shared:
                    unite(parent, i, j)
