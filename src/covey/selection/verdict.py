"""The verdict on a partition of a table that has groups."""

import numpy as np

from covey.selection.constants import CLEAR_DEPTH, GAP_BAR
from covey.selection.gaps import Gaps
from covey.selection.results import RECOVERED


def are_real(gaps: Gaps) -> bool:
    """Whether a partition's gaps alone show that the table has groups."""
    return gaps.net > 0 and gaps.strength > GAP_BAR


def are_clear(gaps: Gaps, sizes: np.ndarray, stability: np.ndarray) -> bool:
    """Whether the average row's cluster is separated from the others, and comes back on resampling."""
    deep, stable = np.average(gaps.depths, weights=sizes), np.average(stability, weights=sizes)
    return bool(are_real(gaps) and deep >= CLEAR_DEPTH and stable >= RECOVERED)
