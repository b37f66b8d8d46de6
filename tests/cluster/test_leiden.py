import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.metrics import adjusted_rand_score, pairwise_distances
from sklearn.neighbors import kneighbors_graph

from covey import Leiden
from covey.cluster.leiden import communities
from covey.distances.graph import Graph


def modularity(weights, labels, resolution=1.0):
    degrees = weights.sum(axis=1)
    surplus = weights - resolution * np.outer(degrees, degrees) / degrees.sum()
    return surplus[labels[:, None] == labels].sum() / degrees.sum()


def graph_of(weights):
    matrix = sparse.csr_matrix(weights)
    return Graph.of(matrix.indptr, matrix.indices, matrix.data)


def partitions(n):
    found = [[0]]
    for _ in range(n - 1):
        found = [[*labels, label] for labels in found for label in range(max(labels) + 2)]
    return np.array(found)


def test_small_graphs_mostly_reach_the_best_of_all_partitions():
    rng, every, shortfalls = np.random.default_rng(0), partitions(7), []
    for _ in range(20):
        weights = np.triu(rng.random((7, 7)) * (rng.random((7, 7)) < 0.5), 1)
        weights += weights.T
        labels, quality = communities(graph_of(weights))
        assert quality == pytest.approx(modularity(weights, labels))
        shortfalls.append(max(modularity(weights, other) for other in every) - quality)
    assert np.mean(np.less(shortfalls, 1e-12)) >= 0.8


@pytest.mark.parametrize("resolution", [0, 0.2, 1, 5, 1000])
@pytest.mark.parametrize(("columns", "k"), [(2, 3), (8, 15)])
def test_communities_are_connected_and_no_merger_pays(columns, k, resolution):
    X = np.random.default_rng(0).random((800, columns))
    model, links = Leiden(k, resolution=resolution, random_state=0).fit(X), kneighbors_graph(X, k).toarray()
    weights, labels = np.maximum(links, links.T), model.labels_
    assert model.modularity_ == pytest.approx(modularity(weights, labels, resolution))
    assert connected_components(weights * (labels[:, None] == labels))[0] == model.n_clusters_
    members = np.eye(model.n_clusters_)[labels]
    between = members.T @ weights @ members
    gains = between - resolution * np.outer(*2 * [between.sum(axis=1)]) / between.sum()
    assert np.triu(gains, 1).max() <= 1e-9


def test_a_ring_of_cliques_is_resolved():
    clique = np.arange(60) // 6
    weights = (clique[:, None] == clique) - np.eye(60)
    weights[np.arange(0, 60, 6), np.arange(-1, 59, 6)] = weights[
        np.arange(-1, 59, 6), np.arange(0, 60, 6)
    ] = 1
    assert_array_equal(communities(graph_of(weights))[0], clique)


def test_a_precomputed_matrix_gives_its_metric_s_answer():
    X = np.random.default_rng(0).normal(size=(200, 4))
    given = Leiden(metric="precomputed", random_state=0).fit(pairwise_distances(X, metric="cosine"))
    assert_array_equal(given.labels_, Leiden(metric="cosine", random_state=0).fit_predict(X))


def test_approximate_neighbours_give_one_answer_on_any_number_of_threads():
    rng, y = np.random.default_rng(0), np.arange(30_000) % 12
    X = rng.normal(rng.normal(0, 3, (12, 12))[y])
    one, three = (Leiden(random_state=0, n_jobs=n_jobs).fit_predict(X) for n_jobs in (1, 3))
    assert_array_equal(one, three)
    assert adjusted_rand_score(one, y) > 0.99
