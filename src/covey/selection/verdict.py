"""The verdict on a partition of a table that has groups."""

import numpy as np

from covey.selection.constants import CLEAR_DEPTH, GAP_BAR
from covey.selection.gaps import Gaps


def are_real(gaps: Gaps) -> bool:
    """Whether a partition's gaps alone show that the table has groups."""
    return gaps.net > 0 and gaps.strength > GAP_BAR


def are_apart(gaps: Gaps, sizes: np.ndarray) -> bool:
    """Whether the gaps are real, and deep around the average row's cluster."""
    return bool(are_real(gaps) and np.average(gaps.depths, weights=sizes) >= CLEAR_DEPTH)
