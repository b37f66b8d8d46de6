"""Rows that a model has not seen: the refusal, confidence, empty rows, and agreement with the estimators."""

from datetime import date, timedelta
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import covey
from covey.analysis.methods import METHODS
from tests.analysis import examples

PENGUINS = pl.read_csv(examples.PENGUINS, null_values="NA")
MEASURES = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]


@pytest.fixture(scope="module", params=["new", "format 1"])
def penguins(request, tmp_path_factory):
    if request.param == "format 1":
        return covey.load(Path(__file__).parent / "format-1" / "kmeans.covey")
    return covey.load(covey.analyze(PENGUINS, k=3, method="kmeans").save(tmp_path_factory.mktemp("results")))


@pytest.mark.parametrize("factor", [1000, 10, 0.1, 0.001, -1])
@pytest.mark.parametrize("name", MEASURES)
def test_a_column_in_another_unit_is_refused_unless_by_force(penguins, name, factor):
    changed = PENGUINS.with_columns(pl.col(name) * factor)
    with pytest.raises(ValueError, match=f"'{name}' are far .* --force"):
        penguins.predict(changed)
    assert len(penguins.predict(changed, force=True)) == 344 and len(penguins.predict(changed[:19])) == 19


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (pl.col("body_mass_g") / 1000, "has 2.7 to 6.3, and the model saw 2700 to 6300"),
        (pl.lit(None).alias("body_mass_g"), "'body_mass_g' is empty, but the model saw 2700 to 6300"),
        (pl.lit(0).alias("body_mass_g"), "has 0 to 0"),
        (pl.lit(None).alias("sex"), "'sex' is empty, but the model saw 'male' and 'female'"),
        (pl.col("island").str.head(2), "has 'Bi', 'Dr' and 'To', and the model saw 'Biscoe', "),
        (pl.col(MEASURES[2:]) * 25, "'flipper_length_mm' .* Check column 'body_mass_g' too"),
    ],
)
def test_the_refusal_names_the_column_and_both_ranges(penguins, change, message):
    with pytest.raises(ValueError, match=message):
        penguins.predict(PENGUINS.with_columns(change))


def test_no_ordinary_part_of_a_table_is_refused(penguins):
    for name in MEASURES:
        ordered = PENGUINS.drop_nulls().sort(name)
        for rows in (ordered[:20], ordered[-20:], ordered.with_columns(pl.col(name) * 1.2)):
            assert penguins.predict(rows).min() >= 0


def accounts(seed, n=400):
    rng = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "change": rng.normal(size=n),
            "balance": rng.lognormal(6, 1, n) * (rng.random(n) < 0.3),
            "income": np.r_[9e9, rng.normal(50, 15, n - 1)],
            "opened": [date(2024, 1, 1) + timedelta(int(day)) for day in rng.integers(90, size=n)],
            "town": [f"village {seed} {at}" if at % 3 == 0 else "AB"[at % 2] for at in range(n)],
        }
    )


def test_ranges_through_zero_with_wild_values_dates_and_rare_levels():
    model = covey.analyze(
        accounts(0), k=2, method="kmeans", columns=accounts(0).columns, types={"town": "nominal"}
    ).model
    later = accounts(1).with_columns(pl.col("opened") + timedelta(90))
    assert len(model.predict(later)) == 400
    for name in ("change", "balance", "income"):
        for factor in (1000, 0.001):
            with pytest.raises(ValueError, match=name):
                model.predict(later.with_columns(pl.col(name) * factor))
    assert len(model.predict(later.with_columns(pl.col("opened") + timedelta(900)))) == 400
    with pytest.raises(ValueError, match="the model saw 2024-01-01 to 2024-03-30"):
        model.predict(later.with_columns(pl.col("opened") - timedelta(900)))


