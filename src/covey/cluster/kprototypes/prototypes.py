"""Prototypes, and what a row costs against one.

Kernels see a row as its numbers followed by its category codes, all float64, with NaN for a missing value.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from covey.engine.checks import check_number, malformed
from covey.engine.jit import frozen, kernel
from covey.engine.rows import Block
from covey.engine.simd import fma, load, minimum, splat, store, where
from covey.engine.strips import WIDTH
from covey.text import say

BLOCK_ROWS = 16384  # a row is so quick that threads would spend smaller blocks waiting for each other


@dataclass(frozen=True, eq=False)
class Prototypes:
    """Each cluster's `means` of the numbers and `modes` of the codes.

    A mismatch in a category costs `gamma` times that column's entry in `weights`.
    """

    means: np.ndarray
    modes: np.ndarray
    gamma: float
    weights: np.ndarray

    def __post_init__(self) -> None:
        check_number("gamma", self.gamma, minimum=0)
        shapes_agree = self.means.ndim == 2 and self.modes.shape == (len(self.means), *self.weights.shape)
        if not (shapes_agree and self.weights.ndim == 1 and len(self.means) and (self.weights >= 0).all()):
            raise malformed("Prototypes")

    @property
    def points(self) -> np.ndarray:
        """The prototypes as kernels see rows."""
        return frozen(np.hstack([self.means, self.modes]))

    @property
    def penalties(self) -> np.ndarray:
        """The cost of a mismatch in each category."""
        return frozen(self.gamma * self.weights)

    def costs(self, numbers: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """Each row's cost in each cluster. A missing value is NaN in `numbers` and -1 in `codes`.

        >>> prototypes = Prototypes(np.array([[0.0], [4.0]]), np.array([[0], [1]]), 10.0, np.ones(1))
        >>> prototypes.costs(np.array([[1.0], [1.0]]), np.array([[1], [-1]]))
        array([[11.,  9.],
               [ 1.,  9.]])
        """
        if (numbers.shape[1], codes.shape[1]) != (self.means.shape[1], self.modes.shape[1]):
            raise ValueError(say("fault.other_columns"))
        return measure(join(numbers, codes), self.points, self.penalties, every=True).T


def join(numbers: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Numbers and codes side by side, as kernels see them."""
    return frozen(np.hstack([numbers, np.where(codes < 0, np.nan, codes)]))


def label(block: Block, points: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """The block's clusters."""
    return measure(block.X, points, penalties)[0].astype(np.intp)


def measure(X: np.ndarray, points: np.ndarray, penalties: np.ndarray, every: bool = False) -> np.ndarray:
    """The nearest of `points` (the first, if tied) and the cost there, or the cost at `every` one."""
    out = np.empty((len(points) if every else 2, -(-len(X) // WIDTH) * WIDTH))
    _measure(X, frozen(points), frozen(penalties), every, np.empty((X.shape[1], WIDTH)), out)
    return out[:, : len(X)]


@kernel
def _measure(X: Any, points: Any, penalties: Any, every: bool, strip: Any, out: Any) -> None:
    n, d = X.shape
    n_numbers = d - len(penalties)
    for start in range(0, n, WIDTH):
        for lane in range(WIDTH):  # a different row in each lane
            row = np.uintp(min(start + lane, n - 1))
            for j in range(np.uintp(d)):
                strip[j, lane] = X[row, j]
        best, lowest = splat(0.0, WIDTH), splat(np.inf, WIDTH)
        for cluster in range(len(points)):
            cost = splat(0.0, WIDTH)
            for j in range(n_numbers):  # NaN fails every comparison, and so adds nothing
                step = load(strip, (j, 0), WIDTH) - points[cluster, np.uintp(j)]
                cost = where(step == step, fma(step, step, cost), cost)
            for j in range(n_numbers, d):
                code, mode = load(strip, (j, 0), WIDTH), points[cluster, np.uintp(j)]
                cost = where((code < mode) | (code > mode), cost + penalties[np.uintp(j - n_numbers)], cost)
            if every:
                store(out, (cluster, start), cost)
            best, lowest = where(cost < lowest, float(cluster), best), minimum(cost, lowest)
        if not every:
            store(out, (0, start), best)
            store(out, (1, start), lowest)
