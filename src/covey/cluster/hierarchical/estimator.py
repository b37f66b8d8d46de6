"""Agglomerative clustering as a scikit-learn estimator."""

import math
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin

from covey.cluster.base import too_few_distinct
from covey.cluster.hierarchical.build import link_space
from covey.cluster.hierarchical.connected import link_along
from covey.cluster.hierarchical.cuts import cut_tree
from covey.cluster.nearest import NearestRowMixin
from covey.distances.custom import takes_table
from covey.distances.metric import MetricLike
from covey.distances.space import Space
from covey.engine.checks import check_integer, check_number
from covey.text import InputError, say


class AgglomerativeClustering(NearestRowMixin, ClusterMixin, BaseEstimator):
    """Merge the two closest clusters again and again, and cut the resulting tree.

    Parameters
    ----------
    n_clusters : int or None
        The number of clusters, or None to cut at `distance_threshold`.
    metric : str, Metric or function
        Any metric of `covey.pdist`, with its `metric_params`, or "precomputed".
    linkage : str
        "ward", "complete", "average", "weighted", "centroid", "median" or "single".
    distance_threshold : float or None
        Merges at this height or above are undone.
    memory, compute_full_tree, compute_distances
        Accepted from scikit-learn code, to no effect: the whole tree and its heights are always kept.
    connectivity
        A square matrix, dense or sparse, or a function of `X` that returns one. Two clusters can merge only
        if it has an entry other than 0 for a row of each.
    n_jobs : int, optional
        Threads. The default is every CPU.

    Attributes
    ----------
    labels_, n_clusters_ : the cut.
    linkage_ : the tree as SciPy's linkage matrix, for `covey.cut_tree` or a dendrogram.
    children_, distances_, n_leaves_ : the same tree in scikit-learn's terms.

    >>> model = AgglomerativeClustering(2).fit([[0], [1], [10], [11]])
    >>> model.labels_, model.predict([[8]])
    (array([0, 0, 1, 1]), array([1]))
    """

    def __init__(
        self,
        n_clusters: int | None = 2,
        *,
        metric: MetricLike = "euclidean",
        metric_params: dict[str, Any] | None = None,
        linkage: str = "ward",
        distance_threshold: float | None = None,
        memory: Any = None,
        connectivity: Any = None,
        compute_full_tree: bool | str = "auto",
        compute_distances: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.metric_params = metric_params
        self.linkage = linkage
        self.distance_threshold = distance_threshold
        self.memory = memory
        self.connectivity = connectivity
        self.compute_full_tree = compute_full_tree
        self.compute_distances = compute_distances
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Build the tree of the rows of `X`, and cut it."""
        if (self.n_clusters is None) == (self.distance_threshold is None):
            raise InputError(say("dendrogram.one_stop"))
        space, k, height = self._fit_space(X), None, None
        if self.n_clusters is None:
            threshold = check_number("distance_threshold", self.distance_threshold, minimum=0)
            height = math.nextafter(threshold, -1)
        else:
            k = check_integer("n_clusters", self.n_clusters)
        function, measured = space.metric.function, space
        if function and takes_table(function):
            measured = Space(function(space.values), "precomputed")
        if self.connectivity is None:
            Z, n_parts = link_space(measured, self.linkage, self.n_jobs), 1
        else:
            graph = self.connectivity(X) if callable(self.connectivity) else self.connectivity
            Z, n_parts = link_along(measured, graph, self.linkage, self.n_jobs)
        if k and k > (distinct := np.count_nonzero(Z[:, 2]) + 1):  # equal rows merge at height 0
            raise too_few_distinct(k, int(distinct), space.n)
        # Heights can fall here, so count as scikit-learn does.
        if height is not None and self.connectivity is not None:
            k, height = int(np.count_nonzero(Z[:, 2] > height)) + 1, None
        self.labels_ = cut_tree(Z, k, height=height)
        self.n_clusters_ = int(self.labels_.max()) + 1
        self.linkage_, self.children_, self.distances_ = Z, Z[:, :2].astype(np.intp), Z[:, 2].copy()
        self.n_leaves_, self.n_connected_components_ = space.n, n_parts
        self._keep(space, np.inf)
        return self
