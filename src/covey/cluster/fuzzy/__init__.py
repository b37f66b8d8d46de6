"""Fuzzy c-means: the fitted state, and a plain function that fits it."""

from covey.cluster.fuzzy.cmeans import FuzzyCentres, fit_fuzzy

__all__ = ["FuzzyCentres", "fit_fuzzy"]
