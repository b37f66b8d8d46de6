"""Boruvka's minimum spanning tree on the kd-tree: each round, every component takes its lightest exit.

An edge weighs its mutual reachability: the largest of its length and its ends' core distances. Equal weights
are common, and the shorter edge wins them. Everything is by position in the tree, in reduced distances.

Most exits are already in the rows' lists of nearest neighbours. Each row also keeps a *floor* under the
weight of any exit that is not on its list, and searches the tree only if that could win.

Threads share one *bound* a component: the lightest exit that any of them has seen. It only rules out what is
strictly heavier, so a late or lost update costs a little time and never changes the tree.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from covey.distances.kdsearch import MIXED, box_distances, measure, push_children
from covey.distances.kdtree import LEAF, MAX_DEPTH, KDTree
from covey.distances.unionfind import find
from covey.engine.jit import allocating_kernel, kernel, lean
from covey.engine.simd import bits, first_bit, highest, load, lowest, maximum, minimum, splat, store, where
from covey.text import InputError, say


class _Rows(NamedTuple):
    """Per position. The last three are its lightest exit, which is out of date if above the bound."""

    core: np.ndarray
    listed_lengths: np.ndarray
    listed: np.ndarray
    component: np.ndarray
    floor: np.ndarray
    weight: np.ndarray
    length: np.ndarray
    target: np.ndarray


def boruvka(
    tree: KDTree,
    norm: float,
    core: np.ndarray,
    listed_lengths: np.ndarray,
    listed: np.ndarray,
    map_tiles: Callable[[Callable[[int, int], None]], None],
) -> tuple[np.ndarray, np.ndarray]:
    """The edges and their lengths, given core distances and lists of nearest neighbours by tile."""
    n = len(tree.order)
    floor, weight = np.maximum(core, listed_lengths[:, -1]).ravel(), np.zeros(core.size)
    component = np.arange(core.size, dtype=np.int32)
    component[n:], floor[n:], weight[n:] = n - 1, np.inf, np.inf
    exits = weight, np.zeros(core.size), np.zeros(core.size, np.int32)
    rows = _Rows(core.ravel(), listed_lengths, listed, component, floor, *exits)
    owner, least_core = np.empty(len(tree.start), np.int32), np.empty(len(tree.start))
    bound, sizes, scratch = np.empty(n), np.ones(n, np.int32), np.empty((2, n), np.int32)
    edges, lengths, count = np.empty((n - 1, 2), np.int32), np.empty(n - 1), n
    while count > 1:
        bound[:count] = np.inf
        bound[sizes[:count].argmax()] = -1  # the largest has the dearest search, and the others will find it
        _summarise_nodes(tree, rows, owner, least_core)
        map_tiles(lambda first, last: _read_lists(rows, bound, first, last))
        map_tiles(lambda first, last: _search(tree, norm, rows, bound, owner, least_core, first, last))
        before, count = (
            count,
            _merge(rows, bound[:count], sizes, *scratch, edges[n - count :], lengths[n - count :]),
        )
        if bound[:before].max() == np.inf:
            raise InputError(say("metric.too_large"))
    return edges, lengths


@kernel
def _summarise_nodes(tree: KDTree, rows: _Rows, owner: np.ndarray, least_core: np.ndarray) -> None:
    """Each node's smallest core distance, and the component that holds all its rows, if one does."""
    for node in range(len(owner) - 1, -1, -1):
        right = tree.right[node]
        if right:
            owner[node] = owner[right] if owner[right] == owner[node + 1] else MIXED
            least_core[node] = min(least_core[node + 1], least_core[right])
        else:
            components = load(rows.component, tree.start[node], LEAF)
            owner[node] = lowest(components) if lowest(components) == highest(components) else MIXED
            least_core[node] = lowest(load(rows.core, tree.start[node], LEAF))


@allocating_kernel
def _read_lists(rows: _Rows, bound: np.ndarray, first: int, last: int) -> None:
    """Find each row's lightest listed exit, unless last round's was already too heavy."""
    bounds, offers = np.empty(LEAF), np.empty(LEAF)
    for tile in range(np.uint64(first), np.uint64(last)):
        at = np.int64(tile) * LEAF
        held = load(rows.weight, at, LEAF)
        reading = (held <= _gather_bounds(rows, bound, at, bounds)) & (held < np.inf)
        if not bits(reading):
            continue
        weight, length = where(reading, np.inf, held), load(rows.length, at, LEAF)
        target, cores = load(rows.target, at, LEAF), load(rows.core, at, LEAF)
        for rank in range(rows.listed.shape[1]):
            lengths = load(rows.listed_lengths, (tile, rank, 0), LEAF)
            if not bits(reading & (lengths < weight)):
                break
            for lane in range(LEAF):
                other = np.uint64(rows.listed[tile, rank, lane])
                core = rows.core[other]
                offers[lane] = (
                    core if rows.component[other] != rows.component[np.uint64(at + lane)] else np.inf
                )
            weights = maximum(maximum(lengths, cores), load(offers, 0, LEAF))
            lighter = reading & (weights < weight)
            weight, length = where(lighter, weights, weight), where(lighter, lengths, length)
            target = where(lighter, load(rows.listed, (tile, rank, 0), LEAF), target)
        store(rows.weight, at, weight)
        store(rows.length, at, length)
        store(rows.target, at, target)
        lanes = bits(weight < load(bounds, 0, LEAF))
        while lanes:
            p = np.uint64(at + first_bit(lanes))
            lanes &= lanes - 1
            component = np.uint64(rows.component[p])
            bound[component] = min(bound[component], rows.weight[p])


