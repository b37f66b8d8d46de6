"""Conceptual clustering: clusters that are short rules over the original columns."""
