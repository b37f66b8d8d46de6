"""The k-means estimator."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin

from covey.cluster.base import as_rows, require_distinct
from covey.cluster.kmeans.nearest import nearest_centres
from covey.cluster.kmeans.solve import kmeans_centres, lloyd
from covey.engine.checks import RandomState, check_integer, generator
from covey.engine.rows import Block


def _labels(block: Block, centres: np.ndarray) -> np.ndarray:
    return nearest_centres(block.X, centres)[0]


def _inertia(block: Block, centres: np.ndarray) -> float:
    return float(block.weight @ nearest_centres(block.X, centres)[1])


class KMeans(ClusterMixin, BaseEstimator):
    """k-means clustering."""

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: RandomState = None,
        algorithm: str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.algorithm = algorithm
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the clusters."""
        k = check_integer("n_clusters", self.n_clusters)
        rows = as_rows(self, X, sample_weight, reset=True)
        require_distinct(rows, k)
        if isinstance(self.init, str):
            start = kmeans_centres(rows, k, generator(self.random_state), refine=self.algorithm == "auto")
        else:
            start = np.array(self.init, dtype=np.float64)
        self.cluster_centers_, self.inertia_, self.n_iter_ = lloyd(rows, start, self.max_iter)
        self.labels_ = rows.apply(_labels, self.cluster_centers_)
        return self

    def predict(self, X: Any) -> Any:
        """Each row's nearest centre."""
        return as_rows(self, X, reset=False).apply(_labels, self.cluster_centers_)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the inertia of `X`."""
        return -as_rows(self, X, sample_weight, reset=False).reduce(_inertia, self.cluster_centers_)
