"""Exact assignment of rows to their nearest centres, by whichever screen suits the table's shape."""

from typing import TYPE_CHECKING, TypeGuard

import numpy as np

from covey.cluster.kmeans.centres import Centres
from covey.cluster.kmeans.panels import PANEL, lay_out
from covey.engine.jit import frozen
from covey.engine.rows import Block, LocalRows, Rows
from covey.text import say

if TYPE_CHECKING:
    from covey.cluster.kmeans.sparse import SparseRows

SMALL = 2**19  # a table of this many values may be copied freely
_TASK_WORK = 20_000_000  # multiplications, beside which handing a block to a thread costs little
_TILE_WORK = 3500  # multiplications a row, beyond which bounds pay for their upkeep


def is_sparse(rows: Rows) -> "TypeGuard[SparseRows]":
    """Whether the rows are a sparse matrix. Asking does not import what handles one."""
    return hasattr(rows, "place")


def place(points: np.ndarray, rows: Rows, *, moving: bool = False) -> Centres:
    """Prepare `points` for labelling `rows`: once, or again and again as they are `moving`."""
    points = np.array(points, np.float64, order="C")
    k, d = points.shape
    if d != rows.n_columns or not k:
        raise ValueError(say("fault.width", width=rows.n_columns, shape=points.shape))
    if is_sparse(rows):
        return rows.place(points)
    small = isinstance(rows, LocalRows) and rows.X.size <= SMALL
    copy_is_cheap = small or rows.dtype == np.float64 or d <= 12
    if copy_is_cheap and (k <= PANEL or k * (d + 4) <= _TILE_WORK * (2 if small else 1)):
        return Centres(points, None)
    return Centres(points, lay_out(points, d * rows.dtype.itemsize, moving))


def reblock(rows: Rows, k: int) -> Rows:
    """The same rows with fresh scratch space, in blocks worth a task when there are `k` centres."""
    if is_sparse(rows) or not isinstance(rows, LocalRows):
        return rows
    X = frozen(rows.X) if rows.X.size <= SMALL else rows.X  # small tables share one set of kernels
    # Each block also returns a row of sums for every centre, which should be little beside its own rows.
    fewest_rows = max(_TASK_WORK // (max(k, 8) * (X.shape[1] + 4)), min(16 * k, len(X) // 8), 1)
    count = 2 ** (max(len(X) // fewest_rows, 1).bit_length() - 1)  # so that threads get equal shares
    return LocalRows(X, rows.weight, rows.n_jobs, min_block_rows=-(-len(X) // count))


def nearest_centres(X: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's nearest centre (the first, on a tie) and its squared distance, as float64 gives them.

    >>> nearest_centres(np.array([[0.0], [4.0], [9.0]]), np.array([[1.0], [7.0]]))
    (array([0, 0, 1], dtype=int32), array([1., 9., 4.]))
    """
    if not len(X):
        return np.empty(0, np.int32), np.empty(0)
    X = frozen(X, np.float32 if X.dtype == np.float32 else np.float64)
    rows = reblock(LocalRows(X, np.empty(len(X))), len(centres))
    labels, squared = zip(*rows.reduce(_nearest, place(centres, rows)), strict=True)
    return np.concatenate(labels), np.concatenate(squared)


def _nearest(block: Block, centres: Centres) -> list[tuple[np.ndarray, np.ndarray]]:
    found = centres.nearest(block)
    block.scratch.clear()
    return [found]
