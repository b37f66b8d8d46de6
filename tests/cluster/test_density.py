"""DBSCAN, HDBSCAN, Genie and GraphClustering against their definitions and scikit-learn."""

import tracemalloc

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import cdist
from sklearn import cluster as sk
from sklearn.base import clone
from sklearn.datasets import make_moons
from sklearn.metrics import adjusted_rand_score

import covey
from covey import DBSCAN, HDBSCAN, Genie, GraphClustering
from covey.cluster.condensed import hdbscan_labels
from covey.cluster.genie import genie_cuts, lumbermark_cuts
from covey.distances.space import Space
from covey.distances.spanning import spanning_tree
from tests.naive import density as naive
from tests.naive.density import same_partition

MODELS = [
    DBSCAN(),
    HDBSCAN(8),
    Genie(4),
    Genie(4, cut="lumbermark"),
    GraphClustering("radius"),
    GraphClustering("mutual", n_neighbors=6),
    GraphClustering("shared", min_cluster_size=3),
]
every_model = pytest.mark.parametrize("model", MODELS, ids=repr)


def groups(n, seed=0, d=2):
    rng = np.random.default_rng(seed)
    group = rng.integers(5, size=n)
    return rng.normal(scale=6, size=(5, d))[group] + rng.normal(size=(n, d)) * (0.4 + group[:, None] / 4)


def column(*values):
    return np.array(values, float)[:, None]


@pytest.mark.parametrize(("n", "d", "eps"), [(300, 2, 0.6), (2000, 2, 0.2), (1500, 6, 1.6)])
@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "chebyshev", "canberra"])
def test_dbscan_follows_its_definition(n, d, eps, metric):
    X, eps = groups(n, d=d), eps / 8 if metric == "canberra" else eps
    labels, core = naive.dbscan(cdist(X, X, metric), eps, 6)
    model = DBSCAN(eps, min_samples=6, metric=metric).fit(X)
    assert same_partition(model.labels_, labels)
    assert np.array_equal(model.core_sample_indices_, np.flatnonzero(core))
    assert np.array_equal(model.components_, X[core])


def test_dbscan_numbers_core_rows_as_scikit_learn_does_on_many_threads():
    X, weight = groups(40_000), np.random.default_rng(0).integers(1, 4, 40_000)
    theirs = sk.DBSCAN(0.05, min_samples=12).fit(X, sample_weight=weight)
    ours = DBSCAN(0.05, min_samples=12, n_jobs=5).fit(X, sample_weight=weight)
    core = theirs.core_sample_indices_
    assert np.array_equal(ours.core_sample_indices_, core)
    assert np.array_equal(ours.labels_[core], theirs.labels_[core])
    assert np.array_equal(ours.labels_ < 0, theirs.labels_ < 0)


@pytest.mark.parametrize("unit", [1, 0.1, 1e-9, 1e9])
def test_a_distance_of_exactly_eps_is_inside(unit):
    X = np.array([[0, 0], [3, 4], [6, 8], [40, 0]]) * unit
    assert DBSCAN(5 * unit, min_samples=3).fit_predict(X).tolist() == [0, 0, 0, -1]
    assert DBSCAN(4.999999 * unit, min_samples=3).fit_predict(X).tolist() == [-1] * 4


def test_a_border_row_joins_its_nearest_core_row():
    X = column(0, 0.2, 0.4, 1, 2, 2.9, 3.6, 3.7, 3.8)
    assert DBSCAN(1, min_samples=4).fit_predict(X).tolist() == [0, 0, 0, 0, 1, 1, 1, 1, 1]


def test_dbscan_holds_no_neighbourhoods():
    X = np.random.default_rng(0).random((4000, 2))
    model = DBSCAN(2).fit(X)
    tracemalloc.start()
    model.fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30 * X.nbytes
    assert not model.labels_.any() and len(model.core_sample_indices_) == 4000


@pytest.mark.parametrize("eps", [None, 0.5])
def test_weights_are_copies(eps):
    X, weight = groups(300), np.arange(300) % 4
    weighted, repeated = (
        DBSCAN(eps).fit(X, sample_weight=weight),
        DBSCAN(eps).fit(np.repeat(X, weight, axis=0)),
    )
    assert weighted.eps_ == repeated.eps_
    assert np.array_equal(np.repeat(weighted.labels_, weight), repeated.labels_)


@pytest.mark.parametrize("far", [0, 3])
def test_the_automatic_eps_finds_two_moons(far):
    X, known = make_moons(1000, noise=0.05, random_state=0)
    labels = DBSCAN().fit_predict(np.vstack([X, 1e4 * np.arange(1, far + 1)[:, None] * [1, 1]]))
    assert adjusted_rand_score(labels[:1000], known) > 0.9
    assert (labels[1000:] == -1).all()


