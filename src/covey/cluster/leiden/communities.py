"""Communities of high modularity, by the Leiden method (Traag, Waltman and van Eck, 2019).

Nodes move between communities while that pays. Each community is then refined into well-connected parts, which
become the nodes of a smaller graph, and so on. One thread does all this, in an order that the seed fixes.
"""

from typing import NamedTuple

import numpy as np

from covey.cluster.base import number_by_first_row
from covey.distances.approximate import neighbour_lists
from covey.distances.duplicates import distinct_rows
from covey.distances.graph import Graph, neighbour_graph
from covey.distances.space import Space
from covey.engine.checks import RandomState, generator
from covey.engine.jit import kernel, lean
from covey.engine.progress import Progress
from covey.engine.simd import prefetch
from covey.text import Message

_MOST_ROUNDS, _AHEAD = 10, 4
_WORTHWHILE = 1e-4  # the gain in modularity for which another round is tried
_MARGIN = 1e-12  # of a node's degree: a smaller gain may be rounding, and could send it to and fro for ever


def leiden(
    space: Space,
    n_neighbors: int = 15,
    resolution: float = 1.0,
    random_state: RandomState = 0,
    n_jobs: int | None = None,
) -> tuple[np.ndarray, float]:
    """The `communities` of the graph that links distinct rows to their neighbours, all edges alike."""
    nodes, _, _, node = distinct_rows(space)
    graph = neighbour_graph(neighbour_lists(nodes, n_neighbors, n_jobs)).unweighted()
    labels, modularity = communities(graph, resolution, random_state)
    return labels[node], modularity


def communities(
    graph: Graph, resolution: float = 1.0, random_state: RandomState = 0
) -> tuple[np.ndarray, float]:
    """Each node's community, numbered from 0, and the modularity. Every community is connected.

    >>> communities(neighbour_graph(np.array([[1, 2], [0, 2], [0, 1], [2, 4], [3, 5], [3, 4]])))[0]
    array([0, 0, 0, 1, 1, 1])
    """
    rng, degrees, community = generator(random_state), graph.degrees(), np.arange(graph.n)
    if not degrees.any():
        return community, 0.0
    quality = -np.inf
    with Progress(Message("progress.communities"), _MOST_ROUNDS) as progress:
        for done in range(_MOST_ROUNDS):
            before, (community, quality) = quality, _round(graph, degrees, community, resolution, rng)
            if quality - before < _WORTHWHILE:
                break
            progress.reach(done + 1)
    return number_by_first_row(community), quality


def merge_communities(graph: Graph, labels: np.ndarray, k: int) -> np.ndarray:
    """Merge communities until `k` are left, in the order in which it would pay as the resolution falls."""
    count, volumes = labels.max() + 1, np.bincount(labels, graph.degrees()) + 1e-100
    pairs = labels[graph.sources()] * count + labels[graph.targets]
    between = np.bincount(pairs, graph.weights, count * count).reshape(count, count)
    between, merged = between.astype(float, copy=False), np.arange(count)  # without edges, it holds integers
    np.fill_diagonal(between, -np.inf)
    for _ in range(count - k):
        a, b = divmod(int((between / volumes / volumes[:, None]).argmax()), count)
        between[a] = between[:, a] = between[a] + between[b]
        between[b] = between[:, b] = -np.inf
        volumes[a] += volumes[b]
        merged[merged == b] = a
    return number_by_first_row(merged[labels])


class _Tally(NamedTuple):
    """The `weight` of one node's edges to each group, and the groups `met`. The weights are 0 between nodes."""

    weight: np.ndarray
    met: np.ndarray


def _round(
    graph: Graph, degrees: np.ndarray, community: np.ndarray, resolution: float, rng: np.random.Generator
) -> tuple[np.ndarray, float]:
    """Improve the communities at every scale, and return them with their modularity."""
    whole, node = degrees.sum(), np.arange(graph.n)
    price, tally = resolution / whole, _Tally(np.zeros(graph.n), np.empty(graph.n + 1, np.uint32))
    while True:
        n, community = graph.n, _renumber(community).astype(np.uint32)
        volumes, sizes = np.bincount(community, degrees, n), np.bincount(community, minlength=n)
        queue, waiting = rng.permutation(n), np.ones(n, np.bool_)
        _move(graph, degrees, price, queue, waiting, community, volumes, sizes, np.empty(n, np.uint32), tally)
        part: np.ndarray = np.arange(n, dtype=np.uint32)
        alone, outward = np.ones(n, np.bool_), np.zeros(n)
        _refine(
            graph,
            degrees,
            price,
            rng.permutation(n),
            community,
            volumes,
            part,
            degrees.copy(),
            outward,
            alone,
            tally,
        )
        if alone.all():  # no part could grow, so the communities' connected pieces take their place
            inner = graph.weights * (community[graph.sources()] == community[graph.targets])
            part = community = graph._replace(weights=inner).components()
            if (part == np.arange(n)).all():
                within = 1 - graph.weights.sum() / whole
                return node, float(within - resolution * np.square(degrees / whole).sum())
        part = _renumber(part)
        graph, degrees, node = _aggregate(graph, part, tally), np.bincount(part, degrees), part[node]
        merged = np.empty(graph.n, np.int64)
        merged[part] = community
        community = merged


def _renumber(labels: np.ndarray) -> np.ndarray:
    return (np.cumsum(np.bincount(labels) > 0) - 1)[labels]


