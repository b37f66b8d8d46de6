"""Reading a linkage matrix: flat clusters, and the order of a dendrogram's leaves."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from covey.engine.checks import check_integer, check_number
from covey.engine.jit import frozen, kernel
from covey.engine.memory import require
from covey.text import InputError, say


def cut_tree(
    Z: ArrayLike,
    k: int | Iterable[int] | None = None,
    height: float | Iterable[float] | None = None,
    *,
    n_clusters: int | Iterable[int] | None = None,
) -> np.ndarray:
    """Cut a tree into flat clusters, numbered from 0 in order of their first row.

    Parameters
    ----------
    Z : a linkage matrix, from `linkage` or SciPy.
    k : the number of clusters. The last k - 1 merges are undone, so ties and inversions cannot change it.
    height : instead of `k`, keep the clusters inside which no merge is higher than this.
    n_clusters : SciPy's name for `k`. As there, even one value gives a column.

    Returns one label a row. Several values of `k` or `height` give one column each, and so does every k from
    n down to 1 if nothing says where to cut.

    >>> Z = [[0, 1, 1, 2], [2, 3, 1, 2], [4, 5, 9, 4]]
    >>> cut_tree(Z, 3)
    array([0, 0, 1, 2])
    >>> cut_tree(Z, height=[1, 9]).T
    array([[0, 0, 1, 1],
           [0, 0, 0, 0]])
    """
    children, heights = read_tree(Z)
    n = len(children) + 1
    if sum(place is not None for place in (k, height, n_clusters)) > 1:
        raise InputError(say("dendrogram.one_cut"))
    if n_clusters is not None:
        return cut_tree(Z, n_clusters).reshape(n, -1)
    if k is None and height is None:
        require(8 * n * n, "memory.cuts", rows=n)
        k = range(n, 0, -1)
    asked = height if k is None else k
    several = isinstance(asked, Iterable) and getattr(asked, "ndim", 1) > 0
    values = list(asked) if several else [np.asarray(asked).item()]  # type: ignore[arg-type]
    if k is None:
        limits = [check_number("height", value) for value in values]
        levels = heights.copy()
        _raise_to_highest_inside(children, levels)
    else:
        limits = [n - 1 - check_integer("k", value) for value in values]
        levels = np.arange(n - 1.0)
        if min(limits, default=0) < -1:
            raise InputError(say("dendrogram.too_many", k=max(values), rows=n))
    labels = np.empty((len(limits), n), np.int64)
    top, number = np.empty((2, 2 * n - 1), np.int64)
    for limit, column in zip(limits, labels, strict=True):
        _cut(children, levels <= limit, top, number, column)
    return labels.T if several else labels[0]


def leaf_order(Z: ArrayLike) -> np.ndarray:
    """The rows from left to right in the dendrogram, however deep the tree is.

    >>> leaf_order([[0, 2, 1, 2], [1, 3, 4, 3]])
    array([1, 0, 2])
    """
    children, _ = read_tree(Z)
    n = len(children) + 1
    order = np.empty(n, np.int64)
    order[leaf_spans(children)[0][:n]] = np.arange(n)
    return order


def leaf_spans(children: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row and then each merge: its leftmost place in the dendrogram, and its number of rows."""
    first, size = np.zeros(2 * len(children) + 1, np.int64), np.ones(2 * len(children) + 1, np.int64)
    _lay_out(frozen(children, np.int64), first, size)
    return first, size


def read_tree(Z: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The two nodes that each merge joins, and its height, once `Z` is known to be a tree."""
    Z = np.asarray(Z, dtype=np.float64)
    if Z.ndim != 2 or Z.shape[1] != 4 or not np.isfinite(Z).all():
        raise InputError(say("dendrogram.not_a_linkage"))
    pairs, formed = Z[:, :2], len(Z) + 1 + np.arange(len(Z))
    if ((pairs >= 0) & (pairs < formed[:, None])).all():
        children = frozen(pairs, np.int64)
        if (children == pairs).all() and np.bincount(children.ravel()).max(initial=0) <= 1:
            return children, Z[:, 2]
    raise InputError(say("dendrogram.not_a_tree"))


@kernel
def _cut(
    children: np.ndarray, kept: np.ndarray, top: np.ndarray, number: np.ndarray, labels: np.ndarray
) -> None:
    """Label each row by `top`, the highest node that it reaches through the merges that are `kept`."""
    n = len(labels)
    top[2 * n - 2], number[2 * n - 2] = 2 * n - 2, -1
    for merge in range(n - 2, -1, -1):
        for side in range(2):
            child = children[merge, side]
            top[child], number[child] = top[n + merge] if kept[merge] else child, -1
    count = 0
    for row in range(n):
        if number[top[row]] < 0:
            number[top[row]] = count
            count += 1
        labels[row] = number[top[row]]


@kernel
def _raise_to_highest_inside(children: np.ndarray, heights: np.ndarray) -> None:
    n = len(children) + 1
    for merge in range(n - 1):
        for side in range(2):
            if children[merge, side] >= n:
                heights[merge] = max(heights[merge], heights[children[merge, side] - n])


@kernel
def _lay_out(children: np.ndarray, first: np.ndarray, size: np.ndarray) -> None:
    n = len(children) + 1
    for merge in range(n - 1):
        size[n + merge] = size[children[merge, 0]] + size[children[merge, 1]]
    for merge in range(n - 2, -1, -1):
        left, right = children[merge, 0], children[merge, 1]
        first[left], first[right] = first[n + merge], first[n + merge] + size[left]
