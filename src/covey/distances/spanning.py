"""The minimum spanning tree, which single linkage, HDBSCAN and Genie each cut in their own way."""

from dataclasses import dataclass

import numpy as np

from covey.distances.duplicates import distinct_rows
from covey.distances.neighbours import search
from covey.distances.space import Space
from covey.distances.unionfind import linkage_matrix
from covey.text import InputError, say


@dataclass(frozen=True)
class SpanningTree:
    """n - 1 `edges` between rows, by rising `heights` and then rising `lengths`.

    An edge's length is the distance between its ends. Its height is their mutual reachability: the largest of
    the length and the ends' `core` distances.
    """

    edges: np.ndarray
    heights: np.ndarray
    lengths: np.ndarray
    core: np.ndarray

    def linkage(self) -> np.ndarray:
        """The single-linkage hierarchy, as a SciPy linkage matrix."""
        return linkage_matrix(self.edges, self.heights)


def spanning_tree(
    space: Space, min_samples: int = 1, n_jobs: int | None = None, *, alpha: float = 1.0
) -> SpanningTree:
    """The exact minimum spanning tree of a space's rows, in linear memory.

    A row's core distance reaches its `min_samples`-th nearest row, the first being itself, so 1 gives the
    plain tree. Lengths are divided by `alpha`. Among edges of equal height the shorter is preferred, so the
    tree depends on row order only where distances themselves are equal.

    >>> tree = spanning_tree(Space([[0], [5], [1]]))
    >>> tree.edges, tree.heights
    (array([[0, 2], [2, 1]]), array([1., 4.]))
    """
    if min_samples > space.n:
        raise InputError(say("param.beyond_rows", name="min_samples", value=min_samples, rows=space.n))
    distinct = distinct_rows(space)
    edges, lengths, core = search(distinct.space, n_jobs).span(min_samples, distinct.counts, alpha)
    if distinct.space.n < space.n:
        (edges, lengths), core = distinct.with_copies(edges, lengths), core[distinct.group]
    order, lengths = _sort(lengths / alpha)
    heights = lengths
    if min_samples > 1:
        by_height, heights = _sort(
            np.maximum(lengths, np.maximum(core[edges[:, 0]], core[edges[:, 1]])[order])
        )
        order, lengths = order[by_height], lengths[by_height]
    return SpanningTree(edges.take(order, axis=0), heights, lengths, core)


def _sort(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The stable order of values that are not negative, and the values in it. It beats NumPy's argsort.

    NumPy sorts plain integers with vector instructions, so each index rides in its value's last bits. That
    leaves the order all but right, which is the stable sort's best case.
    """
    index_mask = (1 << len(values).bit_length()) - 1
    keys = values.view(np.int64) & ~index_mask | np.arange(len(values))
    keys.sort()
    order = keys & index_mask
    nearly = values[order]
    rest = np.argsort(nearly, kind="stable")
    return order[rest], nearly[rest]
