"""DBSCAN: clusters are the connected regions above one density (Ester, Kriegel, Sander and Xu 1996)."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin

from covey.cluster.base import number_by_first_row
from covey.cluster.inputs import check_weights
from covey.cluster.nearest import NearestRowMixin
from covey.distances.columns import given_rows
from covey.distances.duplicates import distinct_rows
from covey.distances.neighbours import ROUNDING, NeighbourSearch, search
from covey.engine.checks import check_integer, check_number
from covey.text import InputError, say

_GROWTH = 1.25


class DBSCAN(NearestRowMixin, ClusterMixin, BaseEstimator):
    """Clusters of any shape and one density, with noise labelled -1. Exact, and in linear memory.

    A *core* row has `min_samples` rows within `eps`, counting itself. Core rows within `eps` of each other
    share a cluster, and any other row joins the nearest core row within `eps`, or is noise.

    Parameters
    ----------
    eps : the radius of a neighbourhood. By default it is found from the knee of the k-distance curve.
    min_samples : the number of rows, or their total weight, that makes a neighbourhood dense.
    metric, metric_params, p : any metric of `covey.pdist`, or "precomputed", which may be a sparse graph.
    n_jobs : the number of threads; by default, all.
    algorithm, leaf_size : accepted for scikit-learn's sake. They change nothing.

    Attributes
    ----------
    labels_ : each row's cluster, or -1. Clusters are numbered by their first core row, as in scikit-learn, or
        without `eps` by falling number of core rows.
    eps_ : the radius used.
    core_sample_indices_, components_ : the positions of the core rows, and those rows (unless precomputed).

    >>> DBSCAN(eps=5, min_samples=3).fit_predict([[0, 0], [3, 4], [6, 8], [40, 0]])
    array([ 0,  0,  0, -1])
    """

    _takes_graph = True

    def __init__(
        self,
        eps: float | None = None,
        *,
        min_samples: int = 5,
        metric: Any = "euclidean",
        metric_params: dict[str, Any] | None = None,
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.eps = eps
        self.min_samples = min_samples
        self.metric = metric
        self.metric_params = metric_params
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of `X`. A weight of 2 counts as two rows, and a row of weight 0 is never core."""
        min_samples = check_integer("min_samples", self.min_samples)
        eps = None if self.eps is None else check_number("eps", self.eps, above=0)
        space = self._fit_space(X, p=self.p if self.metric == "minkowski" else None)
        if eps is None and space.is_graph:
            raise InputError(say("param.eps"))
        distinct = distinct_rows(space)
        weight = np.bincount(distinct.group, check_weights(sample_weight, space.n))
        rows = search(distinct.space, self.n_jobs)
        if eps is None:
            present = rows if weight.all() else search(distinct.space.take(weight > 0), self.n_jobs)
            counts = np.ceil(weight[weight > 0].clip(max=1e9)).astype(np.int64)
            eps = knee_radius(present, counts, min_samples)
        self.eps_ = eps
        radius = self.eps_ * ROUNDING
        is_core, region = rows.regions(radius, weight, min_samples / ROUNDING)
        cluster, number = number_by_first_row(region[is_core]), np.full(distinct.space.n + 1, -1)
        if self.eps is None:
            cluster = np.argsort(np.argsort(-np.bincount(cluster, weight[is_core]), kind="stable"))[cluster]
        number[region[is_core]] = cluster
        self.labels_ = number[region][distinct.group]
        self.core_sample_indices_ = np.flatnonzero(is_core[distinct.group])
        self._keep(space, radius, self.core_sample_indices_)
        if not space.precomputed:
            self.components_ = given_rows(X, self.core_sample_indices_)
        return self


def knee_radius(rows: NeighbourSearch, counts: np.ndarray, rank: int) -> float:
    """A radius at the knee of the k-distance curve, or a little above it.

    The curve is each row's distance to its `rank`-th nearest row, sorted, without the zeros that only say a
    row has copies. Its knee is the point farthest below the chord between its ends.

    At the knee a cluster often breaks where it is thin by chance. So the radius grows in a few steps, until
    one of them leaves the number of sizeable clusters as it was. If none does, short of joining them all, the
    knee stands.
    """
    if len(counts) == 1:
        return 1.0
    rank = min(max(rank, 2), int(counts.sum()))
    distances = rows.core(rank, counts)
    if not distances.any():  # every row is dense by its copies alone, so each kind is a cluster
        return float(rows.nearest(1)[0].min()) / 2 or 1.0
    order = np.argsort(distances)[np.count_nonzero(distances == 0) :]
    curve, share = distances[order], np.cumsum(counts[order]) / counts[order].sum()
    knee = float(curve[np.argmax(share * (curve[-1] - curve[0]) - curve)])

    def sizeable_clusters(radius: float) -> int:
        is_core = distances <= radius
        sizes = np.bincount(rows.components(np.where(is_core, radius, -1)), counts * is_core)
        return int(np.count_nonzero(sizes >= max(2 * rank, counts.sum() // 100)))

    before = sizeable_clusters(knee * ROUNDING)
    for step in range(1, 5):
        after = sizeable_clusters(knee * ROUNDING * _GROWTH**step)
        if after == before and (after > 1 or step == 1):
            return knee * _GROWTH ** (step - 0.5)
        before = after
    return knee