@lean
def _gather_bounds(rows: _Rows, bound: np.ndarray, at: int, bounds: np.ndarray) -> Any:
    for lane in range(LEAF):
        bounds[lane] = bound[np.uint64(rows.component[np.uint64(at + lane)])]
    return load(bounds, 0, LEAF)


@allocating_kernel
def _search(
    tree: KDTree,
    norm: float,
    rows: _Rows,
    bound: np.ndarray,
    owner: np.ndarray,
    least_core: np.ndarray,
    first: int,
    last: int,
) -> None:
    """Look for lighter exits than the listed ones, and raise the floors to the lightest thing met."""
    stack, measured = np.empty(MAX_DEPTH, np.int64), np.empty((LEAF, LEAF))
    bounds, floors = np.empty(LEAF), np.empty(LEAF)
    for tile in range(first, last):
        at = tile * LEAF
        floor, nearest_unlisted = (
            load(rows.floor, at, LEAF),
            load(rows.listed_lengths, (tile, rows.listed.shape[1] - 1, 0), LEAF),
        )
        searching = (floor <= _gather_bounds(rows, bound, at, bounds)) & _lighter(
            rows, at, floor, nearest_unlisted
        )
        if not bits(searching):
            continue
        components, cores = load(rows.component, at, LEAF), load(rows.core, at, LEAF)
        store(floors, 0, splat(np.inf, LEAF))
        stack[0], top = 0, 1
        while top:
            top -= 1
            node = stack[top]
            outside = searching & (components != owner[node])
            if not bits(outside):
                continue
            lengths = box_distances(tree, norm, node, tree.tiles, tile)
            weights = maximum(maximum(lengths, cores), least_core[node])
            hopeful = _lighter(rows, at, weights, lengths) & (weights <= load(bounds, 0, LEAF))
            store(floors, 0, minimum(where(outside & ~hopeful, weights, np.inf), load(floors, 0, LEAF)))
            lanes = bits(outside & hopeful)
            if lanes and tree.right[node]:
                top = push_children(tree, node, tree.tiles, tile, stack, top)
                continue
            start = tree.start[node]
            measure(norm, tree.tiles, tile, lanes, tree.tiles, start >> 4, measured)
            while lanes:
                lane = first_bit(lanes)
                lanes &= lanes - 1
                _try_leaf(rows, bound, at + lane, start, load(measured, (lane, 0), LEAF), bounds, floors)
        store(rows.floor, at, where(searching, maximum(floor, load(floors, 0, LEAF)), floor))


@lean
def _lighter(rows: _Rows, at: int, weights: Any, lengths: Any) -> Any:
    """Which of these edges would beat the exits that the rows of a tile have."""
    held = load(rows.weight, at, LEAF)
    return (weights < held) | ((weights == held) & (lengths < load(rows.length, at, LEAF)))


@lean
def _try_leaf(
    rows: _Rows, bound: np.ndarray, p: int, start: int, lengths: Any, bounds: np.ndarray, floors: np.ndarray
) -> None:
    """Try the edges, of these `lengths`, from position `p` to the leaf that begins at `start`."""
    lane, at, component = np.uint64(p & LEAF - 1), np.uint64(p), rows.component[np.uint64(p)]
    weights = maximum(maximum(lengths, rows.core[at]), load(rows.core, start, LEAF))
    weights = where(load(rows.component, start, LEAF) == component, np.inf, weights)
    if not bits(weights <= floors[lane]):
        return
    weight = floors[lane] = lowest(weights)
    if weight <= bounds[lane] and weight < np.inf:
        tied = where(weights == weight, lengths, np.inf)
        length = lowest(tied)
        if weight < rows.weight[at] or (weight == rows.weight[at] and length < rows.length[at]):
            rows.weight[at], rows.length[at] = weight, length
            rows.target[at] = start + first_bit(bits(tied == length))
            bound[component] = min(bound[component], weight)
            fellows = load(rows.component, p & -LEAF, LEAF) == component
            store(bounds, 0, where(fellows, weight, load(bounds, 0, LEAF)))


@kernel
def _merge(
    rows: _Rows,
    bound: np.ndarray,
    sizes: np.ndarray,
    source: np.ndarray,
    parent: np.ndarray,
    edges: np.ndarray,
    lengths: np.ndarray,
) -> int:
    """Take each component's best exit unless it closes a cycle, renumber the components, and count them."""
    component, weight, length = rows.component, rows.weight, rows.length
    for old in range(len(bound)):
        source[old], parent[old] = -1, old
    for p in range(len(source)):
        own = np.uint64(component[p])
        if weight[p] <= bound[own] and (
            source[own] < 0 or weight[p] < bound[own] or length[p] < length[source[own]]
        ):
            source[own], bound[own] = p, weight[p]
    taken = 0
    for old in range(len(bound)):
        p = source[old]
        if p >= 0:
            a, b = find(parent, old), find(parent, np.int64(component[rows.target[p]]))
            edges[taken, 0], edges[taken, 1], lengths[taken] = p, rows.target[p], length[p]
            parent[max(a, b)] = min(a, b)
            taken += a != b
            if taken == len(lengths):
                break
    count, number = 0, source
    for old in range(len(bound)):  # a parent always comes before its children
        number[old] = count
        new, size = number[np.uint64(parent[old])], sizes[old]
        number[old], sizes[old] = new, 0
        sizes[np.uint64(new)] += size
        count += new == count
    for p in range(len(component)):
        component[p] = number[np.uint64(component[p])]
    return count
