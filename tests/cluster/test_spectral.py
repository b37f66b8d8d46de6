import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, sparse
from sklearn import cluster
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score, pairwise_distances
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import NearestNeighbors, kneighbors_graph

from covey import SpectralClustering
from covey.cluster.spectral import embed, embedding, spectral_labels
from covey.distances.graph import Graph, neighbour_graph

RNG = np.random.default_rng(0)
BLOBS = make_blobs(400, n_features=3, centers=4, cluster_std=1.8, random_state=2)[0]


def neighbours(X, k=10):
    return NearestNeighbors(n_neighbors=k).fit(X).kneighbors(return_distance=False)


def spectral_embedding(lists, m):
    return embed(neighbour_graph(lists), m).vectors


def spirals(n):
    turn = np.linspace(2, 14, n // 2)
    arm = np.column_stack([turn * np.cos(turn), turn * np.sin(turn)])
    return np.vstack([arm, -arm]) + np.random.default_rng(0).normal(0, 0.01, (n, 2))


def assert_solves(spectrum, weights):
    """The eigenvalues are LAPACK's, and the vectors are an orthonormal basis that goes with them."""
    (values, vectors, converged, _), degrees = spectrum, weights.sum(axis=1)
    laplacian, m = np.diag(degrees) - weights, len(values)
    expected = linalg.eigvalsh(laplacian, np.diag(degrees), subset_by_index=(0, m - 1))
    assert converged
    assert_allclose(values, expected, rtol=1e-5, atol=1e-11)
    assert_allclose(vectors.T @ (degrees[:, None] * vectors), np.eye(m), atol=1e-8)
    assert_allclose(vectors.T @ laplacian @ vectors, np.diag(values), atol=1e-9)


GRAPHS = {
    "blobs": BLOBS,
    "few rows": BLOBS[:30],
    "noise": RNG.random((500, 20)),
    "spirals": spirals(700),
    "a ring, with double eigenvalues": np.column_stack(
        [f(np.arange(300) * np.pi / 150) for f in (np.cos, np.sin)]
    ),
    "more parts than vectors": RNG.normal(size=(300, 2)) + 100 * (np.arange(300) % 25)[:, None],
}


@pytest.mark.parametrize("name", GRAPHS)
@pytest.mark.parametrize("m", [2, 10, 20])
def test_eigenvectors_match_lapack(name, m):
    graph = neighbour_graph(neighbours(GRAPHS[name]))
    assert_solves(embed(graph, m), graph.to_sparse().toarray())


def test_a_thin_graph_is_inverted_with_the_same_answer(monkeypatch):
    graph, solves = neighbour_graph(neighbours(spirals(700))), []
    solver = embedding._SparseLaplacian._solver.func
    monkeypatch.setattr(embedding, "_WORTH_INVERTING", 0)
    monkeypatch.setattr(
        embedding._SparseLaplacian, "_solver", property(lambda self: solves.append(1) or solver(self))
    )
    assert_solves(embed(graph, 10), graph.to_sparse().toarray())
    assert solves


@pytest.mark.parametrize("gamma", [0.01, 1, 6])
def test_a_dense_matrix_matches_lapack(gamma):
    weights = rbf_kernel(BLOBS, gamma=gamma)
    assert_solves(embed(weights, 5), weights - np.eye(len(weights)))


def test_many_barely_linked_parts_converge():
    lists = neighbours(RNG.normal(size=(600, 2)) + 100 * (np.arange(600) % 30)[:, None], 25)
    weights = np.zeros((600, 600))
    np.put_along_axis(weights, lists, np.where(np.arange(25) < 19, 1, 1e-9), 1)
    matrix = sparse.csr_matrix((weights + weights.T) / 2)
    assert_solves(embed(Graph.of(matrix.indptr, matrix.indices, matrix.data), 5), matrix.toarray())


def test_parts_split_off_by_size():
    part = np.repeat([0, 1, 2, 3], [20, 90, 40, 15])
    vectors = spectral_embedding(neighbours(RNG.normal(size=(165, 2)) + 100 * part[:, None]), 6)
    for k, expected in {2: [0, 1, 0, 0], 3: [0, 1, 2, 0], 4: [0, 1, 2, 3]}.items():
        assert_array_equal(spectral_labels(vectors, k), np.take(expected, part))


def test_one_embedding_serves_each_k_in_any_row_order():
    order = RNG.permutation(len(BLOBS))
    first, second = (spectral_embedding(neighbours(X), 10) for X in (BLOBS, BLOBS[order]))
    for k in range(1, 11):
        labels = spectral_labels(first, k)
        assert labels.max() == k - 1 and adjusted_rand_score(labels[order], spectral_labels(second, k)) == 1


@pytest.mark.parametrize("assign_labels", ["kmeans", "discretize", "cluster_qr"])
@pytest.mark.parametrize("affinity", ["nearest_neighbors", "rbf", "laplacian"])
def test_matches_scikit_learn(affinity, assign_labels):
    settings = {"affinity": affinity, "assign_labels": assign_labels, "gamma": 0.2, "n_neighbors": 20}
    ours, theirs = (
        estimator(4, random_state=0, **settings).fit(BLOBS)
        for estimator in (SpectralClustering, cluster.SpectralClustering)
    )
    assert abs(ours.affinity_matrix_ - theirs.affinity_matrix_).max() < 1e-12
    # From its random start, scikit-learn's discretisation can stop a row or two from ours.
    least = 0.98 if assign_labels == "discretize" else 0.99
    assert adjusted_rand_score(ours.labels_, theirs.labels_) > least
    assert_array_equal(ours.predict(BLOBS), ours.labels_)


def test_every_way_to_give_the_graph_agrees():
    direct = SpectralClustering(4, affinity="nearest_neighbors", random_state=0).fit(BLOBS)
    links = kneighbors_graph(BLOBS, 10, include_self=True)
    stored = NearestNeighbors(n_neighbors=14).fit(BLOBS).kneighbors_graph(BLOBS, mode="distance")
    for affinity, matrix in [
        ("precomputed", links),
        ("precomputed", sparse.coo_array(direct.affinity_matrix_)),
        ("precomputed", direct.affinity_matrix_.toarray()),
        ("precomputed_nearest_neighbors", pairwise_distances(BLOBS)),
        ("precomputed_nearest_neighbors", stored),
    ]:
        model = SpectralClustering(4, affinity=affinity, random_state=0).fit(matrix)
        assert adjusted_rand_score(model.labels_, direct.labels_) == 1
        assert (model.predict(matrix) == model.labels_).mean() > 0.97


@pytest.mark.parametrize("affinity", ["poly", "sigmoid", "cosine", "chi2", lambda a, b: 1, np.dot])
def test_other_kernels_give_scikit_learn_s_matrix(affinity):
    X = np.random.default_rng(0).random((12, 5)) * 10
    ours, theirs = (
        estimator(2, affinity=affinity, random_state=0).fit(X)
        for estimator in (SpectralClustering, cluster.SpectralClustering)
    )
    assert_allclose(ours.affinity_matrix_, theirs.affinity_matrix_)
    assert set(ours.labels_) == {0, 1}


def test_new_rows_follow_the_shapes():
    (X, y), (new, truth) = (make_moons(400, noise=0.05, random_state=seed) for seed in (0, 1))
    model = SpectralClustering(2, affinity="nearest_neighbors").fit(X)
    assert adjusted_rand_score([*y, *truth], [*model.labels_, *model.predict(new)]) == 1


def test_doubtful_graphs_are_warned_of():
    with pytest.warns(UserWarning, match="25 parts"):
        SpectralClustering(3, affinity="nearest_neighbors").fit(GRAPHS["more parts than vectors"])
    with pytest.warns(UserWarning, match="400 parts"):
        SpectralClustering(3).fit(BLOBS * 1e6)
    with pytest.warns(UserWarning, match="negative"):
        SpectralClustering(3, affinity="linear").fit(BLOBS)


def test_a_matrix_that_cannot_fit_is_refused(monkeypatch):
    monkeypatch.setenv("COVEY_MEMORY_GB", "0.001")
    with pytest.raises(MemoryError, match="nearest_neighbors"):
        SpectralClustering(3).fit(BLOBS)
