"""The automatic choice of method and k, and the verdict."""

import itertools

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_wine
from sklearn.metrics import adjusted_rand_score

import covey
from covey.analysis import dataset
from covey.engine import threads
from tests.analysis import examples


@pytest.mark.parametrize("make", [examples.blobs, examples.rings, examples.grid])
def test_clusters_of_any_shape_and_number_are_found_unaided(make):
    X, truth = make()
    found = covey.analyze(X)
    assert (found.k, found.verdict) == (truth.max() + 1, "clear")
    assert adjusted_rand_score(truth, found.labels) > 0.98
    assert list(np.bincount(found.labels)) == sorted(np.bincount(found.labels), reverse=True)


@pytest.mark.parametrize("d", [2, 8])
@pytest.mark.parametrize("kind", ["uniform", "correlated", "skewed", "heavy-tailed", "rounded", "categories"])
def test_a_table_without_clusters_gets_slices_and_the_verdict_none(kind, d):
    rng = np.random.default_rng(d)
    normal = rng.normal(size=(500, d)) + rng.normal(size=(500, 1))
    table = {
        "uniform": rng.random((500, d)),
        "correlated": normal,
        "skewed": np.exp(normal),
        "heavy-tailed": rng.standard_t(3, (500, d)),
        "rounded": normal.round(),
        "categories": pl.DataFrame(normal).with_columns(
            sex=rng.choice(["f", "m"], 500), region=rng.choice(list("NESW"), 500)
        ),
    }[kind]
    found = covey.analyze(table)
    assert found.verdict == "none" and "continuum" in found.headline
    assert found.k >= 2 and np.bincount(found.labels).min() >= 20


def test_clusters_that_only_categories_show_are_found():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=600)
    answers = np.where(rng.random((600, 8)) < 0.8, truth[:, None], rng.integers(4, size=(600, 8)))
    found = covey.analyze(pl.DataFrame(np.array(list("abcd"))[answers]))
    assert found.verdict != "none" and adjusted_rand_score(truth, found.labels) > 0.95


def test_columns_of_noise_are_set_aside():
    X, cultivar = load_wine(return_X_y=True)
    found = covey.analyze(np.hstack([X, np.random.default_rng(0).normal(size=X.shape)]))
    assert set(found.table.frame.columns[:13]) <= set(found.used)
    assert len(found.used) <= 15  # at the 1% level, one pair of noise columns may look related
    assert adjusted_rand_score(cultivar, found.labels) > 0.8
    assert any("Set aside" in decision.text for decision in found.decisions)


def test_an_unrelated_category_is_profiled_but_does_not_split():
    table, truth = examples.customers()
    found = covey.analyze(table)
    assert adjusted_rand_score(truth, found.labels) == 1
    assert found.used == ["income", "spending", "visits", "plan"] and "gender" in found.profiles[0].columns


def test_wine_gives_the_textbook_answer():
    X = load_wine().data
    labels = covey.analyze(X, k=3, method="kmeans", scale="zscore").labels
    Z = (X - X.mean(axis=0)) / X.std(axis=0, ddof=1)
    assert list(np.bincount(labels)) == [65, 62, 51]
    assert sum(Z[labels == c].var(axis=0).sum() * (labels == c).sum() for c in range(3)) == pytest.approx(
        1270.749, abs=1e-3
    )


@pytest.mark.parametrize(("offset", "unit"), [(1.7e9, 1), (0, 1e-9), (0, 1e9), (0, np.array([1, 1e3, 1e-3]))])
def test_offsets_and_units_change_nothing(offset, unit):
    X = examples.blobs()[0]
    np.testing.assert_array_equal(covey.analyze(X * unit + offset).labels, covey.analyze(X).labels)


def test_the_thread_count_changes_nothing(monkeypatch):
    X = np.random.default_rng(0).random((700, 4))
    runs = []
    for count in (1, 3):
        monkeypatch.setattr(threads, "usable_cpus", lambda count=count: count)
        runs.append(covey.analyze(X))
    assert runs[0].candidates == runs[1].candidates
    np.testing.assert_array_equal(runs[0].confidence, runs[1].confidence)
    np.testing.assert_array_equal(runs[0].evidence.stability, runs[1].evidence.stability)


@pytest.mark.parametrize("make", [lambda: examples.blobs((900, 600, 400), d=4), examples.rings])
def test_a_choice_made_on_a_sample_labels_every_row(monkeypatch, make):
    monkeypatch.setattr(dataset, "SAMPLE_ROWS", 500)
    monkeypatch.setattr(dataset, "MOST_ROWS", 600)
    X, truth = make()
    found = covey.analyze(X)
    assert len(found.evidence.rows) < len(X) and adjusted_rand_score(truth, found.labels) == 1
    assert any(decision.step == "Sample" for decision in found.decisions)


@pytest.mark.parametrize(("way", "label", "flags"), [("flag", 0, 1), ("remove", -1, 1), ("keep", None, 0)])
def test_one_extreme_row(way, label, flags):
    X, truth = examples.blobs()
    X[0] = [200, 0, 0]
    found = covey.analyze(X, outliers=way, method="kmeans", k=3, scale="none")
    assert found.outliers.sum() == flags
    np.testing.assert_array_equal(found.predict(X), found.labels)
    if way == "keep":
        assert (found.labels == found.labels[0]).sum() == 1
    else:
        assert found.labels[0] == label and adjusted_rand_score(truth[1:], found.labels[1:]) == 1


