"""HDBSCAN: the clusters that persist over the most densities (Campello, Moulavi and Sander 2013)."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin

from covey.cluster.base import number_by_first_row
from covey.cluster.condensed import CondensedTree
from covey.cluster.inputs import in_memory
from covey.cluster.nearest import NearestRowMixin
from covey.distances.columns import Columns
from covey.distances.neighbours import ROUNDING
from covey.distances.space import Space
from covey.distances.spanning import spanning_tree
from covey.distances.unionfind import components
from covey.engine.checks import check_choice, check_integer, check_number
from covey.engine.threads import map_ranges


class HDBSCAN(NearestRowMixin, ClusterMixin, BaseEstimator):
    """Clusters of any shape and of differing densities, with noise labelled -1.

    Parameters
    ----------
    min_cluster_size : the fewest rows that make a cluster.
    min_samples : density is judged by the distance to this many rows, counting the row itself. By default
        it is `min_cluster_size`.
    cluster_selection_epsilon : clusters that part below this distance are kept together.
    max_cluster_size : the most rows in a cluster that "eom" may choose.
    metric, metric_params : any metric of `covey.pdist`, or "precomputed".
    alpha : distances between rows, but not core distances, are divided by this.
    n_jobs : the number of threads; by default, all.
    cluster_selection_method : "eom" for the most stable clusters, or "leaf" for the finest.
    allow_single_cluster : whether one cluster may be the answer.
    store_centers : "centroid", "medoid" or "both", to set `centroids_` or `medoids_`.
    algorithm, leaf_size, copy : accepted for scikit-learn's sake. They change nothing.

    Attributes
    ----------
    labels_ : each row's cluster, or -1.
    probabilities_ : the strength of each row's membership: 1 at the heart of a cluster, and 0 for noise.
    outlier_scores_ : GLOSH scores, from 0 up to 1 for a row far sparser than the cluster nearest to it.

    >>> HDBSCAN(3, min_samples=2).fit_predict([[0], [1], [2], [3], [6], [9], [10], [11], [12]])
    array([ 0,  0,  0,  0, -1,  1,  1,  1,  1])
    """

    def __init__(
        self,
        min_cluster_size: int = 5,
        min_samples: int | None = None,
        cluster_selection_epsilon: float = 0.0,
        max_cluster_size: int | None = None,
        metric: Any = "euclidean",
        metric_params: dict[str, Any] | None = None,
        alpha: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 40,
        n_jobs: int | None = None,
        cluster_selection_method: str = "eom",
        allow_single_cluster: bool = False,
        store_centers: str | None = None,
        copy: bool = True,
    ) -> None:
        self.min_cluster_size = min_cluster_size
        self.min_samples = min_samples
        self.cluster_selection_epsilon = cluster_selection_epsilon
        self.max_cluster_size = max_cluster_size
        self.metric = metric
        self.metric_params = metric_params
        self.alpha = alpha
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.n_jobs = n_jobs
        self.cluster_selection_method = cluster_selection_method
        self.allow_single_cluster = allow_single_cluster
        self.store_centers = store_centers
        self.copy = copy

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster the rows of `X`."""
        least = check_integer("min_cluster_size", self.min_cluster_size, 2)
        most = (
            np.inf
            if self.max_cluster_size is None
            else check_integer("max_cluster_size", self.max_cluster_size)
        )
        min_samples = least if self.min_samples is None else check_integer("min_samples", self.min_samples)
        epsilon = check_number("cluster_selection_epsilon", self.cluster_selection_epsilon, minimum=0)
        alpha = check_number("alpha", self.alpha, above=0)
        method = check_choice("cluster_selection_method", self.cluster_selection_method, ["eom", "leaf"])
        if self.store_centers is not None:
            check_choice("store_centers", self.store_centers, ["centroid", "medoid", "both"])
        space = self._fit_space(X := in_memory(X))
        self._tree = spanning_tree(space, min_samples, self.n_jobs, alpha=alpha)
        condensed = CondensedTree.of(self._tree, least)
        chosen = condensed.select(method == "leaf", bool(self.allow_single_cluster), epsilon, most)

        end, last = condensed.ends()
        cluster, reach = chosen[condensed.home], condensed.birth.copy()
        reach[0] = (epsilon or end[0]) * ROUNDING**2  # the root has no birth: keep its densest rows
        cluster[(cluster == 0) & (condensed.exit > reach[0])] = -1
        self.labels_ = number_by_first_row(cluster)
        self.probabilities_ = np.where(
            cluster < 0, 0, end[cluster] / np.maximum(condensed.exit, end[cluster])
        )
        self.outlier_scores_ = 1 - last[condensed.home] / np.maximum(condensed.exit, last[condensed.home])
        self._keep(space, reach[cluster] * alpha / ROUNDING)
        if self.store_centers is not None:
            self._store_centres(X)
        return self

    def dbscan_clustering(self, cut_distance: float, min_cluster_size: int = 5) -> np.ndarray:
        """The labels of DBSCAN's core rows when `eps` is `cut_distance`. The other rows are noise."""
        component = components(
            len(self._tree.core), self._tree.edges[self._tree.heights <= cut_distance * ROUNDING]
        )
        return number_by_first_row(
            np.where(np.bincount(component)[component] >= min_cluster_size, component, -1)
        )

    def _store_centres(self, X: Any) -> None:
        """Each cluster's mean row and most central row, with rows weighted by their strength."""
        if self._exemplars.rows.precomputed or self.metric_.variables:
            raise ValueError("store_centers needs rows of numbers, not distances or a mixed table.")
        X, strength = Columns(X).numbers(), self.probabilities_
        order = np.argsort(self.labels_, kind="stable")
        clusters = np.split(order, np.cumsum(np.bincount(self.labels_ + 1)))[1:-1]
        if self.store_centers != "medoid":
            means = [np.average(X[rows], axis=0, weights=strength[rows]) for rows in clusters]
            self.centroids_ = np.reshape(means, (-1, X.shape[1]))
        if self.store_centers != "centroid":
            self.medoids_ = X[
                [rows[self._medoid(self._exemplars.rows.take(rows), strength[rows])] for rows in clusters]
            ]

    def _medoid(self, space: Space, weight: np.ndarray) -> int:
        def costs(start: int, stop: int) -> np.ndarray:
            return np.einsum("ij,j->i", space.block(slice(start, stop)), weight)

        return int(np.concatenate(map_ranges(costs, space.n, 32, self.n_jobs)).argmin())
