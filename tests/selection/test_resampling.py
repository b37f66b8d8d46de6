import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn import cluster, mixture

import covey
from covey.selection import Stability, bootstrap_jaccard, column_stability, prediction_strength
from covey.selection.resampling import best_matches
from tests.naive import indices as naive

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

R = json.loads((Path(__file__).parents[1] / "reference" / "validation.json").read_text(encoding="utf-8"))
X = np.array(R["X"])
GROUP = np.repeat(np.arange(3), 40)
BLOBS = np.array([[0, 0], [20, 0], [10, 17]])[GROUP] + np.random.default_rng(0).normal(size=(120, 2))
MIXED = {"x": BLOBS[:, 0], "y": BLOBS[:, 1], "kind": np.array(list("abc"))[GROUP]}


def test_the_resamples_of_clusterboot_give_its_answers():
    labels, theirs, ward = np.array(R["labels"]["6"]), R["clusterboot"], covey.AgglomerativeClustering(6)
    found = np.array([best_matches(labels[rows], 6, ward.fit_predict(X[rows])) for rows in theirs["rows"]])
    result = Stability(labels, found)
    assert found == pytest.approx(np.array(theirs["resamples"]))
    assert result.jaccard == pytest.approx(theirs["jaccard"])
    assert result.dissolved.tolist() == theirs["dissolved"]
    assert result.recovered.tolist() == theirs["recovered"]


def test_resamples_hold_each_drawn_row_once():
    drawn = []
    bootstrap_jaccard(np.zeros(1000, int), lambda rows: drawn.append(rows) or rows * 0, 50)
    assert len(drawn) == 50 and all((np.diff(rows) > 0).all() for rows in drawn)
    assert np.mean([len(rows) for rows in drawn]) == pytest.approx(632, abs=6)


def test_a_lone_row_counts_as_lost_when_it_is_not_drawn():
    labels = np.array([0] * 99 + [1])
    assert bootstrap_jaccard(labels, labels.__getitem__, 500).jaccard == pytest.approx([1, 0.634], abs=0.06)


@pytest.mark.parametrize(
    "estimator",
    [covey.KMeans(3), covey.Genie(3), covey.DBSCAN(eps=4), cluster.KMeans(3), mixture.GaussianMixture(3)],
    ids=repr,
)
def test_clear_clusters_come_back(estimator):
    assert covey.stability(BLOBS, estimator, 10).jaccard.tolist() == [1, 1, 1]


def test_a_needless_split_is_unstable_and_keeps_the_fitted_numbers():
    model = covey.AgglomerativeClustering(4).fit(BLOBS)
    model.labels_ = 3 - model.labels_
    result = covey.stability(BLOBS, model)
    assert np.array_equal(result.labels, model.labels_)
    assert np.array_equal(result.jaccard > 0.85, np.bincount(model.labels_) == 40)


def test_noise_is_no_cluster():
    result = covey.stability(np.r_[BLOBS, [[99, 99]]], covey.DBSCAN(eps=4), 5)
    assert result.labels[-1] == -1 and result.jaccard.tolist() == [1, 1, 1]


def test_seeds_threads_and_precomputed_distances():
    def run(table, seed=0, **params):
        estimator = covey.AgglomerativeClustering(6, linkage="average", **params)
        return covey.stability(table, estimator, 12, random_state=seed).resamples

    expected = run(X, n_jobs=1)
    assert np.array_equal(run(X, n_jobs=3), expected) and not np.array_equal(run(X, 1), expected)
    assert np.array_equal(run(pdist(X), metric="precomputed"), expected)
    assert np.array_equal(run(squareform(pdist(X)), metric="precomputed"), expected)


@pytest.mark.parametrize("table", [pd.DataFrame(MIXED, index=range(120, 0, -1)), pl.DataFrame(MIXED)])
def test_mixed_frames(table):
    estimator = covey.KPrototypes(3)
    assert covey.stability(table, estimator, 5).jaccard.tolist() == [1, 1, 1]
    assert prediction_strength(table, estimator, [3, 4], n_splits=3).k == 3
    removal = column_stability(table, covey.KMedoids(3, metric="gower"))
    assert removal.columns == list(MIXED) and removal.apn == 0 and removal.ad > 0 and np.isnan(removal.fom)


