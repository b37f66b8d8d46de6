"""The k-prototypes estimator."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin

from covey.cluster.inputs import as_columns, check_weights
from covey.cluster.kprototypes.layout import MixedColumns
from covey.cluster.kprototypes.prototypes import BLOCK_ROWS, label, measure
from covey.cluster.kprototypes.solve import fit_rows
from covey.distances.columns import Columns
from covey.engine.checks import RandomState, check_choice, check_integer
from covey.engine.rows import Block, LocalRows, Rows, is_dask
from covey.text import InputError, say


class KPrototypes(ClusterMixin, BaseEstimator):
    """Clusters of a table with numbers and categories (Huang, 1998). With categories alone it is k-modes.

    A row costs its squared distance to a prototype's means, plus `gamma` for each category that differs
    from the prototype's mode. A missing value costs nothing. Numbers are not scaled. `X` may be an array, a
    list of rows, a data frame, or a Dask array or data frame, for which labels are lazy.

    Parameters
    ----------
    n_clusters : int
    gamma : float, optional
        By default the numbers' mean variance over the categories' mean Gini impurity.
    categorical : column names, positions, a mask or "all", optional
        By default every column of text, flags or a categorical type.
    init : "k-means++", or a table with one row for each cluster
    n_init : int
        Starts to try. On a large table they run on a sample, and the best are finished on all the rows.
    max_iter, random_state, n_jobs
        The most passes for one start, the seed, and the number of threads.

    Attributes
    ----------
    cluster_centers_ : the prototypes, in the table's own columns and levels.
    prototypes_ : the same as means and codes, which are positions in `categories_`.
    categorical_, categories_ : the positions of the categorical columns, and the levels of each.
    inertia_ : squared distances plus `gamma_` times mismatches.
    labels_, gamma_, n_iter_

    >>> rows = [[0, "a"], [1, "a"], [2, None], [10, "b"], [11, "b"], [12, "b"]]
    >>> KPrototypes(2, random_state=0).fit(rows).cluster_centers_
    array([[1.0, 'a'],
           [11.0, 'b']], dtype=object)
    """

    def __init__(
        self,
        n_clusters: int = 8,
        gamma: float | None = None,
        categorical: Any = None,
        *,
        init: Any = "k-means++",
        n_init: int = 10,
        max_iter: int = 300,
        random_state: RandomState = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.gamma = gamma
        self.categorical = categorical
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the prototypes of `X`."""
        k = check_integer("n_clusters", self.n_clusters)
        columns = as_columns(self, X, reset=True, mixed=True)
        layout = MixedColumns.fit(X, columns, self.categorical)
        self.prototypes_, self.labels_, self.inertia_, self.n_iter_ = fit_rows(
            self._rows(X, columns, layout, sample_weight),
            [len(levels) for levels in layout.levels.values()],
            k,
            self.gamma,
            self.random_state,
            start=self._start(k, layout),
            n_init=self.n_init,
            max_iter=self.max_iter,
        )
        self._layout, self.gamma_ = layout, self.prototypes_.gamma
        self.categorical_ = np.array(list(layout.levels), dtype=np.intp)
        self.categories_ = [list(levels.values()) for levels in layout.levels.values()]
        self.cluster_centers_ = layout.decode(self.prototypes_.points)
        return self

    def predict(self, X: Any) -> Any:
        """Each row's nearest prototype. A level not seen in `fit` differs from all of them."""
        return self._new_rows(X).apply(label, self.prototypes_.points, self.prototypes_.penalties)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the cost of `X`, so that more is better."""
        rows = self._new_rows(X, sample_weight)
        return -float(rows.reduce(_cost, self.prototypes_.points, self.prototypes_.penalties))

    def _start(self, k: int, layout: MixedColumns) -> np.ndarray | None:
        if isinstance(self.init, str):
            check_choice("init", self.init, ["k-means++"])
            return None
        start = Columns(self.init, layout.names)
        if start.shape != (k, layout.width):
            raise InputError(say("param.shape", name="init", wanted=(k, layout.width), shape=start.shape))
        return layout.encode(start)

    def _new_rows(self, X: Any, sample_weight: Any = None) -> Rows:
        return self._rows(X, as_columns(self, X, reset=False, mixed=True), self._layout, sample_weight)

    def _rows(self, X: Any, columns: Columns, layout: MixedColumns, weight: Any) -> Rows:
        if is_dask(X):
            from covey.engine.distributed import DaskRows

            return DaskRows(X, weight, layout.encode, layout.width)
        weight = check_weights(weight, columns.shape[0])
        return LocalRows(layout.encode(columns), weight, self.n_jobs, min_block_rows=BLOCK_ROWS)


def _cost(block: Block, points: np.ndarray, penalties: np.ndarray) -> float:
    return (block.weight * measure(block.X, points, penalties)[1]).sum()
