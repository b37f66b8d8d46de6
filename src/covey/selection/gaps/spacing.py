"""The spacing test: is the step from one cluster to the other much longer than any that holds either together?

A ball holds few rows of a thin curve, so counts cannot show the gap between two arms of a spiral. Steps can.
"""

import numpy as np

from covey.cluster.hierarchical.cuts import leaf_spans
from covey.distances.space import Space
from covey.distances.spanning import spanning_tree
from covey.selection.constants import FEW_STEPS_CHANCE, SPACING_CHANCE, SPACING_DEPTH, SPACING_ERROR


class Spacings:
    """The rows in the order of their single-linkage dendrogram, and the `heights` at which neighbours join.

    The smaller branch always comes first, so a cluster's stragglers lie at its ends.
    """

    def __init__(self, space: Space) -> None:
        tree = spanning_tree(space).linkage()
        children = tree[:, :2].astype(np.int64)
        sizes = np.r_[np.ones(space.n), tree[:, 3]][children]
        children = np.where(sizes[:, :1] > sizes[:, 1:], children[:, ::-1], children)
        first = leaf_spans(children)[0]
        self.leaves, self.heights = np.argsort(first[: space.n]), np.zeros(space.n)
        self.heights[first[children[:, 1]] - 1] = tree[:, 2] + 1e-100

    def test(self, labels: np.ndarray, sizes: np.ndarray, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The strength and the depth of the gap between each pair of clusters."""
        places = np.argsort(labels[self.leaves], kind="stable")
        deciles = places[(np.cumsum(sizes) - sizes)[:, None] + np.outer(sizes - 1, [1, 5, 9]) // 10]
        within, between = self._longest(deciles[:, ::2]), self._longest(np.sort(deciles[pairs, 1]))
        excess = np.log(between) - np.log(within[pairs].max(axis=1) + 1e-100)
        # The longest of a few steps varies more than the longest of many.
        chance = SPACING_CHANCE + FEW_STEPS_CHANCE / np.sqrt(sizes[pairs].min(axis=1))
        return (excess - chance) / SPACING_ERROR, 1 - np.exp(-SPACING_DEPTH * excess.clip(0))

    def _longest(self, spans: np.ndarray) -> np.ndarray:
        return np.maximum.reduceat(self.heights, spans.ravel())[::2]
