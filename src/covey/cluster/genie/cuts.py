"""Genie and Lumbermark: two ways to cut a spanning tree into k clusters that are not mere outliers."""

from collections.abc import Sequence

import numpy as np

from covey.cluster.base import number_by_first_row, too_few_distinct
from covey.distances.spanning import SpanningTree
from covey.distances.unionfind import components, find
from covey.engine.jit import kernel, lean
from covey.engine.progress import Progress
from covey.text import Message


def genie_cuts(tree: SpanningTree, ks: Sequence[int], gini_threshold: float = 0.3) -> np.ndarray:
    """Genie's labels, one row of them for each of `ks`. Equal rows are never parted."""
    return nested_labels(genie_merges(tree, max(ks), gini_threshold), ks)


def genie_merges(tree: SpanningTree, k: int, gini_threshold: float) -> np.ndarray:
    """The tree's edges in the order that Genie takes them, if they can be cut into `k` clusters."""
    n = _require_distinct(tree, k)
    equal = tree.lengths == 0
    edges = np.concatenate([tree.edges[equal], tree.edges[~equal]])
    order, sums = np.empty(n - 1, np.int64), np.zeros((n + 1, 2), np.int64)
    sets = np.arange(n), np.ones(n, np.int64), np.zeros(n + 1, np.int64), np.arange(1, n + 1)
    _genie_order(edges, int(equal.sum()), float(gini_threshold), *sets, sums, order)
    return edges.take(order, axis=0)


def lumbermark_cuts(
    tree: SpanningTree, ks: Sequence[int], min_cluster_factor: float = 0.25, min_cluster_size: int = 10
) -> np.ndarray:
    """Lumbermark's labels, one row of them for each of `ks`. Equal rows are never parted.

    The cut that makes k clusters leaves ``min_cluster_factor / k`` of the rows on either side, and at least
    `min_cluster_size`. On a smoothed tree the leaves, which tend to be outliers, do not count.
    """
    n = _require_distinct(tree, max(ks))
    degree = np.bincount(tree.edges.ravel(), minlength=n)
    counted = np.ones(n, np.int64)
    if tree.core.any():
        counted[degree == 1] = 0
        counted[tree.edges[tree.lengths == 0]] = 1
    rooted = np.empty((n - 1, 3), np.int64)
    _root_tree(tree.edges, degree, np.zeros(n, np.int64), rooted)
    removed, allowed, cuts = np.zeros(n - 1, np.bool_), tree.lengths > 0, []
    with Progress(Message("progress.cutting"), max(ks)) as progress:
        for k in range(2, max(ks) + 1):
            least = max(int(min_cluster_factor * counted.sum() / k), min_cluster_size)
            cuts.append(_best_cut(rooted, removed, allowed, counted.copy(), np.empty(n, np.int64), least))
            removed[cuts[-1]] = True
            progress.reach(k)
    return nested_labels(np.concatenate([tree.edges[~removed], tree.edges[cuts[::-1]]]), ks)


def _require_distinct(tree: SpanningTree, k: int) -> int:
    n, distinct = len(tree.core), 1 + int(np.count_nonzero(tree.lengths))
    if distinct < k:
        raise too_few_distinct(k, distinct, n)
    return n


def nested_labels(edges: np.ndarray, ks: Sequence[int]) -> np.ndarray:
    """For each k, the components that all but the last k - 1 edges make."""
    n, most = len(edges) + 1, max(ks)
    finest = number_by_first_row(components(n, edges[: n - most]))
    merged, coarser = np.arange(most), {most: np.arange(most)}
    for k in range(most - 1, min(ks) - 1, -1):
        low, high = sorted(merged[finest[edges[n - k - 1]]])
        merged = coarser[k] = np.where(merged == high, low, merged - (merged > high))
    return np.stack([coarser[k][finest] for k in ks])


