import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score

from covey import KMeans
from covey.selection import score
from covey.selection.gaps import GapTests
from covey.selection.twins import Copula, chance_copies, is_mixture


def one_trait(n=3000):
    rng = np.random.default_rng(0)
    return 0.8 * rng.normal(size=(n, 1)) + 0.6 * rng.normal(size=(n, 4))


def test_twins_keep_the_values_and_the_correlations_of_coarse_columns():
    normal = one_trait()
    X = np.c_[normal[:, 0] > 1, normal[:, 1] > 0, normal[:, 2].round(), normal[:, 3].clip(0)]
    twins = [Copula(X, np.arange(4)).draw(np.random.default_rng(seed)) for seed in range(10)]
    assert_array_equal(np.sort(twins[0], axis=0), np.sort(X, axis=0))
    assert_allclose(np.mean([np.corrcoef(twin.T) for twin in twins], axis=0), np.corrcoef(X.T), atol=0.02)


def test_a_twin_has_one_level_of_a_category_in_each_row():
    normal = one_trait(500)
    X = np.c_[normal[:, :2], np.eye(3)[np.digitize(normal[:, 2], [-0.5, 0.5])][:, [1, 2, 0]]]
    twin = Copula(X, np.array([0, 1, 2, 2, 2])).draw(np.random.default_rng(0))
    assert (twin[:, 2:].sum(axis=1) == 1).all()
    assert_allclose(np.corrcoef(twin.T)[0], np.corrcoef(X.T)[0], atol=0.1)


@pytest.mark.parametrize(("copies", "least", "most"), [(1, 600, 600), (5, 480, 750)])
def test_only_rows_that_repeat_beyond_chance_are_thinned(copies, least, most):
    answers = (np.c_[one_trait(600), np.random.default_rng(1).normal(size=(600, 6))] > 0).astype(float)
    X = np.random.default_rng(0).permutation(np.repeat(answers, copies, axis=0))
    kept = chance_copies(X, np.arange(10))
    assert least <= len(kept) <= most and len(np.unique(X[kept], axis=0)) == len(np.unique(X, axis=0))


@pytest.mark.parametrize("k", [2, 4])
@pytest.mark.parametrize("kind", ["normal", "skewed", "rounded", "zeros", "heavy tails"])
def test_one_cloud_is_no_mixture_however_it_is_cut(kind, k):
    X = one_trait(1500)
    tails = np.sqrt(np.random.default_rng(1).chisquare(4, (len(X), 1)) / 4)
    X = {
        "normal": X,
        "skewed": np.exp(X),
        "rounded": X.round(),
        "zeros": X.clip(0),
        "heavy tails": X / tails,
    }[kind]
    assert not is_mixture(X, KMeans(k, random_state=0).fit_predict(X))


def test_groups_in_a_direction_of_little_spread_are_a_mixture_if_the_rows_are_ample():
    truth = np.arange(1000) % 2
    X = 3 * one_trait(1000)[:, :1] + 0.3 * np.random.default_rng(1).normal(size=(1000, 4))
    X[:, 0] += 1.5 * truth
    assert is_mixture(X, truth) and not is_mixture(X[:30], truth[:30])


def test_agreements_are_adjusted_rand_indices():
    X = one_trait(200)
    partitions = [np.digitize(X[:, at], np.linspace(-1, 1, at + 1)) for at in range(4)]
    found = score.agreements([score.measure(labels, GapTests(X)) for labels in partitions])
    assert_allclose(found, [[adjusted_rand_score(a, b) for a in partitions] for b in partitions])


def test_a_candidate_that_others_agree_with_beats_a_lone_one_that_scores_a_little_more():
    agreement = np.array([[1, 0, 0], [0, 1, 0.9], [0, 0.9, 1]])
    contest = score.Contest(agreement, np.array([2, 3, 3]), np.zeros(3))
    assert contest.best(np.array([0.3, 0.1, 0])) == 1 and contest.best(np.array([3, 0.1, 0])) == 0
    assert contest.best(np.array([3, 0.1, 0]), [3]) == 1
