import json
import tracemalloc
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform

import covey
from covey.cluster.hierarchical import METHODS, build, euclidean, matrix
from covey.metrics.cophenetic import cophenetic_correlation
from tests.naive.hierarchical import assert_valid_tree

R = json.loads((Path(__file__).parents[2] / "reference/hierarchical.json").read_text(encoding="utf-8"))
every_method = pytest.mark.parametrize("method", METHODS)


def blobs(n, d, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, d)) + 3 * rng.normal(size=(4, d))[rng.integers(4, size=n)]


@pytest.fixture(params=["matrix", "tree", "one at a time"])
def algorithm(request, monkeypatch):
    """Send small tables down each of the paths that large ones take."""
    monkeypatch.setattr(matrix, "_STEP_PAIRS", 500)
    if request.param != "matrix":
        monkeypatch.setattr(build, "_MATRIX_ROWS", 0)
        monkeypatch.setattr(build, "_WIDE", 0)
        monkeypatch.setattr(euclidean, "_FEW", 5)
        monkeypatch.setattr(euclidean, "_PAIR_WORK", 10**9)
    if request.param == "one at a time":
        monkeypatch.setattr(euclidean, "_STALLED", 1)


@every_method
@pytest.mark.parametrize("shape", [(2, 1), (3, 40), (17, 1), (300, 2), (129, 7), (100, 130)])
def test_gives_scipys_matrix(algorithm, method, shape):
    X = blobs(*shape)
    assert_allclose(covey.linkage(X, method), hierarchy.linkage(X, method), rtol=1e-10)


@every_method
@pytest.mark.parametrize("d", [2, 10, 40])
def test_gives_scipys_matrix_on_a_larger_table_with_any_threads(method, d):
    X = blobs(2600, d)
    Z = covey.linkage(X, method, n_jobs=1)
    assert_allclose(Z, hierarchy.linkage(X, method), rtol=1e-10)
    assert_array_equal(covey.linkage(X, method, n_jobs=3), Z)


TIED = {
    "grid": np.indices((7, 7)).reshape(2, -1).T * 1.0,
    "line": np.arange(50.0)[:, None] / 10,
    "duplicates": blobs(9, 3)[np.random.default_rng(0).integers(9, size=70)],
    "integers": np.random.default_rng(0).integers(3, size=(70, 3)) * 1.0,
    "all equal": np.full((40, 2), 0.1),
    "star": np.vstack([np.zeros(35), np.eye(35)]),
    "chain": 1.3 ** np.arange(50.0)[:, None],
}


@every_method
@pytest.mark.parametrize("name", TIED)
def test_every_merge_joins_a_closest_pair(algorithm, method, name):
    assert_valid_tree(covey.linkage(TIED[name], method), TIED[name], method)


@pytest.mark.parametrize("method", ["complete", "average", "weighted"])
def test_a_matrix_breaks_ties_as_scipy_does(method):
    distances = pdist(np.random.default_rng(0).integers(4, size=(200, 5)), "cityblock")
    assert_allclose(covey.linkage(distances, method), hierarchy.linkage(distances, method))


@every_method
@pytest.mark.parametrize(
    ("case", "table", "metric"),
    [("euclidean", "X", "euclidean"), ("manhattan", "X", "manhattan"), ("missing", "gaps", "euclidean")],
)
def test_gives_rs_heights_cuts_and_cophenetic_correlation(method, case, table, metric):
    X, expected = np.array(R[table], dtype=float), R[case][method]
    Z = covey.linkage(X, method, metric)
    assert_allclose(Z[:, 2], expected["heights"], rtol=1e-9)
    assert_array_equal(covey.cut_tree(Z, R["ks"]).T, expected["cuts"])
    assert cophenetic_correlation(Z, covey.pdist(X, metric)) == pytest.approx(expected["cophenetic"])


@every_method
@pytest.mark.parametrize(("metric", "params"), [("cosine", {}), ("chebyshev", {}), ("minkowski", {"p": 3})])
def test_other_metrics_and_their_matrices(method, metric, params):
    X = blobs(90, 4)
    distances = pdist(X, metric, **params)
    expected, original = hierarchy.linkage(distances, method), distances.copy()
    assert_allclose(covey.linkage(X, method, metric, **params), expected, rtol=1e-9)
    assert_allclose(covey.linkage(distances, method), expected, rtol=1e-9)
    assert_allclose(covey.linkage(squareform(distances), method, "precomputed"), expected, rtol=1e-9)
    assert_array_equal(distances, original)


@pytest.mark.parametrize("method", METHODS[1:])
def test_copies_of_rows_need_no_room_in_the_matrix(monkeypatch, method):
    monkeypatch.setenv("COVEY_MEMORY_GB", "0.001")
    X = blobs(40, 3)[np.random.default_rng(0).integers(40, size=2100)]
    Z, expected = covey.linkage(X, method, "manhattan"), hierarchy.linkage(pdist(X, "cityblock"), method)
    assert_allclose(Z[:, 2], expected[:, 2])
    assert_array_equal(covey.cut_tree(Z, range(1, 41)), covey.cut_tree(expected, range(1, 41)))


