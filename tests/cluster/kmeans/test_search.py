"""Seeding, and the refinement that escapes local optima."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import cluster
from sklearn.datasets import load_digits, load_wine, make_blobs

from covey import KMeans
from covey.cluster.kmeans import breathing, kmeans, kmeans_centres, seed_centres
from covey.cluster.kmeans.breathing import _sample, search
from covey.cluster.kmeans.lloyd import Stop, lloyd
from covey.engine.jit import frozen
from covey.engine.rows import LocalRows
from tests.naive.kmeans import inertia, squared_distances


def rows_of(X, weight=None):
    return LocalRows(frozen(X), frozen(np.ones(len(X)) if weight is None else weight))


def test_wine_as_in_r_from_any_seed():
    X = load_wine().data
    X = (X - X.mean(axis=0)) / X.std(axis=0, ddof=1)
    assert {round(kmeans(X, 3, seed).inertia, 3) for seed in range(200)} == {1270.749}
    model = KMeans(3, random_state=0).fit(X)
    assert sorted(model.cluster_sizes_) == [51, 62, 65]
    assert model.total_ss_ == pytest.approx(2301)
    assert model.between_ss_ == pytest.approx(2301 - 1270.749, abs=1e-3)


@pytest.mark.parametrize(
    ("X", "k"),
    [
        (make_blobs(3000, centers=50, cluster_std=0.5, random_state=0)[0], 50),
        (make_blobs([1500, 1500, 20, 20, 20, 20], cluster_std=0.4, random_state=1)[0], 6),
        (make_blobs(40_000, 16, centers=30, cluster_std=3, random_state=0)[0], 30),
        (make_blobs(1500, 70, centers=120, cluster_std=4, random_state=0)[0], 120),
        (load_digits().data, 10),
    ],
    ids=["many", "unbalanced", "large", "wide", "digits"],
)
def test_no_worse_than_ten_starts_of_scikit_learn(X, k):
    theirs = cluster.KMeans(k, n_init=10, random_state=0).fit(X).inertia_
    assert max(KMeans(k, random_state=seed).fit(X).inertia_ for seed in range(3)) <= theirs * (1 + 1e-10)


@pytest.mark.parametrize("seed", range(5))
def test_finds_the_best_of_all_partitions(seed):
    X = np.random.default_rng(seed).normal(size=(7, 3))
    best = min(inertia(X, np.array((0, *labels))) for labels in product(range(3), repeat=6))
    assert kmeans(X, 3, seed).inertia == pytest.approx(best)


def test_no_single_row_can_move_with_gain():
    X = np.random.default_rng(0).random((120, 20))
    found = kmeans(X, 6)
    for row, c in product(range(len(X)), range(6)):
        labels = found.labels.copy()
        labels[row] = c
        assert inertia(X, labels) >= found.inertia * (1 - 1e-8)


@pytest.mark.parametrize("algorithm", ["auto", "lloyd"])
def test_more_restarts_never_hurt(algorithm):
    X = np.random.default_rng(0).random((400, 5))
    for seed in range(5):
        one, ten = (KMeans(12, n_init=n, algorithm=algorithm, random_state=seed).fit(X) for n in (1, 10))
        assert ten.inertia_ <= one.inertia_


@pytest.mark.parametrize("n", [300, 300_000])
def test_seeds_are_distinct_weighted_rows_and_reach_rare_groups(n):
    rng = np.random.default_rng(0)
    X, weight = rng.normal(size=(n, 2)), np.ones(n)
    X[:4] = [[1e5, 0], [0, 1e5], [-1e5, 0], [1e9, 1e9]]
    weight[3] = 0
    seeds = seed_centres(rows_of(X, weight), 5, rng)
    rows = squared_distances(X, seeds).argmin(axis=0)
    assert_array_equal(X[rows], seeds)
    assert len(set(rows)) == 5
    assert set(rows) & {0, 1, 2, 3} == {0, 1, 2}


def test_the_first_seed_is_drawn_by_weight():
    rows, rng = rows_of(np.arange(70.0)[:, None], np.arange(70.0)), np.random.default_rng(0)
    mean = np.mean([seed_centres(rows, 1, rng) for _ in range(2000)])
    assert mean == pytest.approx(np.average(np.arange(70), weights=np.arange(70)), abs=1.5)


@pytest.mark.parametrize("copies", [3, 100_000])
def test_as_many_clusters_as_distinct_rows(copies):
    points = np.array([[0.0, 1], [2, 3], [4, 5], [4, 6]])
    rows, rng = rows_of(np.repeat(points, copies, axis=0)), np.random.default_rng(0)
    assert_allclose(kmeans_centres(rows, 4, rng), points)
    assert len(kmeans_centres(rows, 3, rng)) == 3
    with pytest.raises(ValueError, match="only 4 distinct rows"):
        seed_centres(rows, 5, rng)


def test_elkan_changes_no_answer():
    X = np.random.default_rng(0).random((400, 5))
    default, elkan, plain = (
        KMeans(12, algorithm=name, random_state=0).fit(X) for name in ("auto", "elkan", "lloyd")
    )
    assert_array_equal(elkan.cluster_centers_, default.cluster_centers_)
    assert elkan.inertia_ < plain.inertia_


def test_the_sample_of_a_large_table_stands_for_it_and_keeps_rare_groups():
    rng = np.random.default_rng(0)
    X, weight = rng.normal(size=(300_000, 2)), rng.integers(3, size=300_000).astype(float)
    X[:3], weight[:3] = [[1e3, 0], [0, 30], [1e9, 1e9]], [1, 1, 0]
    rows = rows_of(X, weight)
    sample = _sample(rows, lloyd(rows, np.array([[0.0, 0], [1e3, 0]]), Stop()), rng)
    assert sample.n_rows < len(X) / 30
    assert sample.X.max(axis=0).tolist() == [1e3, 30]
    for centres in rng.normal(size=(5, 3, 2)):
        estimate = sample.weight @ squared_distances(sample.X, centres).min(axis=1)
        assert estimate == pytest.approx(weight @ squared_distances(X, centres).min(axis=1), rel=0.03)


def test_a_large_table_leaves_a_poor_optimum():
    X, groups = make_blobs(150_000, 4, centers=6, cluster_std=0.3, random_state=0)
    rows, start = rows_of(X), np.r_[X[groups == 0][:3], [X[groups == c][0] for c in (1, 2, 3)]]
    poor, best = lloyd(rows, start, Stop(tol=1e-4)), inertia(X, groups)
    assert poor.inertia > 2 * best
    found = search(rows, poor, [], start.copy, Stop(gain=1e-8), np.random.default_rng(0))
    assert found.inertia == pytest.approx(best)


@pytest.mark.parametrize(("spread", "is_needed"), [(0.5, False), (4, True)])
def test_attempts_are_spared_only_when_the_clusters_stand_apart(spread, is_needed, monkeypatch):
    X = make_blobs(2000, 6, centers=4, cluster_std=spread, random_state=0)[0]
    attempts, breathe = [], breathing._breathe
    monkeypatch.setattr(breathing, "_breathe", lambda *given: attempts.append(1) or breathe(*given))
    assert kmeans(X, 4).inertia <= cluster.KMeans(4, n_init=10, random_state=0).fit(X).inertia_ * (1 + 1e-9)
    assert bool(attempts) == is_needed
