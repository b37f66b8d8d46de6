"""From rows or distances to a linkage matrix, by the algorithm that suits them."""

import math
import warnings
from typing import Any

import numpy as np

from covey.cluster.hierarchical.euclidean import merge_rows
from covey.cluster.hierarchical.matrix import merge_matrix
from covey.cluster.hierarchical.methods import BY_CENTRES, METHODS, SINGLE, WITH_INVERSIONS
from covey.distances.columns import is_frame
from covey.distances.metric import Metric
from covey.distances.space import Space
from covey.distances.spanning import spanning_tree
from covey.distances.unionfind import linkage_matrix
from covey.engine.checks import check_choice
from covey.engine.memory import require

_MATRIX_ROWS = 1000  # up to here a matrix is as quick as a tree, and takes 4 MB
_TOP_EXPONENT = 450  # numbers below 2 to this power can be squared and summed


def linkage(
    X: Any,
    method: str = "single",
    metric: str | Metric = "euclidean",
    *,
    n_jobs: int | None = None,
    **params: Any,
) -> np.ndarray:
    """Merge the two closest clusters until one is left, and return SciPy's linkage matrix.

    Parameters
    ----------
    X : array, list of rows or frame
        The rows. With ``metric="precomputed"``, a square matrix of distances. A 1-d array is always taken
        as condensed distances.
    method : str
        "single", "complete", "average", "weighted", "centroid", "median" or "ward".
    metric : str or Metric
        Any metric of `covey.pdist`, with its `params`, or "precomputed".
    n_jobs : int, optional
        Threads. The default is every CPU.

    Row i of the result joins two nodes into node n + i, and then gives its height and its number of rows.

    >>> linkage([[0], [1], [10]], "average")
    array([[0. , 1. , 1. , 2. ],
           [2. , 3. , 9.5, 3. ]])
    """
    check_choice("method", method, METHODS)
    if not is_frame(X) and np.ndim(X) == 1:
        return link_space(Space(X, "precomputed"), method, n_jobs)
    space = Space(X, metric, **params)
    if not space.precomputed and _looks_like_distances(space.values):
        warnings.warn(
            'X looks like a distance matrix. If it is one, pass metric="precomputed".', stacklevel=2
        )
    return link_space(space, method, n_jobs)


def link_space(space: Space, method: str, n_jobs: int | None = None) -> np.ndarray:
    """`linkage` for rows that are already a `Space`."""
    code = METHODS.index(check_choice("linkage", method, METHODS))
    if space.n == 1:
        return np.empty((0, 4))
    if code == SINGLE:
        return spanning_tree(space, n_jobs=n_jobs).linkage()
    if space.coordinates is not None and space.n > _MATRIX_ROWS:
        edges, heights = _from_rows(space.coordinates, code, n_jobs)
    else:
        edges, heights = _from_distances(space, code, n_jobs)
    if code not in WITH_INVERSIONS:
        order = np.argsort(heights, kind="stable")
        edges, heights = edges.take(order, axis=0), heights[order]
    return linkage_matrix(edges, heights)


def _from_rows(X: np.ndarray, method: int, n_jobs: int | None) -> tuple[np.ndarray, np.ndarray]:
    # Centres would lose digits to an offset. Between numbers within a factor of two, subtraction is exact.
    low, high = X.min(axis=0), X.max(axis=0)
    X = X - np.where(high / 2 <= low, low, np.where(low / 2 >= high, high, 0))
    exponent = _exponent(max(X.max(), -X.min()))
    edges, heights = merge_rows(np.ldexp(X, exponent, out=X), method, n_jobs)
    return edges, np.ldexp(heights, -exponent)


def _from_distances(space: Space, method: int, n_jobs: int | None) -> tuple[np.ndarray, np.ndarray]:
    if space.n > _MATRIX_ROWS:
        require(
            4 * space.n * (space.n - 1),
            f"{METHODS[method].capitalize()} linkage of {space.n:,} rows by {space.metric.name} distance",
            "Use single linkage, Euclidean distance without missing values, KMedoids or fewer rows",
        )
    distances = space.condensed(n_jobs)
    if method not in BY_CENTRES:
        return merge_matrix(distances, np.ones(space.n), method)
    exponent = _exponent(distances.max())
    np.square(np.ldexp(distances, exponent, out=distances), out=distances)
    edges, costs = merge_matrix(distances, np.ones(space.n), method)
    return edges, np.ldexp(np.sqrt(costs), -exponent)


def _exponent(largest: float) -> int:
    """The power of two by which to scale, which is exact, so that squares neither overflow nor vanish."""
    return _TOP_EXPONENT - math.frexp(largest)[1]


def _looks_like_distances(X: np.ndarray) -> bool:
    return (
        len(X) == X.shape[1] > 2 and not X.diagonal().any() and X.min() == 0 < X.max() and np.allclose(X, X.T)
    )
