"""Sparse precomputed graphs, and the rows that HDBSCAN sets aside."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import cluster
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import NearestNeighbors, kneighbors_graph, radius_neighbors_graph

from covey import DBSCAN, HDBSCAN, KMedoids

X = make_blobs(200, centers=[[0, 0], [4, 0], [0, 5]], cluster_std=0.7, random_state=0)[0]


@pytest.mark.parametrize("half", [False, True])
def test_dbscan_of_a_radius_graph_is_that_of_the_rows(half):
    rows = np.vstack([X, [[9, 9]] * 6])  # the copies are at a stored distance of 0
    weight = np.maximum(np.arange(206) % 3, np.arange(206) >= 200)
    index = NearestNeighbors(radius=0.6).fit(rows)
    graph = index.radius_neighbors_graph(rows, mode="distance")
    ours = DBSCAN(0.4, metric="precomputed").fit(sparse.triu(graph) if half else graph, sample_weight=weight)
    plain = DBSCAN(0.4).fit(rows, sample_weight=weight)
    assert_array_equal(ours.labels_, plain.labels_)
    assert_array_equal(ours.core_sample_indices_, plain.core_sample_indices_)
    assert plain.labels_[-1] >= 0
    assert_array_equal(
        ours.predict(index.radius_neighbors_graph(X + 0.3, mode="distance")), plain.predict(X + 0.3)
    )


def test_hdbscan_has_the_hierarchy_that_programs_plot():
    ours, theirs = (model.fit(X)._single_linkage_tree_ for model in (HDBSCAN(), cluster.HDBSCAN(copy=True)))
    assert ours.dtype == theirs.dtype and ours["cluster_size"][-1] == len(X)
    assert_allclose(ours["value"], theirs["value"])


def test_a_large_graph_is_never_made_dense():
    chain = sparse.diags_array(np.where(np.arange(299_999) % 1000 == 999, 5.0, 1.0), offsets=1)
    assert_array_equal(
        DBSCAN(2, min_samples=3, metric="precomputed").fit_predict(chain), np.arange(300_000) // 1000
    )


def test_hdbscan_of_a_wide_graph_is_that_of_the_rows():
    ours, plain = (
        HDBSCAN(metric="precomputed").fit(radius_neighbors_graph(X, 4, mode="distance")),
        HDBSCAN().fit(X),
    )
    assert_array_equal(ours.labels_, plain.labels_)
    assert_allclose(ours.probabilities_, plain.probabilities_)


@pytest.mark.parametrize(
    ("model", "neighbours", "message"),
    [
        (DBSCAN(), 5, "Give eps"),
        (HDBSCAN(), 2, "fewer than the 4 others"),
        (HDBSCAN(), 5, "unconnected parts"),
        (KMedoids(), 5, "(?i)sparse"),
    ],
)
def test_a_graph_that_will_not_do_is_refused(model, neighbours, message):
    with pytest.raises((ValueError, TypeError), match=message):
        model.set_params(metric="precomputed").fit(kneighbors_graph(X, neighbours, mode="distance"))


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, sparse.csr_array, np.ndarray.tolist])
def test_hdbscan_labels_missing_and_infinite_rows_as_scikit_learn_does(form):
    rows = X.copy()
    rows[[3, 50, 51]] = [np.nan, 1], [-np.inf, 1], [np.inf, np.nan]
    ours, theirs = HDBSCAN(store_centers="medoid").fit(form(rows)), cluster.HDBSCAN(copy=True).fit(rows)
    assert adjusted_rand_score(ours.labels_, theirs.labels_) > 0.95
    for labels in (ours.labels_, ours.dbscan_clustering(0.5), ours.predict(form(rows))):
        assert_array_equal(labels[[3, 50, 51]], theirs.labels_[[3, 50, 51]])
    assert_array_equal(ours.probabilities_[[3, 50, 51]], theirs.probabilities_[[3, 50, 51]])
    assert_array_equal(
        np.delete(ours.labels_, [3, 50, 51]), HDBSCAN().fit_predict(np.delete(X, [3, 50, 51], 0))
    )
    assert_array_equal(ours.predict(form(rows[50:52])), [-2, -3])
    with pytest.raises(ValueError, match="Every row"):
        HDBSCAN().fit(form(rows[50:52]))
