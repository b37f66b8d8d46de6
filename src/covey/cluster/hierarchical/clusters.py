"""Clusters of Euclidean rows, each standing as one centre in a kd-tree that follows their merges."""

from typing import NamedTuple

import numpy as np

from covey.cluster.hierarchical.members import Members, join_members
from covey.cluster.hierarchical.methods import COMPLETE, WARD, ease, share
from covey.distances.kdtree import LEAF, build_tree
from covey.engine.jit import lean
from covey.engine.simd import highest, load
from covey.engine.strips import aligned

# A cluster's record. Its cost of merging with another is the square of the merge's height.
CLUSTER = np.dtype(
    [
        ("row", np.int64),  # one of its rows
        ("size", np.int64),  # 0 once it has merged into another
        ("neighbour", np.int64),  # the position of the cheapest partner that its last search found
        ("seen", np.int64),  # that partner's size then, which tells whether it has merged since
    ]
)
UNSEEN = -1


class CentreTree(NamedTuple):
    """The clusters by their position in the tree, padded with empty ones to whole leaves.

    With squared distance s between their centres, merging p and q costs
    ``s / (ease[p] + ease[q]) + spread[p] + spread[q]``: exactly for Ward, centroid and median linkage,
    and at least for the others.
    """

    records: np.ndarray
    cost: np.ndarray  # of merging with the neighbour, and a lower bound once that has merged
    ease: np.ndarray  # 1 / (2 size) for Ward, otherwise 1 / 2; -inf where there is no cluster
    spread: np.ndarray  # for complete linkage, the mean squared distance of the rows from the centre
    born: np.ndarray  # a search passes over clusters born later, which have made their own
    tiles: np.ndarray
    leaves: np.ndarray  # each tile's node
    parent: np.ndarray
    start: np.ndarray
    stop: np.ndarray
    right: np.ndarray
    axis: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    most_ease: np.ndarray  # of any cluster below the node


def single_rows(X: np.ndarray, size: np.ndarray, method: int, n_jobs: int | None) -> CentreTree:
    """Each row as a cluster of `size` copies, which has yet to search for its neighbour."""
    n = len(X)
    records = np.zeros(n, CLUSTER)
    records["row"], records["size"], records["seen"] = np.arange(n), size, UNSEEN
    values = (np.zeros(n), ease(method, size), np.zeros(n), np.zeros(n))
    return _index(X, records, values, np.arange(n), n_jobs)


def reindex(clusters: CentreTree, n_jobs: int | None) -> CentreTree:
    """The clusters that remain in a new tree, with full leaves and tight boxes."""
    remaining = np.flatnonzero(clusters.records["size"])
    centres = clusters.tiles[remaining // LEAF, :, remaining % LEAF]
    return _index(centres, clusters.records, clusters[1:5], remaining, n_jobs)


def _index(
    centres: np.ndarray,
    old_records: np.ndarray,
    old_values: tuple[np.ndarray, ...],
    remaining: np.ndarray,
    n_jobs: int | None,
) -> CentreTree:
    """Build a tree on the `centres` of the `remaining` positions, and put their data in its order."""
    tree = build_tree(centres, n_jobs)
    n, source = len(remaining), remaining[tree.order]
    records, values = np.zeros(len(tree.tiles) * LEAF, CLUSTER), aligned(4, len(tree.tiles) * LEAF)
    records[:n] = old_records.take(source)
    for new, old, padding in zip(values, old_values, (np.inf, -np.inf, 0, 0), strict=True):
        new[:n], new[n:] = old.take(source), padding
    position = np.full(len(old_records), -1)
    position[source] = np.arange(n)
    neighbour = position.take(records["neighbour"])
    records["neighbour"] = np.maximum(neighbour, 0)
    records["seen"][neighbour < 0] = UNSEEN
    inner, leaves = np.flatnonzero(tree.right), np.flatnonzero(tree.right == 0)
    parent = np.zeros(len(tree.right), np.int64)
    parent[inner + 1] = parent[tree.right[inner]] = inner
    # Every other run between these marks is one node's leaves.
    spans = np.column_stack([tree.start, tree.stop]).ravel() + LEAF - 1
    leaf_ease = np.append(values[1].reshape(-1, LEAF).max(axis=1), 0)
    most_ease = np.maximum.reduceat(leaf_ease, spans // LEAF)[::2].copy()
    nodes = (parent, tree.start, tree.stop, tree.right, tree.axis, tree.lower, tree.upper, most_ease)
    return CentreTree._make((records, *values, tree.tiles, leaves, *nodes))


@lean
def knows_neighbour(records: np.ndarray, p: int) -> bool:
    """Whether the last search of the cluster at `p` still holds."""
    return records[records[p].neighbour].size == records[p].seen


@lean
def merge(clusters: CentreTree, members: Members | None, method: int, p: int, q: int) -> int:
    """Merge the clusters at two positions, and return the position of their merger."""
    records, tiles, lower, upper = clusters.records, clusters.tiles, clusters.lower, clusters.upper
    if records[p].size < records[q].size:  # the larger one moves less, so its boxes grow less
        p, q = q, p
    part, squared = share(method, records[q].size, records[p].size), 0.0
    for column in range(tiles.shape[1]):
        step = tiles[q // LEAF, column, q % LEAF] - tiles[p // LEAF, column, p % LEAF]
        value = tiles[p // LEAF, column, p % LEAF] + part * step
        tiles[p // LEAF, column, p % LEAF], squared = value, squared + step * step
        node = clusters.leaves[p // LEAF]
        while value < lower[node, column] or value > upper[node, column]:
            lower[node, column] = min(lower[node, column], value)
            upper[node, column] = max(upper[node, column], value)
            node = clusters.parent[node]
    if members is not None:
        join_members(members, records[p].row, records[q].row, part)
    records[p].size, records[q].size = records[p].size + records[q].size, 0
    records[p].seen = UNSEEN
    clusters.cost[q], clusters.ease[q] = np.inf, -np.inf
    if method == WARD:
        clusters.ease[p] = 0.5 / records[p].size
    elif method == COMPLETE:
        clusters.spread[p] += part * (clusters.spread[q] - clusters.spread[p] + (1 - part) * squared)
    for leaf in (p // LEAF, q // LEAF):
        _refresh_ease(clusters, leaf)
    return p


@lean
def _refresh_ease(clusters: CentreTree, leaf: int) -> None:
    """Update `most_ease` above a leaf, which tightens bounds and shuts searches out of emptied nodes."""
    most_ease, node = clusters.most_ease, clusters.leaves[leaf]
    most = highest(load(clusters.ease, leaf * LEAF, LEAF))
    while most != most_ease[node]:
        most_ease[node] = most
        if node:
            node = clusters.parent[node]
            most = max(most_ease[node + 1], most_ease[clusters.right[node]])
