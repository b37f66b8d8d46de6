"""The kd-tree: flat arrays, with full leaves stored column by column so that a leaf is one vector."""

from typing import Any, NamedTuple

import numpy as np

from covey.engine.jit import frozen, kernel, lean
from covey.engine.simd import highest, load, lowest, where
from covey.engine.threads import map_tasks
from covey.text import Message

LEAF = 16
MAX_DEPTH = 64  # enough for any stack of nodes still to visit
_TASK_ROWS = 16384
_SAMPLE = 48


class KDTree(NamedTuple):
    """A balanced tree over rows, which a kernel takes as one argument.

    Rows are stored by *position*: position p holds row ``order[p]``, and its column c is
    ``tiles[p // LEAF, c, p % LEAF]``. Every leaf is one tile, and the last is padded with infinity.

    Node 0 is the root. A node holds the positions from `start` up to `stop`, within the box from `lower`
    to `upper`. Its children are ``node + 1`` and ``right[node]``, which is 0 for a leaf, and the first
    has the smaller values in column ``axis[node]``. So a backward loop over the nodes meets children before
    their parent, which is how a method gathers its own data per node.
    """

    order: np.ndarray
    tiles: np.ndarray
    start: np.ndarray
    stop: np.ndarray
    right: np.ndarray
    axis: np.ndarray
    lower: np.ndarray
    upper: np.ndarray


def build_tree(X: np.ndarray, n_jobs: int | None = None) -> KDTree:
    """Split finite rows at the median of their most variable column, down to leaves of `LEAF` rows.

    >>> tree = build_tree(np.arange(40.0)[::-1, None])
    >>> leaves = tree.right == 0
    >>> tree.lower[leaves, 0], tree.upper[leaves, 0]
    (array([ 0., 16., 32.]), array([15., 31., 39.]))
    """
    X = frozen(X)
    n, d = X.shape
    n_nodes = _node_count(n)
    start, stop, right, axis = np.zeros((4, n_nodes), np.int64)
    lower, upper = np.empty((2, n_nodes, d))
    tree = KDTree(np.arange(n), np.empty((-(-n // LEAF), d, LEAF)), start, stop, right, axis, lower, upper)
    stop[0] = n
    keys = np.empty(n)

    def grow(node: int) -> list[int]:
        """Finish a small subtree, or split a large node and return its children."""
        rows = int(stop[node] - start[node])
        if rows > _TASK_ROWS:
            _split(X, tree, keys, node, node + 1)
            return [node + 1, int(right[node])]
        _split(X, tree, keys, node, node + _node_count(rows))
        _fill_tiles(X, tree, start[node], stop[node])
        _fit_boxes(tree, node, node + _node_count(rows))
        return []

    level, large = [0], []
    while level:
        children = map_tasks(grow, level, n_jobs, Message("progress.indexing"))
        large += [node for node, pair in zip(level, children, strict=True) if pair]
        level = [child for pair in children for child in pair]
    for node in reversed(large):
        _fit_boxes(tree, node, node + 1)
    return tree


def thin_tree(tree: KDTree, kept: np.ndarray) -> KDTree:
    """A copy with only the positions in the mask `kept`. The others become padding, and the boxes shrink."""
    lower, upper = np.empty((2, *tree.lower.shape))
    thin = tree._replace(
        tiles=np.where(kept.reshape(-1, 1, LEAF), tree.tiles, np.inf), lower=lower, upper=upper
    )
    _fit_boxes(thin, 0, len(lower))
    return thin


def _node_count(n_rows: int) -> int:
    return 2 * -(-n_rows // LEAF) - 1


@kernel
def _split(X: np.ndarray, tree: KDTree, keys: np.ndarray, first: int, last: int) -> None:
    """Share the rows of each node from `first` up to `last` between its children."""
    order = tree.order
    for node in range(first, last):
        start, stop = tree.start[node], tree.stop[node]
        if stop - start > LEAF:
            axis = _most_variable(X, order, start, stop)
            for p in range(np.uint64(start), np.uint64(stop)):
                keys[p] = X[np.uint64(order[p]), axis]
            left_leaves = (stop - start + 2 * LEAF - 1) // (2 * LEAF)
            middle, right = start + left_leaves * LEAF, node + 2 * left_leaves
            select(keys, order, start, stop, middle)
            tree.axis[node], tree.right[node] = axis, right
            tree.start[node + 1], tree.stop[node + 1] = start, middle
            tree.start[right], tree.stop[right] = middle, stop


@lean
def _most_variable(X: np.ndarray, order: np.ndarray, start: int, stop: int) -> int:
    """The column with the largest variance in an even sample of the node's rows."""
    step = (stop - start) // _SAMPLE + 1
    axis, largest = 0, 0.0
    for column in range(X.shape[1]):
        origin, count, total, squares = X[order[start], column], 0, 0.0, 0.0
        for p in range(start, stop, step):
            value = X[np.uint64(order[np.uint64(p)]), column] - origin
            count, total, squares = count + 1, total + value, squares + value * value
        if squares - total * total / count > largest:
            axis, largest = column, squares - total * total / count
    return axis


@lean
def select(keys: np.ndarray, order: np.ndarray, start: int, stop: int, middle: int) -> None:
    """Quickselect: move the smallest keys before `middle`, and their rows with them."""
    seed = 1
    while start < middle < stop:
        third = (stop - start) // 3
        seed = (seed * 1103515245 + 12345) & 0x7FFFFFFF
        at = start + (seed * third >> 31)
        a, b, c = keys[at], keys[at + third], keys[at + 2 * third]
        pivot = max(min(a, b), min(max(a, b), c))
        cut = _partition(keys, order, start, stop, pivot)
        if cut == start:  # the pivot is the smallest key, so set all its copies aside
            start = _partition(keys, order, start, stop, np.nextafter(pivot, np.inf))
        elif cut <= middle:
            start = cut
        else:
            stop = cut


@lean
def _partition(keys: np.ndarray, order: np.ndarray, start: int, stop: int, pivot: float) -> Any:
    """Move the keys below `pivot` to the front, without a branch to mispredict, and return their end."""
    cut = np.uint64(start)  # unsigned indices spare Numba's test for negative ones
    for p in range(np.uint64(start), np.uint64(stop)):
        key, row = keys[p], order[p]
        keys[p], order[p] = keys[cut], order[cut]
        keys[cut], order[cut] = key, row
        cut += np.uint64(key < pivot)
    return np.int64(cut)


@kernel
def _fill_tiles(X: np.ndarray, tree: KDTree, start: int, stop: int) -> None:
    for p in range(start, (stop + LEAF - 1) & -LEAF):
        row = np.uint64(tree.order[min(p, stop - 1)])
        for column in range(X.shape[1]):
            tree.tiles[p >> 4, column, p & LEAF - 1] = X[row, column] if p < stop else np.inf


@kernel
def _fit_boxes(tree: KDTree, first: int, last: int) -> None:
    """Set the boxes of the nodes from `first` up to `last`."""
    lower, upper = tree.lower, tree.upper
    for node in range(last - 1, first - 1, -1):
        right = tree.right[node]
        for column in range(lower.shape[1]):
            if right:
                lower[node, column] = min(lower[node + 1, column], lower[right, column])
                upper[node, column] = max(upper[node + 1, column], upper[right, column])
            else:
                values = load(tree.tiles, (tree.start[node] // LEAF, column, 0), LEAF)
                lower[node, column] = lowest(values)
                upper[node, column] = highest(where(values < np.inf, values, -np.inf))
