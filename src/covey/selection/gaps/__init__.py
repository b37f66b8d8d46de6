"""Evidence that a partition's boundaries run through gaps in the data, whatever shape the clusters have."""

from covey.selection.gaps.boundaries import Gaps, GapTests

__all__ = ["GapTests", "Gaps"]
