"""Boruvka's minimum spanning tree on the kd-tree: each round, every component takes its lightest way out.

An edge weighs its mutual reachability: the largest of its length and its ends' core distances. Equal weights
are common, and the shorter edge wins them. Everything is by position in the tree, in reduced distances.

Most ways out are already in the rows' lists of nearest neighbours. Each row also keeps a *floor* under the
weight of any way out that is not on its list, and searches the tree only if that could win.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from covey.distances.kdsearch import box_distances, measure, push_children
from covey.distances.kdtree import LEAF, MAX_DEPTH, KDTree
from covey.distances.unionfind import find
from covey.engine.jit import kernel, lean
from covey.engine.simd import bits, first_bit, highest, load, lowest, maximum, minimum, store, where

_MIXED = -1


class _Rows(NamedTuple):
    """Per position. The last three hold what a search found."""

    core: np.ndarray
    floor: np.ndarray
    component: np.ndarray
    spent: np.ndarray  # how many of the listed neighbours are known to be in the same component
    listed_lengths: np.ndarray
    listed: np.ndarray
    weight: np.ndarray
    length: np.ndarray
    target: np.ndarray


class _Exits(NamedTuple):
    """Per component, the lightest way out so far."""

    weight: np.ndarray
    length: np.ndarray
    source: np.ndarray
    target: np.ndarray
    bound: np.ndarray  # the lightest weight that any thread has seen: it prunes, but never breaks a tie


def boruvka(
    tree: KDTree,
    norm: float,
    core: np.ndarray,
    listed_lengths: np.ndarray,
    listed: np.ndarray,
    map_tiles: Callable[[Callable[[int, int], None]], None],
) -> tuple[np.ndarray, np.ndarray]:
    """The edges and their lengths, given core distances and lists of nearest neighbours by tile."""
    n, padded = len(tree.order), core.size
    floor = np.maximum(core, listed_lengths[:, -1]).ravel()
    floor[n:] = np.inf
    component = np.minimum(np.arange(padded, dtype=np.int32), n - 1)
    found = np.empty(padded), np.empty(padded), np.full(padded, -1, np.int32)
    rows = _Rows(core.ravel(), floor, component, np.zeros(n, np.uint8), listed_lengths, listed, *found)
    exits = _Exits(np.empty(n), np.empty(n), np.empty(n, np.int32), np.empty(n, np.int32), np.empty(n))
    owner, least_core = np.empty(len(tree.start), np.int32), np.empty(len(tree.start))
    edges, lengths = np.empty((n - 1, 2), np.int64), np.empty(n - 1)
    sizes = np.ones(n, np.int32)
    while (count := len(sizes)) > 1:
        exits.weight[:count] = np.inf
        _offer_listed(rows, exits)
        # The largest component has the dearest search, and the others will find it.
        exits.weight[sizes.argmax()] = -1.0
        exits.bound[:count] = exits.weight[:count]
        _summarise_nodes(tree, rows, owner, least_core)
        map_tiles(lambda first, last: _search(tree, norm, rows, exits, owner, least_core, first, last))
        _offer_found(rows, exits)
        parent, number = np.arange(count), np.empty(count, np.int32)
        sizes = sizes[
            : _merge(component, exits, sizes, parent, number, edges[n - count :], lengths[n - count :])
        ]
    return edges, lengths


@lean
def _offer(exits: _Exits, component: int, weight: float, length: float, source: int, target: int) -> None:
    if weight < exits.weight[component] or (
        weight == exits.weight[component] and length < exits.length[component]
    ):
        exits.weight[component], exits.length[component] = weight, length
        exits.source[component], exits.target[component] = source, target


@kernel
def _offer_listed(rows: _Rows, exits: _Exits) -> None:
    for p in range(len(rows.spent)):
        component = np.uint64(rows.component[p])
        for rank in range(rows.spent[p], rows.listed.shape[1]):
            length = rows.listed_lengths[p // LEAF, rank, p % LEAF]
            if max(length, rows.core[p]) > exits.weight[component]:
                break
            other = np.uint64(rows.listed[p // LEAF, rank, p % LEAF])
            if rows.component[other] != rows.component[p]:
                _offer(exits, component, max(length, rows.core[p], rows.core[other]), length, p, other)
            elif rank == rows.spent[p]:
                rows.spent[p] += 1


@kernel
def _offer_found(rows: _Rows, exits: _Exits) -> None:
    for p in range(len(rows.spent)):
        if rows.target[p] >= 0:
            _offer(exits, rows.component[p], rows.weight[p], rows.length[p], p, rows.target[p])
            rows.target[p] = -1


@kernel
def _summarise_nodes(tree: KDTree, rows: _Rows, owner: np.ndarray, least_core: np.ndarray) -> None:
    """Each node's smallest core distance, and the component that holds all its rows, if one does."""
    for node in range(len(owner) - 1, -1, -1):
        right = tree.right[node]
        if right:
            owner[node] = owner[right] if owner[right] == owner[node + 1] else _MIXED
            least_core[node] = min(least_core[node + 1], least_core[right])
        else:
            components = load(rows.component, tree.start[node], LEAF)
            owner[node] = lowest(components) if lowest(components) == highest(components) else _MIXED
            least_core[node] = lowest(load(rows.core, tree.start[node], LEAF))


