"""How faithfully a tree keeps the distances that it was built from (Sokal and Rohlf 1962)."""

import math

import numpy as np
from numpy.typing import ArrayLike

from covey.cluster.hierarchical.cuts import leaf_spans, read_tree
from covey.distances.precomputed import check_matrix
from covey.engine.jit import frozen, summing_kernel
from covey.engine.threads import map_ranges
from covey.text import InputError, Message, say

_TASK_PAIRS = 1 << 20


def cophenetic_correlation(Z: ArrayLike, distances: ArrayLike) -> float:
    """The correlation, over all pairs of rows, of their distance with the height at which they are joined.

    Parameters
    ----------
    Z : a linkage matrix.
    distances : the distances between its rows, condensed or square.

    It is NaN if all distances or all heights are equal. No second matrix is made.

    >>> round(cophenetic_correlation([[0, 1, 1, 2], [2, 3, 9.5, 3]], [1, 10, 9]), 4)
    0.9948
    """
    children, heights = read_tree(Z)
    matrix, n = check_matrix(distances)
    if n != len(children) + 1:
        raise InputError(say("dendrogram.other_distances", rows=len(children) + 1, count=n))
    if n < 3 or np.ptp(heights) == 0:
        return math.nan
    first, size = leaf_spans(children)
    pairs = size[children].prod(axis=1)
    heights = heights / np.abs(heights).max()
    heights = frozen(heights - np.average(heights, weights=pairs))
    # Each merge lies between two neighbouring leaves, and two rows are joined by the last merge between them.
    between = np.empty(n - 1, np.int64)
    between[first[children[:, 1]] - 1] = np.arange(n - 1)
    row = np.arange(n)
    offset = row * n if matrix.ndim == 2 else row * (2 * n - row - 3) // 2 - 1
    flat, unit = matrix.reshape(-1), matrix.max() or 1.0

    def add_up(start: int, stop: int) -> tuple[float, float, float]:
        return _sums(flat, offset, unit, heights, between, first, start, stop, np.empty(n))

    total, squares, products = np.sum(
        map_ranges(add_up, n - 1, _TASK_PAIRS // n + 1, label=Message("progress.pairs")), axis=0
    )
    variation = (squares - total**2 / pairs.sum()) * (pairs @ heights**2)
    return float(np.clip(products / math.sqrt(variation), -1, 1)) if variation > 0 else math.nan


@summing_kernel
def _sums(
    flat: np.ndarray,
    offset: np.ndarray,
    unit: float,
    heights: np.ndarray,
    between: np.ndarray,
    place: np.ndarray,
    start: int,
    stop: int,
    joined: np.ndarray,
) -> tuple[float, float, float]:
    """The sums of distances, their squares and their products with heights, for rows against later rows."""
    n, total, squares, products = len(joined), 0.0, 0.0, 0.0
    origin = flat[1]  # any distance will do, so that their common part does not swamp the squares
    for row in range(start, stop):
        merge = 0
        for at in range(place[row] + 1, n):
            merge = max(merge, between[at - 1])
            joined[at] = heights[merge]
        merge = 0
        for at in range(place[row] - 1, -1, -1):
            merge = max(merge, between[at])
            joined[at] = heights[merge]
        for other in range(row + 1, n):
            distance = (flat[np.uint64(offset[row] + other)] - origin) / unit
            total += distance
            squares += distance * distance
            products += distance * joined[np.uint64(place[other])]
    return total, squares, products
