"""Exact assignment of rows to their nearest centres, by whichever screen suits the table's shape."""

from secrets import token_bytes
from typing import TYPE_CHECKING, TypeGuard

import numpy as np

from covey.cluster.kmeans.exact import own_squared_distances
from covey.cluster.kmeans.panels import PANEL, Layout, lay_out, make_panels, no_bounds, update_bounds
from covey.cluster.kmeans.tiles import Margins, Tiles, make_tiles, no_margins, sweep
from covey.cluster.kmeans.totals import Step, Totals, assess, new_totals, transfer
from covey.engine.jit import frozen
from covey.engine.rows import Block, LocalRows, Rows

if TYPE_CHECKING:
    from covey.cluster.kmeans.sparse import SparseRows

SMALL = 2**19  # a table of this many values may be copied freely
_TASK_WORK = 20_000_000  # multiplications, beside which handing a block to a thread costs little
_TILE_WORK = 3500  # multiplications a row, beyond which bounds pay for their upkeep
LABELS_ONLY = np.empty((2, 0))


class Centres:
    """One position of the centres. A block labelled for the position before saves most of its work."""

    def __init__(self, points: np.ndarray, layout: Layout | None, previous: "Centres | None" = None) -> None:
        self.points, self.layout, self.name = points, layout, token_bytes(16)
        if layout:
            self._follows = previous.name if previous else self.name
            self._panels = make_panels(layout, points, (previous or self).points)

    @property
    def is_tiled(self) -> bool:
        """Whether a block's rows are scored as tiles."""
        return not self.layout

    def moved_to(self, points: np.ndarray) -> "Centres":
        """The next position."""
        return Centres(points, self.layout, self)

    def labels(self, block: Block) -> np.ndarray:
        """Each row's nearest centre, the first on a tie. The array is reused for the next position."""
        if not self.layout:
            tiles, margins = self.tiled(block)
            sweep(block.X, tiles, margins, self.points, LABELS_ONLY)
            return margins.labels[: len(block.X)]
        name, bounds = block.scratch.pop("bounds", (None, None))
        if name != self.name:
            if name != self._follows:
                block.scratch.pop("tiles", None)
                bounds = no_bounds(self.layout, len(block.X))
            update_bounds(block.X, self.points, self.layout, self._panels, bounds)
        if self.layout.moving:
            block.scratch["bounds"] = self.name, bounds
        return bounds.labels

    def nearest(self, block: Block) -> tuple[np.ndarray, np.ndarray]:
        """The labels, and each row's squared distance to that centre."""
        labels, squared = self.labels(block), np.empty(len(block.X))
        own_squared_distances(block.X, self.points, labels, squared)
        return labels, squared

    def two_nearest(self, block: Block) -> tuple[np.ndarray, np.ndarray]:
        """The labels, and in two rows the approximate squared distances to the two nearest centres."""
        if not self.layout:
            tiles, margins = self.tiled(block)
            two = np.empty((2, len(margins.labels)))
            sweep(block.X, tiles, margins, self.points, two)
            return margins.labels[: len(block.X)], two
        block.scratch.pop("bounds", None)  # fresh bounds are tight
        labels, first = self.nearest(block)
        second = (block.scratch["bounds"][1].lower.min(axis=1).astype(np.float64) / self.layout.scale) ** 2
        return labels, np.array([first, np.maximum(first, second)])

    def tiled(self, block: Block) -> tuple[Tiles, Margins]:
        """The block's tiles, and what the last sweep with this many centres found."""
        tiles, margins = block.scratch.get("tiles") or (make_tiles(block.X), None)
        if margins is None or len(margins.centres) != len(self.points):
            margins = no_margins(tiles, len(self.points))
            block.scratch.pop("bounds", None)
            block.scratch["tiles"] = tiles, margins
        return tiles, margins

    def no_totals(self, means: np.ndarray) -> Totals:
        """Totals of no rows yet, for clusters whose means are near these."""
        return new_totals(means)

    def transfer(self, block: Block, counted: np.ndarray, anchors: np.ndarray, sums: np.ndarray) -> int:
        """Move the block's rows from the clusters that they are `counted` in to those of these centres."""
        return transfer(block.X, block.weight, self.labels(block), counted, anchors, sums)

    def assess(self, totals: Totals) -> Step:
        """What moving these centres to the means of their `totals` would do."""
        return assess(totals, self.points)


def is_sparse(rows: Rows) -> "TypeGuard[SparseRows]":
    """Whether the rows are a sparse matrix. Asking does not import what handles one."""
    return hasattr(rows, "place")


def place(points: np.ndarray, rows: Rows, *, moving: bool = False) -> Centres:
    """Prepare `points` for labelling `rows`: once, or again and again as they are `moving`."""
    points = np.array(points, np.float64, order="C")
    k, d = points.shape
    if d != rows.n_columns or not k:
        raise ValueError(f"Expected at least one centre with {rows.n_columns} columns, not {points.shape}.")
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
