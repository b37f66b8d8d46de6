"""Overlapping k-means: the fitted state, and a plain function that fits it."""

from covey.cluster.overlapping.okm import OverlappingCentres, fit_overlapping

__all__ = ["OverlappingCentres", "fit_overlapping"]
