"""The Leiden estimator."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin

from covey.cluster.leiden.communities import leiden
from covey.cluster.nearest import NearestRowMixin
from covey.engine.checks import RandomState, check_integer, check_number, generator


class Leiden(NearestRowMixin, ClusterMixin, BaseEstimator):
    """Communities of the nearest-neighbour graph (Traag, Waltman and van Eck, 2019). Each is connected.

    Two rows are linked if either is among the other's nearest. Equal rows are one node. From 30,000 rows and 12
    columns, Euclidean, cosine and correlation neighbours are approximate: at least 95% are the true ones.

    Parameters
    ----------
    n_neighbors : the number of neighbours, besides the row itself, and at most all the other rows.
    resolution : a higher one gives more and smaller communities.
    metric, metric_params : any metric of `covey.pdist`, or "precomputed".
    random_state, n_jobs : the seed, and the number of threads, which changes no label.

    Attributes
    ----------
    labels_, n_clusters_ : each row's community, and their number.
    modularity_ : the share of edges within communities, less `resolution` times the share expected by chance.

    >>> Leiden(2, random_state=0).fit_predict([[0], [1], [2], [7], [8], [9]])
    array([0, 0, 0, 1, 1, 1])
    """

    def __init__(
        self,
        n_neighbors: int = 15,
        *,
        resolution: float = 1.0,
        metric: Any = "euclidean",
        metric_params: dict[str, Any] | None = None,
        random_state: RandomState = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.resolution = resolution
        self.metric = metric
        self.metric_params = metric_params
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the communities of the rows of `X`."""
        k, rng = check_integer("n_neighbors", self.n_neighbors), generator(self.random_state)
        resolution, space = check_number("resolution", self.resolution, minimum=0), self._fit_space(X)
        self.labels_, self.modularity_ = leiden(space, k, resolution, rng, self.n_jobs)
        self.n_clusters_ = int(self.labels_.max()) + 1
        self._keep(space, np.inf)
        return self
