"""Agglomerative clustering: building the tree, and cutting it."""

from covey.cluster.hierarchical.build import link_space, linkage
from covey.cluster.hierarchical.cuts import cut_tree, leaf_order
from covey.cluster.hierarchical.methods import METHODS

__all__ = ["METHODS", "cut_tree", "leaf_order", "link_space", "linkage"]
