import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs

from covey import FuzzyCMeans
from covey.cluster.fuzzy import FuzzyCentres
from tests.naive.models import fuzzy_step

R = json.loads((Path(__file__).parents[1] / "reference" / "fuzzy.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("case", R["cases"], ids=lambda case: f"m={case['m']}")
def test_equals_cmeans_in_r(case):
    fit = FuzzyCMeans(3, m=case["m"], init=R["init"]).fit(R["x"], sample_weight=case["weights"])
    assert_allclose(fit.cluster_centers_, case["centres"], atol=1e-4)
    assert_allclose(fit.memberships_, case["memberships"], atol=1e-4)
    assert_allclose(fit.objective_ / sum(case["weights"]), case["objective"], rtol=1e-7)


@pytest.mark.parametrize("m", [1.0001, 1.1, 2, 3.5, 1000])
@pytest.mark.parametrize(("n", "d", "k"), [(33, 1, 2), (15_001, 10, 7), (9, 40, 3)])
def test_each_step_is_the_textbook_one(m, n, d, k):
    X = make_blobs(n, d, centers=k, cluster_std=3, random_state=0)[0]
    centres = X[:k] + 0.5
    fit = FuzzyCMeans(k, m=m, init=centres, max_iter=1).fit(X)
    assert_allclose(fit.cluster_centers_, fuzzy_step(X, centres, m)[1], atol=1e-8)
    memberships = fuzzy_step(X, fit.cluster_centers_, m)[0]
    assert_allclose(fit.memberships_, memberships, atol=1e-9)
    assert_allclose(fit.objective_, (memberships**m * cdist(X, fit.cluster_centers_) ** 2).sum(), atol=1e-200)
    assert_allclose(fit.partition_coefficient_, (memberships**2).sum() / n)
    assert_allclose(fit.score(X), -fit.objective_)
    assert (fit.labels_ == memberships.argmax(axis=1)).all()


def test_a_row_on_a_centre_belongs_to_it_alone():
    fit = FuzzyCMeans(2, init=[[0], [10]], max_iter=0).fit([[0], [2], [10]])
    assert_allclose(fit.memberships_, [[1, 0], [16 / 17, 1 / 17], [0, 1]])


@pytest.mark.parametrize("m", [2.0, 50.0])
def test_equal_centres_share_the_row_on_them(m):
    assert FuzzyCentres(np.array([[0.0], [0.0], [4.0]]), m).memberships([[0]]).tolist() == [[0.5, 0.5, 0]]


@pytest.mark.parametrize("m", [1 + 1e-15, 1.001, 60, 1e6, 1e300])
@pytest.mark.parametrize("init", ["kmeans", "random", [[0], [15], [900]]])
def test_any_m_above_one_gives_finite_memberships(m, init):
    fit = FuzzyCMeans(3, m=m, init=init, random_state=0).fit([[0], [0], [1], [10], [11], [20], [21]])
    assert_allclose(fit.memberships_.sum(axis=1), 1)
    assert np.isfinite(fit.objective_)
    assert 0 <= fit.cluster_centers_.min() <= fit.cluster_centers_.max() <= 21 + 1e-9


@pytest.mark.parametrize("m", [0.8, 1])
def test_m_must_exceed_one(m):
    with pytest.raises(ValueError, match="m must exceed 1"):
        FuzzyCMeans(2, m=m).fit([[0], [1], [10], [11]])


def test_a_random_start_among_duplicates_has_distinct_centres():
    X = np.repeat([[0.0], [5.0], [9.0]], [500, 2, 2], axis=0)
    assert sorted(FuzzyCMeans(3, init="random", random_state=0).fit(X).cluster_centers_.ravel()) == [0, 5, 9]
