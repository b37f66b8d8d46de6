"""The Leiden method, as plain functions."""

from covey.cluster.leiden.communities import communities, leiden

__all__ = ["communities", "leiden"]
