"""Searching the kd-tree for a whole tile of queries at once, one query a lane.

The queries of a tile lie close together, so they need nearly the same nodes. One walk serves them all, and
one vector tells which of them a node can still interest.

Indices in inner loops are cast to unsigned, which spares Numba's test for negative ones.

Distances here are *reduced*: the Euclidean one lacks its root. A box's distance is rounded just as a row's
is, so it is never more than the distance to any row inside.
"""

from typing import Any

import numpy as np

from covey.distances.kdtree import LEAF, MAX_DEPTH, KDTree, select
from covey.engine.jit import allocating_kernel, lean
from covey.engine.simd import bits, first_bit, fma, load, maximum, minimum, splat, store, where

MIXED = -1  # the owner of a node whose rows are not all in one set
_LANES = np.arange(LEAF)


@lean
def _add(norm: float, deltas: Any, distances: Any) -> Any:
    """Add one column's deltas to reduced distances in the `norm` 2, 1 or infinity."""
    if norm == 2:
        return fma(deltas, deltas, distances)
    return distances + abs(deltas) if norm == 1 else maximum(abs(deltas), distances)


@lean
def box_distances(tree: KDTree, norm: float, node: Any, queries: np.ndarray, tile: Any) -> Any:
    """From each query of a tile to a node's box."""
    node, tile, distances = np.uint64(node), np.uint64(tile), splat(0.0, LEAF)
    for column in range(np.uint64(queries.shape[1])):
        values = load(queries, (tile, column, 0), LEAF)
        inside = minimum(maximum(values, tree.lower[node, column]), tree.upper[node, column])
        distances = _add(norm, values - inside, distances)
    return distances


@lean
def measure(
    norm: float, sources: np.ndarray, source: Any, lanes: int, tiles: np.ndarray, tile: Any, out: np.ndarray
) -> None:
    """For each of the `lanes` of the tile ``sources[source]``, set ``out[lane]`` to its distances to a tile.

    Four lanes go at once, because one running sum would keep the processor waiting.
    """
    source, tile, columns = np.uint64(source), np.uint64(tile), np.uint64(tiles.shape[1])
    while lanes:
        a, lanes = _next_lane(lanes, np.uint64(0))
        b, lanes = _next_lane(lanes, a)
        c, lanes = _next_lane(lanes, a)
        d, lanes = _next_lane(lanes, a)
        to_a = to_b = to_c = to_d = splat(0.0, LEAF)
        for column in range(columns):
            values = load(tiles, (tile, column, 0), LEAF)
            to_a = _add(norm, values - sources[source, column, a], to_a)
            to_b = _add(norm, values - sources[source, column, b], to_b)
            to_c = _add(norm, values - sources[source, column, c], to_c)
            to_d = _add(norm, values - sources[source, column, d], to_d)
        store(out, (a, 0), to_a)
        store(out, (b, 0), to_b)
        store(out, (c, 0), to_c)
        store(out, (d, 0), to_d)


@lean
def _next_lane(lanes: int, otherwise: int) -> tuple[Any, int]:
    return np.uint64(first_bit(lanes)) if lanes else np.uint64(otherwise), lanes & lanes - 1


@lean
def push_children(
    tree: KDTree, node: int, queries: np.ndarray, tile: int, stack: np.ndarray, top: int
) -> int:
    """Stack a node's children, so that the one on the tile's side comes off first. Returns the new top."""
    left, right, axis = node + 1, tree.right[node], tree.axis[node]
    near = right if queries[tile, axis, 0] > tree.upper[left, axis] else left
    stack[top], stack[top + 1] = left + right - near, near
    return top + 2


@lean
def next_leaf(
    tree: KDTree,
    norm: float,
    queries: np.ndarray,
    tile: int,
    bounds: Any,
    stack: np.ndarray,
    top: int,
    out: np.ndarray,
) -> tuple[int, int, int]:
    """Walk on to a leaf that is nearer than the `bounds` of some lanes, and `measure` it for them.

    Returns the leaf's start, those lanes (none if the walk is over), and the stack's new top.
    """
    while top:
        node = stack[top - 1]
        lanes = bits(box_distances(tree, norm, node, queries, tile) < bounds)
        if not lanes:
            top -= 1
        elif tree.right[node]:
            top = push_children(tree, node, queries, tile, stack, top - 1)
        else:
            measure(norm, queries, tile, lanes, tree.tiles, tree.start[node] >> 4, out)
            return tree.start[node], lanes, top - 1
    return 0, 0, 0


