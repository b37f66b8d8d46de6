"""How latent classes see the prepared columns."""

from dataclasses import dataclass

import numpy as np

from covey.engine.checks import malformed
from covey.prepare.prepared import Prepared
from covey.prepare.scaling import Scaling


@dataclass(frozen=True, eq=False)
class WholeNumbers:
    """The ordinal and count columns, at `positions` among the numbers, and the `scaling` to be undone there.

    Each is counted from its `origin`, and up to its `highest` level.
    """

    positions: np.ndarray
    scaling: Scaling
    origin: np.ndarray
    highest: np.ndarray

    def __post_init__(self) -> None:
        parts = self.positions, self.origin, self.highest
        if self.positions.dtype.kind != "i" or any(part.shape != self.scaling.centre.shape for part in parts):
            raise malformed("whole_numbers")

    def view(self, prepared: Prepared) -> np.ndarray:
        """The numbers, with NaN where they are missing, and then the categories' codes."""
        numbers = prepared.numbers()
        whole = np.rint(self.scaling.invert(numbers[:, self.positions]) - self.origin)
        numbers[:, self.positions] = whole.clip(0, self.highest)
        return np.hstack([numbers, prepared.codes])
