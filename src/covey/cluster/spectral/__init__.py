"""Spectral clustering as plain functions: a graph's embedding, and labels from it."""

from covey.cluster.spectral.embedding import embed, spectral_embedding
from covey.cluster.spectral.labels import spectral_labels

__all__ = ["embed", "spectral_embedding", "spectral_labels"]
