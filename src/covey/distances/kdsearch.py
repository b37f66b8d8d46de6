"""Searching the kd-tree for a whole tile of queries at once, one query a lane.

The queries of a tile lie close together, so they need nearly the same nodes. One walk serves them all, and
one vector tells which of them a node can still interest.

Distances here are *reduced*: the Euclidean one lacks its root. A box's distance is rounded just as a row's
is, so it is never more than the distance to any row inside.
"""

from typing import Any

import numpy as np

from covey.distances.kdtree import LEAF, MAX_DEPTH, KDTree
from covey.engine.jit import kernel, lean
from covey.engine.simd import bits, first_bit, fma, load, maximum, minimum, splat, store, where

LANES = np.arange(LEAF)


@lean
def _fold(norm: float, gaps: Any, result: Any) -> Any:
    """Add a column's gaps to Manhattan distances (`norm` 1) or maximum distances (`norm` infinity)."""
    return result + abs(gaps) if norm == 1 else maximum(abs(gaps), result)


@lean
def _box_gaps(tree: KDTree, node: int, queries: np.ndarray, tile: int, column: int) -> Any:
    values = load(queries, (tile, column, 0), LEAF)
    return values - minimum(maximum(values, tree.lower[node, column]), tree.upper[node, column])


@lean
def box_distances(tree: KDTree, norm: float, node: int, queries: np.ndarray, tile: int) -> Any:
    """From each query of a tile to a node's box."""
    node, tile, result = np.uint64(node), np.uint64(tile), splat(0.0, LEAF)
    if norm == 2:
        for column in range(np.uint64(queries.shape[1])):
            gaps = _box_gaps(tree, node, queries, tile, column)
            result = fma(gaps, gaps, result)
    else:
        for column in range(np.uint64(queries.shape[1])):
            result = _fold(norm, _box_gaps(tree, node, queries, tile, column), result)
    return result


@lean
def tile_distances(norm: float, tiles: np.ndarray, tile: int, others: np.ndarray, position: int) -> Any:
    """From each row of a tile to the row at one position of `others`."""
    tile, other, lane = np.uint64(tile), np.uint64(position >> 4), np.uint64(position & LEAF - 1)
    result = splat(0.0, LEAF)
    if norm == 2:
        for column in range(np.uint64(tiles.shape[1])):
            gaps = load(tiles, (tile, column, 0), LEAF) - others[other, column, lane]
            result = fma(gaps, gaps, result)
    else:
        for column in range(np.uint64(tiles.shape[1])):
            result = _fold(norm, load(tiles, (tile, column, 0), LEAF) - others[other, column, lane], result)
    return result


@lean
def push_children(
    tree: KDTree, node: int, queries: np.ndarray, tile: int, stack: np.ndarray, top: int
) -> int:
    """Stack a node's children, so that the one on the tile's side comes off first. Returns the new top."""
    left, right, axis = node + 1, tree.right[node], tree.axis[node]
    near = right if queries[tile, axis, 0] > tree.upper[left, axis] else left
    stack[top], stack[top + 1] = left + right - near, near
    return top + 2


@kernel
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
    found there on entry count. If the queries are the tree's own rows from position `own_start` on, they do not
    find themselves; other queries pass -1.
    """
    stack = np.empty(MAX_DEPTH, np.int64)
    k = distances.shape[1]
    for tile in range(len(queries)):
        bound = load(distances, (tile, k - 1, 0), LEAF)
        stack[0], top = 0, 1
        while top:
            top -= 1
            node = stack[top]
            lanes = bits(box_distances(tree, norm, node, queries, tile) < bound)
            if not lanes:
                continue
            if tree.right[node]:
                top = push_children(tree, node, queries, tile, stack, top)
                continue
            start, useful = tree.start[node], 0
            while lanes:
                lane = first_bit(lanes)
                lanes &= lanes - 1
                found = tile_distances(norm, tree.tiles, start // LEAF, queries, tile * LEAF + lane)
                useful |= bits(found < distances[tile, k - 1, lane])
            while useful:
                position = start + first_bit(useful)
                useful &= useful - 1
                found = tile_distances(norm, queries, tile, tree.tiles, position)
                if own_start >= 0:
                    found = where(load(LANES, 0, LEAF) == position - own_start - tile * LEAF, np.inf, found)
                bound = _insert(distances, positions, tile, found, position)


@lean
def _insert(distances: np.ndarray, positions: np.ndarray, tile: int, found: Any, position: int) -> Any:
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
