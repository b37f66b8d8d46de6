"""The k-medoids estimator."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin

from covey.cluster.kmedoids.pam import kmedoids
from covey.cluster.measuring import MetricMixin
from covey.distances.columns import given_rows
from covey.distances.metric import Metric
from covey.engine.checks import RandomState, check_integer


class KMedoids(MetricMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    """Clusters around `n_clusters` of the rows, chosen so that the sum of distances to them is small.

    Parameters
    ----------
    n_clusters : int
    metric, metric_params
        Any metric of `covey.pdist` with its parameters, or "precomputed". Use "gower" for mixed tables.
    method : "auto", "pam", "fasterpam" or "clara"
        "pam" is R's `pam`. "fasterpam" also ends where no swap helps, and gets there sooner. "clara"
        searches samples. "auto" is PAM up to 3,000 rows, FasterPAM up to 30,000, and CLARA beyond that or
        if memory is short.
    init : "auto", "build", "k-medoids++", "random" or row numbers
        "auto" is "build" for PAM and "k-medoids++" otherwise.
    max_iter : int, optional
        The most swaps for PAM, or rounds of the rows for FasterPAM. By default there is no limit.
    n_draws, sample_size : int
        CLARA's number of samples and their size, by default 2,000 rows or 20 for each cluster.
    random_state, n_jobs
        The seed, and the number of threads. The result does not depend on the threads.

    Attributes
    ----------
    medoid_indices_ : the medoids' row numbers, in rising order.
    cluster_centers_ : those rows, as objects if the table is mixed, or None if "precomputed".
    inertia_ : the sum of distances to the medoids. R's objective is this over the number of rows.
    labels_, n_iter_, method_, metric_

    >>> KMedoids(2).fit([[0], [1], [2], [10], [11], [12]]).cluster_centers_
    array([[ 1.],
           [11.]])
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        metric: str | Metric = "euclidean",
        metric_params: dict[str, Any] | None = None,
        method: str = "auto",
        init: Any = "auto",
        max_iter: int | None = None,
        n_draws: int = 5,
        sample_size: int | None = None,
        random_state: RandomState = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.metric_params = metric_params
        self.method = method
        self.init = init
        self.max_iter = max_iter
        self.n_draws = n_draws
        self.sample_size = sample_size
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the medoids of `X`."""
        k = self._n_features_out = check_integer("n_clusters", self.n_clusters)
        space = self._fit_space(X)
        self.medoid_indices_, self.labels_, self.inertia_, self.n_iter_, self.method_ = kmedoids(
            space,
            k,
            self.method,
            self.random_state,
            init=self.init,
            max_iter=self.max_iter,
            n_draws=self.n_draws,
            sample_size=self.sample_size,
            n_jobs=self.n_jobs,
        )
        self._medoids = space.keep(self.medoid_indices_)
        self.cluster_centers_ = None if space.precomputed else given_rows(X, self.medoid_indices_)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Each row's nearest medoid. If "precomputed", `X` holds the distances to the fitted rows."""
        return self._new_space(X).nearest(self._medoids, self.n_jobs)[0]

    def transform(self, X: Any) -> np.ndarray:
        """Each row's distance to each medoid."""
        return self._new_space(X).matrix(self.n_jobs, to=self._medoids)

    def score(self, X: Any, y: Any = None) -> float:
        """Minus the sum of distances to the nearest medoids, so that more is better."""
        return -float(self._new_space(X).nearest(self._medoids, self.n_jobs)[1].sum())
