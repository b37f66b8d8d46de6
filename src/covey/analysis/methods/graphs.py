"""The methods that cut the graph of nearest neighbours.

As candidates they have the parameter ``unwhitened``, and then see the rows as the tree and density methods do not:
in the principal components of the prepared columns.
"""

from functools import partial

import numpy as np

from covey.analysis.methods.fit import Fit
from covey.analysis.sample import Sample, shared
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
    vectors = _eigenvectors(sample, _is_unwhitened(sample), n_neighbors, m)
    if _is_unwhitened(sample):
        vectors = vectors[:, :k] / np.linalg.norm(vectors[:, :k], axis=1, keepdims=True).clip(1e-12)
    return Fit(spectral_labels(vectors, k)[nodes.group], settings={"n_neighbors": n_neighbors})


def fit_leiden(sample: Sample, k: int) -> Fit:
    """The communities at the user's resolution. Without one, enough of them are found and then merged into k."""
    unwhitened, n_neighbors = _is_unwhitened(sample), _n_neighbors(sample, LEIDEN_NEIGHBOURS)
    found, settings = partial(_communities, sample, unwhitened, n_neighbors), {"n_neighbors": n_neighbors}
    if "resolution" in sample.params:
        return Fit(found(sample.params["resolution"])[_nodes(sample, 1).group], settings=settings)
    node, resolution = _nodes(sample, k).group, 1.0
    while (count := found(resolution).max() + 1) < k:
        resolution *= 2
    labels = merge_communities(_bridged(sample, unwhitened, n_neighbors), found(resolution), k)
    merged = Decision("method.merged_communities", "--method leiden --params resolution=1", found=count, k=k)
    return Fit(labels[node], settings=settings, decisions=(merged,) * bool(count > k))


def _is_unwhitened(sample: Sample) -> bool:
    return sample.params.get("unwhitened", False)


def _nodes(sample: Sample, k: int) -> Distinct:
    """The distinct rows, if there are `k`."""
    if (nodes := _distinct(sample, _is_unwhitened(sample))).space.n < k:
        raise too_few_distinct(k, nodes.space.n, sample.n)
    return nodes


def _n_neighbors(sample: Sample, usual: int) -> int:
    return sample.params.get("n_neighbors", min(usual, max(_nodes(sample, 1).space.n // ROWS_A_NEIGHBOUR, 3)))


@shared
def _distinct(sample: Sample, unwhitened: bool) -> Distinct:
    return distinct_rows(Space(sample.principal) if unwhitened and sample.metric is None else sample.space)


@shared
def _graph(sample: Sample, unwhitened: bool, k: int) -> Graph:
    return neighbour_graph(neighbour_lists(_distinct(sample, unwhitened).space, k))


@shared
def _eigenvectors(sample: Sample, unwhitened: bool, k: int, m: int) -> np.ndarray:
    if unwhitened:
        return regularised_embedding(_graph(sample, unwhitened, k), m, ADDED_DEGREE)
    return embed(_bridged(sample, unwhitened, max(k - 1, 1)), m).vectors


@shared
def _communities(sample: Sample, unwhitened: bool, k: int, resolution: float) -> np.ndarray:
    return communities(_graph(sample, unwhitened, k).unweighted(), resolution, sample.seed)[0]


@shared
def _bridged(sample: Sample, unwhitened: bool, k: int) -> Graph:
    """The graph with its parts joined where they are closest, so that near ones share a cluster before far ones."""
    graph = _graph(sample, unwhitened, k)
    if not (part := graph.components()).any():
        return graph
    tree = spanning_tree(_distinct(sample, unwhitened).space, 1)
    across = part[tree.edges[:, 0]] != part[tree.edges[:, 1]]
    lengths = np.maximum(tree.lengths[across], 1e-150)
    return graph.with_edges(tree.edges[across], np.maximum(np.square(lengths.min() / lengths), 1e-6) / 2)
