"""Genie's and Lumbermark's cuts of a spanning tree."""

from covey.cluster.genie.cuts import genie_cuts, lumbermark_cuts

__all__ = ["genie_cuts", "lumbermark_cuts"]
