"""Merging only along the edges of a graph.

Two clusters are neighbours if any of their rows are. Ward, centroid and median linkage measure between their
centres. The others know only the edges' lengths, and combine two edges when their ends merge.
"""

import warnings
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import coo_array, triu

from covey.cluster.hierarchical.methods import BY_CENTRES, METHODS, SINGLE, WARD, lance_williams, share
from covey.cluster.inputs import as_array
from covey.distances.neighbours import nearest_neighbours
from covey.distances.space import Space
from covey.distances.unionfind import components, linkage_matrix
from covey.engine.checks import check_choice
from covey.engine.jit import kernel, lean
from covey.engine.memory import require
from covey.engine.progress import Progress
from covey.engine.threads import map_ranges
from covey.text import InputError, Message, say

_STEP_EDGES = 1 << 22


class _Graph(NamedTuple):
    """Clusters go by one of their rows. Edge e is listed twice, as 2e and 2e + 1, once for each of its ends."""

    head: np.ndarray  # by cluster: the first entry of its list, or -1
    following: np.ndarray  # by entry: the next in that list
    target: np.ndarray  # by entry: the cluster at the other end, or -1 once the edge is gone
    cost: np.ndarray  # by edge
    cheapest: np.ndarray  # by cluster: the entry that was cheapest when it last looked
    bounds: np.ndarray  # a tournament of those costs: node i holds the lesser of 2i and 2i + 1
    size: np.ndarray
    centres: np.ndarray  # without columns, unless the method measures between them
    seen: np.ndarray  # by cluster: the entry that leads to it from a merger under way


def link_along(space: Space, connectivity: Any, method: str, n_jobs: int | None) -> tuple[np.ndarray, int]:
    """The linkage matrix, in which heights may fall, and the number of connected parts that the graph had."""
    code, n = METHODS.index(check_choice("linkage", method, METHODS)), space.n
    if code in BY_CENTRES and space.coordinates is None:
        raise InputError(say("dendrogram.not_euclidean", method=method))
    pairs = _pairs(connectivity, n)
    part = np.unique(components(n, pairs), return_inverse=True)[1]
    if (n_parts := int(part.max()) + 1) > 1:
        require(64 * n_parts**2, "memory.parts", parts=n_parts)
        warnings.warn(say("caution.bridged", parts=n_parts), stacklevel=3)
        pairs = np.vstack([pairs, *_bridges(space, part, n_jobs)])
    centres = space.values - space.values[0] if code in BY_CENTRES else np.empty((n, 0))
    cost = np.empty(len(pairs)) if code in BY_CENTRES else _lengths(space, pairs, n_jobs)
    head, cheapest, seen = np.full((3, n), -1)
    following, target = np.empty(pairs.size, np.int64), pairs[:, ::-1].flatten()
    graph = _Graph(head, following, target, cost, cheapest, np.full(2 * n, np.inf), np.ones(n), centres, seen)
    _list_edges(graph, code)
    edges, heights, done = np.empty((n - 1, 2), np.int64), np.empty(n - 1), 0
    with Progress(Message("progress.merging"), n) as progress:
        while done < n - 1:
            if graph.bounds[1] == np.inf:
                raise InputError(say("unfit.huge_distances"))
            progress.reach(done := _merge_cheapest(graph, code, done, edges, heights))
    return linkage_matrix(edges, np.sqrt(heights) if code in BY_CENTRES else heights), n_parts


def _pairs(connectivity: Any, n: int) -> np.ndarray:
    """Each two rows of which either has an entry other than 0 for the other, in order."""
    matrix = as_array(connectivity, accept_sparse=["csr", "csc", "coo"], input_name="connectivity")
    if matrix.shape != (n, n):
        raise InputError(say("dendrogram.connectivity", rows=n, shape=matrix.shape))
    linked = coo_array(matrix != 0).tocsr()
    upper = triu(linked + linked.T, 1, format="csr").tocoo()
    return np.column_stack([upper.row, upper.col]).astype(np.int64)


def _bridges(space: Space, part: np.ndarray, n_jobs: int | None) -> list[np.ndarray]:
    """The closest pair of rows of every two parts."""
    order, ends, bridges = np.argsort(part, kind="stable"), np.cumsum(np.bincount(part)), []
    for number in range(1, len(ends)):
        earlier, own = order[: ends[number - 1]], order[ends[number - 1] : ends[number]]
        distance, nearest = nearest_neighbours(space.take(own), 1, space.take(earlier), n_jobs)
        closest = np.lexsort((distance[:, 0], part[earlier]))[np.append(0, ends[: number - 1])]
        bridges.append(np.column_stack([earlier[closest], own[nearest[closest, 0]]]))
    return bridges


