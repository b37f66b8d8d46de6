"""The metrics that learn from a table or recode it, those written in Python, and rounding in given distances."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial import distance as scipy
from sklearn.metrics import pairwise

import covey
from covey import cdist, pdist
from covey.distances.space import Space

RNG = np.random.default_rng(0)
COUNTS = RNG.poisson(1.5, size=(70, 6)) + np.eye(6)[np.arange(70) % 6]
SKEWED = RNG.normal(size=(70, 4)) @ RNG.normal(size=(4, 4))
PLACES = np.column_stack([np.arcsin(RNG.uniform(-1, 1, 700)), RNG.uniform(-np.pi, np.pi, 700)])
COVARIANCE = np.cov(SKEWED[:20].T)


@pytest.mark.parametrize(
    ("metric", "X", "params"),
    [
        ("braycurtis", COUNTS, {}),
        ("braycurtis", SKEWED, {"w": [1, 0, 2, 0.5]}),
        ("dice", COUNTS > 1, {}),
        ("dice", COUNTS > 0, {"w": np.arange(6.0) + 1}),
        ("jensenshannon", COUNTS, {}),
        ("seuclidean", SKEWED, {}),
        ("seuclidean", SKEWED, {"V": [1, 2, 3, 4]}),
        ("mahalanobis", SKEWED, {}),
        ("mahalanobis", SKEWED, {"VI": np.linalg.inv(COVARIANCE)}),
    ],
)
def test_equals_scipy(metric, X, params):
    expected = np.nan_to_num(scipy.pdist(X, metric, **params))  # SciPy leaves two empty rows undefined
    assert_allclose(pdist(X, metric, **params), expected, rtol=1e-9, atol=1e-12)
    assert_allclose(
        cdist(X, X[:9], metric, **params), scipy.squareform(expected)[:, :9], rtol=1e-9, atol=1e-12
    )


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis"])
def test_units_offsets_and_idle_columns_change_no_standardised_distance(metric):
    X = np.column_stack([COUNTS * 10.0 ** np.arange(-9, 9, 3), np.full(70, 0.1)])
    X[:, 3] += 1.7e9
    assert_allclose(pdist(X, metric), scipy.pdist(COUNTS, metric), atol=1e-9)


def test_mahalanobis_takes_a_covariance_and_collinear_columns():
    expected = scipy.pdist(SKEWED, "mahalanobis", VI=np.linalg.inv(COVARIANCE))
    assert_allclose(pdist(SKEWED, "mahalanobis", V=COVARIANCE), expected)
    assert_allclose(
        pdist(np.c_[SKEWED, SKEWED.sum(axis=1)], "mahalanobis"), scipy.pdist(SKEWED, "mahalanobis")
    )


def test_missing_values_are_skipped_where_a_column_can_be():
    X = np.array([[1, 2, np.nan], [3, 1, 5], [np.nan, np.nan, 1]])
    assert_allclose(pdist(X, "braycurtis"), [3 / 7, np.nan, 4 / 6])
    assert_allclose(pdist(X[:, ::-1][:2, 1:], "jensenshannon"), scipy.jensenshannon([2, 1], [1, 3]))
    assert np.isnan(pdist([[0, np.nan], [0, 1]], "haversine")).all()


def test_haversine_equals_scikit_learn_in_blocks_and_on_the_tree():
    D = pairwise.haversine_distances(PLACES)
    assert_allclose(cdist(PLACES, PLACES, "haversine"), D, atol=1e-10)
    for model in (covey.DBSCAN(0.15), covey.DBSCAN(4), covey.HDBSCAN(alpha=1.3), covey.OPTICS(max_eps=0.3)):
        expected = model.set_params(metric="precomputed").fit_predict(D)
        assert_array_equal(model.set_params(metric="haversine").fit_predict(PLACES), expected)
    assert_allclose(covey.linkage(PLACES, metric="haversine"), covey.linkage(D, metric="precomputed"))


def scaled(u, v, factor):
    return factor * np.abs(u - v).sum()


@pytest.mark.parametrize(
    "model",
    [
        covey.KMedoids(3, random_state=0),
        covey.DBSCAN(),
        covey.HDBSCAN(),
        covey.AgglomerativeClustering(3),
        covey.OPTICS(),
    ],
    ids=repr,
)
def test_a_function_is_a_metric(model):
    expected = model.set_params(metric="manhattan").fit_predict(SKEWED), model.predict(SKEWED + 0.1)
    model = pickle.loads(
        pickle.dumps(model.set_params(metric=scaled, metric_params={"factor": 2}).fit(SKEWED))
    )
    assert_array_equal((model.labels_, model.predict(SKEWED + 0.1)), expected)


@pytest.mark.parametrize("function", [scipy.cityblock, pairwise.manhattan_distances])
def test_a_function_may_take_a_pair_or_a_table(function):
    assert_allclose(pdist(SKEWED, function), scipy.pdist(SKEWED, "cityblock"))
    ours, plain = (covey.AgglomerativeClustering(metric=one).fit(SKEWED) for one in (function, "manhattan"))
    assert_allclose(ours.linkage_, plain.linkage_)
    assert_array_equal(ours.predict(SKEWED + 1), plain.predict(SKEWED + 1))


@pytest.mark.parametrize(
    ("X", "metric", "params", "message"),
    [
        (SKEWED, lambda u, v: -1, {}, "metric function returned"),
        (SKEWED, lambda u, v: np.nan, {}, "metric function returned"),
        (SKEWED, lambda X: X, {}, "square matrix"),
        (SKEWED, "jensenshannon", {}, "no negative value"),
        (SKEWED, "haversine", {}, "not 4 columns"),
        (np.degrees(PLACES), "haversine", {}, "degrees"),
        (SKEWED, "mahalanobis", {"VI": -np.eye(4)}, "VI must"),
        (SKEWED, "mahalanobis", {"w": np.ones(4)}, "no weights"),
        (SKEWED, "seuclidean", {"V": [1, 0, 1, 1]}, "V must"),
        (SKEWED, "euclidean", {"V": np.ones(4)}, "belongs to seuclidean"),
    ],
)
def test_what_cannot_be_measured_is_refused(X, metric, params, message):
    with pytest.raises(ValueError, match=message):
        pdist(X, metric, **params)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_one_minus_the_cosine_similarity_is_taken_as_it_comes(dtype):
    X = np.vstack([SKEWED, 3 * SKEWED[:9], np.zeros(4)])
    D = 1 - pairwise.cosine_similarity(X.astype(dtype))
    before, expected = D.copy(), pairwise.cosine_distances(X)
    assert D.min() < 0 and D[-1, -1] == 1
    for space in (Space(D, "precomputed"), Space(X, "cosine")):
        assert_allclose(space.matrix(), expected, atol=1e-6)
        assert_allclose(space.condensed(), scipy.squareform(expected, checks=False), atol=1e-6)
        assert space.matrix().min() == 0
    assert_array_equal(D, before)


def test_a_sparse_matrix_that_leaves_out_only_zeros_is_whole():
    D = scipy.squareform(scipy.pdist(COUNTS[np.arange(30) % 7]))
    assert_array_equal(Space(sparse.csc_array(D), "precomputed").matrix(), D)
    with pytest.raises(ValueError, match="leaves distances out"):
        Space(sparse.csc_array(D * (D.max() > D)), "precomputed")


def test_a_row_of_zeros_is_far_from_all_under_cosine_however_many_rows():
    X = np.vstack([np.zeros(3), RNG.normal(size=(700, 3))])
    model = covey.DBSCAN(0.6, metric="cosine").fit(X)
    assert_array_equal(model.labels_, [-1] + [0] * 700)
    assert_array_equal(model.predict(X[:100]), model.labels_[:100])
