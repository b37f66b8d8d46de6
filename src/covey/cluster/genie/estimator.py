"""The estimator for both cuts of a spanning tree."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin

from covey.cluster.genie.cuts import genie_merges, lumbermark_cuts, nested_labels
from covey.cluster.nearest import NearestRowMixin
from covey.distances.spanning import spanning_tree
from covey.distances.unionfind import linkage_matrix
from covey.engine.checks import check_choice, check_integer, check_number

_MIN_SAMPLES = {"genie": 1, "lumbermark": 6}


class Genie(NearestRowMixin, ClusterMixin, BaseEstimator):
    """Clusters of any shape, cut from the minimum spanning tree so that none is tiny.

    Parameters
    ----------
    n_clusters : the number of clusters.
    cut : "genie" merges as single linkage does, except that a smallest cluster must go next whenever sizes
        are too unequal (Gagolewski, Bartoszuk and Cena 2016). "lumbermark" removes the longest edges that
        leave enough rows on both sides (Gagolewski 2026), and suits clusters of unequal size.
    gini_threshold : for "genie", the largest Gini index of the sizes that is let pass. 1 is single linkage.
    min_cluster_factor, min_cluster_size : for "lumbermark", enough rows is this share of an average cluster,
        and at least this many. The demand is eased only if no edge meets it.
    min_samples : smooths the tree as in HDBSCAN, counting the row itself. By default it is 1 (no smoothing)
        for "genie" and 6 for "lumbermark".
    metric, metric_params : any metric of `covey.pdist`, or "precomputed".
    n_jobs : the number of threads; by default, all.

    Attributes
    ----------
    labels_ : each row's cluster.
    children_ : for "genie", the two clusters of every merge in turn, as in `AgglomerativeClustering`.

    >>> Genie(2, gini_threshold=0.2).fit_predict([[0], [1], [2], [3], [4], [8], [9], [10], [11], [12], [30]])
    array([0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1])
    """

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        cut: str = "genie",
        gini_threshold: float = 0.3,
        min_cluster_factor: float = 0.25,
        min_cluster_size: int = 10,
        min_samples: int | None = None,
        metric: Any = "euclidean",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.cut = cut
        self.gini_threshold = gini_threshold
        self.min_cluster_factor = min_cluster_factor
        self.min_cluster_size = min_cluster_size
        self.min_samples = min_samples
        self.metric = metric
        self.metric_params = metric_params
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster the rows of `X`."""
        k = check_integer("n_clusters", self.n_clusters)
        cut = check_choice("cut", self.cut, _MIN_SAMPLES)
        threshold = check_number("gini_threshold", self.gini_threshold, minimum=0, maximum=1)
        factor = check_number("min_cluster_factor", self.min_cluster_factor, minimum=0, maximum=1)
        size = check_integer("min_cluster_size", self.min_cluster_size)
        space = self._fit_space(X)
        usual = min(_MIN_SAMPLES[cut], max(space.n // (2 * k), 1))
        min_samples = usual if self.min_samples is None else check_integer("min_samples", self.min_samples)
        tree = spanning_tree(space, min_samples, self.n_jobs)
        self.__dict__.pop("children_", None)
        if cut == "genie":
            merges = genie_merges(tree, k, threshold)
            self.labels_ = nested_labels(merges, [k])[0]
            self.children_ = linkage_matrix(merges, tree.heights)[:, :2].astype(np.int64)
        else:
            self.labels_ = lumbermark_cuts(tree, [k], factor, size)[0]
        self._keep(space, np.inf)
        return self
