"""However it is accelerated, Lloyd's algorithm gives the textbook answer."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import cluster

from covey import KMeans
from covey.cluster.centres import rows_of
from covey.cluster.kmeans import moved_means, nearest_centres
from tests.naive.kmeans import lloyd, squared_distances

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

# Rows, columns, centres and type: tiles in one block and in several, then one and several panels a group.
SHAPES = [
    (301, 1, 3, np.float64),
    (517, 13, 7, np.float32),
    (45_000, 12, 41, np.float32),
    (3000, 67, 130, np.float64),
    (16_000, 35, 5, np.float32),
    (4000, 9, 600, np.float64),
    (1500, 45, 400, np.float64),
]


def table(n, d, dtype=np.float64, seed=0):
    rng = np.random.default_rng(seed)
    return (rng.normal(scale=2, size=(6, d))[rng.integers(6, size=n)] + rng.normal(size=(n, d))).astype(dtype)


def fit(X, start, iterations=6, weight=None, **options):
    model = KMeans(len(start), init=start, max_iter=iterations, tol=0, algorithm="lloyd", **options)
    return model.fit(X, sample_weight=weight)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("n", "d", "k", "dtype"), SHAPES)
def test_textbook_answer(n, d, k, dtype, weighted):
    X = table(n, d, dtype)
    weight = np.random.default_rng(1).choice([0, 0.3, 1, 7], n) if weighted else np.ones(n)
    weight[:k] = 1
    model = fit(X, X[:k], weight=weight)
    centres, labels = lloyd(X, X[:k], 6, weight)
    assert_array_equal(model.labels_, labels)
    assert_array_equal(model.predict(X), labels)
    assert_allclose(model.cluster_centers_, centres, atol=1e-11)
    squared = weight * squared_distances(X, centres).min(axis=1)
    assert_allclose(model.within_ss_, np.bincount(labels, squared), rtol=1e-9, atol=1e-20)
    assert_allclose(model.cluster_sizes_, np.bincount(labels, weight))
    assert model.score(X, sample_weight=weight) == pytest.approx(-squared.sum(), rel=1e-11)


@pytest.mark.parametrize("tol", [0, 1e-4, 1e-2])
@pytest.mark.parametrize(("n", "d", "k"), [(2000, 3, 9), (60_000, 5, 40), (2000, 90, 100)])
def test_stops_where_scikit_learn_does(n, d, k, tol):
    X = table(n, d)
    ours, theirs = (kind(k, init=X[:k], n_init=1, tol=tol).fit(X) for kind in (KMeans, cluster.KMeans))
    assert ours.n_iter_ == theirs.n_iter_
    assert_array_equal(ours.labels_, theirs.labels_)
    assert ours.inertia_ == pytest.approx(theirs.inertia_, rel=1e-10)


def _hard_tables(n, d):
    X, rng = table(n, d), np.random.default_rng(2)
    yield X + 1e9
    yield X * 1e-100
    yield X * 1e100
    yield rng.integers(3, size=(n, d)).astype(float)  # ties
    yield X + 1e9 * rng.integers(2, size=(n, 1))  # two worlds, which no one origin suits
    yield X * 10.0 ** rng.integers(-30, 30, size=(n, 1))
    yield X * 10.0 ** rng.integers(-9, 9, size=d)
    yield 1 + X * 1e-9
    X[[3, n // 2]] = [[1e60], [-3e38]]
    yield X


@pytest.mark.parametrize(("n", "d", "k"), [(700, 2, 9), (700, 17, 30), (900, 40, 200), (1500, 9, 700)])
def test_nearest_centres_on_hard_tables(n, d, k):
    for X in _hard_tables(n, d):
        labels, squared = nearest_centres(X, X[:k])
        truth = squared_distances(X, X[:k])
        assert_allclose(squared, truth.min(axis=1), rtol=1e-14)
        assert_allclose(truth[np.arange(n), labels], squared, rtol=1e-14)


@pytest.mark.parametrize(("d", "k"), [(3, 20), (40, 200)])
def test_a_tie_goes_to_the_first_centre(d, k):
    X = np.random.default_rng(0).integers(3, size=(1000, d))
    assert_array_equal(nearest_centres(X, X[:k])[0], squared_distances(X, X[:k]).argmin(axis=1))


@pytest.mark.parametrize(("n", "d", "k"), [(700, 6, 9), (1500, 40, 200)])
def test_hard_tables_end_at_a_fixed_point(n, d, k):
    for X in _hard_tables(n, d):
        model = fit(X, X[:k], iterations=1000)
        truth = squared_distances(X, model.cluster_centers_)
        own = truth[np.arange(n), model.labels_]
        assert_allclose(own, truth.min(axis=1), rtol=1e-13)
        assert_allclose(model.within_ss_, np.bincount(model.labels_, own), rtol=1e-9)
        for c, centre in enumerate(model.cluster_centers_):
            members = X[model.labels_ == c]
            assert_allclose(centre, members.mean(axis=0), rtol=0, atol=1e-12 * np.abs(members).max())


def test_an_outlier_that_leaves_a_cluster_leaves_no_trace():
    model = fit(np.array([[0.1], [0.2], [0.4], [1e20], [1.5e20]]), np.array([[0.0], [2.5e20]]), iterations=20)
    assert_allclose(model.cluster_centers_.ravel(), [0.7 / 3, 1.25e20], rtol=1e-14)


def test_empty_cluster_is_relocated():
    model = KMeans(3, init=[[0], [15], [900]]).fit([[0], [1], [10], [11], [20], [21]])
    assert model.labels_.tolist() == [0, 0, 1, 1, 2, 2]
    assert_allclose(model.cluster_centers_.ravel(), [0.5, 10.5, 20.5])
    assert model.inertia_ == pytest.approx(1.5)


def test_relocation_follows_scikit_learn():
    X = table(500, 3)
    start = np.vstack([X[:4], np.full(3, 1e3)])
    assert_array_equal(
        fit(X, start, 50).labels_, cluster.KMeans(5, init=start, n_init=1, tol=0).fit(X).labels_
    )


@pytest.mark.parametrize("iterations", [1, 50])
def test_no_cluster_ends_empty(iterations):
    X = np.repeat(table(12, 2), 30, axis=0)
    assert fit(X, np.zeros((12, 2)), iterations).cluster_sizes_.tolist() == [30] * 12


@pytest.mark.parametrize(("n", "d", "k", "dtype"), [SHAPES[2], (30_000, 40, 30, np.float32)])
def test_same_bits_on_any_number_of_threads(n, d, k, dtype):
    X = table(n, d, dtype)
    one, other = (KMeans(k, random_state=0, tol=1e-2, n_jobs=n_jobs).fit(X) for n_jobs in (1, 4))
    assert_array_equal(other.cluster_centers_, one.cluster_centers_)
    assert_array_equal(other.labels_, one.labels_)
    assert other.inertia_ == one.inertia_


@pytest.mark.parametrize(
    ("n", "d", "k", "dtype"),
    [(300_000, 2, 9, np.float64), (200_000, 12, 9, np.float32), (50_000, 64, 200, np.float32)],
)
def test_memory_stays_below_the_input_or_100_bytes_a_row(n, d, k, dtype):
    X = table(n, d, dtype)
    model = KMeans(k, random_state=0, tol=0.1, n_jobs=2).fit(X)
    tracemalloc.start()
    model.fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < max(X.nbytes, 100 * n)


def test_plain_function_from_a_start():
    X = table(400, 4)
    assert_array_equal(moved_means(rows_of(X), X[:5]), KMeans(5, init=X[:5]).fit(X).cluster_centers_)
    with pytest.raises(ValueError, match="4 columns"):
        nearest_centres(X, X[:2, :3])
