"""The centres of dense rows, with what lets one labelling spare the next its work."""

from secrets import token_bytes

import numpy as np

from covey.cluster.kmeans.exact import own_squared_distances
from covey.cluster.kmeans.panels import CentreGroups, make_panels, no_bounds, update_bounds
from covey.cluster.kmeans.tiles import Margins, Tiles, make_tiles, no_margins, sweep
from covey.cluster.kmeans.totals import Step, Totals, assess, new_totals, transfer
from covey.engine.rows import Block

LABELS_ONLY = np.empty((2, 0))


class Centres:
    """One position of the centres. A block labelled for the position before saves most of its work."""

    def __init__(
        self, points: np.ndarray, layout: CentreGroups | None, previous: "Centres | None" = None
    ) -> None:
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
