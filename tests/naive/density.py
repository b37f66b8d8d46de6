"""Spanning trees and density clustering, straight from their definitions, on a full distance matrix."""

from itertools import combinations

import numpy as np
from scipy.sparse.csgraph import connected_components


def components(linked):
    return connected_components(linked, directed=False)[1]


def same_partition(a, b):
    """Whether two labellings have the same clusters and the same noise."""
    a, b = np.asarray(a), np.asarray(b)
    return np.array_equal(a < 0, b < 0) and len(set(zip(a, b, strict=True))) == len(set(a)) == len(set(b))


def core_distances(D, min_samples):
    return np.sort(D, axis=1)[:, min_samples - 1]


def reachability(D, min_samples):
    core = core_distances(D, min_samples)
    return np.maximum(D, np.maximum.outer(core, core))


def kruskal(D, min_samples=1):
    """The tree's edges as (height, length, i, j), with equal heights settled by length."""
    i, j = np.triu_indices(len(D), 1)
    heights, lengths, label, edges = reachability(D, min_samples)[i, j], D[i, j], np.arange(len(D)), []
    for at in np.lexsort([lengths, heights]):
        if label[i[at]] != label[j[at]]:
            label[label == label[i[at]]] = label[j[at]]
            edges.append((heights[at], lengths[at], i[at], j[at]))
            if len(edges) == len(D) - 1:
                break
    return edges


def dbscan(D, eps, min_samples):
    core = (eps >= D).sum(axis=1) >= min_samples
    label = components((eps >= D) & np.outer(core, core))
    to_core = np.where(core, D, np.inf)
    return np.where(to_core.min(axis=1) <= eps, label[to_core.argmin(axis=1)], -1), core


def hdbscan(D, min_cluster_size, min_samples):
    """Labels and GLOSH scores, by lowering the level through every height of the tree in turn."""
    R = reachability(D, min_samples)
    levels = sorted({edge[0] for edge in kruskal(D, min_samples)}, reverse=True)
    scores = np.zeros(len(D))

    def follow(members, birth):
        """The best total stability within a cluster, the clusters that give it, and its lowest level."""
        alive, stability, exits, below = members, 0.0, {}, []
        for level in (level for level in levels if level < birth):
            label = components(R[np.ix_(alive, alive)] < level)
            large = [alive[label == part] for part in np.flatnonzero(np.bincount(label) >= min_cluster_size)]
            staying = large[0] if len(large) == 1 else []
            stability += (len(alive) - len(staying)) * (1 / level - 1 / birth)
            exits |= dict.fromkeys(set(alive).difference(*large), level)
            if len(large) != 1:
                below = [follow(part, level) for part in large]
                break
            alive = staying
        lowest = min([level, *(part[2] for part in below)])
        scores[list(exits)] = 1 - lowest / np.array(list(exits.values()))
        if birth < np.inf and stability >= sum(part[0] for part in below):
            return stability, [members], lowest
        return sum(part[0] for part in below), [found for part in below for found in part[1]], lowest

    labels = np.full(len(D), -1)
    for number, members in enumerate(follow(np.arange(len(D)), np.inf)[1]):
        labels[members] = number
    return labels, scores


def genie(D, k, threshold):
    label, unused = np.arange(len(D)), [edge[2:] for edge in kruskal(D)]
    while len(unused) >= k:
        size = np.bincount(label)
        sizes = size[size > 0]
        gini = np.abs(sizes[:, None] - sizes).sum() / 2 / ((len(sizes) - 1) * len(D))
        i, j = next(e for e in unused if gini <= threshold or size[label[list(e)]].min() == sizes.min())
        unused.remove((i, j))
        label[label == label[i]] = label[j]
    return label


def lumbermark(D, k, factor, min_size, min_samples):
    edges = [edge[2:] for edge in kruskal(D, min_samples)]
    linked = np.zeros(D.shape, bool)
    linked[tuple(np.transpose(edges))] = True
    counted = (linked | linked.T).sum(axis=1) > (min_samples > 1)
    for clusters in range(2, k + 1):
        least = max(int(factor * counted.sum() / clusters), min_size)
        for i, j in reversed([edge for edge in edges if linked[edge]]):
            linked[i, j] = False
            label = components(linked)
            if min(counted[label == label[i]].sum(), counted[label == label[j]].sum()) >= least:
                break
            linked[i, j] = True
    return components(linked)


def neighbour_graph(D, k, min_shared=0):
    lists = [set(row[1 : k + 1]) for row in np.argsort(D, axis=1)]
    linked = np.zeros(D.shape, bool)
    for i, j in combinations(range(len(D)), 2):
        linked[i, j] = i in lists[j] and j in lists[i] and len(lists[i] & lists[j]) >= min_shared
    return components(linked)
