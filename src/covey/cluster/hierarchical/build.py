"""From rows or distances to a linkage matrix, by the algorithm that suits them."""

import math
import warnings
from typing import Any

import numpy as np

from covey.cluster.hierarchical.euclidean import merge_rows
from covey.cluster.hierarchical.matrix import merge_matrix
from covey.cluster.hierarchical.methods import BY_CENTRES, METHODS, SINGLE, WITH_INVERSIONS
from covey.cluster.hierarchical.triangle import measure
from covey.distances.columns import is_frame
from covey.distances.duplicates import distinct_rows
from covey.distances.metric import MetricLike
from covey.distances.space import Space
from covey.distances.spanning import spanning_tree
from covey.distances.unionfind import linkage_matrix
from covey.engine import memory
from covey.engine.checks import check_choice
from covey.text import say

_MATRIX_ROWS = 2000  # up to here a matrix takes 16 MB and milliseconds, and the tree need not be compiled
_WIDE = 16  # up to this many rows a column, a tree prunes little and a matrix is at most 8 times the input
_TOP_EXPONENT = 450  # numbers below 2 to this power can be squared and summed


def linkage(
    X: Any = None,
    method: str = "single",
    metric: MetricLike = "euclidean",
    optimal_ordering: bool = False,
    *,
    y: Any = None,
    n_jobs: int | None = None,
    **params: Any,
) -> np.ndarray:
    """Merge the two closest clusters until one is left, and return SciPy's linkage matrix.

    Parameters
    ----------
    X : array, list of rows or frame
        The rows. With ``metric="precomputed"``, a square matrix of distances. A 1-d array is always taken
        as condensed distances. `y` is SciPy's name for it.
    method : str
        "single", "complete", "average", "weighted", "centroid", "median" or "ward".
    metric : str, Metric or function
        Any metric of `covey.pdist`, with its `params`, or "precomputed".
    optimal_ordering : bool
        Turn the branches so that neighbouring leaves are close, by SciPy's `optimal_leaf_ordering`.
    n_jobs : int, optional
        Threads. The default is every CPU.

    Row i of the result joins two nodes into node n + i, and then gives its height and its number of rows.

    >>> linkage([[0], [1], [10]], "average")
    array([[0. , 1. , 1. , 2. ],
           [2. , 3. , 9.5, 3. ]])
    """
    check_choice("method", method, METHODS)
    if (X is None) == (y is None):
        raise TypeError(say("dendrogram.one_input"))
    X = y if X is None else X
    space = Space(X, "precomputed" if not is_frame(X) and np.ndim(X) == 1 else metric, **params)
    if not space.precomputed and _looks_like_distances(space.values):
        from scipy.cluster.hierarchy import ClusterWarning  # so that filters written for SciPy hold

        warnings.warn(say("caution.like_distances"), ClusterWarning, stacklevel=2)
    Z = link_space(space, method, n_jobs)
    if not optimal_ordering or space.n < 3:
        return Z
    from scipy.cluster.hierarchy import optimal_leaf_ordering

    memory.require(24 * space.n**2, "memory.leaf_order", rows=space.n)
    return optimal_leaf_ordering(Z, space.condensed(n_jobs))


def link_space(space: Space, method: str, n_jobs: int | None = None) -> np.ndarray:
    """`linkage` for rows that are already a `Space`."""
    code = METHODS.index(check_choice("linkage", method, METHODS))
    if space.n == 1:
        return np.empty((0, 4))
    if code == SINGLE:
        return spanning_tree(space, n_jobs=n_jobs).linkage()
    if space.n <= _MATRIX_ROWS:
        edges, heights = _from_distances(space, np.ones(space.n), code, n_jobs)
    else:
        edges, heights = _from_distinct_rows(space, code, n_jobs)
    if code not in WITH_INVERSIONS:
        order = np.argsort(heights, kind="stable")
        edges, heights = edges.take(order, axis=0), heights[order]
    return linkage_matrix(edges, heights)


def _from_distinct_rows(space: Space, method: int, n_jobs: int | None) -> tuple[np.ndarray, np.ndarray]:
    """Merge each row's copies at height 0, and go on from there."""
    distinct = distinct_rows(space)
    space, size = distinct.space, distinct.counts
    n, X = space.n, space.coordinates
    if X is not None and n > _MATRIX_ROWS and (n > _WIDE * X.shape[1] or 4 * n**2 > memory.budget()):
        edges, heights = _from_rows(X, size, method, n_jobs)
    else:
        if n > _MATRIX_ROWS:
            memory.require(
                4 * n**2, "memory.linkage", method=METHODS[method], rows=n, metric=space.metric.name
            )
        edges, heights = _from_distances(space, size, method, n_jobs)
    return distinct.with_copies(edges, heights)


def _from_rows(
    X: np.ndarray, size: np.ndarray, method: int, n_jobs: int | None
) -> tuple[np.ndarray, np.ndarray]:
    # Centres would lose digits to an offset. Between numbers within a factor of two, subtraction is exact.
    low, high = X.min(axis=0), X.max(axis=0)
    X = X - np.where(high / 2 <= low, low, np.where(low / 2 >= high, high, 0))
    # A power of two scales exactly, and keeps squares from overflowing or vanishing.
    exponent = _TOP_EXPONENT - math.frexp(max(X.max(), -X.min()))[1]
    edges, heights = merge_rows(np.ldexp(X, exponent, out=X), size, method, n_jobs)
    return edges, np.ldexp(heights, -exponent)


def _from_distances(
    space: Space, size: np.ndarray, method: int, n_jobs: int | None
) -> tuple[np.ndarray, np.ndarray]:
    triangle, unit = measure(space, size, method, n_jobs)
    edges, values = merge_matrix(triangle, size, method)
    return edges, unit * (np.sqrt(values) if method in BY_CENTRES else values)


def _looks_like_distances(X: np.ndarray) -> bool:
    return (
        len(X) == X.shape[1] > 1 and not X.diagonal().any() and X.min() == 0 < X.max() and np.allclose(X, X.T)
    )
