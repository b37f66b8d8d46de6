"""Disjoint sets as a forest: ``parent[i]`` leads towards the root that stands for the set of `i`."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from covey.engine.jit import frozen, kernel, lean

_intrinsic: Callable[..., Any] = intrinsic


@lean
def find(parent: np.ndarray, i: int) -> Any:
    """The root of `i`. Halves the path on the way."""
    at, above = np.uint64(i), np.uint64(parent[np.uint64(i)])
    while True:
        next_above = np.uint64(parent[above])
        if next_above == above:
            return np.int64(above)
        parent[at] = next_above
        at, above = next_above, np.uint64(parent[next_above])


@lean
def unite(parent: np.ndarray, a: int, b: int) -> None:
    """Join two sets under the smaller root. Threads may share `parent`."""
    while True:
        first, second = find(parent, a), find(parent, b)
        if first == second or _link_root(parent, max(first, second), min(first, second)):
            return


@_intrinsic
def _link_root(_: Any, parent: Any, root: Any, new_root: Any) -> Any:
    """Atomically: if `root` is still a root, put it under `new_root`."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        array = context.make_array(parent)(context, builder, args[0])
        address = cgutils.get_item_pointer(context, builder, parent, array, [args[1]])
        return builder.extract_value(builder.cmpxchg(address, args[1], args[2], "seq_cst", "seq_cst"), 1)

    return types.boolean(parent, types.int64, types.int64), generate


def roots(parent: np.ndarray) -> np.ndarray:
    """The root of every element."""
    while not np.array_equal(above := parent[parent], parent):
        parent = above
    return parent


def components(n: int, edges: np.ndarray) -> np.ndarray:
    """For each of `n` elements, the smallest one that `edges` connect it to.

    >>> components(4, np.array([[3, 1]]))
    array([0, 1, 2, 1])
    """
    parent = np.arange(n)
    _connect(frozen(edges, np.int64), parent)
    return roots(parent)


@kernel
def _connect(edges: np.ndarray, parent: np.ndarray) -> None:
    for edge in range(len(edges)):
        unite(parent, edges[edge, 0], edges[edge, 1])


def linkage_matrix(edges: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """SciPy's linkage matrix for n - 1 merges, each named by one row from either side, in merge order.

    >>> linkage_matrix(np.array([[1, 2], [0, 2]]), np.array([1.0, 4.0]))
    array([[1., 2., 1., 2.],
           [0., 3., 4., 3.]])
    """
    n = len(edges) + 1
    Z = np.empty((n - 1, 4))
    parent, cluster = np.arange(n, dtype=np.int32), np.arange(n, dtype=np.int32)
    _name_merges(frozen(edges, np.int64), frozen(heights), parent, cluster, np.ones(n, np.int32), Z)
    return Z


@kernel
def _name_merges(
    edges: np.ndarray,
    heights: np.ndarray,
    parent: np.ndarray,
    cluster: np.ndarray,
    size: np.ndarray,
    Z: np.ndarray,
) -> None:
    for step in range(len(edges)):
        a, b = np.uint64(find(parent, edges[step, 0])), np.uint64(find(parent, edges[step, 1]))
        Z[step, 0], Z[step, 1] = min(cluster[a], cluster[b]), max(cluster[a], cluster[b])
        Z[step, 2], Z[step, 3] = heights[step], size[a] + size[b]
        larger = a if size[a] >= size[b] else b
        parent[a + b - larger], cluster[larger], size[larger] = larger, len(parent) + step, size[a] + size[b]
