"""Evidence that a partition's boundaries run through gaps in the data, whatever shape the clusters have."""

from covey.selection.gaps.terrain import Gaps, Terrain, least_share

__all__ = ["Gaps", "Terrain", "least_share"]