def test_the_automatic_eps_separates_stacks_of_copies():
    assert DBSCAN().fit_predict(np.repeat(column(0, 1, 5), 6, axis=0)).tolist() == [0] * 6 + [1] * 6 + [2] * 6


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("size", "min_samples"), [(5, 5), (10, 3), (3, 1)])
def test_hdbscan_follows_its_definition(seed, size, min_samples):
    X = groups(120, seed) if seed % 2 else np.unique(np.round(groups(160, seed) * 2), axis=0)
    labels, scores = naive.hdbscan(cdist(X, X), size, min_samples)
    model = HDBSCAN(size, min_samples).fit(X)
    assert same_partition(model.labels_, labels)
    np.testing.assert_allclose(model.outlier_scores_, scores, atol=1e-9)
    assert np.array_equal(hdbscan_labels(spanning_tree(Space(X), min_samples), size), model.labels_)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"cluster_selection_method": "leaf"},
        {"max_cluster_size": 100},
        {"alpha": 0.7},
        {"allow_single_cluster": True, "min_cluster_size": 500},
    ],
    ids=str,
)
def test_hdbscan_equals_scikit_learn_where_no_heights_tie(seed, options):
    X, options = (
        groups(900, seed),
        {"min_cluster_size": 12, "min_samples": 2, "store_centers": "both"} | options,
    )
    ours, theirs = HDBSCAN(**options).fit(X), sk.HDBSCAN(copy=True, **options).fit(X)
    assert same_partition(ours.labels_, theirs.labels_)
    np.testing.assert_allclose(ours.probabilities_, theirs.probabilities_)
    np.testing.assert_allclose(np.sort(ours.centroids_, axis=0), np.sort(theirs.centroids_, axis=0))
    np.testing.assert_allclose(np.sort(ours.medoids_, axis=0), np.sort(theirs.medoids_, axis=0))
    assert same_partition(ours.dbscan_clustering(0.3), theirs.dbscan_clustering(0.3))


@pytest.mark.parametrize("min_samples", [10, 80])
def test_hdbscan_counts_min_samples_as_scikit_learn_does(min_samples):
    X = groups(2000, 1)
    ours, theirs = HDBSCAN(50, min_samples).fit(X), sk.HDBSCAN(50, min_samples, copy=True).fit(X)
    assert adjusted_rand_score(ours.labels_, theirs.labels_) > 0.99
    assert np.isclose(ours.probabilities_, theirs.probabilities_).mean() > 0.99


@pytest.mark.parametrize("unit", [1, 0.1, 1e-9])
def test_a_row_midway_between_clusters_is_noise_in_any_order(unit):
    X, expected = column(0, 1, 2, 3, 6, 9, 10, 11, 12) * unit, [0, 0, 0, 0, -1, 1, 1, 1, 1]
    assert HDBSCAN(3, 2).fit_predict(X).tolist() == HDBSCAN(3, 2).fit_predict(X[::-1]).tolist() == expected


def test_epsilon_keeps_close_clusters_together():
    X = column(0, 1, 2, 5, 6, 7, 30, 31, 32, 35, 36, 37)
    assert HDBSCAN(3, 2, cluster_selection_epsilon=4).fit_predict(X).tolist() == [0] * 6 + [1] * 6
    assert HDBSCAN(3, 2, cluster_selection_epsilon=2).fit_predict(X).max() == 3
    assert not HDBSCAN(3, 2, cluster_selection_epsilon=30, allow_single_cluster=True).fit_predict(X).any()


def test_hdbscan_scores_stay_finite_and_ordered_on_copies():
    model = HDBSCAN(3, 3).fit(column(0, 0, 0, 0, 1, 20, 20, 20, 20, 22))
    assert model.labels_.tolist() == [0] * 5 + [1] * 5
    assert model.probabilities_.tolist() == [1, 1, 1, 1, 0.5] * 2
    assert model.outlier_scores_.tolist() == [0, 0, 0, 0, 0.5] * 2


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("threshold", [0, 0.1, 0.3, 0.6, 1])
def test_genie_follows_its_definition(seed, threshold):
    X, ks = groups(130, seed), [1, 2, 5, 40, 130]
    for k, labels in zip(ks, genie_cuts(spanning_tree(Space(X)), ks, threshold), strict=True):
        assert same_partition(labels, naive.genie(cdist(X, X), k, threshold))
        assert np.array_equal(labels, Genie(k, gini_threshold=threshold).fit_predict(X))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("min_samples", [1, 6])
def test_lumbermark_follows_its_definition(seed, min_samples):
    X, ks = groups(260, seed), [2, 3, 7]
    for k, labels in zip(ks, lumbermark_cuts(spanning_tree(Space(X), min_samples), ks), strict=True):
        assert same_partition(labels, naive.lumbermark(cdist(X, X), k, 0.25, 10, min_samples))


