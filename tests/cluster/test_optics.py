import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import cluster
from sklearn.datasets import make_blobs
from sklearn.neighbors import radius_neighbors_graph

from covey import OPTICS


def blobs(n, seed=0):
    return make_blobs(n, 2, centers=4, cluster_std=[0.3, 0.6, 1, 2], random_state=seed)[0]


def assert_same_fit(ours, theirs):
    for name in ("ordering_", "predecessor_", "labels_"):
        assert_array_equal(getattr(ours, name), getattr(theirs, name))
    assert_allclose(ours.reachability_, theirs.reachability_)
    assert_allclose(ours.core_distances_, theirs.core_distances_)


@pytest.mark.parametrize(
    ("n", "params"),
    [
        (700, {}),
        (150, {"max_eps": 0.8, "min_samples": 0.04}),
        (150, {"p": 1, "min_samples": 2, "min_cluster_size": 0.1}),
        (150, {"cluster_method": "dbscan", "eps": 0.6}),
        (150, {"cluster_method": "dbscan", "max_eps": 0.6}),
    ],
)
def test_equals_scikit_learn(n, params):
    assert_same_fit(OPTICS(**params).fit(blobs(n)), cluster.OPTICS(**params).fit(blobs(n)))


@pytest.mark.filterwarnings("ignore:divide by zero")
@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("correct", [True, False])
@pytest.mark.parametrize("xi", [0.01, 0.07, 0.3])
def test_valleys_equal_scikit_learn(seed, correct, xi):
    X = blobs(300, seed).round(seed)  # ties and copies, too
    ours = OPTICS(min_samples=2 + seed, max_eps=1 + seed, xi=xi, predecessor_correction=correct).fit(X)
    plot = {name: getattr(ours, f"{name}_") for name in ("reachability", "predecessor", "ordering")}
    labels, valleys = cluster.cluster_optics_xi(
        **plot, min_samples=2 + seed, xi=xi, predecessor_correction=correct
    )
    assert_array_equal(ours.labels_, labels)
    assert_array_equal(ours.cluster_hierarchy_, valleys.reshape(-1, 2))


def test_a_sparse_graph_gives_the_fit_within_its_radius():
    X = blobs(200)
    graph = radius_neighbors_graph(X, 1.0, mode="distance")
    assert_same_fit(OPTICS(metric="precomputed").fit(graph), OPTICS(max_eps=1.0).fit(X))


def test_new_rows_take_the_nearest_label_unless_far():
    model = OPTICS(min_samples=3).fit([[0], [1], [2], [20], [21], [22]])
    assert_array_equal(model.predict([[0.4], [21.2], [11]]), [0, 1, -1])


def test_too_small_a_radius_warns():
    with pytest.warns(UserWarning, match="Raise max_eps"):
        assert set(OPTICS(max_eps=1e-6).fit_predict(blobs(30))) == {-1}


@pytest.mark.parametrize(
    "params",
    [
        {"min_samples": 31},
        {"min_samples": 1},
        {"xi": 2},
        {"cluster_method": "dbscan", "max_eps": 1, "eps": 2},
    ],
)
def test_a_bad_parameter_is_named(params):
    with pytest.raises(ValueError, match=list(params)[-1]):
        OPTICS(**params).fit(blobs(30))