def _aggregate(graph: Graph, part: np.ndarray, tally: _Tally) -> Graph:
    """The graph whose nodes are the parts. Edges within a part are left out."""
    ends = np.cumsum(np.bincount(part))
    starts = np.zeros(len(ends) + 1, np.int64)
    targets, weights = np.empty_like(graph.targets), np.empty_like(graph.weights)
    _merge_edges(
        graph, part.astype(np.uint32), np.argsort(part, kind="stable"), ends, starts, targets, weights, tally
    )
    return Graph.of(starts, targets[: starts[-1]], weights[: starts[-1]])


@lean
def _count(tally: _Tally, count: int, group: int, weight: float) -> int:
    """Add an edge to the tally, and return the number of groups met."""
    before = tally.weight[group]
    tally.met[np.uintp(count)], tally.weight[group] = group, before + weight
    return count + ((before == 0) & (weight > 0))


@lean
def _edges(graph: Graph, node: int) -> range:
    return range(np.uintp(graph.starts[node]), np.uintp(graph.starts[node + 1]))


@lean
def _fetch_ahead(graph: Graph, nodes: np.ndarray, at: int) -> None:
    """Start loading the edges of the nodes that come soon after position `at`, as they lie anywhere in memory."""
    last = len(nodes) - 1
    prefetch(graph.starts, nodes[min(at + 2 * _AHEAD, last)])
    node = nodes[min(at + _AHEAD, last)]
    for edge in range(graph.starts[node], min(graph.starts[node] + 32, len(graph.targets)), 8):
        prefetch(graph.targets, edge)
        prefetch(graph.weights, edge)


@kernel
def _move(
    graph: Graph,
    degrees: np.ndarray,
    price: float,
    queue: np.ndarray,
    waiting: np.ndarray,
    community: np.ndarray,
    volumes: np.ndarray,
    sizes: np.ndarray,
    empty: np.ndarray,
    tally: _Tally,
) -> None:
    """Move each node in the `queue` to its best community. The neighbours that it leaves queue up again."""
    n, spare = len(queue), 0
    for group in range(n):
        empty[spare] = group
        spare += sizes[group] == 0
    head, length = 0, n
    while length:
        node = queue[head]
        _fetch_ahead(graph, queue, head)
        head, length, waiting[node] = (head + 1) * (head + 1 < n), length - 1, False
        own, cost, count = community[node], price * degrees[node], 0
        for edge in _edges(graph, node):
            count = _count(tally, count, community[graph.targets[edge]], graph.weights[edge])
        volumes[own] -= degrees[node]
        sizes[own] -= 1
        best, most = own, tally.weight[own] - cost * volumes[own] + _MARGIN * degrees[node]
        if most < 0 and sizes[own]:
            best, most = empty[spare - 1], 0.0
        for at in range(count):
            group = tally.met[at]
            gain, tally.weight[group] = tally.weight[group] - cost * volumes[group], 0
            if gain > most:
                best, most = group, gain
        if best != own:
            spare -= sizes[best] == 0
            empty[spare] = own
            spare += sizes[own] == 0
            for edge in _edges(graph, node):
                other = graph.targets[edge]
                if community[other] != best and not waiting[other]:
                    tail = head + length
                    queue[tail - n * (tail >= n)], waiting[other] = other, True
                    length += 1
        community[node] = best
        volumes[best] += degrees[node]
        sizes[best] += 1


@kernel
def _refine(
    graph: Graph,
    degrees: np.ndarray,
    price: float,
    order: np.ndarray,
    community: np.ndarray,
    volumes: np.ndarray,
    part: np.ndarray,
    part_volumes: np.ndarray,
    outward: np.ndarray,
    alone: np.ndarray,
    tally: _Tally,
) -> None:
    """Let each node that is still `alone` join the best part of its own community.

    Both must be well connected: the weight `outward` to the rest of the community is no less than by chance.
    """
    for node in range(len(order)):
        for edge in _edges(graph, node):
            outward[node] += graph.weights[edge] * (community[graph.targets[edge]] == community[node])
    for position in range(len(order)):
        node = order[position]
        _fetch_ahead(graph, order, position)
        own, cost, count = community[node], price * degrees[node], 0
        if not alone[node] or outward[node] < cost * (volumes[own] - degrees[node]):
            continue
        for edge in _edges(graph, node):
            other = graph.targets[edge]
            count = _count(tally, count, part[other], graph.weights[edge] * (community[other] == own))
        best, most, link = part[node], 0.0, 0.0
        for at in range(count):
            group = tally.met[at]
            weight, volume, tally.weight[group] = tally.weight[group], part_volumes[group], 0
            if weight - cost * volume > most and outward[group] >= price * volume * (volumes[own] - volume):
                best, most, link = group, weight - cost * volume, weight
        if link:
            part[node], alone[node], alone[best] = best, False, False
            part_volumes[best] += degrees[node]
            outward[best] += outward[node] - 2 * link


@kernel
def _merge_edges(
    graph: Graph,
    part: np.ndarray,
    members: np.ndarray,
    ends: np.ndarray,
    starts: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    tally: _Tally,
) -> None:
    position = listed = 0
    for own in range(len(ends)):
        count = 0
        while position < ends[own]:
            _fetch_ahead(graph, members, position)
            for edge in _edges(graph, members[position]):
                count = _count(tally, count, part[graph.targets[edge]], graph.weights[edge])
            position += 1
        for at in range(count):
            group = tally.met[at]
            if group != own:
                targets[listed], weights[listed] = group, tally.weight[group]
                listed += 1
            tally.weight[group] = 0
        starts[own + 1] = listed
