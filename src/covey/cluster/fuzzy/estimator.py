"""The fuzzy c-means estimator."""

from typing import Any, Self

from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted

from covey.cluster.base import require_distinct
from covey.cluster.centres import starts
from covey.cluster.fuzzy.cmeans import FuzzyCentres, fit_fuzzy
from covey.cluster.inputs import as_rows
from covey.engine.checks import RandomState, check_integer, check_number


class FuzzyCMeans(ClusterMixin, BaseEstimator):
    """Fuzzy c-means: minimise the sum of ``membership ** m * squared distance`` over rows and centres.

    Parameters
    ----------
    n_clusters : int
    m : float
        The fuzzifier, above 1. Near 1 the result is that of k-means, and larger values blur it.
    init : {"kmeans", "k-means++", "random"} or an array of centres
    n_init, max_iter : int
        The number of runs, of which the best is kept, and the most steps of a run.
    tol : float
        Stop when no coordinate moves by more than this share of the typical distance to a nearest centre.
    random_state : int, generator or None
    n_jobs : int, optional
        Threads. The default is every usable CPU.

    Attributes
    ----------
    cluster_centers_, n_iter_
    memberships_ : shape (rows, clusters). Each row sums to 1.
    labels_ : the cluster of each row's largest membership.
    objective_ : the minimised sum.
    partition_coefficient_ : the mean sum of squared memberships, from 1 / n_clusters (no structure) to 1.
    model_ : the fitted `FuzzyCentres`.

    Examples
    --------
    >>> FuzzyCMeans(2, init=[[0], [10]]).fit([[0], [1], [5], [9], [10]]).memberships_[2].round(3)
    array([0.5, 0.5])
    """

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        m: float = 2.0,
        init: Any = "kmeans",
        n_init: int = 1,
        max_iter: int = 300,
        tol: float = 1e-8,
        random_state: RandomState = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.m = m
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the centres. A row of weight 2 counts as two rows."""
        k, m = check_integer("n_clusters", self.n_clusters), check_number("m", self.m, above=1)
        max_iter, tol = check_integer("max_iter", self.max_iter, 0), check_number("tol", self.tol, minimum=0)
        rows = as_rows(self, X, sample_weight, reset=True)
        require_distinct(rows, k)
        runs = [
            fit_fuzzy(rows, FuzzyCentres(centres, m), max_iter, tol)
            for centres in starts(rows, k, self.init, self.n_init, self.random_state)
        ]
        model, self.objective_, self.partition_coefficient_, self.n_iter_ = min(
            runs, key=lambda run: run.objective
        )
        self.cluster_centers_ = model.centres
        self.labels_, self.memberships_ = self.model_.predict(rows), self.model_.memberships(rows)
        return self

    @property
    def model_(self) -> FuzzyCentres:
        check_is_fitted(self)
        return FuzzyCentres(self.cluster_centers_, float(self.m))

    def predict(self, X: Any) -> Any:
        """The cluster in which each row has its largest membership."""
        return self.model_.predict(as_rows(self, X, reset=False))

    def predict_proba(self, X: Any) -> Any:
        """Each row's memberships."""
        return self.model_.memberships(as_rows(self, X, reset=False))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the objective of `X`."""
        rows = as_rows(self, X, sample_weight, reset=False)
        return -fit_fuzzy(rows, self.model_, max_iter=0).objective
