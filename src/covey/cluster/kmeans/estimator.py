"""The k-means estimator."""

import warnings
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state

from covey.cluster.base import refuse
from covey.cluster.centres import check_shape
from covey.cluster.inputs import as_rows
from covey.cluster.kmeans.exact import all_distances
from covey.cluster.kmeans.lloyd import Fit, Stop, lloyd
from covey.cluster.kmeans.nearest import Centres, place, reblock
from covey.cluster.kmeans.solve import INITS, block_labels, solve
from covey.engine.checks import RandomState, check_choice, check_integer, check_number, generator
from covey.engine.rows import Block, LocalRows, Rows


class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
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
        "auto" refines the fit to escape local optima. The others both give Lloyd's textbook answer.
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
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the clusters of `X`: an array, a data frame, or a Dask collection."""
        k = check_integer("n_clusters", self.n_clusters)
        stop = Stop(check_integer("max_iter", self.max_iter), check_number("tol", self.tol, minimum=0))
        rows = as_rows(self, X, sample_weight, reset=True, float32=True)
        if k > rows.n_rows:
            refuse(rows, k)
        rows = reblock(rows, k)
        best = self._solve(X, rows, k, stop)
        if self.verbose:
            print(f"Inertia {best.inertia:.10g} after {best.n_iter} iterations.")
        if best.shift > stop.tol:
            message = f"k-means had not converged after {stop.max_iter} iterations. Raise max_iter or tol."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)

        self.cluster_centers_, self.inertia_, self.n_iter_ = best.centres.points, best.inertia, best.n_iter
        self.labels_ = rows.apply(block_labels, best.centres)
        self.cluster_sizes_ = best.totals.mass.astype(np.int64 if sample_weight is None else np.float64)
        self.within_ss_, self.total_ss_ = best.totals.within, best.total_ss
        self.between_ss_ = max(best.total_ss - best.inertia, 0.0)
        self._n_features_out = k
        return self

    def _solve(self, X: Any, rows: Rows, k: int, stop: Stop) -> Fit:
        refine = check_choice("algorithm", self.algorithm, ("auto", "lloyd", "elkan")) == "auto"
        n_init = None if self.n_init == "auto" else check_integer("n_init", self.n_init)
        rng, shape = generator(self.random_state), (k, rows.n_columns)
        if isinstance(self.init, str):
            init = check_choice("init", self.init, INITS)
            one_will_do = init == "k-means++" or (refine and isinstance(rows, LocalRows))
            return solve(rows, k, init, refine, stop, rng, n_init or (1 if one_will_do else 10))
        if not callable(self.init):
            return lloyd(rows, check_shape("init", self.init, shape), stop)
        table = rows.X if isinstance(rows, LocalRows) else X
        draw = partial(self.init, table, k, random_state=check_random_state(int(rng.integers(2**32))))
        return solve(rows, k, lambda: check_shape("init", draw(), shape), False, stop, rng, n_init or 10)

    def predict(self, X: Any) -> Any:
        """Each row's nearest centre."""
        rows = self._rows(X)
        return rows.apply(block_labels, place(self.cluster_centers_, rows))

    def transform(self, X: Any) -> Any:
        """Each row's distance to every centre."""
        rows = as_rows(self, X, reset=False, float32=True)
        return rows.apply(_distances, place(self.cluster_centers_, rows).points)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the weighted sum of squared distances from the rows to their nearest centres."""
        rows = self._rows(X, sample_weight)
        return -rows.reduce(_inertia, place(self.cluster_centers_, rows))

    def _rows(self, X: Any, sample_weight: Any = None) -> Rows:
        return reblock(as_rows(self, X, sample_weight, reset=False, float32=True), len(self.cluster_centers_))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.input_tags.sparse = True
        return tags


def _distances(block: Block, centres: np.ndarray) -> np.ndarray:
    distances = np.empty((len(block.X), len(centres)), block.X.dtype)
    all_distances(block.X, centres, distances)
    return distances


def _inertia(block: Block, centres: Centres) -> float:
    squared = centres.nearest(block)[1]
    block.scratch.clear()
    return float((block.weight * squared).sum())
