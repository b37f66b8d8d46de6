"""Gaussian mixtures: the estimator, a plain function for repeated fits, and the fitted state."""

from covey.cluster.mixture.em import MixtureFit, fit_mixture, variance_floor
from covey.cluster.mixture.estimator import GaussianMixture
from covey.cluster.mixture.model import Mixture

__all__ = ["GaussianMixture", "Mixture", "MixtureFit", "fit_mixture", "variance_floor"]
