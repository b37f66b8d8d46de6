"""The kd-tree and the streamed blocks must each give the answers of the full distance matrix."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from covey.distances.duplicates import distinct_rows
from covey.distances.indexed import TreeSearch
from covey.distances.kdtree import LEAF, build_tree
from covey.distances.neighbours import nearest_neighbours, search
from covey.distances.space import Space
from covey.distances.spanning import spanning_tree
from covey.distances.stream import StreamSearch
from tests.naive import density as naive

rng = np.random.default_rng(0)
TABLES = {
    "groups": rng.normal(size=(403, 3)) + 4 * rng.integers(3, size=(403, 1)),
    "lattice": rng.integers(1, 12, size=(330, 2)).astype(float),
    "chain": np.arange(1.0, 258)[:, None] ** 2,
    "wide": rng.normal(size=(70, 90)),
    "equal": np.ones((80, 2)),
    "one leaf": rng.normal(size=(9, 2)),
}
METRICS = ["euclidean", "cityblock", "chebyshev", "sqeuclidean", "cosine", "correlation"]
CASES = [(name, "euclidean") for name in TABLES] + [("groups", metric) for metric in METRICS[1:]]


@pytest.fixture(params=[TreeSearch, StreamSearch])
def method(request):
    return request.param


@pytest.fixture(params=[*CASES, ("lattice", "cityblock")], ids="-".join)
def case(request, method):
    X, metric = TABLES[request.param[0]], request.param[1]
    D = cdist(X, X, metric)
    np.fill_diagonal(D, 0)
    return method(Space(X, metric), None), D


@pytest.mark.parametrize("X", [*TABLES.values(), rng.integers(50, size=(40_001, 2)).astype(float)])
def test_every_node_bounds_its_rows_tightly(X):
    tree = build_tree(X)
    assert np.array_equal(np.sort(tree.order), np.arange(len(X)))
    assert np.array_equal(tree.tiles.transpose(0, 2, 1).reshape(-1, X.shape[1])[: len(X)], X[tree.order])
    for node, right in enumerate(tree.right):
        rows = X[tree.order[tree.start[node] : tree.stop[node]]]
        assert np.array_equal([rows.min(axis=0), rows.max(axis=0)], [tree.lower[node], tree.upper[node]])
        axis = tree.axis[node]
        assert tree.upper[node + 1, axis] <= tree.lower[right, axis] if right else len(rows) <= LEAF


@pytest.mark.parametrize("k", [1, 8])
def test_nearest_rows_exclude_the_row_itself(case, k):
    rows, D = case
    distances, indices = rows.nearest(k)
    np.testing.assert_allclose(distances, np.sort(D)[:, 1 : k + 1], atol=1e-12)
    np.testing.assert_allclose(distances, np.take_along_axis(D, indices, 1), atol=1e-12)
    assert all(len({row, *found}) == k + 1 for row, found in enumerate(indices))


@pytest.mark.parametrize("metric", ["euclidean", "cityblock"])
def test_new_rows_with_column_weights(method, metric):
    X, new, w = TABLES["groups"], rng.normal(size=(50, 3)) * 9, [2.0, 0.0, 0.5]
    space = Space(X, metric, weights=w)
    distances, indices = method(space, None).nearest(3, space.like(new))
    assert np.array_equal(indices, np.argsort(cdist(new, X, metric, w=w))[:, :3])
    np.testing.assert_allclose(distances, np.sort(cdist(new, X, metric, w=w))[:, :3])


@pytest.mark.parametrize("most", [1, 4])
@pytest.mark.parametrize("rank", [1, 2, 7, 69])
def test_core_distances_count_copies(case, rank, most):
    rows, D = case
    counts = np.arange(len(D)) % most + 1
    rank = min(rank, counts.sum())
    expected = naive.core_distances(np.repeat(D, counts, axis=1), rank)
    np.testing.assert_allclose(rows.core(rank, counts), expected, atol=1e-12)


@pytest.mark.parametrize("share", [0.01, 0.05, 1.0])
def test_components_link_rows_within_both_radii(case, share):
    rows, D = case
    radii = np.resize([-1, 1.000001, 0.500001], len(D)) * np.quantile(D, share) - 1e-12 * (
        np.arange(len(D)) % 3 == 0
    )
    assert naive.same_partition(rows.components(radii), naive.components(np.minimum.outer(radii, radii) >= D))


@pytest.mark.parametrize("share", [0.01, 0.05, 0.4, 1.0])
@pytest.mark.parametrize("weights", [[1.0], [0.0, 2.0, 1 / 64]])
def test_dense_regions(case, share, weights):
    rows, D = case
    radius, weight = np.quantile(D, share) * 1.000001, np.resize(weights, len(D))
    dense, region = rows.regions(radius, weight, 6)
    assert np.array_equal(dense, ((radius >= D) @ weight >= 6) & (weight > 0))
    assert naive.same_partition(region[dense], naive.components((radius >= D)[np.ix_(dense, dense)]))
    to_dense = np.where(dense, D, np.inf)
    assert np.array_equal(region >= 0, to_dense.min(axis=1) <= radius)
    to_own = np.where(region[:, None] == region, to_dense, np.inf)
    np.testing.assert_allclose(to_own.min(axis=1)[region >= 0], to_dense.min(axis=1)[region >= 0], atol=1e-12)


@pytest.mark.parametrize("rank", [1, 5, 30])
def test_the_tree_is_minimal_by_height_and_then_length(case, rank):
    rows, D = case
    rank = min(rank, len(D))
    edges, lengths, core = rows.span(rank, np.ones(len(D), np.int64), 1.0)
    linked = np.zeros(D.shape, bool)
    linked[tuple(edges.T)] = True
    assert not naive.components(linked).any()
    expected = np.array(naive.kruskal(D, rank))
    np.testing.assert_allclose(lengths, D[tuple(edges.T)], atol=1e-12)
    np.testing.assert_allclose(np.sort(lengths), np.sort(expected[:, 1]), atol=1e-12)
    np.testing.assert_allclose(
        np.sort(np.maximum(lengths, core[edges].max(axis=1))), expected[:, 0], atol=1e-12
    )


@pytest.mark.parametrize("min_samples", [1, 6])
def test_copies_get_the_tree_of_the_full_table(min_samples):
    X = TABLES["lattice"]
    tree, expected = spanning_tree(Space(X), min_samples), np.array(naive.kruskal(cdist(X, X), min_samples))
    np.testing.assert_allclose([tree.heights, tree.lengths], expected[:, :2].T)


@pytest.mark.parametrize("metric", ["euclidean", "canberra"])
def test_the_linkage_matrix_is_scipys(metric):
    from scipy.cluster.hierarchy import linkage

    X = np.random.default_rng(1).random((1500, 3))
    np.testing.assert_allclose(spanning_tree(Space(X, metric)).linkage(), linkage(X, "single", metric))


@pytest.mark.parametrize("min_samples", [1, 5])
def test_threads_cannot_change_a_tree_full_of_ties(min_samples):
    space = Space(np.random.default_rng(2).integers(300, size=(60_000, 2)))
    first, *others = (spanning_tree(space, min_samples, n_jobs) for n_jobs in (1, 2, 7))
    assert all(np.array_equal(first.edges, other.edges) for other in others)


def test_row_order_cannot_change_a_smoothed_tree():
    X, order = np.random.default_rng(3).random((5000, 2)), rng.permutation(5000)
    shuffled = order[spanning_tree(Space(X[order]), 8).edges]
    assert np.array_equal(np.sort(spanning_tree(Space(X), 8).edges), np.sort(shuffled))


def test_only_large_tables_of_plain_coordinates_get_the_kd_tree():
    X = rng.random((1000, 2))
    gaps = np.where(X > 0.999, np.nan, X)
    spaces = Space(X), Space(X[:200]), Space(X, "canberra"), Space(gaps)
    assert [isinstance(search(space), TreeSearch) for space in spaces] == [True, False, False, False]


def test_distinct_rows_treat_both_zeros_and_all_gaps_alike():
    found = distinct_rows(Space([[0.0, 1], [np.nan, 2], [-0.0, 1], [1, 0], [np.nan, 2]]))
    assert found.group.tolist() == [0, 1, 0, 2, 1]


def test_too_many_neighbours_are_refused():
    with pytest.raises(ValueError, match="3 neighbours"):
        nearest_neighbours(Space([[0], [1], [2]]), 3)
    with pytest.raises(ValueError, match="min_samples=4"):
        spanning_tree(Space([[0], [1], [2]]), 4)


def test_distances_that_overflow_are_refused():
    with pytest.raises(ValueError, match="Rescale"):
        spanning_tree(Space(rng.random((700, 2)) * 1e149, weights=[1e100, 1e100]))
