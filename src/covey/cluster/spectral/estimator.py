"""The spectral clustering estimator."""

import warnings
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import kernel_metrics, pairwise_kernels
from sklearn.utils.validation import check_is_fitted, validate_data

from covey.cluster.base import number_by_first_row, require_distinct, too_few_distinct
from covey.cluster.inputs import in_memory
from covey.cluster.kmeans.estimator import KMeans
from covey.cluster.nearest import NearestRowMixin
from covey.cluster.spectral.embedding import TOLERANCE, embed
from covey.cluster.spectral.labels import pivot_labels, rotated_labels
from covey.distances.approximate import neighbour_lists
from covey.distances.columns import Columns
from covey.distances.duplicates import distinct_rows
from covey.distances.graph import Graph, neighbour_graph
from covey.distances.space import Space
from covey.engine.blas import one_blas_thread
from covey.engine.checks import RandomState, check_choice, check_integer, check_number, generator, validated
from covey.engine.memory import require
from covey.text import InputError, say

_GIVEN = ("precomputed", "precomputed_nearest_neighbors")
_METRICS = {"cosine": "cosine", "laplacian": "manhattan"}  # by which a kernel's most similar row is found


class SpectralClustering(NearestRowMixin, ClusterMixin, BaseEstimator):
    """Clusters in the smoothest eigenvectors of a graph of similar rows (Shi and Malik, 2000).

    Parameters
    ----------
    n_clusters : int
    eigen_solver : accepted for scikit-learn's sake. One solver serves all graphs.
    n_components : the number of eigenvectors for k-means; by default, `n_clusters`.
    random_state, n_init, verbose : for k-means. Nothing else is random.
    affinity : "nearest_neighbors", "precomputed", "precomputed_nearest_neighbors", or a name or function that
        scikit-learn's `pairwise_kernels` takes. A kernel needs an n-by-n matrix.
    gamma, degree, coef0, kernel_params : the kernel's parameters.
    n_neighbors : the number of neighbours, counting the row itself. Equal rows are one node. From 30,000 rows and
        12 columns, neighbours are approximate, as in `Leiden`.
    eigen_tol : the residual at which eigenvectors are accepted, as a share of the highest eigenvalue at hand.
    assign_labels : "kmeans", "discretize" or "cluster_qr".
    n_jobs : the number of threads; by default, all.

    Attributes
    ----------
    labels_ : each row's cluster.
    affinity_matrix_ : the weights of the graph.
    embedding_, eigenvalues_ : the eigenvectors as columns, and their eigenvalues in the normalised Laplacian.

    >>> model = SpectralClustering(2, affinity="nearest_neighbors", n_neighbors=3)
    >>> model.fit_predict([[0], [1], [2], [7], [8], [9]]), model.predict([[6]])
    (array([0, 0, 0, 1, 1, 1]), array([1]))
    """

    metric_params = None

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        eigen_solver: str | None = None,
        n_components: int | None = None,
        random_state: RandomState = None,
        n_init: int = 10,
        gamma: float = 1.0,
        affinity: Any = "rbf",
        n_neighbors: int = 10,
        eigen_tol: float | str = "auto",
        assign_labels: str = "kmeans",
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        verbose: int = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.eigen_solver = eigen_solver
        self.n_components = n_components
        self.random_state = random_state
        self.n_init = n_init
        self.gamma = gamma
        self.affinity = affinity
        self.n_neighbors = n_neighbors
        self.eigen_tol = eigen_tol
        self.assign_labels = assign_labels
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.n_jobs = n_jobs
        self.verbose = verbose

    @property
    def metric(self) -> str:  # type: ignore[override]
        """The metric by which `predict` finds the most similar row."""
        return _METRICS.get(str(self.affinity), "euclidean")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise, tags.input_tags.allow_nan = self.affinity in _GIVEN, False
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster the rows of `X`, or the nodes of a precomputed graph."""
        k, rng = check_integer("n_clusters", self.n_clusters), generator(self.random_state)
        m = k if self.n_components is None else check_integer("n_components", self.n_components)
        tol = TOLERANCE if self.eigen_tol == "auto" else check_number("eigen_tol", self.eigen_tol, minimum=0)
        check_choice("eigen_solver", self.eigen_solver or "arpack", ["arpack", "lobpcg", "amg"])
        check_choice("assign_labels", self.assign_labels, ["kmeans", "discretize", "cluster_qr"])
        check_integer("n_init", self.n_init)
        if not callable(self.affinity):
            check_choice("affinity", self.affinity, ["nearest_neighbors", *_GIVEN, *kernel_metrics()])

        if self.affinity in _GIVEN:
            space, graph = None, self._given_graph(X, k)
            node = np.arange(self.n_features_in_)
        else:
            space = self._fit_space(X)
            require_distinct(space.values, k)
            graph, node = self._graph(X, space)
        with one_blas_thread():
            spectrum = embed(graph, max(k, m), tol, self.n_jobs)
        if spectrum.n_parts > k:
            warnings.warn(say("caution.unconnected", parts=spectrum.n_parts), stacklevel=2)
        if not spectrum.converged:
            warnings.warn(say("caution.eigenvectors"), ConvergenceWarning, stacklevel=2)
        self.embedding_, self.eigenvalues_ = spectrum.vectors[node, :m], spectrum.values[:m]
        self.labels_ = number_by_first_row(self._assign(spectrum.vectors, k, m, rng)[node])
        if space is not None:
            self._keep(space, np.inf)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The cluster of the fitted row that is most like each row of `X`.

        If the graph was precomputed, `X` holds affinities or distances to the fitted rows, and tied rows vote.
        """
        if self.affinity not in _GIVEN:
            return super().predict(X)
        check_is_fitted(self)
        X = self._check_given(X, reset=False)
        rows, columns, values = _entries(X)
        closeness, best = values if self.affinity == "precomputed" else -values, np.full(X.shape[0], -np.inf)
        np.maximum.at(best, rows, closeness)
        tied, votes = closeness == best[rows], np.zeros((X.shape[0], self.labels_.max() + 1))
        np.add.at(votes, (rows[tied], self.labels_[columns[tied]]), 1)
        return np.where(votes.any(axis=1), votes.argmax(axis=1), -1)

    def _graph(self, X: Any, space: Space) -> tuple[Graph | np.ndarray, np.ndarray]:
        """The graph, and the node that stands for each row."""
        nodes, first, _, node = distinct_rows(space)
        if self.affinity == "nearest_neighbors":
            neighbours = neighbour_lists(
                nodes, check_integer("n_neighbors", self.n_neighbors, 2) - 1, self.n_jobs
            )
            self.affinity_matrix_ = _connectivity(
                np.column_stack([np.arange(space.n), first[neighbours[node]]])
            )
            return neighbour_graph(neighbours), node
        require(24 * space.n**2, "memory.affinities", rows=space.n)
        if self.affinity == "rbf":
            matrix = space.matrix(self.n_jobs)
            matrix *= matrix
            matrix *= -check_number("gamma", self.gamma, minimum=0)
            self.affinity_matrix_ = np.exp(matrix, out=matrix)
        else:
            named = (
                {}
                if callable(self.affinity)
                else {"gamma": self.gamma, "degree": self.degree, "coef0": self.coef0}
            )
            params = (self.kernel_params or {}) | named
            self.affinity_matrix_ = pairwise_kernels(
                Columns(in_memory(X)).numbers(), metric=self.affinity, filter_params=True, **params
            )
        return _undirected(self.affinity_matrix_), first[node]

    def _given_graph(self, X: Any, k: int) -> Graph | np.ndarray:
        X = self._check_given(X, reset=True)
        if (n := X.shape[0]) != X.shape[1]:
            raise InputError(say("given.not_square", shape=X.shape))
        if n < k:
            raise too_few_distinct(k, n, n)
        if self.affinity == "precomputed":
            self.affinity_matrix_ = X
            return _undirected(X)
        count = min(check_integer("n_neighbors", self.n_neighbors, 2), n)
        rows, columns, distances = _entries(X)
        sizes = np.bincount(rows, minlength=n)
        if sizes.min() < count:
            raise InputError(say("given.few_neighbours", count=sizes.min(), k=count))
        nearest = columns[np.lexsort((distances, rows))][
            (np.cumsum(sizes) - sizes)[:, None] + np.arange(count)
        ]
        self.affinity_matrix_ = _connectivity(nearest)
        return neighbour_graph(nearest)

    def _check_given(self, X: Any, *, reset: bool) -> Any:
        X = in_memory(X)
        return validated(validate_data, self, X, accept_sparse="csr", dtype=np.float64, reset=reset)

    def _assign(self, vectors: np.ndarray, k: int, m: int, rng: np.random.Generator) -> np.ndarray:
        if self.assign_labels == "kmeans":
            model = KMeans(k, n_init=self.n_init, verbose=self.verbose, random_state=rng, n_jobs=self.n_jobs)
            return model.fit(vectors[:, :m]).labels_
        return (pivot_labels if self.assign_labels == "cluster_qr" else rotated_labels)(vectors[:, :k])


def _entries(X: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The row, column and value of each entry that a matrix stores."""
    if sparse.issparse(X):
        return np.repeat(np.arange(X.shape[0]), np.diff(X.indptr)), X.indices, X.data
    return *np.divmod(np.arange(X.size), X.shape[1]), X.ravel()


def _connectivity(neighbours: np.ndarray) -> Any:
    n, k = neighbours.shape
    halves = sparse.csr_matrix((np.full(n * k, 0.5), neighbours.ravel(), np.arange(n + 1) * k), (n, n))
    return halves + halves.T


def _undirected(affinities: Any) -> Graph | np.ndarray:
    """The weights of a graph: both ways alike, and none negative."""
    weights = affinities + affinities.T
    values = weights.data if sparse.issparse(weights) else weights
    values /= 2
    if not np.isfinite(values.max(initial=0)):
        raise InputError(say("given.affinities"))
    if values.min(initial=0) < 0:
        warnings.warn(say("caution.negative_affinities"), stacklevel=4)
        np.maximum(values, 0, out=values)
    if not sparse.issparse(weights):
        return weights
    weights = sparse.csr_matrix(weights - sparse.diags(weights.diagonal()))
    return Graph.of(weights.indptr, weights.indices, weights.data)