@kernel
def _search(
    tree: KDTree,
    norm: float,
    rows: _Rows,
    exits: _Exits,
    owner: np.ndarray,
    least_core: np.ndarray,
    first: int,
    last: int,
) -> None:
    """Look for lighter ways out than the listed ones, from the tiles from `first` up to `last`."""
    stack, bounds, floors = np.empty(MAX_DEPTH, np.int64), np.empty(LEAF), np.empty(LEAF)
    measured = np.empty((LEAF, LEAF))
    for tile in range(first, last):
        at = tile * LEAF
        searching = _choose_searchers(rows, exits, tile, bounds, floors)
        components, cores = load(rows.component, at, LEAF), load(rows.core, at, LEAF)
        stack[0], top = 0, 1 if searching else 0
        while top:
            top -= 1
            node = stack[top]
            outside = components != owner[node]
            if not bits(outside) & searching:
                continue
            lengths = box_distances(tree, norm, node, tree.tiles, tile)
            weights = maximum(maximum(lengths, cores), least_core[node])
            best = load(rows.weight, at, LEAF)
            lighter = (weights < best) | ((weights == best) & (lengths < load(rows.length, at, LEAF)))
            hopeful = lighter & (weights <= load(bounds, 0, LEAF))
            store(floors, 0, minimum(where(outside & ~hopeful, weights, np.inf), load(floors, 0, LEAF)))
            lanes = bits(outside & hopeful) & searching
            if lanes and tree.right[node]:
                top = push_children(tree, node, tree.tiles, tile, stack, top)
                continue
            start = tree.start[node]
            measure(norm, tree.tiles, tile, lanes, tree.tiles, start >> 4, measured)
            while lanes:
                lane = first_bit(lanes)
                lanes &= lanes - 1
                _scan_leaf(rows, exits, at + lane, start, load(measured, (lane, 0), LEAF), bounds, floors)
        while searching:
            lane = first_bit(searching)
            searching &= searching - 1
            rows.floor[at + lane] = max(rows.floor[at + lane], floors[lane])


@lean
def _choose_searchers(rows: _Rows, exits: _Exits, tile: int, bounds: np.ndarray, floors: np.ndarray) -> int:
    """The lanes whose floor leaves them a chance, set up to beat their component's listed way out."""
    searching = 0
    for lane in range(LEAF):
        p = np.uint64(tile * LEAF + lane)
        component = np.uint64(rows.component[p])
        bounds[lane], floors[lane] = exits.bound[component], np.inf
        if rows.floor[p] <= bounds[lane] and p < len(rows.spent):
            rows.weight[p], rows.length[p] = exits.weight[component], exits.length[component]
            if rows.floor[p] < rows.weight[p] or rows.listed_lengths[tile, -1, lane] < rows.length[p]:
                searching |= 1 << lane
    return searching


@lean
def _scan_leaf(
    rows: _Rows, exits: _Exits, p: int, start: int, lengths: Any, bounds: np.ndarray, floors: np.ndarray
) -> None:
    """Try the edges, of these `lengths`, from position `p` to the leaf that begins at `start`."""
    lane, at, component = np.uint64(p & LEAF - 1), np.uint64(p), rows.component[np.uint64(p)]
    weights = maximum(maximum(lengths, rows.core[at]), load(rows.core, start, LEAF))
    weights = where(load(rows.component, start, LEAF) == component, np.inf, weights)
    if not bits(weights <= floors[lane]):
        return
    weight = floors[lane] = lowest(weights)
    if weight <= bounds[lane] and weight < np.inf:
        lengths = where(weights == weight, lengths, np.inf)
        length = lowest(lengths)
        if weight < rows.weight[at] or (weight == rows.weight[at] and length < rows.length[at]):
            rows.weight[at], rows.length[at] = weight, length
            rows.target[at] = start + first_bit(bits(lengths == length))
            exits.bound[component] = min(exits.bound[component], weight)
            fellows = load(rows.component, p & -LEAF, LEAF) == component
            store(bounds, 0, where(fellows, weight, load(bounds, 0, LEAF)))


@kernel
def _merge(
    component: np.ndarray,
    exits: _Exits,
    sizes: np.ndarray,
    parent: np.ndarray,
    number: np.ndarray,
    edges: np.ndarray,
    lengths: np.ndarray,
) -> int:
    """Take every way out that closes no cycle, renumber the components from 0, and count them."""
    taken = 0
    for old in range(len(parent)):
        if exits.weight[old] >= 0:
            a, b = find(parent, old), find(parent, component[exits.target[old]])
            if a != b:
                parent[max(a, b)] = min(a, b)
                edges[taken, 0], edges[taken, 1] = exits.source[old], exits.target[old]
                lengths[taken] = exits.length[old]
                taken += 1
    count = 0
    for old in range(len(parent)):  # a parent always comes before its children
        if parent[old] == old:
            number[old], sizes[count] = count, sizes[old]
            count += 1
        else:
            number[old] = number[parent[old]]
            sizes[number[old]] += sizes[old]
    for p in range(len(component)):
        component[p] = number[component[p]]
    return count
