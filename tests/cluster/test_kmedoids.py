import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, pdist
from sklearn.datasets import load_wine
from sklearn.metrics import adjusted_rand_score

from covey import KMedoids
from tests.naive import medoids as naive

R = json.loads((Path(__file__).parents[1] / "reference" / "distances.json").read_text(encoding="utf-8"))
METHODS = ["pam", "fasterpam", "clara"]


def blobs(n, d=3, k=5, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(scale=3, size=(k, d))[rng.integers(k, size=n)] + rng.normal(size=(n, d))


@pytest.mark.parametrize("case", R["pam"], ids=range(len(R["pam"])))
def test_pam_has_the_objective_of_r_despite_ties(case):
    for stage, max_iter in (("build", 0), ("swap", None)):
        fit = KMedoids(case["k"], metric=case["metric"], method="pam", max_iter=max_iter).fit(case["X"])
        assert fit.inertia_ / len(case["X"]) == pytest.approx(case[stage], rel=1e-12)


def test_wine_as_in_r():
    X, cultivar = load_wine(return_X_y=True)
    X = X - X.mean(axis=0)
    fit = KMedoids(3).fit(X / np.abs(X).mean(axis=0))
    assert (fit.medoid_indices_ + 1).tolist() == [36, 107, 175]
    assert np.bincount(fit.labels_).tolist() == [75, 54, 49]
    assert fit.inertia_ / len(X) == pytest.approx(3.476783, abs=1e-6)
    assert adjusted_rand_score(cultivar, fit.labels_) == pytest.approx(0.699496, abs=1e-6)
    assert (KMedoids(3).fit(X / X.std(axis=0, ddof=1)).medoid_indices_ + 1).tolist() == [36, 107, 149]


def test_a_mixed_table_as_in_r():
    table = pd.DataFrame(R["mixed"])
    table["amount"] = pd.Categorical(table.amount, R["steps"], ordered=True)
    fit = KMedoids(3, metric="gower").fit(table)
    assert fit.inertia_ / len(table) == pytest.approx(R["gower_pam"], rel=1e-12)
    assert_array_equal(fit.predict(table[table.columns[::-1]]), fit.labels_)
    assert fit.cluster_centers_[:, -1].tolist() == table.member[fit.medoid_indices_].tolist()
    assert fit.feature_names_in_.tolist() == list(table)


@pytest.mark.parametrize("seed", range(5))
def test_pam_equals_the_textbook(seed):
    X = blobs(140, seed=seed)
    assert KMedoids(3 + seed, method="pam").fit(X).medoid_indices_.tolist() == naive.pam(
        cdist(X, X), 3 + seed
    )


def test_far_outliers_do_not_blur_the_prices():
    X = np.r_[blobs(100), [[1e15, 0, 0], [0, -1e14, 0]]]
    fit = KMedoids(6, method="pam").fit(X)
    D = cdist(X, X)
    assert naive.cost(D, naive.best_swap(D, fit.medoid_indices_.tolist())) == pytest.approx(
        fit.inertia_, rel=1e-12
    )


@pytest.mark.parametrize("method", ["pam", "fasterpam"])
@pytest.mark.parametrize("k", [1, 2, 12])
def test_no_swap_helps_with_or_without_a_matrix(method, k):
    X = blobs(1601)
    D = cdist(X, X)
    fit = KMedoids(k, method=method, random_state=0).fit(X)
    for slot in range(k):
        others = D[:, np.delete(fit.medoid_indices_, slot)].min(axis=1, initial=np.inf)
        assert np.minimum(D, others).sum(axis=1).min() >= fit.inertia_ * (1 - 1e-11)
    for matrix in (D, pdist(X)):
        given = KMedoids(k, metric="precomputed", method=method, random_state=0).fit(matrix)
        assert_array_equal(given.medoid_indices_, fit.medoid_indices_)
        assert_array_equal(given.predict(D[:50]), fit.labels_[:50])
        assert len(pickle.dumps(given)) < D.nbytes / 100


@pytest.mark.parametrize("method", METHODS)
def test_attributes_agree(method):
    X = blobs(300)
    fit = KMedoids(4, metric="minkowski", metric_params={"p": 3}, method=method, sample_size=60).fit(X)
    distances = cdist(X, fit.cluster_centers_, "minkowski", p=3)
    assert_array_equal(fit.cluster_centers_, X[fit.medoid_indices_])
    assert_allclose(fit.transform(X), distances, rtol=1e-12)
    assert_array_equal(fit.labels_, distances.argmin(axis=1))
    assert_array_equal(fit.predict(X), fit.labels_)
    assert fit.inertia_ == -fit.score(X) == pytest.approx(distances.min(axis=1).sum())


def test_clara_comes_close():
    X = blobs(6000)
    clara, full = (
        KMedoids(5, method=name, random_state=0).fit(X).inertia_ for name in ("clara", "fasterpam")
    )
    assert clara < 1.01 * full


def test_clara_finds_rare_distinct_rows():
    X = np.zeros((40_000, 1))
    X[[5, 20_000], 0] = 1, 2
    fit = KMedoids(3, random_state=0).fit(X)
    assert (fit.method_, fit.inertia_) == ("clara", 0)


def test_auto_picks_by_size_and_memory(monkeypatch):
    assert KMedoids(2).fit(blobs(100)).method_ == "pam"
    assert KMedoids(2).fit(blobs(3001)).method_ == "fasterpam"
    monkeypatch.setenv("COVEY_MEMORY_GB", "0.02")
    assert KMedoids(60, n_draws=1).fit(blobs(20_000)).method_ == "clara"
    with pytest.raises(MemoryError, match="clara"):
        KMedoids(60, method="pam").fit(blobs(20_000))


@pytest.mark.parametrize("method", METHODS)
def test_threads_offsets_and_units_change_nothing(method):
    X = np.round(blobs(2200) * 1024) / 1024
    fit = KMedoids(7, method=method, random_state=0, n_jobs=1).fit(X)
    assert KMedoids(7, method=method, random_state=0, n_jobs=4).fit(X).inertia_ == fit.inertia_
    for table in (X + 1e9, X * 1e-9, X * 1e9, np.asfortranarray(X, np.float32)):
        assert_array_equal(KMedoids(7, method=method, random_state=0).fit(table).labels_, fit.labels_)


def test_pam_ignores_row_order():
    X, order = blobs(200), np.random.default_rng(0).permutation(200)
    assert set(order[KMedoids(5).fit(X[order]).medoid_indices_]) == set(KMedoids(5).fit(X).medoid_indices_)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("init", ["auto", "random", [0, 1, 2]])
def test_fewer_distinct_rows_than_clusters(method, init):
    with pytest.raises(ValueError, match="3 clusters from only 2 distinct rows"):
        KMedoids(3, method=method, init=init).fit([[2], [2], [2], [7], [7], [7]])


@pytest.mark.parametrize("method", METHODS)
def test_edges(method):
    assert KMedoids(1, method=method).fit([[1, 2]]).labels_.tolist() == [0]
    assert KMedoids(1, method=method).fit(np.ones((5, 2))).inertia_ == 0
    assert KMedoids(4, method=method).fit(np.eye(4, 9)).labels_.tolist() == [0, 1, 2, 3]
    fit = KMedoids(2, method=method, init=[0, 1]).fit([[2], [2], [2], [7], [7], [7]])
    assert fit.labels_.tolist() == [0, 0, 0, 1, 1, 1]


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"n_clusters": 0}, "n_clusters must be"),
        ({"n_clusters": 10**9}, "only 4 distinct rows"),
        ({"method": "pma"}, "Did you mean 'pam'"),
        ({"init": [0, 0]}, "2 different row numbers"),
        ({"init": [0, 4]}, "2 different row numbers"),
        ({"method": "clara", "init": "build"}, "CLARA never"),
        ({"method": "clara", "sample_size": 1}, "sample_size must be"),
    ],
)
def test_bad_parameters_are_refused(params, message):
    with pytest.raises(ValueError, match=message):
        KMedoids(**{"n_clusters": 2} | params).fit(np.eye(4))


def test_rows_that_share_no_column_are_refused():
    with pytest.raises(ValueError, match="undefined"):
        KMedoids(2, metric="nan_euclidean").fit([[1, np.nan], [np.nan, 2], [3, 4]])


def test_gaps_are_skipped_once_asked_for():
    X = [[0, 0], [1, np.nan], [2, 2], [9, 9]]
    assert KMedoids(2, metric="nan_euclidean").fit(X).inertia_ == pytest.approx(2 * np.sqrt(2))
    with pytest.raises(ValueError, match="nan_euclidean"):
        KMedoids(2).fit(X)
