"""What k-means and its mini-batch and bisecting kinds share: their input, their starts, and new rows."""

from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from covey.cluster.centres import check_shape
from covey.cluster.inputs import as_array, as_rows, check_weights, check_width, record_columns
from covey.cluster.kmeans.centres import Centres
from covey.cluster.kmeans.exact import all_distances
from covey.cluster.kmeans.lloyd import LloydRun, Stop, lloyd
from covey.cluster.kmeans.nearest import SMALL, is_sparse, place, reblock
from covey.cluster.kmeans.solve import INITS, block_labels, solve
from covey.cluster.kmeans.sparse import SparseRows
from covey.engine.checks import check_choice
from covey.engine.jit import frozen
from covey.engine.rows import Block, LocalRows, Rows


class KMeansFamily(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    """An estimator with an `init`, whose `fit` sets `cluster_centers_`."""

    init: Any
    n_jobs: int | None
    cluster_centers_: np.ndarray

    def predict(self, X: Any) -> Any:
        """Each row's nearest centre."""
        return nearest_labels(self._rows(X), self.cluster_centers_)

    def transform(self, X: Any) -> Any:
        """Each row's distance to every centre."""
        return self._distances(self._rows(X))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the inertia of the rows about their nearest centres."""
        rows = reblock(self._rows(X, sample_weight), len(self.cluster_centers_))
        return -rows.reduce(_inertia, place(self.cluster_centers_, rows))

    def _distances(self, rows: Rows) -> Any:
        points = place(self.cluster_centers_, rows).points
        return (
            np.sqrt(rows.X.squared_distances(points)) if is_sparse(rows) else rows.apply(_distances, points)
        )

    def _rows(self, X: Any, sample_weight: Any = None, *, reset: bool = False) -> Any:
        """`X` as `Rows`. A sparse matrix stays sparse, unless a dense copy would be small or hardly larger."""
        if not issparse(X) or np.prod(X.shape, dtype=float) <= max(SMALL, 3 * X.nnz):
            return as_rows(self, X, sample_weight, reset=reset, float32=True)
        X = as_array(X, accept_sparse="csr", dtype=np.float64, estimator=self, input_name="X")
        if not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
        if reset:
            record_columns(self, X.shape[1], None)
        check_is_fitted(self)
        check_width(self, X.shape[1])
        return SparseRows(X, check_weights(sample_weight, X.shape[0]), self.n_jobs)

    def _solve(
        self,
        rows: Rows,
        k: int,
        stop: Stop,
        rng: np.random.Generator,
        n_init: int,
        *,
        refine: bool = False,
        spherical: bool = False,
        table: Any = None,
    ) -> LloydRun:
        """The best of `n_init` runs from `init`. If that is a function, it is shown a Dask `table` as given."""
        if isinstance(self.init, str):
            return solve(
                rows, k, check_choice("init", self.init, INITS), refine, stop, rng, n_init, spherical
            )
        checked = partial(check_centres_given, shape=(k, rows.n_columns))
        if not callable(self.init):
            return lloyd(rows, checked(self.init), stop, spherical=spherical)
        if isinstance(rows, LocalRows):
            table = rows.X.matrix if is_sparse(rows) else rows.X
        draw = partial(self.init, table, k, random_state=check_random_state(int(rng.integers(2**32))))
        return solve(rows, k, lambda: checked(draw()), False, stop, rng, n_init, spherical)

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.input_tags.sparse = True
        return tags


def check_centres_given(init: Any, shape: tuple[int, int]) -> np.ndarray:
    """A dense copy of the centres to start from."""
    return check_shape("init", init.toarray() if issparse(init) else init, shape)


def nearest_labels(rows: Rows, points: np.ndarray) -> Any:
    """The position of each row's nearest point."""
    rows = reblock(rows, len(points))
    return rows.apply(block_labels, place(points, rows))


def some_rows(rows: LocalRows, indices: np.ndarray, weight: np.ndarray | None = None) -> LocalRows:
    """A copy of the rows at `indices`, with their own weights unless others are given."""
    weight = frozen(rows.weight.take(indices) if weight is None else weight)
    if is_sparse(rows):
        return SparseRows(rows.X.matrix[indices], weight, rows.n_jobs)
    return LocalRows(frozen(rows.X.take(indices, axis=0), rows.dtype), weight, rows.n_jobs)


def _distances(block: Block, centres: np.ndarray) -> np.ndarray:
    distances = np.empty((len(block.X), len(centres)), block.X.dtype)
    all_distances(block.X, centres, distances)
    return distances


def _inertia(block: Block, centres: Centres) -> float:
    squared = centres.nearest(block)[1]
    block.scratch.clear()
    return float((block.weight * squared).sum())