def test_a_method_that_misses_the_gaps_does_not_deny_them():
    found = covey.analyze(examples.rings()[0], method="kmeans", k=2)
    assert found.verdict == "weak" and "does have gaps" in found.reason
    assert covey.analyze(np.random.default_rng(0).random((400, 2)), method="kmeans", k=2).verdict == "none"


def test_the_cells_of_one_cloud_in_many_dimensions_are_not_clusters():
    assert covey.analyze(np.random.default_rng(0).random((3000, 10))).verdict == "none"


def test_a_density_method_is_judged_at_full_size(monkeypatch):
    monkeypatch.setattr(dataset, "SAMPLE_ROWS", 300)
    monkeypatch.setattr(dataset, "MOST_ROWS", 300)
    X = examples.blobs((900, 600, 500), d=4)[0]
    found = covey.analyze(X, method="hdbscan", params={"min_cluster_size": 400})
    assert (found.k, found.verdict) == (3, "clear")


@pytest.mark.parametrize("method", ["auto", "pam", "kprototypes"])
@pytest.mark.parametrize(
    "table",
    [
        {"colour": ["r", "g", "b", None] * 30 + ["r"], "flag": ["y", "n", "y"] * 40 + ["n"]},
        pl.DataFrame(list(itertools.product("uvw", "pq", "ef")) * 10, orient="row"),
    ],
    ids=["gaps", "balanced"],
)
def test_a_few_categories_alone_get_slices(table, method):
    found = covey.analyze(table, method=method)
    assert found.verdict == "none" and set(found.labels) == set(range(found.k))


def test_a_small_far_cluster_is_real():
    rng = np.random.default_rng(0)
    found = covey.analyze(np.vstack([rng.normal(size=(2970, 3)), rng.normal(10, 0.5, (30, 3))]))
    assert found.verdict == "clear" and list(np.bincount(found.labels)) == [2970, 30]


def test_a_range_of_k_is_respected():
    assert covey.analyze(examples.blobs()[0], k=range(4, 7)).k in range(4, 7)


@pytest.mark.parametrize(
    "table",
    [
        [[1.5], [2.5]],
        [[1.5, 2.0], [2.5, 1.0], [9.5, 9.0]],
        np.random.default_rng(0).normal(size=(12, 300)),
        np.repeat([[1.5, 2.5], [7.5, 3.5]], 40, axis=0),
        np.random.default_rng(0).normal(size=(80, 1)),
        {"colour": ["red", "green", "blue"] * 20},
    ],
    ids=["two rows", "three rows", "wide", "two distinct rows", "one column", "one category"],
)
def test_degenerate_tables_give_a_whole_result(table, tmp_path):
    table = np.asarray(table) if isinstance(table, list) else table
    found = covey.analyze(table)
    assert set(found.labels) == set(range(found.k)) and found.k >= 2
    np.testing.assert_array_equal(covey.load(found.save(tmp_path)).predict(table), found.labels)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 0}, "at least 1"),
        ({"k": 191}, "190 distinct rows"),
        ({"k": range(5, 2)}, "empty"),
        ({"k": 10**9}, "at most 1,000"),
        ({"method": "kmaens"}, "Did you mean 'kmeans'"),
        ({"method": "dbscan", "k": 3}, "by itself"),
        ({"method": "kmeans", "metric": "gower"}, "own distance"),
        ({"method": "dbscan", "params": {"epsilon": 1}}, "Did you mean 'eps'"),
        ({"method": "dbscan", "params": {"eps": 1e-9}}, "noise"),
        ({"method": "lvq"}, "--known"),
        ({"outliers": "drop"}, "flag, remove, keep"),
        ({"columns": ["incom"]}, "income"),
    ],
)
def test_impossible_requests_name_their_cause(options, message):
    with pytest.raises(ValueError, match=message):
        covey.analyze(examples.customers()[0], **options)


@pytest.mark.parametrize(
    ("n", "small", "width", "shifted"),
    [(100_000, 100, 2, 1), (100_000, 100, 8, 7), (100_000, 20, 4, 1), (20_000, 400, 4, 1), (300, 7, 3, 1)],
)
def test_a_small_far_group_is_a_cluster_or_is_flagged(n, small, width, shifted):
    X, truth = examples.with_far_group(n, small, width, shifted)
    found = covey.analyze(X)
    is_cluster = not np.isin(found.labels[:-small], found.labels[-small:]).any()
    assert (is_cluster or found.outliers[-small:].all()) and not found.outliers[:-small].any()
    assert adjusted_rand_score(truth[:-small], found.labels[:-small]) > 0.98


@pytest.mark.parametrize(("way", "labelled"), [("flag", True), ("remove", False)])
def test_a_far_group_that_k_leaves_no_room_for_is_flagged_in_new_rows_too(way, labelled):
    X = examples.with_far_group(30_000, 60, 2, 1)[0]
    found = covey.analyze(X, method="clara", k=3, outliers=way, scale="none")
    assert found.n_outliers == found.outliers[-60:].sum() == 60
    assert ((found.labels[-60:] >= 0) == labelled).all()
    assert "outliers.small_group" in [decision.code for decision in found.decisions]
    np.testing.assert_array_equal(found.predict(X[-100:]), found.labels[-100:])
