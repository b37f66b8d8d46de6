"""Finding the cheapest partner of each cluster in a leaf, with one walk of the tree for all of them."""

from typing import NamedTuple

import numpy as np

from covey.cluster.hierarchical.clusters import CentreTree, knows_neighbour
from covey.cluster.hierarchical.members import Members, member_cost
from covey.distances.kdtree import LEAF, MAX_DEPTH
from covey.engine.jit import kernel, lean
from covey.engine.simd import (
    Vector,
    bits,
    count_bits,
    first_bit,
    fma,
    load,
    lowest,
    maximum,
    minimum,
    splat,
    store,
    where,
)
from covey.engine.strips import aligned

_LANE = np.arange(float(LEAF))
_SCANS = 16  # so few scans of a leaf cost less than testing the boxes that might spare them


class Scratch(NamedTuple):
    """One thread's working space."""

    nodes: np.ndarray  # a stack of those still to visit
    pairs: np.ndarray  # a queue of leaves to scan, each as ``leaf * LEAF + lane`` with the lane that asks
    squared: np.ndarray


def new_scratch() -> Scratch:
    """Working space for `search`."""
    return Scratch(np.empty(MAX_DEPTH, np.int64), np.empty(_SCANS + LEAF + 8, np.uint64), aligned(4, LEAF))


@kernel
def search(clusters: CentreTree, members: Members | None, first: int, last: int, scratch: Scratch) -> int:
    """Find a neighbour for each cluster that needs one, from position `first` up to `last`.

    Returns the work done, in units of about a nanosecond.
    """
    records, work = clusters.records, 0
    for leaf in range(first // LEAF, (last - 1) // LEAF + 1):
        wanted = np.int64(0)  # a plain 0 would have `_walk` compiled for that constant too
        for p in range(max(first, leaf * LEAF), min(last, (leaf + 1) * LEAF)):
            if records[p].size and not knows_neighbour(records, p):
                wanted |= 1 << (p % LEAF)
                clusters.cost[p] = np.inf
        if wanted:
            work += _walk(clusters, members, leaf, wanted, scratch)
    return work


@lean
def _walk(clusters: CentreTree, members: Members | None, leaf: int, wanted: int, scratch: Scratch) -> int:
    """Start at the leaf itself, and take in the other child of each of its ancestors in turn."""
    parent, right, stack = clusters.parent, clusters.right, scratch.nodes
    stack[0] = top = clusters.leaves[leaf]
    depth, queued, work = 1, np.int64(0), 0
    while depth or top:
        if depth:
            depth -= 1
            node = stack[depth]
        else:
            node = right[parent[top]] if top == parent[top] + 1 else parent[top] + 1
            top = parent[top]
        hopeful = wanted & _may_gain(clusters, leaf, node)
        work += 2 * clusters.tiles.shape[1]
        first, last = clusters.start[node] // LEAF, (clusters.stop[node] - 1) // LEAF
        if right[node] and count_bits(hopeful) * (last + 1 - first) > _SCANS:
            column, lane = clusters.axis[node], first_bit(hopeful)
            left_first = clusters.tiles[leaf, column, lane] < clusters.lower[right[node], column]
            stack[depth + left_first], stack[depth + 1 - left_first] = node + 1, right[node]
            depth += 2
            continue
        while hopeful:
            for other in range(first, last + 1):
                scratch.pairs[queued] = other * LEAF + first_bit(hopeful)
                queued += 1
            hopeful &= hopeful - 1
        while queued >= 4 or (queued and not depth):
            rest = max(queued - 4, np.int64(0))
            work += _scan(clusters, members, leaf, rest, queued, scratch)
            queued = rest
    return work


@lean
def _may_gain(clusters: CentreTree, leaf: int, node: int) -> int:
    """The lanes of the leaf for which the node's box could hold a cheaper partner."""
    squared = splat(0.0, LEAF)
    for column in range(clusters.tiles.shape[1]):
        centres = load(clusters.tiles, (leaf, column, 0), LEAF)
        delta = centres - minimum(
            maximum(centres, clusters.lower[node, column]), clusters.upper[node, column]
        )
        squared = fma(delta, delta, squared)
    at = leaf * LEAF
    room = maximum(load(clusters.cost, at, LEAF) - load(clusters.spread, at, LEAF), 0.0)
    return bits(squared < room * (load(clusters.ease, at, LEAF) + clusters.most_ease[node]))


@lean
def _scan(
    clusters: CentreTree, members: Members | None, leaf: int, first: int, last: int, scratch: Scratch
) -> int:
    """Measure up to four queued pairs side by side, since each sum must wait for its last term."""
    tiles, pairs = clusters.tiles, scratch.pairs
    a, b = pairs[first], pairs[min(first + 1, last - 1)]
    c, d = pairs[min(first + 2, last - 1)], pairs[last - 1]
    sum_a = sum_b = sum_c = sum_d = splat(0.0, LEAF)
    for column in range(np.uint64(tiles.shape[1])):
        sum_a, sum_b = _add(tiles, leaf, a, column, sum_a), _add(tiles, leaf, b, column, sum_b)
        sum_c, sum_d = _add(tiles, leaf, c, column, sum_c), _add(tiles, leaf, d, column, sum_d)
    store(scratch.squared, (0, 0), sum_a)
    store(scratch.squared, (1, 0), sum_b)
    store(scratch.squared, (2, 0), sum_c)
    store(scratch.squared, (3, 0), sum_d)
    work = 2 * tiles.shape[1]
    for i in range(last - first):
        pair = np.int64(pairs[first + i])
        squared = load(scratch.squared, (i, 0), LEAF)
        work += _offer(clusters, members, leaf * LEAF + pair % LEAF, pair // LEAF * LEAF, squared)
    return work


@lean
def _add(tiles: np.ndarray, leaf: int, pair: int, column: int, squared: Vector) -> Vector:
    """Add one column's term to the squared distances of a queued pair."""
    other, lane = pair // np.uint64(LEAF), pair % np.uint64(LEAF)
    step = load(tiles, (other, column, 0), LEAF) - tiles[np.uint64(leaf), column, lane]
    return fma(step, step, squared)


@lean
def _offer(clusters: CentreTree, members: Members | None, p: int, at: int, squared: Vector) -> int:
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
