"""Questions about a radius, answered on the kd-tree without ever holding a neighbourhood."""

import numpy as np

from covey.distances.kdsearch import MIXED, box_distances, measure, next_leaf, push_children
from covey.distances.kdtree import LEAF, MAX_DEPTH, KDTree
from covey.distances.unionfind import find, unite
from covey.engine.jit import allocating_kernel, kernel, lean
from covey.engine.simd import bits, count_bits, first_bit, highest, load, minimum, total, where


@allocating_kernel
def weigh_neighbourhoods(
    tree: KDTree, norm: float, radius: float, weight: np.ndarray, lacking: np.ndarray, first: int, last: int
) -> int:
    """Take the weight within `radius` of each position off `lacking`, and stop once nothing is lacking.

    Returns the effort, in pairs of rows measured. The walk to a leaf costs about as much as seven lanes.
    """
    pairs, beyond = 0, np.nextafter(radius, np.inf)
    stack, measured = np.empty(MAX_DEPTH, np.int64), np.empty((LEAF, LEAF))
    for tile in range(first, last):
        at = tile * LEAF
        stack[0], top = 0, 1
        while top:
            bounds = where(load(lacking, at, LEAF) > 0.0, beyond, 0.0)
            start, lanes, top = next_leaf(tree, norm, tree.tiles, tile, bounds, stack, top, measured)
            pairs += LEAF * (count_bits(lanes) + 7)
            while lanes:
                lane = first_bit(lanes)
                lanes &= lanes - 1
                inside = load(measured, (lane, 0), LEAF) <= radius
                lacking[np.uint64(at + lane)] -= total(where(inside, load(weight, start, LEAF), 0.0))
    return pairs


@kernel
def widest_radii(tree: KDTree, radii: np.ndarray, widest: np.ndarray) -> None:
    """The largest radius in each node."""
    for node in range(len(widest) - 1, -1, -1):
        right = tree.right[node]
        if right:
            widest[node] = max(widest[node + 1], widest[right])
        else:
            widest[node] = highest(load(radii, tree.start[node], LEAF))


@allocating_kernel
def link_neighbours(
    tree: KDTree,
    norm: float,
    radii: np.ndarray,
    widest: np.ndarray,
    parent: np.ndarray,
    owner: np.ndarray,
    first: int,
    last: int,
) -> None:
    """Unite each position with the earlier ones such that both lie within the other's radius.

    A negative radius leaves a position out. `owner` starts as `MIXED`. Once all that take part in a node are
    in one set it names a member, and that set passes the node by.
    """
    stack, measured = np.empty(MAX_DEPTH, np.int64), np.empty((LEAF, LEAF))
    for tile in range(first, last):
        at = tile * LEAF
        own_radii = load(radii, at, LEAF)
        stack[0], top = 0, 1
        while top:
            top -= 1
            node = stack[top]
            start = tree.start[node]
            if start > at:
                continue
            lanes = bits(
                box_distances(tree, norm, node, tree.tiles, tile) <= minimum(own_radii, widest[node])
            )
            if not lanes:
                continue
            if owner[node] == MIXED:
                _update_owner(tree, radii, widest, parent, owner, node)
            if owner[node] != MIXED:
                lanes &= bits(load(parent, at, LEAF) != find(parent, owner[node]))
            if lanes and tree.right[node]:
                top = push_children(tree, node, tree.tiles, tile, stack, top)
                continue
            measure(norm, tree.tiles, tile, lanes, tree.tiles, start >> 4, measured)
            while lanes:
                lane = first_bit(lanes)
                lanes &= lanes - 1
                p, distances = at + lane, load(measured, (lane, 0), LEAF)
                near = bits(distances <= minimum(load(radii, start, LEAF), radii[np.uint64(p)]))
                if near:
                    _unite_with_leaf(parent, p, start, near)


@lean
def _unite_with_leaf(parent: np.ndarray, p: int, start: int, near: int) -> None:
    """Unite `p` with the lanes `near` of a leaf. Lanes that share a parent need only one union."""
    parents = load(parent, start, LEAF)
    near &= bits(parents != find(parent, p))
    while near:
        lane = first_bit(near)
        near &= (near - 1) & bits(parents != parent[start + lane])
        unite(parent, p, start + lane)


@lean
def _update_owner(
    tree: KDTree, radii: np.ndarray, widest: np.ndarray, parent: np.ndarray, owner: np.ndarray, node: int
) -> None:
    """Give the node an owner if it has earned one, judging by its children or its rows."""
    left, right, start = node + 1, tree.right[node], tree.start[node]
    if right:
        a, b = owner[right if widest[left] < 0 else left], owner[left if widest[right] < 0 else right]
        if a != MIXED and b != MIXED and find(parent, a) == find(parent, b):
            owner[node] = a
        return
    members = bits(load(radii, start, LEAF) >= 0.0)
    root = find(parent, start + first_bit(members))
    members &= bits(load(parent, start, LEAF) != root)
    while members and find(parent, start + first_bit(members)) == root:
        members &= members - 1
    if not members:
        owner[node] = root
