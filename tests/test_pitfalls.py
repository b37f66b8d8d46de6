"""Faults that people have met in other libraries, each tried through the public names alone."""

import os
import shutil
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import squareform

import covey
from covey import metrics


def column(*values):
    return np.array(values, float)[:, None]


def assert_partition(labels, expected):
    assert metrics.adjusted_rand_score(labels, expected) == 1
    assert_array_equal(np.asarray(labels) < 0, np.asarray(expected) < 0)


TIMESTAMPS = 1.7e9 + column(0, 1, 2, 10, 11, 12)
HALVES = [0, 0, 0, 1, 1, 1]


def test_an_offset_costs_no_digits():
    assert covey.pdist(1.7e9 + column(0, 1, 3), "euclidean").tolist() == [1, 3, 2]
    model = covey.KMeans(n_clusters=2, n_init=10).fit(TIMESTAMPS)
    assert_partition(model.labels_, HALVES)
    assert_array_equal(model.predict(TIMESTAMPS), model.labels_)
    assert model.inertia_ == 4 and sorted(model.cluster_centers_[:, 0] - 1.7e9) == [1, 11]
    assert metrics.silhouette_score(TIMESTAMPS, HALVES) == pytest.approx(0.8656565656565657, rel=1e-12)


def test_kmeans_has_the_same_bits_on_any_threads():
    X = np.random.default_rng(1).normal(size=(5000, 4))
    first, *others = (covey.KMeans(6, random_state=0, n_jobs=n_jobs).fit(X) for n_jobs in (1, 2, 4))
    for other in others:
        assert other.inertia_ == first.inertia_
        assert_array_equal(other.labels_, first.labels_)
        assert_array_equal(other.cluster_centers_, first.cluster_centers_)


def test_fits_from_two_threads_give_the_serial_result():
    X = np.random.default_rng(0).random((2000, 2))
    for make in (
        lambda: covey.KMeans(5, random_state=0),
        covey.HDBSCAN,
        covey.DBSCAN,
        covey.AgglomerativeClustering,
    ):
        with ThreadPoolExecutor(2) as pool:
            for labels in pool.map(lambda model: model.fit_predict(X), [make(), make()]):
                assert_array_equal(labels, make().fit_predict(X))


@pytest.mark.parametrize(
    "name",
    [
        "KMeans",
        "KMedoids",
        "KPrototypes",
        "AgglomerativeClustering",
        "Genie",
        "GaussianMixture",
        "FuzzyCMeans",
        "OverlappingKMeans",
        "RuleClustering",
    ],
)
@pytest.mark.parametrize("k", [3, 7, 10**9])
def test_fewer_distinct_rows_than_clusters_is_said(name, k):
    with pytest.raises(ValueError, match="only 2 distinct rows"):
        getattr(covey, name)(k).fit(column(2, 2, 2, 7, 7, 7))


def test_a_centre_that_wins_no_row_is_moved():
    model = covey.KMeans(3, init=column(0, 15, 900)).fit(column(0, 1, 10, 11, 20, 21))
    assert_partition(model.labels_, [0, 0, 1, 1, 2, 2])
    assert model.inertia_ == 1.5 and sorted(model.cluster_centers_[:, 0]) == [0.5, 10.5, 20.5]


@pytest.mark.parametrize("seed", range(10))
def test_a_row_without_weight_changes_nothing(seed):
    model = covey.KMeans(2, random_state=seed).fit(column(0, 1, 10, 11, 500), sample_weight=[1, 1, 1, 1, 0])
    assert model.inertia_ == 1 and sorted(model.cluster_centers_[:, 0]) == [0.5, 10.5]


def test_scaling():
    assert not covey.Scaler("zscore").fit_transform(np.full((30, 1), 0.1)).any()
    assert_allclose(covey.Scaler("meanad").fit_transform(column(4, 4, 4, 4, 9))[:, 0], [-0.625] * 4 + [2.5])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        (
            {"a": [0.0, None, 10.0, 5.0], "b": ["u", "u", None, "v"], "c": [1.0, 2.0, 3.0, 5.0]},
            [0.125, 0.75, 5 / 6, 0.25, 0.875, 0.5],
        ),
        ({"a": [-8.0, -6.0, -4.0]}, [0.5, 1, 0.5]),
        ({"a": [1, 3, 9], "b": [0, 5, 10]}, [0.375, 1, 0.625]),
        ({"a": [1.0, 3.0, 9.0], "b": ["u", "u", "v"]}, [0.125, 1, 0.875]),
        ({"a": [3.0, 3.0, 3.0], "b": [0.0, 1.0, 4.0]}, [0.125, 0.5, 0.375]),
        ({"a": [1.0, None, 3.0], "b": [None, 2.0, 4.0]}, [np.nan, 1, 1]),
    ],
    ids=["gaps", "negative", "integers", "strings", "constant", "no shared column"],
)
def test_gower(frame, columns, expected):
    assert_allclose(covey.pdist(frame(columns), "gower"), expected, rtol=1e-15)


