"""Weights of rows, against NumPy's weighted statistics and against repeating the rows."""

import json

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.metrics import adjusted_rand_score
from typer.testing import CliRunner

import covey
from covey.analysis.methods import METHODS
from covey.cli.main import app
from covey.tables.read import DoubtWarning
from covey.tables.weights import without_repeats
from tests.analysis.parts import write_files


def survey(n=600):
    """Three groups, of which the one with most rows weighs least."""
    rng = np.random.default_rng(0)
    group = np.repeat([0, 1, 2], [n // 2, n // 3, n // 6])
    X = rng.normal(np.array([[0, 0], [12, 0], [0, 12]])[group])
    spend = np.where(rng.random(n) < 0.1, np.nan, rng.gamma(4, 10, n))
    columns = {"a": X[:, 0], "b": X[:, 1], "spend": spend, "left": rng.choice(["no", "yes"], n)}
    weight = rng.uniform(0.5, 1.5, n) * np.array([0.3, 1, 3])[group] * (np.arange(n) % 50 > 0)
    return pl.DataFrame(columns | {"group": np.array(list("xyz"))[group], "w": weight}).fill_nan(None)


TABLE = survey()
W = TABLE["w"].to_numpy()
OPTIONS = {"row_weights": "w", "known": "group", "outcome": ["spend", "left"]}


def effective(weights):
    return weights.sum() ** 2 / (weights**2).sum()


@pytest.fixture(scope="module")
def found():
    return covey.analyze(TABLE, **OPTIONS)


def assert_weighted(found):
    labels = np.asarray(found.labels)
    assert_array_equal(labels, 3 - TABLE["group"].rank("dense").to_numpy())
    assert found.used == ["a", "b"] and found.known.counts.sum() == TABLE.height
    spend, left = TABLE["spend"].to_numpy(), (TABLE["left"] == "yes").to_numpy()
    known = ~np.isnan(spend)
    for one in found.profiles:
        own = labels == one.cluster
        assert one.size == own.sum() and one.share == pytest.approx(W[own].sum() / W.sum())
        x, w, seen = spend[own & known], W[own & known], one.columns["spend"]
        mean, sd, n = np.average(x, weights=w), np.sqrt(np.cov(x, aweights=w)), effective(w)
        assert_allclose(seen[:3], [len(x), mean, sd])
        assert seen.median == np.quantile(x, 0.5, weights=w, method="inverted_cdf")
        assert found.outcomes["spend"].high[one.cluster] == pytest.approx(
            stats.t.ppf(0.975, n - 1, mean, sd / n**0.5)
        )
        assert one.columns["left"].shares["yes"] == pytest.approx(np.average(left[own], weights=W[own]))
        assert found.profiles.amounts["spend"][one.cluster] == pytest.approx(
            x @ w / (spend[known] @ W[known])
        )
    sizes = np.array([effective(W[labels == cluster]) for cluster in range(3)])
    rates = found.outcomes["left"].values[:3]
    expected = stats.chi2_contingency(np.array([rates, 1 - rates]) * sizes).pvalue
    assert found.outcomes["left"].test.p == pytest.approx(expected)
    assert f"worth {effective(W):.0f} of equal weight" in " ".join(one.text for one in found.decisions)


def test_shares_profiles_and_tests_are_weighted(found):
    assert_weighted(found)
    rows = found.evidence.rows
    assert len(set(rows)) == len(rows) <= effective(W) and W[rows].all()


def test_the_results_are_saved_and_new_rows_need_no_weight(found, tmp_path):
    model = covey.load(found.save(tmp_path))
    assert_array_equal(model.predict(TABLE["a", "b"]), found.labels)
    assert not model.drift(TABLE["a", "b"]).moved


def test_parts_are_weighted_alike(dask_client, tmp_path):
    assert_weighted(covey.analyze(write_files(TABLE, tmp_path / "parts"), k=3, method="kmeans", **OPTIONS))


@pytest.mark.parametrize("in_parts", [False, True])
def test_centres_are_weighted_means(in_parts, tmp_path, monkeypatch):
    table = TABLE["a", "b", "w"].with_columns(w=pl.col("w") * (1 + 3 * (pl.col("a") % 1)))
    if in_parts:
        pytest.importorskip("distributed")
        monkeypatch.setattr("covey.analysis.distributed.sample.SAMPLE_ROWS", 300)
        monkeypatch.setattr("covey.analysis.distributed.sample.rows_within", lambda *_: 300)
    source = write_files(table, tmp_path / "parts") if in_parts else table
    found = covey.analyze(source, row_weights="w", k=3, method="kmeans", scale="none", outliers="keep")
    labels, model = np.asarray(found.labels), found.model
    X = table[[column.name for column in model.preparation.columns]].to_numpy()
    means = [np.average(X, axis=0, weights=table["w"].to_numpy() * (labels == at)) for at in range(3)]
    assert_allclose(model.predictor.points[list(model.order)], means, atol=1e-9)


@pytest.mark.parametrize(
    "method", [name for name, one in METHODS.items() if one.takes_k and not one.is_free_form]
)
def test_whole_weights_are_like_repeated_rows(method):
    """By rows the far group stands alone, and by weight it is too light to."""
    rng, group = np.random.default_rng(0), np.repeat([0, 1, 2], 40)
    table = pl.DataFrame(
        {"x": rng.normal(np.array([0, 4, 11])[group], 0.3), "w": np.array([40, 40, 1])[group]}
    )
    options = {"k": 2, "method": method, "scale": "none", "outliers": "keep", "columns": ["x"]}
    repeats = np.repeat(np.arange(120), table["w"])
    jittered = table[repeats].with_columns(pl.col("x") + rng.normal(0, 1e-3, len(repeats)))
    expected = covey.analyze(jittered, **options).predict(table, force=True)
    assert adjusted_rand_score(expected, covey.analyze(table, row_weights="w", **options).labels) > 0.9


@pytest.mark.parametrize(
    "method", [name for name, one in METHODS.items() if one.is_free_form or not one.takes_k]
)
def test_the_other_methods_find_the_groups(method):
    k = 3 if METHODS[method].takes_k else None
    found = covey.analyze(TABLE, k=k, method=method, **OPTIONS)
    inside = found.labels >= 0  # to DBSCAN, a light group is a thin one
    assert adjusted_rand_score(TABLE["group"].filter(inside), found.labels[inside]) > 0.85
    assert found.profiles.noise_share == pytest.approx(np.average(~inside, weights=W))
    assert found.profiles.noise_share < 0.2
    assert found.profiles[0].share == pytest.approx(np.average(found.labels == 0, weights=W))


def test_a_table_of_distances_takes_weights():
    few = TABLE[::4]
    X = few["a", "b"].to_numpy()
    distances = pl.DataFrame(np.linalg.norm(X[:, None] - X, axis=2)).with_columns(few["w"])
    for method in ("average", "pam"):
        found = covey.analyze(distances, metric="precomputed", method=method, k=3, row_weights="w")
        assert adjusted_rand_score(few["group"], found.labels) == 1


def test_equal_weights_are_no_weights():
    equal, plain = (
        covey.analyze(TABLE["a", "b"].with_columns(w=99), row_weights="w"),
        covey.analyze(TABLE["a", "b"]),
    )
    assert_array_equal(equal.confidence, plain.confidence)
    assert equal.candidates == plain.candidates and equal.profiles.clusters == plain.profiles.clusters


def test_neither_the_unit_nor_the_order_of_weights_matters(found):
    other = covey.analyze(TABLE.with_columns(pl.col("w") * 1e6).reverse(), **OPTIONS)
    assert_allclose(other.confidence[::-1], found.confidence, atol=1e-6)
    assert other.profiles.names == found.profiles.names


def test_uneven_weights_make_no_groups():
    rng = np.random.default_rng(0)
    table = pl.DataFrame(rng.normal(size=(400, 3))).with_columns(w=rng.lognormal(0, 2, 400))
    with pytest.warns(DoubtWarning, match="so uneven"):
        assert covey.analyze(table, row_weights="w").verdict == "none"


def test_rows_are_drawn_in_proportion():
    weights = np.random.default_rng(0).lognormal(0, 0.5, 200)
    draws = [without_repeats(weights, 10, 50, start) for start in np.arange(1000) / 1000]
    assert {len(rows) for rows in draws} == {50}
    assert_allclose(np.bincount(np.concatenate(draws)) / 1000, 50 * weights / weights.sum(), atol=0.005)


@pytest.mark.parametrize("cell", ["-1", "", "heavy", "inf"])
def test_a_bad_weight_is_named_by_its_line(cell, tmp_path):
    table = TABLE.with_columns(TABLE["w"].cast(pl.String).scatter(305, cell or None))
    table.write_csv(tmp_path / "survey.csv")
    with pytest.raises(ValueError, match=rf"'w'.* line 307 \('{cell}'\)"):
        covey.analyze(tmp_path / "survey.csv", row_weights="w")
    pytest.importorskip("distributed")
    with pytest.raises(ValueError, match=r"part-9.*'w'.* row 6 "):
        covey.analyze(write_files(table, tmp_path / "parts"), row_weights="w")


def test_other_mistakes_are_named():
    with pytest.raises(ValueError, match="Every weight"):
        covey.analyze(TABLE.with_columns(w=0), row_weights="w")
    with pytest.raises(ValueError, match="cannot also be an outcome"):
        covey.analyze(TABLE, row_weights="w", outcome="w")


def test_inspect_shows_that_the_column_is_not_used(tmp_path):
    TABLE.write_csv(path := tmp_path / "survey.csv")
    flags = ["--json", "--row-weights", "w", "--columns", "a,w"]
    seen = json.loads(CliRunner().invoke(app, ["inspect", str(path), *flags], catch_exceptions=False).stdout)
    assert [column["name"] for column in seen["columns"] if column["used"]] == ["a"]
    assert {"weighting.used", "weighting.zeros"} <= {one["code"] for one in seen["findings"]}
