from typing import ClassVar

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist, squareform
from sklearn import cluster, mixture
from sklearn.datasets import load_wine
from sklearn.metrics import silhouette_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import covey

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

GROUP = np.repeat(np.arange(4), 30)
BLOBS = np.array([[0, 0], [12, 0], [0, 12], [12, 12]])[GROUP] + np.random.default_rng(0).normal(size=(120, 2))
WINE = load_wine().data
Z_WINE = (WINE - WINE.mean(axis=0)) / WINE.std(axis=0, ddof=1)


@pytest.mark.parametrize(
    "estimator",
    [
        covey.KMeans(),
        covey.KMedoids(metric="manhattan"),
        covey.AgglomerativeClustering(None, distance_threshold=1),
        covey.Genie(),
        covey.GaussianMixture(),
        covey.FuzzyCMeans(),
        cluster.KMeans(),
        cluster.AgglomerativeClustering(linkage="average"),
        cluster.Birch(),
        mixture.GaussianMixture(),
    ],
    ids=repr,
)
def test_any_estimator(estimator):
    before = dict(vars(estimator))
    choice = covey.choose_k(BLOBS, estimator, range(2, 8))
    assert choice.k == 4
    assert covey.metrics.adjusted_rand_score(GROUP, choice.labels[4]) == 1
    assert len(choice.picks) + len(choice.skipped) == 26
    assert vars(estimator) == before


def counted(base):
    class Counted(base):
        fits: ClassVar[list] = []

        def fit(self, X, y=None, **_):
            self.fits.append(self.n_clusters)
            return super().fit(X)

    return Counted()


def test_each_k_is_fitted_once_and_neighbours_only_if_needed():
    every, one = counted(cluster.KMeans), counted(cluster.KMeans)
    covey.choose_k(BLOBS, every, range(3, 6))
    covey.choose_k(BLOBS, one, range(3, 6), indices="silhouette")
    assert sorted(every.fits) == [2, 3, 4, 5, 6] and sorted(one.fits) == [3, 4, 5]


def test_one_tree_serves_every_k():
    tree = counted(cluster.AgglomerativeClustering)
    choice = covey.choose_k(BLOBS, tree)
    assert len(tree.fits) == 1
    for k, labels in choice.labels.items():
        expected = cluster.AgglomerativeClustering(k).fit_predict(BLOBS)
        assert covey.metrics.adjusted_rand_score(labels, expected) == 1


def test_wine():
    choice = covey.choose_k(Z_WINE, covey.KMeans())
    assert choice.k == 3 and choice.votes[3] >= 15
    assert choice.within[1] == pytest.approx(1270.749, abs=1e-3)


def test_a_pipeline_is_judged_on_what_it_clusters():
    piped = covey.choose_k(WINE, make_pipeline(StandardScaler(), covey.AgglomerativeClustering()))
    assert piped.picks == covey.choose_k(Z_WINE, covey.AgglomerativeClustering()).picks


def test_one_gaussian_gets_a_warning():
    X = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.5], [0.5, 1]], 1000)
    choice = covey.choose_k(X, covey.KMeans())
    assert choice.values["ccc"].max() < 0
    assert any("may be no clusters" in note for note in choice.notes)


def test_gap_statistic_can_answer_one():
    uniform = np.random.default_rng(1).random((200, 2))
    assert covey.choose_k(uniform, covey.KMeans(), range(1, 6), indices="gap").k == 1
    assert covey.choose_k(BLOBS, covey.KMeans(), range(2, 8), indices="alllong").picks["gap"] == 4


def test_gap_of_uniform_rows_is_about_zero():
    uniform = np.random.default_rng(1).random((2000, 1))
    gap = covey.choose_k(uniform, covey.KMeans(), range(1, 5), indices="gap").values["gap"]
    assert gap == pytest.approx(np.zeros(4), abs=0.06)


