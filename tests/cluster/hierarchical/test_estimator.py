import pickle

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn import cluster, datasets

from covey import AgglomerativeClustering, linkage
from covey.cluster.base import number_by_first_row
from covey.cluster.hierarchical import METHODS

WINE = datasets.load_wine().data
WINE = (WINE - WINE.mean(axis=0)) / WINE.std(axis=0, ddof=1)


@pytest.mark.parametrize("method", ["ward", "complete", "average", "single"])
@pytest.mark.parametrize("cut", [{"n_clusters": 3}, {"n_clusters": None, "distance_threshold": 3.5}])
def test_matches_scikit_learn(method, cut):
    ours = AgglomerativeClustering(linkage=method, compute_distances=True, **cut).fit(WINE)
    theirs = cluster.AgglomerativeClustering(linkage=method, compute_distances=True, **cut).fit(WINE)
    assert_array_equal(ours.labels_, number_by_first_row(theirs.labels_))
    assert_array_equal(ours.children_, np.sort(theirs.children_, axis=1))
    assert_allclose(ours.distances_, theirs.distances_)
    assert (ours.n_clusters_, ours.n_leaves_) == (theirs.n_clusters_, theirs.n_leaves_)
    assert_array_equal(ours.linkage_, linkage(WINE, method))


@pytest.mark.parametrize(("threshold", "labels"), [(0, [0, 1, 2]), (1, [0, 0, 1]), (1.01, [0, 0, 0])])
def test_a_merge_at_the_threshold_is_undone(threshold, labels):
    model = AgglomerativeClustering(None, linkage="complete", distance_threshold=threshold)
    assert_array_equal(model.fit_predict([[0], [0], [1]]), labels)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("metric", ["euclidean", "cityblock"])
def test_new_rows_join_the_nearest_fitted_row(method, metric):
    old, new = WINE[::2].copy(), WINE[1::2]
    model = AgglomerativeClustering(4, linkage=method, metric=metric).fit(old)
    given = AgglomerativeClustering(4, linkage=method, metric="precomputed").fit(cdist(old, old, metric))
    expected = model.labels_[cdist(new, old, metric).argmin(axis=1)]
    assert_array_equal(model.predict(old), model.labels_)
    assert_array_equal(given.predict(cdist(new, old, metric)), expected)
    old[:] = 0  # the model has its own copy
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(new), expected)


def test_mixed_columns_are_matched_by_name():
    frame = pl.DataFrame({"x": [0, 1, None, 10, 11, 12], "kind": list("aaabbb")})
    model = AgglomerativeClustering(linkage="average", metric="gower").fit(frame)
    assert_array_equal(model.labels_, [0, 0, 0, 1, 1, 1])
    assert_array_equal(model.predict(pl.DataFrame({"kind": ["b", "unseen"], "x": [9, 1]})), [1, 0])


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"n_clusters": 3}, "only 2 distinct rows"),
        ({"n_clusters": 0}, "n_clusters"),
        ({"n_clusters": None}, "Exactly one"),
        ({"distance_threshold": 1}, "Exactly one"),
        ({"n_clusters": None, "distance_threshold": -1}, "at least 0"),
        ({"connectivity": np.eye(3)}, "connectivity"),
        ({"linkage": "mean"}, "Unknown linkage"),
    ],
)
def test_bad_parameters(params, message):
    with pytest.raises(ValueError, match=message):
        AgglomerativeClustering(**params).fit([[0.1], [0.1], [0.1], [1]])