def test_zeros_in_binary_and_canberra_distances():
    flags = np.array([[0, 0, 0], [0, 0, 0], [1, 0, 1], [1, 1, 0]], bool)
    assert_allclose(covey.pdist(flags, "binary"), [0, 1, 1, 1, 1, 2 / 3], rtol=1e-14)
    assert covey.pdist([[0, 1, -2], [0, 3, 2]], "canberra").tolist() == [1.5]


def test_pair_counts_do_not_overflow():
    a, b = ((np.arange(200_000) >= border).astype(np.int32) for border in (100_000, 120_000))
    scores = (
        metrics.rand_score,
        metrics.adjusted_rand_score,
        metrics.fowlkes_mallows_score,
        metrics.pair_jaccard_score,
    )
    expected = [0.8199990999955, 0.6399982719830655, 0.823686040232872, 0.6999974999791665]
    assert_allclose([score(a, b) for score in scores], expected, rtol=1e-13)


def test_a_tree_of_70_000_rows_is_built_and_its_matrix_is_refused(monkeypatch):
    monkeypatch.setenv("COVEY_MEMORY_GB", "2")
    X = np.random.default_rng(0).random((70_000, 2))
    assert covey.linkage(X, "ward")[-1, 3] == 70_000
    with pytest.raises(MemoryError, match=r"70,000 rows needs 19\.6 GB"):
        covey.pdist(X, "euclidean")


def test_a_deep_tree_is_cut_and_drawn():
    Z = covey.linkage(np.arange(1500.0)[:, None] ** 2, "single")
    assert Z[-1, 2:].tolist() == [2997, 1500]
    assert np.bincount(covey.cut_tree(Z, 2)).tolist() == [1499, 1]
    assert covey.plots.dendrogram(Z).data


def test_tied_heights_still_give_k_clusters():
    X = column(0, 1, 10, 11)
    assert len(set(covey.cut_tree(covey.linkage(X, "single"), 3))) == 3
    assert len(set(covey.AgglomerativeClustering(3, linkage="single").fit_predict(X))) == 3


def test_ward_is_wards_criterion():
    Z = covey.linkage(column(1, 17, 19, 21.5, 24.5, 34, 35), "ward")
    assert_allclose(
        Z[:, 2], [1, 2, 3, 7.0710678118654755, 22.861904265976328, 31.641594084218895], rtol=1e-14
    )
    assert covey.cut_tree(Z, 2).tolist() == [0, 1, 1, 1, 1, 1, 1]


def test_a_square_matrix_is_distances_only_if_it_is_said_to_be():
    matrix = [[0, 1, 5], [1, 0, 4], [5, 4, 0]]
    assert covey.linkage(matrix, "single", metric="precomputed")[:, 2].tolist() == [1, 4]
    with pytest.warns(UserWarning, match="precomputed"):
        covey.linkage(matrix, "single")


def test_dbscan_holds_no_neighbourhoods():
    X, model = np.random.default_rng(0).random((4000, 2)), covey.DBSCAN(eps=2, min_samples=5)
    model.fit(X)  # compiles
    tracemalloc.start()
    model.fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert not model.labels_.any() and len(model.core_sample_indices_) == 4000 and peak < 50 * X.nbytes


def test_dbscan_counts_a_row_at_exactly_eps():
    X = [[0, 0], [3, 4], [6, 8], [40, 0]]
    assert covey.DBSCAN(eps=5, min_samples=3).fit_predict(X).tolist() == [0, 0, 0, -1]


def test_hdbscan_in_either_row_order():
    X, model = column(0, 1, 2, 3, 6, 9, 10, 11, 12), covey.HDBSCAN(min_cluster_size=3, min_samples=2)
    for labels in (model.fit_predict(X), model.fit_predict(X[::-1])[::-1]):
        assert_partition(labels, [0, 0, 0, 0, -1, 1, 1, 1, 1])


def test_hdbscan_with_an_epsilon():
    model = covey.HDBSCAN(min_cluster_size=3, min_samples=2, cluster_selection_epsilon=4)
    assert_partition(
        model.fit_predict(column(0, 1, 2, 5, 6, 7, 30, 31, 32, 35, 36, 37)), np.repeat([0, 1], 6)
    )


def test_hdbscan_scores_stay_finite_on_equal_rows():
    model = covey.HDBSCAN(min_cluster_size=3, min_samples=3).fit(column(0, 0, 0, 0, 1, 20, 20, 20, 20, 22))
    assert_partition(model.labels_, np.repeat([0, 1], 5))
    assert np.isfinite([model.probabilities_, model.outlier_scores_]).all()


