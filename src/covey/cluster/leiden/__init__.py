"""The Leiden method, as plain functions."""

from covey.cluster.leiden.communities import communities, leiden, merge_communities

__all__ = ["communities", "leiden", "merge_communities"]
