import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from covey import BisectingKMeans, MiniBatchKMeans

X = make_blobs(3000, 4, centers=8, cluster_std=2, random_state=0)[0]
WEIGHT = np.random.default_rng(0).random(3000)


def test_partial_fit_equals_scikit_learn_on_the_same_batches():
    ours, theirs = (
        kind(8, init=X[:8], reassignment_ratio=0) for kind in (MiniBatchKMeans, cluster.MiniBatchKMeans)
    )
    for rows in np.split(np.arange(3000), [200, 203, 1000, 2500]):
        for model in (ours, theirs):
            model.partial_fit(X[rows], sample_weight=WEIGHT[rows])
        assert_allclose(ours.cluster_centers_, theirs.cluster_centers_)
        assert_array_equal(ours.labels_, theirs.labels_)
        assert (ours.inertia_, ours.n_steps_) == pytest.approx((theirs.inertia_, theirs.n_steps_))
    with pytest.raises(ValueError, match="features"):
        ours.partial_fit(X[:, :2])


def test_mini_batches_fit_as_well_as_scikit_learn():
    ours, theirs = (
        np.mean([kind(8, batch_size=100, random_state=seed).fit(X).inertia_ for seed in range(5)])
        for kind in (MiniBatchKMeans, cluster.MiniBatchKMeans)
    )
    assert ours <= theirs


def test_each_rule_stops_the_batches():
    def fit(**params):
        return MiniBatchKMeans(8, batch_size=300, max_iter=20, random_state=0, **params).fit(X)

    full = fit(max_no_improvement=None, compute_labels=False)
    assert (full.n_steps_, full.n_iter_) == (200, 20) and not hasattr(full, "labels_")
    assert fit().n_steps_ < 200 and fit(max_no_improvement=None, tol=1e-2).n_steps_ < 200


def test_batches_follow_the_weights():
    rows = np.repeat([[0.0], [1.0], [1000.0]], 500, axis=0)
    model = MiniBatchKMeans(1, batch_size=100, random_state=0).fit(
        rows, sample_weight=np.repeat([1, 3, 0], 500)
    )
    assert model.cluster_centers_[0, 0] == pytest.approx(0.75, abs=0.01)


def test_a_starved_centre_moves_and_a_rare_row_is_found():
    model = MiniBatchKMeans(3, init=[X[0], X[1], [1e3] * 4], random_state=0).fit(X)
    assert len(set(model.labels_)) == 3
    rare = np.vstack([np.zeros((999, 1)), [[1]]])
    assert MiniBatchKMeans(2, batch_size=4, reassignment_ratio=0, random_state=0).fit(rare).inertia_ == 0


def extremes(rows, k, random_state):
    return rows[[rows[:, 0].argmin(), rows[:, 0].argmax()]]


@pytest.mark.parametrize(
    ("strategy", "weight"),
    [("biggest_inertia", None), ("biggest_inertia", WEIGHT), ("largest_cluster", None)],
)
def test_bisecting_equals_scikit_learn_from_the_same_starts(strategy, weight):
    ours, theirs = (
        kind(7, init=extremes, tol=0, bisecting_strategy=strategy).fit(X, sample_weight=weight)
        for kind in (BisectingKMeans, cluster.BisectingKMeans)
    )
    assert_array_equal(ours.labels_, theirs.labels_)
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_)
    assert ours.inertia_ == pytest.approx(theirs.inertia_)
    assert_array_equal(ours.predict(X[::-1] * 1.1), theirs.predict(X[::-1] * 1.1))
    assert_allclose(ours.transform(X), cdist(X, ours.cluster_centers_))


def test_bisecting_passes_over_a_cluster_of_equal_rows():
    rows = np.array([[0.0]] * 20 + [[50], [51], [53]])
    model = BisectingKMeans(4, bisecting_strategy="largest_cluster", random_state=0).fit(rows)
    assert adjusted_rand_score(rows[:, 0].astype(int), model.labels_) == 1
    assert_allclose(BisectingKMeans(1).fit(X).cluster_centers_[0], X.mean(axis=0))
    with pytest.raises(ValueError, match="every split"):
        BisectingKMeans(2, init=rows[-2:]).fit(rows)
