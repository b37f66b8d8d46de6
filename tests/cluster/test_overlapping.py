import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_blobs

from covey import OverlappingKMeans
from tests.naive.models import overlapping_memberships


@pytest.mark.parametrize(
    ("n", "d", "k", "most"), [(50, 1, 3, 3), (700, 2, 9, 9), (333, 7, 5, 2), (9, 30, 4, 4)]
)
def test_a_step_assigns_as_in_the_paper_and_then_fits_least_squares(n, d, k, most):
    X = np.random.default_rng(d).normal(size=(n, d))
    fit = OverlappingKMeans(k, max_memberships=most, init=X[:k], max_iter=1).fit(X)
    before = overlapping_memberships(X, X[:k], most)
    assert_allclose(
        fit.cluster_centers_, np.linalg.lstsq(before / before.sum(axis=1)[:, None], X)[0], atol=1e-9
    )
    after = overlapping_memberships(X, fit.cluster_centers_, most)
    assert (fit.memberships_ == after).all()
    assert_allclose(
        fit.inertia_, ((X - after @ fit.cluster_centers_ / after.sum(axis=1)[:, None]) ** 2).sum()
    )
    assert fit.memberships_[np.arange(n), fit.labels_].all()


@pytest.mark.parametrize("n", [600, 9000])
@pytest.mark.parametrize(("k", "share"), [(2, 0.3), (3, 0.1), (4, 0.4), (4, 0.7), (6, 0.5)])
def test_recovers_planted_overlaps(n, k, share):
    rng = np.random.default_rng(k)
    planted = np.eye(k, dtype=bool)[rng.integers(k, size=n)]
    planted |= np.roll(planted, 1, axis=1) & (rng.random((n, 1)) < share)
    X = 14 * planted / planted.sum(axis=1)[:, None] + rng.normal(size=(n, k))
    fit = OverlappingKMeans(k, random_state=0).fit(X)
    found = fit.predict_memberships(X)[:, fit.cluster_centers_.argmax(axis=0)]
    assert (found == planted).all(axis=1).mean() > 0.97


@pytest.mark.parametrize("k", [3, 5])
def test_separate_groups_in_a_line_do_not_overlap(k):
    X = make_blobs(500, centers=[[30 * at, 0] for at in range(k)], random_state=0)[0]
    assert (OverlappingKMeans(k, random_state=0).fit(X).memberships_.sum(axis=1) == 1).all()


def test_rows_without_weight_do_not_guide_the_search():
    rng = np.random.default_rng(2)
    centres, planted = rng.normal(0, 6, (4, 10)), np.eye(4, dtype=bool)[rng.integers(4, size=1500)]
    planted |= np.roll(planted, 1, axis=1) & (rng.random((1500, 1)) < 0.7)
    X = planted @ centres / planted.sum(axis=1)[:, None] + rng.normal(size=(1500, 10))
    padded, weight = np.vstack([X, rng.normal(0, 500, (3000, 10))]), np.arange(4500) < 1500
    found = OverlappingKMeans(4, random_state=0).fit(padded, sample_weight=weight)
    assert found.inertia_ < 1.1 * OverlappingKMeans(4, init=centres).fit(X).inertia_


def test_a_centre_that_wins_no_rows_is_moved():
    fit = OverlappingKMeans(3, max_memberships=1, init=[[0], [15], [900]]).fit(
        [[0], [1], [10], [11], [20], [21]]
    )
    assert_allclose(sorted(fit.cluster_centers_.ravel()), [0.5, 10.5, 20.5])


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("k", [4, 6])
def test_heavy_overlaps_of_random_centres_fit_as_well_as_from_the_truth(k, seed):
    rng = np.random.default_rng(seed)
    centres, first = rng.normal(0, 6, (k, 10)), rng.integers(k, size=1500)
    planted = np.eye(k, dtype=bool)[first]
    planted |= np.roll(planted, 1, axis=1) & (rng.random((1500, 1)) < 0.7)
    X = planted @ centres / planted.sum(axis=1)[:, None] + rng.normal(size=(1500, 10))
    found, true = OverlappingKMeans(k, random_state=seed).fit(X), OverlappingKMeans(k, init=centres).fit(X)
    assert found.inertia_ < 1.1 * true.inertia_