@allocating_kernel
def find_nearest(
    tree: KDTree,
    norm: float,
    queries: np.ndarray,
    own_start: int,
    distances: np.ndarray,
    positions: np.ndarray,
) -> None:
    """Fill in the nearest rows, nearest first, of some tiles of queries.

    `distances` and `positions` are indexed by tile, rank and lane. Only rows nearer than the distances
    found there on entry count. If the queries are the tree's own rows from position `own_start` on, they
    do not find themselves; other queries pass -1.
    """
    stack, measured = np.empty(MAX_DEPTH, np.int64), np.empty((LEAF, LEAF))
    k = distances.shape[1]
    for tile in range(len(queries)):
        bound = load(distances, (tile, k - 1, 0), LEAF)
        stack[0], top = 0, np.int64(1)
        while top:
            start, lanes, top = next_leaf(tree, norm, queries, tile, bound, stack, top, measured)
            useful = 0
            while lanes:
                lane = np.uint64(first_bit(lanes))
                lanes &= lanes - 1
                useful |= bits(load(measured, (lane, 0), LEAF) < distances[tile, k - 1, lane])
            measure(norm, tree.tiles, start >> 4, useful, queries, tile, measured)
            while useful:
                lane = first_bit(useful)
                useful &= useful - 1
                position, found = start + lane, load(measured, (lane, 0), LEAF)
                if own_start >= 0:
                    found = where(load(_LANES, 0, LEAF) == position - own_start - tile * LEAF, np.inf, found)
                bound = _insert(distances, positions, tile, found, position)


@lean
def _insert(distances: np.ndarray, positions: np.ndarray, tile: Any, found: Any, position: int) -> Any:
    """Sort one row into every lane's list, without a branch, and return the lists' last distances."""
    tile, moving, moving_position, kept = np.uint64(tile), found, splat(np.int32(position), LEAF), found
    for rank in range(np.uint64(distances.shape[1])):
        held, held_position = load(distances, (tile, rank, 0), LEAF), load(positions, (tile, rank, 0), LEAF)
        yields = found < held
        kept = where(yields, moving, held)
        store(distances, (tile, rank, 0), kept)
        store(positions, (tile, rank, 0), where(yields, moving_position, held_position))
        moving_position = where(yields, held_position, moving_position)
        moving = where(yields, held, found)
    return kept


@allocating_kernel
def find_ranked(
    tree: KDTree, norm: float, rank: int, copies: np.ndarray, result: np.ndarray, first: int, last: int
) -> None:
    """Each position's distance to its row of a high `rank`, counting itself and all `copies`.

    Sorted lists would cost the square of the rank. Instead each lane heaps up what lies within its bound, and
    now and then selects the nearest of the heap, which tightens the bound.
    """
    stack, measured = np.empty(MAX_DEPTH, np.int64), np.empty((LEAF, LEAF))
    heaps, held = np.empty((LEAF, 3 * rank)), np.empty(LEAF, np.int64)
    unused = np.empty(3 * rank, np.int64)
    for tile in range(first, last):
        at = tile * LEAF
        store(result, at, splat(np.inf, LEAF))
        store(held, 0, splat(0, LEAF))
        stack[0], top = 0, np.int64(1)
        while top:
            bounds = load(result, at, LEAF)
            start, lanes, top = next_leaf(tree, norm, tree.tiles, tile, bounds, stack, top, measured)
            while lanes:
                lane = first_bit(lanes)
                lanes &= lanes - 1
                near, count = bits(load(measured, (lane, 0), LEAF) < result[at + lane]), held[lane]
                while near:
                    other = np.uint64(first_bit(near))
                    near &= near - 1
                    for _ in range(min(copies[np.uint64(start) + other], rank)):
                        heaps[np.uint64(lane), np.uint64(count)] = measured[np.uint64(lane), other]
                        count += 1
                    if count >= 2 * rank:
                        result[at + lane], count = _keep_nearest(heaps[lane], unused, count, rank), rank
                held[lane] = count
        for lane in range(min(LEAF, len(tree.order) - at)):
            result[at + lane] = _keep_nearest(heaps[lane], unused, held[lane], rank)


@lean
def _keep_nearest(heap: np.ndarray, unused: np.ndarray, count: int, rank: int) -> float:
    select(heap, unused, 0, count, rank)
    farthest = 0.0
    for at in range(rank):
        farthest = max(farthest, heap[at])
    return farthest
