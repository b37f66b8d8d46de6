"""The overlapping k-means estimator."""

from typing import Any, Self

from sklearn.base import BaseEstimator, ClusterMixin

from covey.cluster.base import require_distinct
from covey.cluster.inputs import as_rows
from covey.cluster.overlapping.okm import fit_overlapping
from covey.engine.checks import RandomState, check_integer, check_number, generator


class OverlappingKMeans(ClusterMixin, BaseEstimator):
    """k-means in which a row is represented by the mean of the centres of all its clusters.

    A row joins its nearest cluster, and then the next nearest for as long as that brings the mean closer.

    Parameters
    ----------
    n_clusters : int
    max_memberships : int, optional
        The most clusters that a row may belong to.
    init : {"auto", "kmeans", "k-means++", "random"} or an array of centres
        "auto" starts from k-means, unless a search of other starts finds a clearly better fit.
    n_init, max_iter : int
        The number of runs, of which the best is kept, and the most steps of a run.
    tol : float
        Stop when a step lowers the inertia by less than this share.
    random_state : int or None
    n_jobs : int, optional
        Threads. The default is every usable CPU.

    Attributes
    ----------
    cluster_centers_, n_iter_
    memberships_ : booleans of shape (rows, clusters), at least one a row.
    labels_ : each row's nearest centre.
    inertia_ : the sum of squared distances from the rows to the means of their centres.
    model_ : the fitted `OverlappingCentres`.

    Examples
    --------
    >>> OverlappingKMeans(2, init=[[0], [10]]).fit([[0], [1], [5], [9], [10]]).memberships_.sum(axis=1)
    array([1, 1, 2, 1, 1])
    """

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        max_memberships: int | None = None,
        init: Any = "auto",
        n_init: int = 1,
        max_iter: int = 300,
        tol: float = 1e-6,
        random_state: RandomState = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.max_memberships = max_memberships
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the centres. A row of weight 2 counts as two rows."""
        k = check_integer("n_clusters", self.n_clusters)
        most = k if self.max_memberships is None else check_integer("max_memberships", self.max_memberships)
        max_iter, tol = check_integer("max_iter", self.max_iter, 0), check_number("tol", self.tol, minimum=0)
        rows = as_rows(self, X, sample_weight, reset=True)
        require_distinct(rows, k)
        self.model_, self.inertia_, self.n_iter_ = fit_overlapping(
            rows, k, min(most, k), self.init, self.n_init, max_iter, tol, generator(self.random_state)
        )
        self.cluster_centers_ = self.model_.centres
        self.labels_, self.memberships_ = self.model_.predict(rows), self.model_.memberships(rows)
        return self

    def predict(self, X: Any) -> Any:
        """Each row's nearest centre."""
        rows = as_rows(self, X, reset=False)
        return self.model_.predict(rows)

    def predict_memberships(self, X: Any) -> Any:
        """Whether each row belongs to each cluster."""
        rows = as_rows(self, X, reset=False)
        return self.model_.memberships(rows)
