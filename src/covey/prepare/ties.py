"""Undo rounding, whose empty stretches between tied values would pass for gaps between clusters."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

_LARGEST_STEP = 3  # a step this many times wider than those around it is a real gap, not rounding


def within_step(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Offsets that spread each value evenly as far as halfway to its neighbours on the rounding grid."""
    distinct, position, counts = np.unique(values, return_inverse=True, return_counts=True)
    draws = rng.random(len(values))
    if len(distinct) < 2:
        return 0 * draws
    steps = np.diff(distinct)
    usual = np.sort(sliding_window_view(np.pad(steps, 2, "reflect"), 5))[:, 2]
    half = np.pad(np.minimum(steps, _LARGEST_STEP * usual) / 2, 1, "edge")
    below, above = half[position], half[position + 1]
    return (draws * (below + above) - below) * (counts[position] > 1)