@pytest.mark.parametrize(
    ("name", "saw"), [("size", "'small', 'medium' and 'large'"), ("weight", r"\S+ to \S+ kg")]
)
def test_a_column_of_cells_that_mostly_cannot_be_read_is_refused(name, saw):
    table = examples.orders()
    model = covey.analyze(table, k=3, method="kmeans").model
    with pytest.raises(ValueError, match=f"has 'huge', and the model saw {saw}"):
        model.predict(table.with_columns(table[name].scatter(range(40), "huge")))


def test_a_table_in_parts_is_judged_as_a_whole(penguins):
    frame = PENGUINS.to_pandas()
    with pytest.raises(ValueError, match=r"has 2\.7 to 6\.3"):
        penguins.predict(changed := dd.from_pandas(frame.assign(body_mass_g=frame["body_mass_g"] / 1000), 30))
    assert len(penguins.predict(changed, force=True).compute()) == 344
    frame.loc[:100, "body_mass_g"] = np.nan
    assert_array_equal(penguins.predict(dd.from_pandas(frame, 7)).compute(), penguins.predict(frame))


def test_one_row_as_a_series(penguins):
    frame = pd.read_csv(examples.PENGUINS)
    expected = penguins.predict(frame)
    for at in (0, 3, 200, 300):
        assert penguins.predict(frame.iloc[at]).tolist() == [expected[at]]


def test_a_series_is_the_column_of_a_model_of_one():
    sizes = pd.Series([1.1, 1.3, 1.2, 9.1, 9.4], name="size")
    found = covey.analyze(sizes, k=2, method="kmeans")
    assert found.predict(sizes).tolist() == [0, 0, 0, 1, 1]
    assert found.predict(pd.Series({"size": 9.0, "name": "Ann"})).tolist() == [1]


def two_groups(n=120):
    """Only x tells them apart."""
    rng, group = np.random.default_rng(0), np.arange(n) % 2
    return pl.DataFrame({"x": rng.normal(20 * group), "y": rng.normal(size=n), "group": group})


def analysed(table, method):
    k = 2 if method == "auto" or METHODS[method].takes_k else None
    return covey.analyze(table, method=method, k=k, known="group", columns=["x", "y"], scale="none")


@pytest.mark.parametrize("method", METHODS)
def test_confidence_falls_far_from_the_clusters_and_without_the_deciding_column(method, tmp_path):
    found = analysed(two_groups(), method)
    model = covey.load(found.save(tmp_path))
    assert_array_equal(model.label(model.read(two_groups())).confidence, found.confidence)
    new = {"x": [0, 0, -40, 0, 10, None, None], "y": [0.1, None, 0, 30, 0, 0.1, None]}
    labels, confidence, *_ = model.label(model.read(pl.DataFrame(new)))
    assert confidence[2:].max() < 0.2 and (labels[-1], confidence[-1]) == (-1, 0)
    if found.k == 2:
        assert confidence[:2].min() > 0.7


@pytest.mark.parametrize("method", ["auto", *METHODS])
def test_rows_without_values_are_in_no_cluster_and_take_no_part(method):
    table = two_groups()
    empty = pl.DataFrame({"group": [0, 1] * 10})
    found, expected = analysed(pl.concat([empty, table], how="diagonal"), method), analysed(table, method)
    assert (
        found.labels[:20].tolist() == [-1] * 20
        and not found.confidence[:20].any()
        and not found.outliers[:20].any()
    )
    assert_array_equal(found.labels[20:], expected.labels)
    assert_array_equal(found.confidence[20:], expected.confidence)
    said = [decision.text for decision in found.decisions if decision.section == "missing"]
    assert len(said) == 1 and "20 rows have no value" in said[0]


