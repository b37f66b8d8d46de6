"""The OPTICS estimator."""

import warnings
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin

from covey.cluster.nearest import NearestRowMixin
from covey.cluster.optics.ordering import order_rows
from covey.cluster.optics.valleys import cut_at, innermost_labels, steep_valleys
from covey.distances.neighbours import ROUNDING
from covey.engine.checks import check_choice, check_integer, check_number
from covey.text import InputError, say


class OPTICS(NearestRowMixin, ClusterMixin, BaseEstimator):
    """Clusters of differing densities, read from a reachability plot. Noise is labelled -1.

    Parameters
    ----------
    min_samples : the rows, counting itself, that a row's core distance reaches. A fraction is a share of all rows.
    max_eps : rows farther apart than this never reach each other.
    metric, p, metric_params : any metric of `covey.pdist`, or "precomputed", which may be a sparse graph.
    cluster_method : "xi" finds valleys with steep sides, and "dbscan" cuts the plot at `eps`.
    eps : the height of that cut; by default, `max_eps`.
    xi : the least relative change in reachability that makes a step steep.
    predecessor_correction : whether a valley gives up last rows that were reached from outside it.
    min_cluster_size : the fewest rows in a valley, or their share; by default, `min_samples`.
    n_jobs : the number of threads; by default, all.
    algorithm, leaf_size, memory : accepted for scikit-learn's sake. They change nothing.

    Attributes
    ----------
    labels_ : each row's cluster, or -1.
    ordering_ : the rows in the order of the plot, which is ``reachability_[ordering_]``.
    reachability_, core_distances_, predecessor_ : by row; infinite, or -1, where there is none within `max_eps`.
    cluster_hierarchy_ : with "xi", the first and last place in the plot of every valley, inner ones first.

    >>> OPTICS(min_samples=3).fit_predict([[0], [1], [2], [20], [21], [22]])
    array([0, 0, 0, 1, 1, 1])
    """

    _refusing_missing = ("euclidean", "minkowski")
    _takes_graph = True

    def __init__(
        self,
        *,
        min_samples: float = 5,
        max_eps: float = np.inf,
        metric: Any = "minkowski",
        p: float = 2,
        metric_params: dict[str, Any] | None = None,
        cluster_method: str = "xi",
        eps: float | None = None,
        xi: float = 0.05,
        predecessor_correction: bool = True,
        min_cluster_size: float | None = None,
        algorithm: str = "auto",
        leaf_size: int = 30,
        memory: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.min_samples = min_samples
        self.max_eps = max_eps
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.cluster_method = cluster_method
        self.eps = eps
        self.xi = xi
        self.predecessor_correction = predecessor_correction
        self.min_cluster_size = min_cluster_size
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.memory = memory
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Order the rows of `X`, and read the clusters."""
        by_slopes = check_choice("cluster_method", self.cluster_method, ["xi", "dbscan"]) == "xi"
        xi = check_number("xi", self.xi, minimum=0, maximum=1)
        eps = radius = np.inf if self.max_eps == np.inf else check_number("max_eps", self.max_eps, minimum=0)
        if not by_slopes and self.eps not in (None, radius):
            eps = check_number("eps", self.eps, minimum=0, maximum=radius)
        space = self._fit_space(X, p=self.p if self.metric == "minkowski" else None)
        least = min_samples = _row_count("min_samples", self.min_samples, space.n)
        if self.min_cluster_size is not None:
            least = _row_count("min_cluster_size", self.min_cluster_size, space.n)
        found = order_rows(space, min_samples, radius, self.n_jobs)
        if found.core.min() == np.inf:
            warnings.warn(say("caution.all_noise", count=min_samples - 1), stacklevel=2)
        self.ordering_, self.core_distances_, self.reachability_, self.predecessor_ = found
        if by_slopes:
            self.cluster_hierarchy_ = steep_valleys(
                found, xi, min_samples, least, self.predecessor_correction
            )
            self.labels_ = innermost_labels(found.order, self.cluster_hierarchy_)
        else:
            self.labels_ = cut_at(found, eps)
        reach = found.core if by_slopes else eps
        self._keep(space, np.where(found.core < np.inf, reach, 0) * ROUNDING)
        return self


def _row_count(name: str, value: Any, n: int) -> int:
    """A number of rows, from itself or from a share of the `n` rows."""
    if isinstance(value, Integral):
        count = check_integer(name, value, 2)
    else:
        count = max(2, int(check_number(name, value, minimum=0, maximum=1) * n))
    if count > n:
        raise InputError(say("param.beyond_rows", name=name, value=value, rows=n))
    return count
