"""Gaussian mixtures: the fitted state, and a plain function that fits it."""

from covey.cluster.mixture.em import MixtureFit, fit_mixture, variance_floor
from covey.cluster.mixture.model import Mixture

__all__ = ["Mixture", "MixtureFit", "fit_mixture", "variance_floor"]