def test_collinear_columns():
    shape = np.array([[0, 0], [1, 0], [0, 1], [2, 1], [1, 3], [3, 2]])
    X = np.vstack([shape + corner for corner in np.array([[0, 0], [20, 0], [10, 30]])])
    assert covey.choose_k(np.c_[X, X.sum(axis=1)], covey.AgglomerativeClustering(), range(2, 6)).k == 3


def test_the_seed_fixes_every_bit_on_any_number_of_threads():
    one, two = (
        covey.choose_k(Z_WINE, covey.KMeans(n_jobs=n), range(2, 7), indices="alllong") for n in (1, 2)
    )
    assert all(np.array_equal(one.values[name], two.values[name]) for name in one.values)


@pytest.mark.parametrize("shape", [lambda d: d, squareform])
def test_precomputed_distances(shape):
    estimator = covey.AgglomerativeClustering(metric="precomputed", linkage="average")
    choice = covey.choose_k(shape(pdist(BLOBS)), estimator, range(1, 8), indices="alllong")
    assert choice.k == 4 and "coordinates" in choice.skipped["ch"]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("estimator", [covey.KPrototypes(), covey.KMedoids(metric="gower")], ids=repr)
def test_mixed_tables(frame, estimator):
    table = frame({"x": BLOBS[:, 0], "y": BLOBS[:, 1], "kind": np.array(list("abcd"))[GROUP]})
    choice = covey.choose_k(table, estimator, range(2, 8))
    assert choice.k == 4 and "categories" in choice.skipped["ch"]


def test_declared_categories_are_not_numbers():
    choice = covey.choose_k(np.c_[BLOBS, GROUP], covey.KPrototypes(categorical=[2]), range(2, 6))
    assert "categories" in choice.skipped["ch"]


def test_few_distinct_rows_shorten_the_range():
    choice = covey.choose_k(np.repeat(BLOBS[::30], 200, axis=0), covey.KMeans())
    assert choice.ks == [2, 3, 4] and choice.k == 4
    assert "above 4" in choice.notes[-1]


@pytest.mark.parametrize("n", [3, 4, 7])
def test_tiny_tables(n):
    assert covey.choose_k(BLOBS[:n, :1], covey.KMeans(), indices="alllong").ks == list(range(2, n))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": np.ones((20, 2))}, "distinct rows"),
        ({"X": [[1, 2]]}, "distinct rows"),
        ({"X": [1, 2, 3, 4]}, "Reshape"),
        ({"X": np.r_[BLOBS, [[np.inf, 0]]]}, "infinity"),
        ({"ks": 5}, "range"),
        ({"ks": []}, "range"),
        ({"ks": [0, 2]}, "at least 1"),
        ({"indices": "silhuette"}, "Did you mean 'silhouette'"),
        ({"estimator": covey.KMeans}, "instance"),
        ({"estimator": cluster.DBSCAN()}, "n_clusters"),
        ({"sample_size": 0}, "sample_size"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        covey.choose_k(**{"X": BLOBS, "estimator": covey.KMeans()} | arguments)


@pytest.mark.parametrize("metric", ["correlation", "braycurtis"])
def test_an_estimators_own_metric_serves_the_indices(metric):
    estimator = cluster.AgglomerativeClustering(metric=metric, linkage="average")
    choice = covey.choose_k(WINE, estimator, range(2, 5), indices="silhouette")
    expected = [silhouette_score(WINE, choice.labels[k], metric=metric) for k in choice.ks]
    np.testing.assert_allclose(choice.values["silhouette"], expected, rtol=1e-9)


def test_sparse_rows_and_rules_over_categories():
    assert covey.choose_k(sparse.coo_matrix(BLOBS), cluster.KMeans(n_init=3), range(2, 7)).k == 4
    frame = pd.DataFrame({"size": BLOBS[:, 0], "kind": np.array(list("aabb"))[GROUP]})
    assert covey.choose_k(frame, covey.RuleClustering(), range(2, 7)).picks["silhouette"] == 4
