"""Sparse rows and spherical k-means, against the dense fit, scikit-learn and the definition."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import cluster
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import cosine_distances
from sklearn.preprocessing import normalize

from covey import BisectingKMeans, KMeans, MiniBatchKMeans


def documents(n=400, words=2000, k=4, seed=0):
    """Too large and too empty to be copied to a dense table. Each group has 25 words of its own."""
    rng = np.random.default_rng(seed)
    group = np.arange(n) % k
    columns = np.hstack(
        [25 * group[:, None] + rng.integers(25, size=(n, 30)), rng.integers(words, size=(n, 5))]
    )
    values = rng.random(columns.size) + 0.5
    return sparse.csr_matrix((values, (np.repeat(np.arange(n), 35), columns.ravel())), (n, words)), group


@pytest.mark.parametrize("k", [1, 4, 37])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_sparse_rows_give_the_dense_fit(k, metric):
    X, weight = documents()[0], np.random.default_rng(0).integers(4, size=400) / 10
    ours, dense = (
        KMeans(k, init=X[:k], tol=0, metric=metric).fit(form, sample_weight=weight)
        for form in (X, X.toarray())
    )
    assert_array_equal(ours.labels_, dense.labels_)
    for name in ("cluster_centers_", "within_ss_", "total_ss_", "inertia_", "cluster_sizes_", "n_iter_"):
        assert_allclose(getattr(ours, name), getattr(dense, name), atol=1e-10)
    assert_allclose(ours.transform(X), dense.transform(X.toarray()), atol=1e-6)
    assert_array_equal(dense.predict(X.tocsc()), ours.labels_)
    assert ours.score(X, sample_weight=weight) == pytest.approx(-ours.inertia_)


def test_sparse_rows_equal_scikit_learn_on_any_number_of_threads():
    X = documents(5000)[0]
    theirs = cluster.KMeans(6, init=X[:6].toarray(), n_init=1, tol=0).fit(X)
    one, three = (KMeans(6, init=X[:6], tol=0, n_jobs=n_jobs).fit(X) for n_jobs in (1, 3))
    assert_array_equal(one.labels_, theirs.labels_)
    assert_allclose(one.cluster_centers_, theirs.cluster_centers_, atol=1e-12)
    assert_array_equal(one.cluster_centers_, three.cluster_centers_)


@pytest.mark.parametrize(
    "model",
    [
        KMeans(4, n_init=5),
        KMeans(4, init="random"),
        KMeans(4, n_init=5, metric="cosine"),
        MiniBatchKMeans(4, batch_size=64, n_init=5),
        BisectingKMeans(4, n_init=5),
    ],
    ids=repr,
)
def test_groups_are_found_without_a_dense_copy(model):
    X, group = documents(2000, 20_000)
    model.set_params(random_state=0).fit(X)  # compile
    before = X.copy()
    tracemalloc.start()
    labels, predicted = model.fit(X).labels_, model.predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 2000 * 20_000 / 10
    assert adjusted_rand_score(group, labels) == 1 and (before != X).nnz == 0
    assert_array_equal(predicted, labels)


def test_an_offset_in_a_full_column_changes_no_sparse_fit():
    X = documents()[0]
    times = np.random.default_rng(0).integers(1, 9, size=(400, 1)) / 4
    plain, moved = (KMeans(5, random_state=0).fit(sparse.hstack([X, times + at])) for at in (0, 1.7e9))
    assert_array_equal(moved.labels_, plain.labels_)
    assert moved.inertia_ == pytest.approx(plain.inertia_)


@pytest.mark.parametrize("init", ["k-means++", "random", "box"])
def test_repeated_sparse_rows_fill_as_many_clusters_as_they_can(init):
    X = documents(5)[0][np.arange(400) % 5]
    model = KMeans(5, init=init, n_init=1, random_state=0).fit(X, sample_weight=np.linspace(0.1, 1, 400))
    assert adjusted_rand_score(np.arange(400) % 5, model.labels_) == 1 and 0 <= model.inertia_ < 1e-9
    with pytest.raises(ValueError, match="5 distinct rows"):
        KMeans(6, init=init, random_state=0).fit(X)


def test_bad_sparse_rows_are_refused():
    X = documents()[0]
    with pytest.raises(ValueError, match="expecting 2000 features"):
        KMeans(2).fit(X).predict(X[:, 1:])
    X.data[7] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        KMeans(2).fit(X)


def test_cosine_equals_the_textbook_iterations():
    X = np.random.default_rng(0).normal(size=(300, 5)) * np.geomspace(0.01, 100, 300)[:, None]
    centres = X[:4]
    for _ in range(100):
        labels = cosine_distances(X, centres).argmin(axis=1)
        centres = normalize([normalize(X)[labels == c].sum(axis=0) for c in range(4)])
    model, distances = KMeans(4, init=X[:4], tol=0, metric="cosine").fit(X), cosine_distances(X, centres)
    assert_array_equal(model.labels_, labels)
    assert_allclose(model.cluster_centers_, centres)
    assert_allclose(model.transform(X), distances, atol=1e-12)
    assert model.inertia_ == pytest.approx(distances.min(axis=1).sum())
    assert model.total_ss_ == pytest.approx(KMeans(1, metric="cosine").fit(X).inertia_)
    refined = KMeans(4, metric="cosine", random_state=0).fit(X)
    assert refined.inertia_ <= model.inertia_
    assert_allclose(np.linalg.norm(refined.cluster_centers_, axis=1), 1)


def test_rows_of_zeros_move_no_centre_under_cosine():
    X = np.array([[1, 0], [9, 1], [0, 0], [0, 0], [0, 0], [1, 7], [0, 2]])
    model, without = (KMeans(2, metric="cosine", random_state=0).fit(rows) for rows in (X, X[X.any(axis=1)]))
    assert_allclose(model.cluster_centers_, without.cluster_centers_)
    assert_array_equal(model.transform(X)[2], 1)
    assert model.cluster_sizes_.sum() == 7
    with pytest.raises(ValueError, match="distinct"):
        KMeans(1, metric="cosine").fit(np.zeros((3, 2)))
    with pytest.raises(ValueError, match="euclidean, cosine"):
        KMeans(2, metric="manhattan").fit(X)
