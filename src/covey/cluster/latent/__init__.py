"""Latent classes: the fitted state, and a plain function that fits it."""

from covey.cluster.latent.em import EM, LatentFit, fit_latent_classes
from covey.cluster.latent.model import KINDS, LatentModel, LatentScores

__all__ = ["EM", "KINDS", "LatentFit", "LatentModel", "LatentScores", "fit_latent_classes"]
