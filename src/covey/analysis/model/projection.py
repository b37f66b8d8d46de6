"""A linear projection of prepared rows."""

from dataclasses import dataclass

import numpy as np

from covey.engine.checks import malformed
from covey.engine.threads import map_ranges


@dataclass(frozen=True)
class Projection:
    """A linear map from prepared rows to the coordinates that a method was fitted in."""

    centre: np.ndarray
    axes: np.ndarray

    def __post_init__(self) -> None:
        if self.axes.ndim != 2 or self.centre.shape != self.axes.shape[:1]:
            raise malformed("projection")

    def view(self, matrix: np.ndarray) -> np.ndarray:
        """The rows' coordinates."""
        seen = np.empty((len(matrix), self.axes.shape[1]))

        def look(start: int, stop: int) -> None:
            # Not a BLAS product, whose rounding depends on the thread count and on the other rows.
            np.einsum("ij,jk->ik", matrix[start:stop] - self.centre, self.axes, out=seen[start:stop])

        map_ranges(look, len(matrix), 8192)
        return seen
