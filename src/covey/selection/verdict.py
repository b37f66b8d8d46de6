"""The verdict on a partition of a table that has groups."""

from covey.selection.constants import CLEAR_DEPTH, GAP_BAR
from covey.selection.gaps import Gaps
from covey.selection.score import Measures


def are_real(gaps: Gaps) -> bool:
    """Whether a partition's gaps alone show that the table has groups."""
    return gaps.net > 0 and gaps.strength > GAP_BAR


def are_apart(measures: Measures) -> bool:
    """Whether the gaps are real and deep."""
    return are_real(measures.gaps) and measures.depth >= CLEAR_DEPTH
