"""The methods that cut the graph of nearest neighbours.

As candidates they have the parameter ``unwhitened``, and then see the rows as the tree and density methods do not:
in the principal components of the prepared columns.
"""

import numpy as np

from covey.analysis.methods.fit import Fit
from covey.analysis.sample import Sample
from covey.cluster.base import too_few_distinct
from covey.cluster.leiden import communities, merge_communities
from covey.cluster.spectral import embed, regularised_embedding, spectral_labels
from covey.distances.approximate import neighbour_lists
from covey.distances.duplicates import Distinct, distinct_rows
from covey.distances.graph import Graph, neighbour_graph
from covey.distances.space import Space
from covey.distances.spanning import spanning_tree
from covey.selection.constants import (
    ADDED_DEGREE,
    LEIDEN_NEIGHBOURS,
    ROWS_A_NEIGHBOUR,
    SPECTRAL_NEIGHBOURS,
    USUAL_KS,
)
from covey.text import Decision


def fit_spectral(sample: Sample, k: int) -> Fit:
    nodes, n_neighbors = _nodes(sample, k), _n_neighbors(sample, SPECTRAL_NEIGHBOURS)
    m = min(-(-k // USUAL_KS[-1]) * USUAL_KS[-1], nodes.space.n)  # so that several k share the eigenvectors

    def plainly() -> np.ndarray:
        spectrum = sample.shared(("spectrum", m), lambda: embed(_bridged(sample, max(n_neighbors - 1, 1)), m))
        return spectral_labels(spectrum.vectors, k)

    def regularised() -> np.ndarray:
        graph = _graph(sample, n_neighbors)
        embedding = sample.shared(("regularised", m), lambda: regularised_embedding(graph, m, ADDED_DEGREE))
        vectors = embedding[:, :k]
        return spectral_labels(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12), k)

    labels = regularised() if _is_unwhitened(sample) else sample.shared(("spectral", k), plainly)
    return Fit(labels[nodes.group], settings={"n_neighbors": n_neighbors})


def fit_leiden(sample: Sample, k: int) -> Fit:
    """The communities at the user's resolution. Without one, enough of them are found and then merged into k."""
    n_neighbors = _n_neighbors(sample, LEIDEN_NEIGHBOURS)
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
    flag, count = "--method leiden --params resolution=1", found(resolution).max() + 1
    merged = Decision("method.merged_communities", flag, found=count, k=k)
    return Fit(labels[node], settings=settings, decisions=(merged,) * bool(count > k))


def _is_unwhitened(sample: Sample) -> bool:
    return sample.params.get("unwhitened", False)


def _nodes(sample: Sample, k: int) -> Distinct:
    """The distinct rows, if there are `k`."""
    is_own = _is_unwhitened(sample) and sample.metric is None
    nodes = sample.shared(
        ("nodes", is_own), lambda: distinct_rows(Space(sample.principal) if is_own else sample.space)
    )
    if nodes.space.n < k:
        raise too_few_distinct(k, nodes.space.n, sample.n)
    return nodes


def _n_neighbors(sample: Sample, usual: int) -> int:
    return sample.params.get("n_neighbors", min(usual, max(_nodes(sample, 1).space.n // ROWS_A_NEIGHBOUR, 3)))


def _graph(sample: Sample, k: int) -> Graph:
    nodes = _nodes(sample, 1)
    return sample.shared(("graph", k, id(nodes)), lambda: neighbour_graph(neighbour_lists(nodes.space, k)))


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

    return sample.shared(("bridged", k, _is_unwhitened(sample)), bridge)