def test_indices_at_their_edges():
    noisy = [0, 0, 1, 1, -1, -1]
    assert metrics.silhouette_score(column(0, 1, 10, 11, -40, 60), noisy) == pytest.approx(0.899749373433584)
    assert metrics.noise_share(noisy) == pytest.approx(1 / 3)
    assert metrics.silhouette_score(column(0, 2, 10), [0, 0, 1]) == pytest.approx(0.5166666666666667)
    assert metrics.davies_bouldin_score(column(-1, 1, -5, 5), [0, 0, 1, 1]) == np.inf
    assert metrics.calinski_harabasz_score(column(2, 2, 2, 7, 7, 7), HALVES) == np.inf


@pytest.mark.parametrize("seed", range(3))
def test_a_mixture_of_collinear_columns(seed):
    truth = np.repeat([0, 1], 30)
    t = (np.random.default_rng(0).normal(size=60) + 20 * truth) * 1e6
    assert_partition(covey.GaussianMixture(2, random_state=seed).fit_predict(np.c_[t, 2 * t, 3 * t]), truth)


def test_fuzzy_memberships_on_a_centre_and_a_fuzzifier_below_one():
    X = column(0, 2, 10)
    model = covey.FuzzyCMeans(2, m=2, init=column(0, 10), max_iter=0).fit(X)
    assert_allclose(model.memberships_, [[1, 0], [16 / 17, 1 / 17], [0, 1]], rtol=1e-14)
    with pytest.raises(ValueError, match="m must exceed 1"):
        covey.FuzzyCMeans(2, m=0.8).fit(X)


@pytest.mark.parametrize("form", [list, lambda rows: np.array(rows, object), pd.DataFrame])
def test_kprototypes_with_an_outlier_a_gap_and_an_unseen_level(form):
    def fit(k, numbers, levels):
        rows = [list(row) for row in zip(numbers, levels, strict=True)]
        return covey.KPrototypes(n_clusters=k, gamma=1, categorical=[1], random_state=0).fit(form(rows))

    model = fit(3, [1, 2, 3, 21, 22, 23, 9000], "aaabbba")
    assert_partition(model.labels_, [*HALVES, 2])
    assert model.inertia_ == 4
    model = fit(2, [0, 1, 2, 10, 11, 12], ["a", None, "a", "b", "b", "b"])
    assert_partition(model.labels_, HALVES)
    assert_array_equal(model.predict(form([[3, "zz"], [9, "zz"]])), model.labels_[[0, -1]])


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
@pytest.mark.parametrize(
    "model",
    [
        covey.KMedoids(2),
        covey.AgglomerativeClustering(2, linkage="average"),
        covey.Genie(2),
        covey.DBSCAN(eps=3, min_samples=2),
        covey.HDBSCAN(min_cluster_size=3, min_samples=2),
    ],
    ids=repr,
)
def test_array_layouts(model, metric):
    X = np.array([[0, 0], [1, 0], [0, 2], [20, 9], [21, 9], [20, 11]], float)
    X = squareform(covey.pdist(X, "manhattan")) if metric == "precomputed" else X
    X.flags.writeable = False
    for form in (X, np.asfortranarray(X), X.repeat(2, 1)[:, ::2], X.astype(np.int64), X.astype(np.float32)):
        assert_partition(model.set_params(metric=metric).fit_predict(form), HALVES)


def test_collinear_columns_do_not_stop_the_vote():
    group = np.array([[0, 0], [1, 0], [0, 1], [2, 1], [1, 3], [3, 2]])
    plane = np.vstack([group + corner for corner in ([0, 0], [20, 0], [10, 30])])
    X = np.c_[plane, plane.sum(axis=1)]
    assert covey.choose_k(X, covey.AgglomerativeClustering(linkage="ward"), ks=range(2, 6)).k == 3


def test_it_runs_with_nowhere_to_cache(tmp_path):
    copy = shutil.copytree(
        Path(covey.__file__).parent, tmp_path / "covey", ignore=shutil.ignore_patterns("__pycache__")
    )
    for folder in [path for path in [copy, *copy.rglob("*")] if path.is_dir()]:
        (folder / "__pycache__").touch()
    blocked = str(copy / "__pycache__")
    env = os.environ | dict.fromkeys(("HOME", "XDG_CACHE_HOME", "LOCALAPPDATA"), blocked)
    env.pop("NUMBA_CACHE_DIR", None)
    script = (
        "import covey, os; assert os.getcwd() in covey.__file__; print(covey.cut_tree([[0, 1, 1, 2]], 2))"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=env, capture_output=True, check=True
    )
    assert done.stdout.split() == [b"[0", b"1]"]