@pytest.mark.parametrize("cut", ["genie", "lumbermark"])
def test_cuts_give_exactly_k_clusters_and_never_part_copies(cut):
    kinds = np.random.default_rng(0).geometric(0.2, 200)
    distinct = len(set(kinds))
    for k in range(1, distinct + 1):
        labels = Genie(k, cut=cut, min_samples=4).fit_predict(kinds[:, None])
        assert set(labels) == set(range(k))
        assert len(set(zip(kinds, labels, strict=True))) == distinct
    with pytest.raises(ValueError, match=f"only {distinct} distinct rows"):
        Genie(distinct + 1, cut=cut).fit(kinds[:, None])


@pytest.mark.parametrize("n", [200, 700])
def test_graphs_follow_their_definitions(n):
    X = groups(n)
    D = cdist(X, X)
    assert same_partition(GraphClustering(radius=0.4).fit_predict(X), naive.components(D <= 0.4))
    assert same_partition(GraphClustering(n_neighbors=4).fit_predict(X), naive.neighbour_graph(D, 4))
    shared = naive.neighbour_graph(D, 8, 5)
    assert same_partition(GraphClustering(n_neighbors=8, min_shared=5).fit_predict(X), shared)
    large = GraphClustering(n_neighbors=8, min_shared=5, min_cluster_size=4).fit_predict(X)
    assert same_partition(large, np.where(np.bincount(shared)[shared] >= 4, shared, -1))


@every_model
@pytest.mark.parametrize("n", [150, 1300])
def test_the_partition_is_a_property_of_the_distances_alone(model, n):
    X, order = np.round(groups(n) * 2**16), np.random.default_rng(0).permutation(n)
    X[:20] = X[20:40]
    labels = clone(model).fit_predict(X)
    assert labels.max() > 0
    for same in (X + 1e9, X * 1e-9, X * 1e9, X.astype(np.float32), X.astype(int), np.asfortranarray(X)):
        assert np.array_equal(clone(model).fit_predict(same), labels)
    assert np.array_equal(clone(model).set_params(n_jobs=1).fit_predict(X), labels)
    assert same_partition(clone(model).fit_predict(X[order]), labels[order])
    assert np.array_equal(clone(model).set_params(metric="precomputed").fit_predict(cdist(X, X)), labels)


@every_model
@pytest.mark.parametrize("n", [150, 1300])
def test_predict(model, n):
    X = groups(n)
    new = np.vstack([X + 1e-7, [[1e3, 1e3]]])
    model, by_matrix = clone(model).fit(X), clone(model).set_params(metric="precomputed").fit(cdist(X, X))
    assert np.array_equal(model.predict(X), model.labels_)
    assert np.array_equal(by_matrix.predict(cdist(new, X)), model.predict(new))
    X[:] = 0  # the model keeps its own copy
    assert np.array_equal(model.predict(new)[:-1], model.labels_)
    assert (model.predict(new)[-1] >= 0) == isinstance(model, Genie)


@every_model
def test_mixed_tables_with_missing_values(model):
    X = groups(150)
    X[::17, 0] = np.nan
    table = pl.DataFrame({"a": X[:, 0], "b": X[:, 1], "kind": np.where(X[:, 1] > 0, "up", "down")})
    by_matrix = clone(model).set_params(metric="precomputed").fit_predict(covey.pdist(table, "gower"))
    assert np.array_equal(clone(model).set_params(metric="gower").fit_predict(table), by_matrix)


@pytest.mark.parametrize(
    "X", [np.ones((1, 3)), np.ones((2, 1)), np.ones((900, 2))], ids=["one", "two", "many"]
)
def test_equal_rows_are_one_cluster(X):
    models = [
        DBSCAN(min_samples=1),
        Genie(1),
        Genie(1, cut="lumbermark"),
        *map(GraphClustering, ["radius", "mutual", "shared"]),
    ]
    for model in models:
        assert not model.fit_predict(X).any()
        assert not model.predict(X).any()
    model = HDBSCAN(2, 1, allow_single_cluster=True).fit(X)
    assert len(set(model.labels_)) == 1
    assert np.isfinite([model.probabilities_, model.outlier_scores_]).all()


def test_when_all_is_noise():
    X = column(0, 10, 20, 30, 40)
    for model in DBSCAN(1), HDBSCAN(3, store_centers="both"):
        assert model.fit(X).predict(X).tolist() == model.labels_.tolist() == [-1] * 5


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (DBSCAN(0), "eps"),
        (DBSCAN(min_samples=0), "min_samples"),
        (HDBSCAN(1), "min_cluster_size"),
        (HDBSCAN(50), "min_samples=50"),
        (HDBSCAN(cluster_selection_method="leafs"), "Did you mean 'leaf'"),
        (Genie(cut="lumber"), "Did you mean 'lumbermark'"),
        (Genie(gini_threshold=2), "gini_threshold"),
        (GraphClustering(min_shared=10), "min_shared"),
        (GraphClustering("mutual", radius=1), "radius"),
    ],
)
def test_bad_parameters_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(groups(20))


@every_model
def test_a_table_of_infinities_is_refused(model):
    with pytest.raises(ValueError, match="infinity"):
        clone(model).fit(groups(20) + np.array([np.inf, 0]))
