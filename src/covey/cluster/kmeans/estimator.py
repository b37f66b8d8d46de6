"""The k-means estimator."""

from typing import Any, Self

import numpy as np

from covey.cluster.base import refuse
from covey.cluster.centres import require_no_overflow
from covey.cluster.inputs import check_weights, in_memory, warn_unconverged
from covey.cluster.kmeans.family import KMeansFamily
from covey.cluster.kmeans.lloyd import Stop
from covey.cluster.kmeans.nearest import is_sparse, reblock
from covey.cluster.kmeans.solve import block_labels
from covey.cluster.kmeans.sparse import SparseRows
from covey.engine.checks import RandomState, check_choice, check_integer, check_number, generator
from covey.engine.jit import frozen
from covey.engine.rows import LocalRows, Rows


class KMeans(KMeansFamily):
    """k-means: the partition with the least sum of squared distances to the cluster means.

    Parameters
    ----------
    n_clusters : int
    init : "k-means++", "random" (rows), "box" (uniform in the data's range), centres, or a function
        Centres, given or returned by ``init(X, n_clusters, random_state)``, are never refined.
    n_init : int or "auto"
        Restarts. Each that beats the best so far is refined and kept. "auto" is 1, or 10 for unrefined
        starts other than k-means++.
    max_iter : int
        The most iterations in one run. Stopping there unconverged warns.
    tol : float
        A run has converged once the centres' squared moves add up to this share of the mean column variance.
    verbose : int
        Print the outcome.
    random_state : int, generator or None
    copy_x : bool
        Accepted as in scikit-learn. The input is never modified.
    algorithm : "auto", "lloyd" or "elkan"
        "auto" refines the fit to escape local optima, and "lloyd" gives Lloyd's textbook answer. "elkan" is the
        default's answer, as it is in scikit-learn.
    metric : "euclidean" or "cosine"
        "cosine" is spherical k-means: centres have length 1, and the sums of squares are sums of cosine distances.
    n_jobs : int or None
        Threads; None is every usable CPU. The result does not depend on it.

    Attributes
    ----------
    cluster_centers_, labels_, inertia_, n_iter_ : as in scikit-learn. `labels_` is lazy for Dask input.
    cluster_sizes_ : each cluster's number of rows, or its weight if there are weights
    within_ss_, between_ss_, total_ss_ : sums of squares; `within_ss_` has one for each cluster

    Examples
    --------
    >>> model = KMeans(2, random_state=0).fit([[0], [1], [10], [11]])
    >>> model.cluster_centers_.ravel(), model.predict([[2], [9]])
    (array([ 0.5, 10.5]), array([0, 1], dtype=int32))
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: int = 0,
        random_state: RandomState = None,
        copy_x: bool = True,
        algorithm: str = "auto",
        metric: str = "euclidean",
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.metric = metric
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the clusters of `X`: an array, a data frame, a sparse matrix or a Dask collection."""
        k = check_integer("n_clusters", self.n_clusters)
        stop = Stop(check_integer("max_iter", self.max_iter), check_number("tol", self.tol, minimum=0))
        refine = check_choice("algorithm", self.algorithm, ("auto", "lloyd", "elkan")) != "lloyd"
        rows, spherical = self._rows(X, sample_weight, reset=True), self._is_spherical
        if k > rows.n_rows or (spherical and not rows.weight.any()):
            refuse(rows, k)
        rows, refine = reblock(rows, k), refine and not is_sparse(rows)
        one_will_do = isinstance(self.init, str) and (
            self.init == "k-means++" or (refine and isinstance(rows, LocalRows))
        )
        n_init = (1 if one_will_do else 10) if self.n_init == "auto" else check_integer("n_init", self.n_init)
        rng = generator(self.random_state)
        best = self._solve(rows, k, stop, rng, n_init, refine=refine, spherical=spherical, table=X)
        if self.verbose:
            print(f"Inertia {best.inertia:.10g} after {best.n_iter} iterations.")
        if best.shift > stop.tol:
            warn_unconverged(self, stop.max_iter)

        self.cluster_centers_, self.inertia_, self.n_iter_ = best.centres.points, best.inertia, best.n_iter
        self.labels_ = rows.apply(block_labels, best.centres)
        sizes, self.within_ss_, self.total_ss_ = best.totals.mass, best.totals.within, best.total_ss
        if spherical:
            self.inertia_, self.within_ss_ = best.inertia / 2, self.within_ss_ / 2
            self.total_ss_ /= 1 + max(1 - best.total_ss / sizes.sum(), 0) ** 0.5  # about the mean's direction
            sizes = np.bincount(self.labels_, check_weights(sample_weight, rows.n_rows), k)
        self.cluster_sizes_ = sizes.astype(np.int64 if sample_weight is None else np.float64)
        self.between_ss_ = max(self.total_ss_ - self.inertia_, 0.0)
        return self

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the inertia of the rows about their nearest centres."""
        return super().score(X, y, sample_weight) / (2 if self._is_spherical else 1)

    @property
    def _is_spherical(self) -> bool:
        return check_choice("metric", self.metric, ("euclidean", "cosine")) == "cosine"

    def _rows(self, X: Any, sample_weight: Any = None, *, reset: bool = False) -> Any:
        if self._is_spherical:
            return _unit_rows(super()._rows(in_memory(X), sample_weight, reset=reset))
        return super()._rows(X, sample_weight, reset=reset)

    def _distances(self, rows: Any) -> Any:
        distances = super()._distances(rows)
        return np.where(rows.weight[:, None] > 0, distances**2 / 2, 1) if self._is_spherical else distances


def _unit_rows(rows: LocalRows) -> Rows:
    """The rows at length 1, where half the squared distance is the cosine's. A row of zeros loses its weight."""
    X: Any = rows.X.matrix if is_sparse(rows) else rows.X
    squares = (
        X.multiply(X) @ np.ones(rows.n_columns)
        if is_sparse(rows)
        else np.einsum("ij,ij->i", X, X, dtype=float)
    )
    require_no_overflow(squares)
    weight, lengths = frozen(rows.weight * (squares > 0)), np.sqrt(np.where(squares > 0, squares, 1))
    if not is_sparse(rows):
        return LocalRows(frozen(X / lengths[:, None]), weight, rows.n_jobs)
    values = X.data / np.repeat(lengths, np.diff(X.indptr))
    return SparseRows(type(X)((values, X.indices, X.indptr), X.shape), weight, rows.n_jobs)
