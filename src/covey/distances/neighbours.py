"""The questions that methods ask about neighbours, and the one choice of how to answer them."""

from typing import Protocol

import numpy as np

from covey.distances.indexed import NORMS, GlobeSearch, TreeSearch
from covey.distances.space import Space
from covey.distances.stream import StreamSearch
from covey.text import InputError, say

# Distances this close are taken as equal, so that rounding in another unit breaks no tie.
ROUNDING = 1 + 1e-11

_FEW_PAIRS = 600**2  # measuring them all takes about a millisecond, and needs little compiling
_FEW_ROWS = 64


class NeighbourSearch(Protocol):
    """Exact answers about the rows of a space, in linear memory. A row stands for its `counts` copies."""

    def nearest(self, k: int, queries: Space | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The distances and indices of the `k` rows nearest to each query, or to each row besides itself."""

    def core(self, rank: int, counts: np.ndarray) -> np.ndarray:
        """Each row's distance to its `rank`-th nearest row, the first being itself."""

    def regions(self, radius: float, weight: np.ndarray, enough: float) -> tuple[np.ndarray, np.ndarray]:
        """Which rows are dense, and a number below n for each row's region, or -1.

        A row is dense if it has some weight, and `enough` lies within `radius`. Dense rows within `radius`
        share a region. Another row belongs to that of the nearest dense row within `radius`.
        """

    def components(self, radii: np.ndarray) -> np.ndarray:
        """A number below n for each row's component, if rows within each other's radius are linked."""

    def span(self, rank: int, counts: np.ndarray, alpha: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A minimum spanning tree's edges, their lengths, and the `core` distances.

        An edge weighs its length or `alpha` times an end's core distance, whichever is largest.
        """


def search(space: Space, n_jobs: int | None = None, queries: Space | None = None) -> NeighbourSearch:
    """The kd-tree if the metric is a norm and there are enough rows (and `queries`) to repay it."""
    if space.is_graph and queries is None:
        from covey.distances.sparse import GraphSearch

        return GraphSearch(space, n_jobs)
    asking, on_globe = queries or space, space.metric.name == "haversine"
    few = space.n * asking.n <= _FEW_PAIRS or min(space.n, asking.n) <= _FEW_ROWS
    if few or not (on_globe or space.metric.name in NORMS) or space.has_missing or asking.has_missing:
        return StreamSearch(space, n_jobs)
    return (GlobeSearch if on_globe else TreeSearch)(space, n_jobs)


def nearest_neighbours(
    space: Space, k: int, queries: Space | None = None, n_jobs: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The distances and indices of the `k` rows of `space` nearest to each of `queries`, nearest first.

    Without `queries` the space's own rows ask, and do not find themselves.

    >>> nearest_neighbours(Space([[0], [1], [5]]), 1)
    (array([[1.], [1.], [4.]]), array([[1], [0], [1]]))
    """
    if not 1 <= k <= space.n - (queries is None):
        raise InputError(say("param.neighbours", k=k, rows=space.n))
    return search(space, n_jobs, queries).nearest(k, queries)