def test_a_resample_with_too_few_rows_does_not_stop_the_run():
    result = covey.stability([[0], [0], [10], [10], [20], [20]], covey.KMeans(3))
    assert set(result.resamples.ravel()) == {0, 1}
    with pytest.raises(ValueError, match="distinct"):
        covey.stability([[0], [0], [10]], covey.KMeans(3))


def test_another_librarys_refusal_of_too_few_rows_does_not_stop_the_run():
    result = covey.stability([[0], [10], [20], [30]], cluster.KMeans(4), 5)
    assert set(result.resamples.ravel()) == {0, 1}


@pytest.mark.parametrize("table", [BLOBS, [[0], [0], [10], [10], [20], [20]]], ids=["many", "few"])
def test_a_fault_in_a_refit_is_not_counted_as_instability(table, monkeypatch):
    fit = covey.KMeans.fit

    def faulty(self, X):
        if len(X) < len(table):
            raise ValueError("a fault")
        return fit(self, X)

    monkeypatch.setattr(covey.KMeans, "fit", faulty)
    with pytest.raises(ValueError, match="a fault") as caught:
        covey.stability(table, covey.KMeans(3), 5)
    assert not isinstance(caught.value, covey.InputError)


@pytest.mark.parametrize(
    "estimator",
    [covey.KMeans(), covey.AgglomerativeClustering(), cluster.Birch(), covey.KMedoids()],
    ids=repr,
)
def test_prediction_strength_finds_the_groups(estimator):
    result = prediction_strength(BLOBS, estimator, range(1, 6), n_splits=5)
    assert result.k == 3 and result.strength[[0, 2]].tolist() == [1, 1]


def test_prediction_strength_can_answer_one():
    assert prediction_strength(np.random.default_rng(0).normal(size=(200, 5)), covey.KMeans(), [2, 3]).k == 1


def test_prediction_strength_follows_its_definition():
    halves = []

    class Recorded(cluster.KMeans):
        def fit(self, X, y=None, **_):
            halves.append((X, super().fit(X)))
            return self

    found = prediction_strength(X, Recorded(), [6], n_splits=1).strength
    (a, first), (b, second) = halves
    assert sorted(map(tuple, np.r_[a, b])) == sorted(map(tuple, X))
    both = [(first.labels_, second.predict(a)), (second.labels_, first.predict(b))]
    assert found == pytest.approx([np.mean([naive.prediction_strength(*pair) for pair in both])])


def test_prediction_strength_from_distances_and_few_rows():
    medoids = covey.KMedoids(metric="precomputed")
    assert prediction_strength(squareform(pdist(BLOBS)), medoids, [3, 4], n_splits=3).k == 3
    assert prediction_strength(BLOBS[::12], covey.KMeans(), [2, 9]).strength[1] == 0


@pytest.mark.parametrize(
    "table", [X, X + 1e6, pd.DataFrame(X), X.tolist()], ids=["array", "offset", "frame", "list"]
)
def test_column_removal_matches_clvalid(table):
    found = column_stability(table, covey.AgglomerativeClustering(5, linkage="average"))
    assert {name: getattr(found, name) for name in R["clvalid"]} == pytest.approx(R["clvalid"])


def test_bad_input():
    with pytest.raises(ValueError, match="n_resamples"):
        covey.stability(X, covey.KMeans(), 0)
    with pytest.raises(ValueError, match="two columns"):
        column_stability(X[:, :1], covey.KMeans())
    with pytest.raises(ValueError, match="4 rows"):
        prediction_strength(X[:3], covey.KMeans())


def test_resamples_keep_the_value_differences_of_the_whole_table():
    frame = pd.DataFrame({"kind": np.array(list("abc"))[GROUP], "shade": np.resize(list("xy"), len(GROUP))})
    estimator = covey.KMedoids(3, metric="vdm", metric_params={"labels": GROUP})
    assert covey.stability(frame, estimator, 5).jaccard.tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    "function",
    [covey.stability, covey.choose_k, covey.selection.prediction_strength, covey.selection.column_stability],
)
def test_an_estimator_that_needs_classes_is_refused(function):
    with pytest.raises(ValueError, match="LVQ learns from known classes"):
        function(np.eye(8), covey.LVQ())
