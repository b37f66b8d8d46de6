"""Spectral clustering as plain functions: a graph's embedding, and labels from it."""

from covey.cluster.spectral.embedding import embed, regularised_embedding
from covey.cluster.spectral.labels import spectral_labels

__all__ = ["embed", "regularised_embedding", "spectral_labels"]