@pytest.mark.parametrize("step", [1e-6, 0.5], ids=["continuous", "rounded"])
@pytest.mark.parametrize(
    ("method", "estimator", "params"),
    [
        ("dbscan", "DBSCAN", {"eps": 0.9}),
        ("hdbscan", "HDBSCAN", {"min_cluster_size": 10, "min_samples": 5}),
        ("graph", "GraphClustering", {"min_cluster_size": 10}),
        ("genie", "Genie", {}),
        ("ward", "AgglomerativeClustering", {}),
    ],
)
def test_an_analysis_predicts_as_the_estimator_does(method, estimator, params, step, tmp_path):
    X = np.round(examples.blobs(d=2)[0] / step) * step
    new = np.round(np.random.default_rng(1).uniform(-4, 13, (3000, 2)) / step) * step
    k = 3 if METHODS[method].takes_k else None
    found = covey.analyze(X, method=method, k=k, params=params, scale="none", outliers="keep")
    rows = examples.fitted_order(X)
    fitted = getattr(covey, estimator)(*[k] * bool(k), **params).fit(X[rows])
    number = dict(zip(fitted.labels_, found.labels[rows], strict=True)) | {-1: -1}
    assert_array_equal(
        covey.load(found.save(tmp_path)).predict(new), [number[label] for label in fitted.predict(new)]
    )


def test_rows_without_values_take_no_part_when_they_are_most_or_on_dask():
    table = two_groups().drop("group")
    padded = pl.concat([table, table.clear(200)])
    expected = np.r_[covey.analyze(table, k=2, method="kmeans").labels, [-1] * 200]
    assert_array_equal(covey.analyze(padded, k=2, method="kmeans").labels, expected)
    found = covey.analyze(dd.from_pandas(padded.to_pandas(), 4), k=2, method="kmeans")
    assert_array_equal(found.labels.compute(), expected)
    assert any("200 rows have no value" in decision.text for decision in found.decisions)


def test_a_file_with_blank_rows_gets_its_own_labels_back(tmp_path):
    lines = two_groups().write_csv().splitlines()
    (path := tmp_path / "t.csv").write_text("\n".join([*lines[:9], ",,", *lines[9:], ",,1", ",,", ""]))
    found = analysed(path, "kmeans")
    assert len(found.labels) == len(lines)
    assert_array_equal(found.model.predict(path), found.labels)


@pytest.mark.parametrize("method", ["auto", "single", "spectral", "mixture", "rules", "ward"])
def test_confidence_falls_in_the_hole_of_a_ring(method, tmp_path):
    rng = np.random.default_rng(0)
    angle, group = rng.uniform(0, 2 * np.pi, 600), np.arange(600) % 2
    radius = rng.normal(10, 0.3, 600)
    rings = {"x": radius * np.cos(angle) + 60 * group, "y": radius * np.sin(angle), "group": group}
    found = analysed(rings, method)
    model = covey.load(found.save(tmp_path))
    holes = model.label(model.read({"x": [0, 60], "y": [0, 0]}))
    assert holes.confidence.max() < 0.2 and found.confidence.min() > 0.7


def test_no_part_of_the_fitted_table_is_refused():
    rng, n = np.random.default_rng(0), 3000
    table = pl.DataFrame(
        {
            "spend": np.r_[rng.normal(9e4, 1e4, 45), rng.lognormal(3, 1, n - 75), rng.random(30) / 100],
            "age": np.r_[rng.normal(40, 9, n - 25), [np.nan] * 25],
            "town": [f"t{at}" if at % 50 == 0 else "abc"[at % 3] for at in range(n)],
        }
    )
    found = covey.analyze(table, k=3, method="kmeans")
    for rows in (slice(45), slice(-30, None), slice(-25, None), slice(0, None, 50)):
        assert np.array_equal(found.predict(table[rows]), found.labels[rows])
    with pytest.raises(ValueError, match="'age' is empty"):
        found.predict(table.with_columns(age=None))


def test_options_that_are_all_unknown_are_refused():
    liked, fruit = np.random.default_rng(0).random((200, 4)) < 0.5, np.array(["fig", "kiwi", "lime", "plum"])
    table = pl.DataFrame({"fruit": [";".join(fruit[row]) or None for row in liked]})
    model = covey.analyze(table, k=2, method="kmeans").model
    with pytest.raises(ValueError, match=r"'fruit' .* this table has 'oak;yew', and the model saw"):
        model.predict({"fruit": ["oak;yew"] * 30})