@every_method
@pytest.mark.parametrize("unit", [1e-300, 1e300])
def test_distances_whose_squares_are_out_of_range(method, unit):
    distances = pdist(blobs(30, 2))
    expected = hierarchy.linkage(distances, method) * [1, 1, unit, 1]
    assert_allclose(covey.linkage(distances * unit, method), expected)


def test_mixed_table():
    frame = pl.DataFrame({"x": blobs(30, 1)[:, 0], "kind": list("abc") * 10})
    expected = hierarchy.linkage(covey.pdist(frame, "gower"), "average")
    assert_allclose(covey.linkage(frame, "average", "gower"), expected)


def test_column_weights(algorithm):
    X = blobs(60, 2)
    assert_allclose(covey.linkage(X, "ward", weights=[4, 1]), hierarchy.linkage(X * [2, 1], "ward"))


@every_method
def test_offsets_units_types_and_layouts_change_nothing(algorithm, method):
    X = np.round(blobs(120, 3) * 2**14)
    expected = hierarchy.linkage(X, method)
    for same in (X + np.array([1e12, -1e9, 0]), X.astype(np.float32), X.astype(int), np.asfortranarray(X)):
        original = same.copy()
        assert_allclose(covey.linkage(same, method), expected, rtol=1e-12)
        assert_array_equal(same, original)
    for unit in (1e-9, 1e9, 1e-140, 1e140):
        assert_allclose(covey.linkage(X * unit, method), expected * [1, 1, unit, 1], rtol=1e-10)


@every_method
def test_row_order_changes_no_partition(algorithm, method):
    X, order = blobs(150, 3), np.random.default_rng(1).permutation(150)
    labels = covey.cut_tree(covey.linkage(X, method), 6)[order]
    assert len(set(zip(labels, covey.cut_tree(covey.linkage(X[order], method), 6), strict=True))) == 6


def test_ward_is_on_plain_distances():
    Z = covey.linkage([[1], [17], [19], [21.5], [24.5], [34], [35]], "ward")
    assert_allclose(Z[:, 2], [1, 2, 3, 7.0710678118654755, 22.861904265976328, 31.641594084218895])
    assert_array_equal(covey.cut_tree(Z, 2), [0, 1, 1, 1, 1, 1, 1])


def test_a_square_matrix_is_rows_unless_it_is_called_precomputed():
    D = [[0, 1, 5], [1, 0, 4], [5, 4, 0]]
    assert_array_equal(covey.linkage(D, "single", "precomputed")[:, 2], [1, 4])
    with pytest.warns(UserWarning, match="precomputed"):
        assert_allclose(covey.linkage(D, "single")[:, 2], np.sqrt([3, 48]))


@pytest.mark.parametrize("method", METHODS[1:])
@pytest.mark.parametrize("kind", ["duplicates", "chain"])
def test_duplicates_and_chains_take_few_rounds_and_little_memory(monkeypatch, method, kind):
    n, rounds, search_all = 20_000, [], euclidean._search_all
    X = blobs(3, 2)[np.arange(n) % 3] if kind == "duplicates" else np.arange(float(n))[:, None] ** 2
    covey.linkage(X[:3000], method)
    monkeypatch.setattr(euclidean, "_search_all", lambda *args: rounds.append(1) or search_all(*args))
    tracemalloc.start()
    Z = covey.linkage(X, method)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert hierarchy.is_valid_linkage(Z)
    assert np.count_nonzero(Z[:, 2]) == (2 if kind == "duplicates" else n - 1)
    assert len(rounds) < 60
    assert peak < 100e6  # the matrix is 1.6 GB


def test_wards_squared_heights_sum_to_twice_the_total_sum_of_squares():
    X = blobs(70_000, 2)
    assert (covey.linkage(X, "ward")[:, 2] ** 2).sum() == pytest.approx(2 * X.var(axis=0).sum() * len(X))


def test_a_small_budget_changes_the_algorithm_or_refuses(monkeypatch):
    monkeypatch.setenv("COVEY_MEMORY_GB", "0.002")
    X = blobs(2100, 30)
    assert_allclose(covey.linkage(X, "average"), hierarchy.linkage(X, "average"))
    with pytest.raises(MemoryError, match=r"70,000 rows .* 19.6 GB.* single linkage"):
        covey.linkage(blobs(70_000, 2), "average", "canberra")


@every_method
def test_one_row_has_no_merges(method):
    assert covey.linkage([[1, 2]], method).shape == (0, 4)


@pytest.mark.parametrize(
    ("X", "method", "message"),
    [
        ([[0], [1]], "wrad", "Did you mean 'ward'"),
        ([[0], [np.inf]], "ward", "(?i)infinit"),
        ([[0, np.nan], [np.nan, 1], [1, 1]], "average", "undefined"),
        ([1, 1, 1e200], "ward", "too large"),
        ([1, 2], "average", "condensed"),
        ([1, -2, 3], "average", "Negative"),
        ([1, np.nan, 3], "average", "NaN"),
    ],
)
def test_bad_input(X, method, message):
    with pytest.raises(ValueError, match=message):
        covey.linkage(X, method)