@kernel
def _genie_order(
    edges: np.ndarray,
    n_free: int,
    threshold: float,
    parent: np.ndarray,
    size: np.ndarray,
    clusters_of_size: np.ndarray,
    unused: np.ndarray,
    sums: np.ndarray,
    order: np.ndarray,
) -> None:
    """The order in which Genie takes the edges. The first `n_free` are taken whatever the sizes.

    `unused` is a linked list of the edges still to take, counted from 1, with its head at 0.
    """
    n = len(parent)
    _tally(sums, clusters_of_size, np.int64(1), n)
    inequality, smallest, searched = 0, 1, 0  # inequality is the sum of all differences between two sizes
    for step in range(n - 1):
        link = 0
        if step >= n_free and inequality > threshold * (n - step - 1) * n:
            while clusters_of_size[smallest] == 0:
                smallest, searched = smallest + 1, 0
            link = searched  # no edge up to here touches a smallest cluster, nor will it
            while True:
                edge = unused[link] - 1
                if min(size[find(parent, edges[edge, 0])], size[find(parent, edges[edge, 1])]) == smallest:
                    break
                link = unused[link]
            searched = link
        edge = order[step] = unused[link] - 1
        unused[link] = unused[edge + 1]
        if searched == edge + 1:
            searched = 0
        a, b = find(parent, edges[edge, 0]), find(parent, edges[edge, 1])
        if size[a] < size[b]:
            a, b = b, a
        clusters, rows = n - step, n
        for changed, change in ((size[a], -1), (size[b], -1), (size[a] + size[b], 1)):
            inequality += change * _differences(sums, changed, clusters, rows)
            _tally(sums, clusters_of_size, changed, change)
            clusters, rows = clusters + change, rows + change * changed
        parent[b], size[a] = a, size[a] + size[b]


@lean
def _tally(sums: np.ndarray, clusters_of_size: np.ndarray, size: int, change: int) -> None:
    """Count more clusters of a size. `sums` is a Fenwick tree of clusters and their rows, by size."""
    clusters_of_size[size] += change
    at = np.int64(size)
    while at < len(sums):
        sums[at, 0] += change
        sums[at, 1] += change * size
        at += at & -at


@lean
def _differences(sums: np.ndarray, size: int, clusters: int, rows: int) -> int:
    """The sum of the differences between `size` and the size of each of the clusters."""
    at, smaller_clusters, smaller_rows = size, 0, 0
    while at:
        smaller_clusters += sums[at, 0]
        smaller_rows += sums[at, 1]
        at &= at - 1
    return size * (2 * smaller_clusters - clusters) + rows - 2 * smaller_rows


@kernel
def _root_tree(edges: np.ndarray, degree: np.ndarray, incident: np.ndarray, rooted: np.ndarray) -> None:
    """Strip the tree leaf by leaf, which lists (edge, child, parent) with children before their parents."""
    for edge in range(len(edges)):  # the sum of a leaf's edges is its one edge
        incident[edges[edge, 0]] += edge
        incident[edges[edge, 1]] += edge
    step = 0
    for row in range(len(degree)):
        leaf = row
        while leaf <= row and degree[leaf] == 1:
            edge = incident[leaf]
            parent = edges[edge, 0] + edges[edge, 1] - leaf
            rooted[step, 0], rooted[step, 1], rooted[step, 2] = edge, leaf, parent
            degree[leaf], degree[parent], incident[parent] = 0, degree[parent] - 1, incident[parent] - edge
            step, leaf = step + 1, parent


@kernel
def _best_cut(
    rooted: np.ndarray,
    removed: np.ndarray,
    allowed: np.ndarray,
    below: np.ndarray,
    whole: np.ndarray,
    least: int,
) -> int:
    """The highest edge that leaves `least` rows on both sides, or failing that half as many, and so on."""
    for at in range(len(rooted)):
        if not removed[rooted[at, 0]]:
            below[rooted[at, 2]] += below[rooted[at, 1]]
    root = rooted[-1, 2]
    whole[root], best = below[root], -1
    while best < 0:
        for at in range(len(rooted) - 1, -1, -1):
            edge, child, parent = rooted[at, 0], rooted[at, 1], rooted[at, 2]
            whole[child] = below[child] if removed[edge] else whole[parent]
            if (
                min(below[child], whole[child] - below[child]) >= least
                and allowed[edge]
                and not removed[edge]
            ):
                best = max(best, edge)
        least //= 2
    return best
