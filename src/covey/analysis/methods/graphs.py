"""The methods that cut the graph of nearest neighbours."""

import numpy as np

from covey.analysis.methods.fit import Fit
from covey.analysis.sample import Sample
from covey.cluster.base import too_few_distinct
from covey.cluster.leiden import communities, merge_communities
from covey.cluster.spectral import embed, spectral_labels
from covey.distances.approximate import neighbour_lists
from covey.distances.duplicates import Distinct, distinct_rows
from covey.distances.graph import Graph, neighbour_graph
from covey.distances.spanning import spanning_tree
from covey.text import Decision

_VECTORS = 10  # are found at a time, and shared by the k that they suffice for
_ROWS_A_NEIGHBOUR = 5  # with more neighbours than that, a small table's graph would hardly show groups


def fit_spectral(sample: Sample, k: int) -> Fit:
    nodes, n_neighbors = _nodes(sample, k), _n_neighbors(sample, 10)
    m = min(-(-k // _VECTORS) * _VECTORS, nodes.space.n)
    spectrum = sample.shared(("spectrum", m), lambda: embed(_bridged(sample, max(n_neighbors - 1, 1)), m))
    labels = sample.shared(("spectral", k), lambda: spectral_labels(spectrum.vectors, k)[nodes.group])
    return Fit(labels, settings={"n_neighbors": n_neighbors})


def fit_leiden(sample: Sample, k: int) -> Fit:
    """The communities at the user's resolution. Without one, enough of them are found and then merged into k."""
    n_neighbors = _n_neighbors(sample, 15)
    graph, settings = _graph(sample, n_neighbors), {"n_neighbors": n_neighbors}

    def found(resolution: float) -> np.ndarray:
        return sample.shared(
            ("communities", resolution), lambda: communities(graph.unweighted(), resolution, sample.seed)[0]
        )

    if "resolution" in sample.params:
        return Fit(found(sample.params["resolution"])[_nodes(sample, 1).group], settings=settings)
    node, resolution = _nodes(sample, k).group, 1.0
    while found(resolution).max() + 1 < k:
        resolution *= 2
    labels = merge_communities(_bridged(sample, n_neighbors), found(resolution), k)
    merged = Decision(
        "method.merged_communities", "--params resolution=1", found=found(resolution).max() + 1, k=k
    )
    return Fit(labels[node], settings=settings, decisions=(merged,) * bool(found(resolution).max() >= k))


def _nodes(sample: Sample, k: int) -> Distinct:
    """The distinct rows, if there are `k`."""
    nodes = sample.shared("nodes", lambda: distinct_rows(sample.space))
    if nodes.space.n < k:
        raise too_few_distinct(k, nodes.space.n, sample.n)
    return nodes


def _n_neighbors(sample: Sample, usual: int) -> int:
    return sample.params.get(
        "n_neighbors", min(usual, max(_nodes(sample, 1).space.n // _ROWS_A_NEIGHBOUR, 3))
    )


def _graph(sample: Sample, k: int) -> Graph:
    return sample.shared(("graph", k), lambda: neighbour_graph(neighbour_lists(_nodes(sample, 1).space, k)))


def _bridged(sample: Sample, k: int) -> Graph:
    """The graph with its parts joined where they are closest, so that near ones share a cluster before far ones."""

    def bridge() -> Graph:
        graph = _graph(sample, k)
        if not (part := graph.components()).any():
            return graph
        tree = spanning_tree(_nodes(sample, 1).space, 1)
        across = part[tree.edges[:, 0]] != part[tree.edges[:, 1]]
        lengths = np.maximum(tree.lengths[across], 1e-150)
        return graph.with_edges(tree.edges[across], np.maximum(np.square(lengths.min() / lengths), 1e-6) / 2)

    return sample.shared(("bridged", k), bridge)
