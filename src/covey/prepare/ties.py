"""Undo rounding, whose empty stretches between tied values would pass for gaps between clusters."""

import numpy as np

_FEW_VALUES = 12  # a column with no more is a scale, on which every value is a step
_RARER = 8  # a value this many times rarer than another is not on the same grid


def within_step(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Offsets that spread each tied value evenly, halfway to the next values that are about as common.

    That undoes coarse and fine rounding in one column. A heap like none around it, such as the zeros among
    amounts, is spread as far as the median of the other values.
    """
    distinct, position, counts = np.unique(values, return_inverse=True, return_counts=True)
    draws, (below, above) = rng.random(len(values)), np.zeros((2, len(distinct)))
    if len(distinct) < 2:
        return 0 * draws
    needed = np.where(counts > 1, -(-counts // _RARER) if len(distinct) > _FEW_VALUES else 1, 0)
    for least in np.unique(needed[needed > 0]):
        grid, own = distinct[counts >= least], needed == least
        if len(grid) > 1:
            at, halves = grid.searchsorted(distinct[own]), np.pad(np.diff(grid) / 2, 1, "edge")
            below[own], above[own] = halves[at], halves[at + 1]
    top = counts.argmax()
    for at, rival in ((0, counts[1]), (-1, counts[-2]), (top, np.delete(counts, top).max())):
        if rival < needed[at]:
            reach = np.median(values[values != distinct[at]]) - distinct[at]
            below[at], above[at] = max(-reach, 0), max(reach, 0)
    return draws * (below + above)[position] - below[position]