def _lengths(space: Space, pairs: np.ndarray, n_jobs: int | None) -> np.ndarray:
    """The distance of each pair. Runs of pairs share their first rows, so small blocks waste little."""

    def measure(start: int, stop: int) -> np.ndarray:
        rows, position = np.unique(pairs[start:stop, 0], return_inverse=True)
        return space.block(rows, pairs[start:stop, 1])[position, np.arange(stop - start)]

    size = 1 if space.metric.function else 256
    return np.concatenate([[], *map_ranges(measure, len(pairs), size, n_jobs, Message("progress.distances"))])


@kernel
def _list_edges(graph: _Graph, method: int) -> None:
    for entry in range(len(graph.target)):
        owner = graph.target[entry ^ 1]
        graph.following[entry], graph.head[owner] = graph.head[owner], entry
        if graph.centres.shape[1] and entry & 1:
            graph.cost[entry >> 1] = _between_centres(graph, method, owner, graph.target[entry])
    for cluster in range(len(graph.head)):
        _look(graph, cluster)


@kernel
def _merge_cheapest(graph: _Graph, method: int, done: int, edges: np.ndarray, heights: np.ndarray) -> int:
    """Merge along the cheapest edge for a while, and return the number of merges so far.

    An edge's cost changes only when one of its ends merges, and that end then looks again. So no edge is
    cheaper than the least of the `bounds`.
    """
    n, bounds, effort = len(graph.head), graph.bounds, 0
    while done < n - 1 and effort < _STEP_EDGES and bounds[1] < np.inf:
        node = 1
        while node < n:
            node = 2 * node + (bounds[2 * node] != bounds[node])
        a, entry = node - n, graph.cheapest[node - n]
        b = graph.target[entry]
        if b >= 0 and graph.cost[entry >> 1] == bounds[1]:
            edges[done, 0], edges[done, 1], heights[done] = a, b, bounds[1]
            graph.target[entry] = graph.target[entry ^ 1] = -1
            a, b = (a, b) if graph.size[a] >= graph.size[b] else (b, a)
            _merge(graph, method, a, b)
            _look(graph, b)
            done += 1
        effort += _look(graph, a)
    return done


@lean
def _merge(graph: _Graph, method: int, a: int, b: int) -> None:
    """Give the edges of `b` to `a`. Two that lead to the same cluster become one."""
    head, following, target, cost, _, _, size, centres, seen = graph
    entry = head[a]
    while entry >= 0:
        if target[entry] >= 0:
            seen[target[entry]] = entry
        entry = following[entry]
    while head[b] >= 0:
        entry = head[b]
        head[b], other = following[entry], target[entry]
        if other < 0:
            continue
        twin = seen[other]
        if twin >= 0 and target[twin] == other and target[twin ^ 1] == a:
            from_a, from_b = cost[twin >> 1], cost[entry >> 1]
            combined = lance_williams(method, from_a, from_b, 0.0, size[a], size[b], size[other])
            cost[twin >> 1] = min(from_a, from_b) if method == SINGLE else combined
            target[entry] = target[entry ^ 1] = -1
        else:
            target[entry ^ 1], following[entry], head[a] = a, head[a], entry
    part = share(method, size[b], size[a])
    size[a] += size[b]
    for j in range(centres.shape[1]):
        centres[a, j] += part * (centres[b, j] - centres[a, j])
    entry = head[a] if centres.shape[1] else -1
    while entry >= 0:
        if target[entry] >= 0:
            cost[entry >> 1] = _between_centres(graph, method, a, target[entry])
        entry = following[entry]


@lean
def _between_centres(graph: _Graph, method: int, a: int, b: int) -> float:
    """The square of the height at which two clusters would merge."""
    centres, size, squared = graph.centres, graph.size, 0.0
    for j in range(centres.shape[1]):
        squared += (centres[a, j] - centres[b, j]) ** 2
    return squared * (2 * size[a] * size[b] / (size[a] + size[b]) if method == WARD else 1.0)


@lean
def _look(graph: _Graph, cluster: int) -> int:
    """Find a cluster's cheapest edge, and drop those that are gone from its list. Returns the list's length."""
    head, following, target, cost, cheapest, bounds, _, _, _ = graph
    entry, least, length = head[cluster], np.inf, 1
    head[cluster] = -1
    while entry >= 0:
        coming = following[entry]
        if target[entry] >= 0:
            following[entry], head[cluster] = head[cluster], entry
            if cost[entry >> 1] < least:
                cheapest[cluster], least = entry, cost[entry >> 1]
        entry, length = coming, length + 1
    node = len(head) + cluster
    bounds[node] = least
    while node > 1:
        node >>= 1
        bounds[node] = min(bounds[2 * node], bounds[2 * node + 1])
    return length
