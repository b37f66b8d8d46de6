from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from sklearn import cluster
from sklearn.feature_extraction.image import grid_to_graph
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph

from covey import AgglomerativeClustering
from covey.cluster.hierarchical import METHODS

X = np.random.default_rng(0).normal(size=(120, 3))
KINDS = [("ward", "euclidean"), ("complete", "manhattan"), ("average", "cosine"), ("single", "euclidean")]


@pytest.mark.filterwarnings("ignore:.*(connected|connectivity)")
@pytest.mark.parametrize(("linkage", "metric"), KINDS)
@pytest.mark.parametrize(
    "graph",
    [grid_to_graph(10, 12), partial(kneighbors_graph, n_neighbors=6), kneighbors_graph(X, 1).toarray()],
)
def test_equals_scikit_learn(linkage, metric, graph):
    params = {"linkage": linkage, "metric": metric, "connectivity": graph, "compute_distances": True}
    ours, theirs = (
        kind(6, **params).fit(X) for kind in (AgglomerativeClustering, cluster.AgglomerativeClustering)
    )
    assert_allclose(ours.distances_, theirs.distances_)
    assert_array_equal(ours.children_, np.sort(theirs.children_))
    assert ours.n_connected_components_ == theirs.n_connected_components_
    cut = {"n_clusters": None, "distance_threshold": np.quantile(ours.distances_, 0.8)}
    assert adjusted_rand_score(ours.labels_, theirs.labels_) == 1
    assert adjusted_rand_score(*(model.set_params(**cut).fit_predict(X) for model in (ours, theirs))) == 1


@pytest.mark.parametrize("method", METHODS)
def test_a_complete_graph_gives_the_plain_tree_at_any_offset(method):
    rows = np.round(X[:40] * 2**20) / 2**20
    model = AgglomerativeClustering(linkage=method, connectivity=np.ones((40, 40))).fit(rows + 1e9)
    assert_allclose(model.linkage_, hierarchy.linkage(rows, method))


def test_unconnected_parts_are_joined_with_a_warning():
    with pytest.warns(UserWarning, match="3 unconnected parts"):
        model = AgglomerativeClustering(connectivity=np.eye(3)).fit([[0], [9], [1]])
    assert_array_equal(model.labels_, [0, 1, 0])


def test_ward_needs_coordinates():
    with pytest.raises(ValueError, match="needs Euclidean"):
        AgglomerativeClustering(metric="manhattan", connectivity=grid_to_graph(10, 12)).fit(X)
