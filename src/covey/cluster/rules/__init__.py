"""Conceptual clustering: clusters that are short rules over the original columns."""

from covey.cluster.rules.estimator import RuleClustering

__all__ = ["RuleClustering"]
