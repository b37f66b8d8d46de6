"""HDBSCAN: the clusters that persist over the most densities (Campello, Moulavi and Sander 2013)."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted

from covey.cluster.base import number_by_first_row
from covey.cluster.condensed import CondensedTree
from covey.cluster.inputs import check_columns, fitted_names, in_memory
from covey.cluster.nearest import NearestRowMixin
from covey.distances.columns import Columns, given_rows, is_frame, take_rows
from covey.distances.metric import MIXED_METRICS, Metric, metric_name
from covey.distances.neighbours import ROUNDING
from covey.distances.space import Space
from covey.distances.spanning import spanning_tree
from covey.distances.unionfind import components
from covey.engine.checks import check_choice, check_integer, check_number
from covey.engine.threads import map_ranges
from covey.text import InputError, say

INFINITE, MISSING = -2, -3


class HDBSCAN(NearestRowMixin, ClusterMixin, BaseEstimator):
    """Clusters of any shape and of differing densities, with noise labelled -1.

    Parameters
    ----------
    min_cluster_size : the fewest rows that make a cluster.
    min_samples : density is judged by the distance to this many rows, counting the row itself. By default
        it is `min_cluster_size`.
    cluster_selection_epsilon : clusters that part below this distance are kept together.
    max_cluster_size : the most rows in a cluster that "eom" may choose.
    metric, metric_params : any metric of `covey.pdist`, or "precomputed", which may be a sparse graph.
    alpha : distances between rows, but not core distances, are divided by this.
    n_jobs : the number of threads; by default, all.
    cluster_selection_method : "eom" for the most stable clusters, or "leaf" for the finest.
    allow_single_cluster : whether one cluster may be the answer.
    store_centers : "centroid", "medoid" or "both", to set `centroids_` or `medoids_`.
    algorithm, leaf_size, copy : accepted for scikit-learn's sake. They change nothing.

    Attributes
    ----------
    labels_ : each row's cluster, or -1. A row with an infinity is left out and labelled -2, and so is one with a
        missing value under the default metric, as -3.
    probabilities_ : the strength of each row's membership: 1 at the heart of a cluster, and 0 for noise.
    outlier_scores_ : GLOSH scores, from 0 up to 1 for a row far sparser than the cluster nearest to it.

    >>> HDBSCAN(3, min_samples=2).fit_predict([[0], [1], [2], [3], [6], [9], [10], [11], [12]])
    array([ 0,  0,  0,  0, -1,  1,  1,  1,  1])
    """

    _takes_graph = True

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
        X, self._faults = self._usable(in_memory(X), None)
        if self._faults.all():
            raise InputError(say("input.no_finite_row"))
        space = self._fit_space(X)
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
        self.labels_ = _for_all_rows(self.labels_, self._faults, self._faults)
        unknown = np.where(self._faults == MISSING, np.nan, 0)
        self.probabilities_ = _for_all_rows(self.probabilities_, self._faults, unknown)
        self.outlier_scores_ = _for_all_rows(self.outlier_scores_, self._faults, unknown + 1)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The cluster of the fitted row nearest to each row of `X`, or a negative label as in `labels_`."""
        check_is_fitted(self)
        X, faults = self._usable(in_memory(X), fitted_names(self))
        return faults if faults.all() else _for_all_rows(super().predict(X), faults, faults)

    @property
    def _single_linkage_tree_(self) -> np.ndarray:
        """The hierarchy of the usable rows. It is private in scikit-learn too, but programs plot from it."""
        fields = [
            ("left_node", np.intp),
            ("right_node", np.intp),
            ("value", float),
            ("cluster_size", np.intp),
        ]
        return np.asarray(np.rec.fromarrays(self._tree.linkage().T, fields))

    def _usable(self, X: Any, fitted: list[str] | None) -> tuple[Any, np.ndarray]:
        """The rows that can be measured, and for each row of `X` the label of its fault, or 0."""
        is_clean = type(X) is np.ndarray and X.dtype.kind in "biuf" and np.isfinite(X).all()
        if is_clean or metric_name(self.metric) in ("precomputed", *MIXED_METRICS):
            return X, np.zeros(1, np.int64)
        params = {} if callable(self.metric) else self.metric_params or {}
        if isinstance(self.metric, Metric):
            fitted, params = self.metric.names, {"weights": self.metric.weights}
        columns = check_columns(self, X, fitted, mixed=False)
        weights = columns.spread("weights", params.get("weights", params.get("w")), 1)
        faults = np.zeros(columns.shape[0], np.int64)
        for column, weight in zip(columns, weights, strict=True):
            if weight and not np.isfinite(column.values).all():
                faults[np.isinf(column.values) & (faults == 0)] = INFINITE
                faults[np.isnan(column.values) & (self.metric == "euclidean")] = MISSING
        if faults.any():
            X = (take_rows if is_frame(X) else given_rows)(X, np.flatnonzero(faults == 0))
        return X, faults

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.metric != "precomputed"
        return tags

    def dbscan_clustering(self, cut_distance: float, min_cluster_size: int = 5) -> np.ndarray:
        """The labels of DBSCAN's core rows when `eps` is `cut_distance`. The other rows are noise."""
        component = components(
            len(self._tree.core), self._tree.edges[self._tree.heights <= cut_distance * ROUNDING]
        )
        large = np.where(np.bincount(component)[component] >= min_cluster_size, component, -1)
        return _for_all_rows(number_by_first_row(large), self._faults, self._faults)

    def _store_centres(self, X: Any) -> None:
        """Each cluster's mean row and most central row, with rows weighted by their strength."""
        if self._exemplars.rows.precomputed or self.metric_.variables:
            raise InputError(say("param.store_centers"))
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


def _for_all_rows(values: np.ndarray, faults: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
    """The `values` of the rows without `faults`, put back among what the others get."""
    if not faults.any():
        return values
    result = otherwise.copy()
    result[faults == 0] = values
    return result
