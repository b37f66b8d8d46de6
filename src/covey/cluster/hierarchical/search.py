"""Finding the cheapest partner of each cluster in a leaf, with one walk of the tree for all of them."""

import numpy as np

from covey.cluster.hierarchical.clusters import Clusters, knows_neighbour
from covey.cluster.hierarchical.members import Members, member_cost
from covey.distances.kdtree import LEAF
from covey.engine.jit import kernel, lean
from covey.engine.simd import Vector, bits, first_bit, fma, load, lowest, maximum, minimum, splat, where

_LANE = np.arange(float(LEAF))


@kernel
def search(clusters: Clusters, members: Members | None, first: int, last: int, stack: np.ndarray) -> int:
    """Find a neighbour for each cluster that needs one, from position `first` up to `last`.

    A walk starts at their own leaf and takes in the other child of each ancestor in turn.
    Returns the work done, in units of about a nanosecond.
    """
    records, tiles, parent, right = clusters.records, clusters.tiles, clusters.parent, clusters.right
    work = 0
    for leaf in range(first // LEAF, (last - 1) // LEAF + 1):
        wanted = 0
        for p in range(max(first, leaf * LEAF), min(last, (leaf + 1) * LEAF)):
            if records[p].size and not knows_neighbour(records, p):
                wanted |= 1 << (p % LEAF)
                clusters.cost[p] = np.inf
        stack[0] = top = clusters.leaves[leaf]
        depth = 1
        while wanted and (depth or top):
            if depth:
                depth -= 1
                node = stack[depth]
            else:
                node = right[parent[top]] if top == parent[top] + 1 else parent[top] + 1
                top = parent[top]
            hopeful = wanted & _may_gain(clusters, leaf, node)
            work += tiles.shape[1]
            if hopeful and right[node]:
                column, lane = clusters.axis[node], first_bit(hopeful)
                left_first = tiles[leaf, column, lane] < clusters.lower[right[node], column]
                stack[depth + left_first], stack[depth + 1 - left_first] = node + 1, right[node]
                depth += 2
            elif hopeful:
                work += _scan(clusters, members, leaf, hopeful, clusters.start[node] // LEAF)
    return work


@lean
def _may_gain(clusters: Clusters, leaf: int, node: int) -> int:
    """The lanes of the leaf for which the node's box could hold a cheaper partner."""
    squared = splat(0.0, LEAF)
    for column in range(clusters.tiles.shape[1]):
        centres = load(clusters.tiles, (leaf, column, 0), LEAF)
        gap = centres - minimum(maximum(centres, clusters.lower[node, column]), clusters.upper[node, column])
        squared = fma(gap, gap, squared)
    at = leaf * LEAF
    room = maximum(load(clusters.cost, at, LEAF) - load(clusters.spread, at, LEAF), 0.0)
    return bits(squared < room * (load(clusters.ease, at, LEAF) + clusters.most_ease[node]))


@lean
def _scan(clusters: Clusters, members: Members | None, leaf: int, lanes: int, other: int) -> int:
    """Offer the clusters of the `other` leaf to those in the given lanes of `leaf`."""
    tiles, work = clusters.tiles, 0
    while lanes:
        lane = first_bit(lanes)
        lanes &= lanes - 1
        squared = splat(0.0, LEAF)
        for column in range(np.uint64(tiles.shape[1])):
            step = load(tiles, (other, column, 0), LEAF) - tiles[np.uint64(leaf), column, np.uint64(lane)]
            squared = fma(step, step, squared)
        work += tiles.shape[1] + _offer(clusters, members, leaf * LEAF + lane, other * LEAF, squared)
    return work


@lean
def _offer(clusters: Clusters, members: Members | None, p: int, at: int, squared: Vector) -> int:
    """Let the cluster at `p` choose among the leaf that starts `at`, given the squared distances to it."""
    records, cost, work = clusters.records, clusters.cost, 0
    ease = load(clusters.ease, at, LEAF) + clusters.ease[p]
    spread = load(clusters.spread, at, LEAF) + clusters.spread[p]
    cheaper = squared < maximum(cost[p] - spread, 0.0) * ease
    if not bits(cheaper):
        return work
    position = load(_LANE, 0, LEAF) + at
    eligible = cheaper & (position != p) & (load(clusters.born, at, LEAF) <= clusters.born[p])
    bounds = where(eligible, squared / ease + spread, np.inf)
    while lowest(bounds) < cost[p]:
        bound = lowest(bounds)
        # Among equals take the next along, so that they pair off instead of all choosing the first.
        equals = bounds == bound
        q = at + first_bit(bits(equals & (position > p)) or bits(equals))
        bounds = where(position == q, np.inf, bounds)
        if members is not None:
            bound, pairs = member_cost(members, records[p].row, records[q].row, cost[p])
            work += pairs
        if bound < cost[p]:
            cost[p], records[p].neighbour, records[p].seen = bound, q, records[q].size
    return work
