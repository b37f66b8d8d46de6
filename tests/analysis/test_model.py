"""Every method and metric through `analyze`, and the model that each one saves."""

import io
import json
import pickle
import zipfile

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

import covey
from covey.analysis import solution
from covey.analysis.methods import METHODS
from covey.distances.metric import METRICS
from tests.analysis import examples


@pytest.mark.parametrize("method", METHODS)
def test_each_method_finds_the_segments_and_its_model_labels_new_rows(method, tmp_path):
    (table, truth), (later, later_truth) = examples.customers(), examples.customers(seed=5)
    k = 3 if METHODS[method].takes_k else None
    found = covey.analyze(
        table.with_columns(segment=truth), method=method, k=k, exclude="plan,gender", known="segment"
    )
    model = covey.load(found.save(tmp_path) / "model.covey")
    assert found.method == method and adjusted_rand_score(truth, found.labels) > 0.8
    np.testing.assert_array_equal(model.predict(table), found.labels)
    assert adjusted_rand_score(later_truth, model.predict(later.select(later.columns[::-1]))) > 0.8
    assert 0 <= found.confidence.min() <= found.confidence.max() <= 1
    written = pl.read_csv(tmp_path / "clusters.csv")
    assert ("membership_2" in written.columns) == (method in ("mixture", "latent", "fuzzy", "overlapping"))


@pytest.mark.parametrize("method", ["pam", "average", "auto"])
@pytest.mark.parametrize(
    "metric",
    sorted(set(METRICS) - {"binary", "precomputed", "hamming", "vdm", "dice", "haversine", "mahalanobis"}),
)
def test_each_metric_works_on_a_mixed_table(metric, method, tmp_path):
    table, truth = examples.customers()
    params = {"p": 3} if metric == "minkowski" else None
    found = covey.analyze(table, method=method, metric=metric, k=3, exclude=["gender"], params=params)
    assert adjusted_rand_score(truth, found.labels) > 0.6
    np.testing.assert_array_equal(covey.load(found.save(tmp_path)).predict(table), found.labels)


@pytest.mark.parametrize("metric", ["binary", "hamming", "vdm"])
def test_metrics_for_baskets(metric):
    truth = np.arange(150) % 3
    usual = np.arange(18) // 6 == truth[:, None]
    baskets = (np.random.default_rng(0).random(usual.shape) < np.where(usual, 0.85, 0.03)).astype(int)
    assert adjusted_rand_score(truth, covey.analyze(baskets, method="pam", metric=metric, k=3).labels) > 0.95


@pytest.mark.parametrize("method", ["pam", "average", "hdbscan"])
def test_a_table_of_distances(method, tmp_path):
    (X, truth), (later, later_truth) = examples.blobs(), examples.blobs(seed=1)
    found = covey.analyze(cdist(X, X), method=method, metric="precomputed")
    assert adjusted_rand_score(truth, found.labels) > 0.95
    assert adjusted_rand_score(later_truth, covey.load(found.save(tmp_path)).predict(cdist(later, X))) > 0.95


def test_a_large_table_is_kept_as_a_bounded_set_of_exemplars(monkeypatch):
    monkeypatch.setattr(solution, "_FIRST_EXEMPLARS", 200)
    monkeypatch.setattr(solution, "_MOST_EXEMPLARS", 600)
    X = np.random.default_rng(0).random((3000, 2))
    found = covey.analyze(X, method="ward", k=6)
    assert len(found.model.predictor.points) <= 600
    assert (found.predict(X) == found.labels).mean() >= 0.99


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    table = examples.customers()[0]
    return covey.analyze(table).save(tmp_path_factory.mktemp("results")) / "model.covey", table


def test_the_model_holds_no_id_or_text_and_no_pickle(saved):
    with zipfile.ZipFile(saved[0]) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    assert not any(b"SECRET" in content or b"PRIVATE" in content for content in members.values())
    assert json.loads(members.pop("model.json"))["format"] == 2
    assert all(
        np.load(io.BytesIO(content), allow_pickle=False).dtype.kind in "biuf" for content in members.values()
    )


def test_gaps_and_strangers_are_labelled_and_strangers_flagged(saved):
    model, table = covey.load(saved[0]), saved[1]
    new = table[:4].with_columns(
        income=table["income"][:4].scatter([0, 1], [None, 1e6]), plan=table["plan"][:4].scatter(2, "gold")
    )
    found = model.label(model.read(new))
    assert found.labels.min() >= 0 and found.outliers.tolist() == [False, True, True, False]
    assert model.predict(table.row(3, named=True)).tolist() == [found.labels[3]]
    with pytest.raises(ValueError, match="spending"):
        model.predict(table.drop("spending"))


@pytest.mark.parametrize("method", ["auto", "ward", "mixture", "leiden"])
def test_an_analysis_can_be_pickled_before_its_other_solutions_are_worked_out(method, tmp_path):
    """joblib and multiprocessing return their results in this way."""
    found = covey.analyze("examples/penguins.csv", known="species", method=method).rename({0: "Most"})
    copy = pickle.loads(pickle.dumps(found))
    assert copy.profiles.names[0] == "Most" and copy.solutions.keys() == found.solutions.keys()
    for k in (found.k, max(found.solutions)):
        assert np.array_equal(copy.solutions[k].labels, found.solutions[k].labels)
        assert np.array_equal(copy.solutions[k].stability, found.solutions[k].stability)
    assert (copy.save(tmp_path) / "report.html").exists()
