import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from covey import Scaler
from covey.analysis.inspection import inspect
from covey.analysis.options import Options
from covey.analysis.reading import read_variables
from covey.prepare.preparation import fit_preparation, missing_decisions
from covey.tables.read import load_table
from covey.text import InputError

N = 600
GROUP = np.arange(N) % 2


def customers():
    rng = np.random.default_rng(0)
    return pl.DataFrame(
        {
            "customer_id": [f"C{i:04d}" for i in range(N)],
            "sex": rng.choice(["f", "m"], N),
            "age": np.where(rng.random(N) < 0.3, np.nan, rng.normal(30 + 30 * GROUP, 2)),
            "spend": rng.lognormal(3 + 2 * GROUP, 0.5),
            "town": [f"village {i}" if i < 20 else "ABC"[i % 3] for i in range(N)],
            "complained": rng.random(N) < 0.02,
            "size": rng.choice(["S", "M", "L", None], N).tolist(),
            "year": [2024] * N,
            "rarely asked": np.where(np.arange(N) < 50, rng.normal(size=N), np.nan),
        }
    )


def prepare(frame, scale="auto", **options):
    table = load_table(frame)
    table = read_variables(table, Options(**options))[0].table
    preparation, decisions = fit_preparation(table, scale)
    decisions = table.decisions + decisions
    decisions += missing_decisions({one.name: one.missing for one in preparation.columns}, 0)
    return preparation, preparation.transform(table), " ".join(decision.text for decision in decisions)


def test_both_pictures_and_the_record():
    frame = customers()
    preparation, prepared, said = prepare(frame)
    assert prepared.names == ("age", "spend", "size", "sex", "town", "complained")
    assert prepared.sources == ("age", "spend", "size", "sex", *["town"] * 4, "complained")
    assert prepared.matrix.flags.c_contiguous and np.isfinite(prepared.matrix).all()
    np.testing.assert_array_equal(np.isnan(prepared.numbers()[:, 0]), frame["age"].is_nan())
    np.testing.assert_array_equal(prepared.codes[:, 2], frame["complained"])
    assert set(prepared.codes[:20, 1]) == {3}
    for fact in (
        "'customer_id' (an id)",
        "'year' (constant)",
        "(mostly missing)",
        "20 in 'town'",
        "from 'spend'",
    ):
        assert fact in said
    assert f"{frame['age'].is_nan().sum()} in 'age'" in said and "C0001" not in repr(preparation)


def test_neither_a_category_nor_a_rare_flag_decides_the_clusters():
    noise = np.random.default_rng(1).normal(size=N)
    matrix = prepare(customers().select("sex", "complained", x=GROUP * 6 + noise))[1].matrix
    assert adjusted_rand_score(GROUP, KMeans(2, n_init=5, random_state=0).fit_predict(matrix)) > 0.95


def test_missing_values_are_filled_inside_the_groups_and_not_between_them():
    preparation, prepared, _ = prepare(customers(), columns=["age", "spend"])
    age = preparation.scaling.invert(prepared.matrix)[:, 0]
    assert not ((age > 38) & (age < 52)).any()
    assert ((age > 45) == GROUP).mean() > 0.97


def test_any_part_of_a_table_is_prepared_as_in_the_whole():
    frame = customers()
    preparation, whole, _ = prepare(frame)
    for rows in (slice(0, 1), slice(100, 250)):
        part = preparation.transform(load_table(frame[rows], like=preparation.columns))
        np.testing.assert_array_equal(part.matrix, whole.matrix[rows])
        np.testing.assert_array_equal(part.numbers(), whole.take(np.arange(N)[rows]).numbers())


def test_unseen_levels():
    preparation, _, _ = prepare(customers())
    new = customers()[:2].with_columns(sex=pl.Series(["x", " F"]), town=pl.lit("Z"))
    prepared = preparation.transform(load_table(new, like=preparation.columns))
    assert prepared.unseen.tolist() == [True, False] and np.isfinite(prepared.matrix).all()
    assert prepared.codes[:, :2].tolist() == [[-1, 3], [preparation.encodings[0].levels.index("f"), 3]]


def test_row_order_offsets_and_units_change_nothing():
    frame, order = customers(), np.random.default_rng(3).permutation(N)
    expected = prepare(frame)[1].matrix
    np.testing.assert_allclose(prepare(frame[order])[1].matrix, expected[order], atol=1e-9)
    moved = frame.with_columns(pl.col("age") * 1e-9, pl.col("spend") + 1e9)
    np.testing.assert_allclose(prepare(moved)[1].matrix, expected, atol=1e-6)


@pytest.mark.parametrize(("unit", "offset"), [(1, 1e9), (1e9, 0), (1e-9, 0), (1e15, 0)])
def test_offsets_and_units_change_no_distance_among_whole_numbers(unit, offset):
    rng = np.random.default_rng(4)
    X = np.c_[
        rng.permutation(900)[:100], rng.integers(2, size=100), rng.integers(5, size=100), np.arange(100) < 5
    ]
    matrix, moved = prepare(X)[1].matrix, prepare(X * unit + offset)[1].matrix
    np.testing.assert_allclose(np.abs(moved - moved[0]), np.abs(matrix - matrix[0]), atol=1e-6)


def test_choices_and_weights():
    frame = customers()
    assert prepare(frame, columns=["rarely asked", "sex"], exclude="sex")[1].names == ("rarely asked",)
    assert "sex" not in prepare(frame, known="sex")[1].names
    plain = prepare(frame, columns=["spend", "sex"])[1]
    for columns, weights in (
        (["sex", "spend"], [9, 4]),
        (["spend", "sex", "age"], {"spend": 4, "sex": 9, "age": 0}),
    ):
        weighted = prepare(frame, columns=columns, weights=weights)[1]
        np.testing.assert_allclose(weighted.matrix, plain.matrix * [2, 3])
        np.testing.assert_allclose(weighted.numbers(), plain.numbers())
    np.testing.assert_array_equal(
        prepare(frame, columns="spend", scale="none")[1].matrix[:, 0], frame["spend"]
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": ["spnd"]}, "Did you mean 'spend'"),
        ({"columns": ["customer_id"]}, "--types"),
        ({"columns": ["year"]}, "1 distinct row"),
        ({"weights": {"age": -1}}, "at least 0"),
        ({"weights": [1, 2]}, "2 weights"),
        ({"scale": "zscores"}, "Did you mean 'zscore'"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        prepare(customers(), **options)


def test_row_order_does_not_change_the_filling_of_a_large_table():
    X = np.random.default_rng(8).normal(size=(60_000, 2))
    X[:50, 0] = np.nan
    np.testing.assert_allclose(prepare(X[::-1])[1].matrix[::-1], prepare(X)[1].matrix, atol=1e-9)


def test_a_table_of_many_tiles_is_scaled_as_by_the_scaler():
    X = np.random.default_rng(10).normal(size=(1600, 450))
    X[:, ::40] = np.exp(X[:, ::40])
    names = ["*", "^x.*$", *(f"x{at}" for at in range(448))]  # patterns to Polars
    frame = pl.DataFrame(X, names, orient="row")
    np.testing.assert_allclose(prepare(frame)[1].matrix, Scaler().fit_transform(X), atol=1e-7)


def test_pooled_levels_are_not_stored():
    frame = pl.DataFrame({"town": ["A", "B"] * 90 + [f"ask Ann Lee {i}" for i in range(20)]})
    preparation, prepared, said = prepare(frame)
    assert "Ann" not in repr(preparation) + said
    again = preparation.transform(load_table(frame, like=preparation.columns))
    np.testing.assert_array_equal(again.matrix, prepared.matrix)


def test_a_file_without_a_header_is_not_clustered_on_its_ids_or_classes(tmp_path):
    rng = np.random.default_rng(9)
    X = np.c_[rng.permutation(N) * 977 + 10**6, rng.normal(size=(N, 4)), np.arange(N) % 3]
    np.savetxt(path := tmp_path / "table.data", X, "%.10g", ",")
    _, prepared, said = prepare(path)
    assert prepared.names == ("column_2", "column_3", "column_4", "column_5") and "known class" in said
    assert prepare(path, columns=["column_2", "column_6"])[1].names == ("column_2", "column_6")
    assert len(prepare(X)[1].names) == 6  # an array holds what its author chose


def test_values_near_the_largest_float():
    x = np.random.default_rng(7).normal(size=50)
    assert np.abs(prepare(np.r_[x, 1.7e308])[1].matrix).max() < 4
    assert np.abs(prepare(x * 1e250)[1].matrix).max() < 4
    with pytest.raises(InputError, match="too large"):
        prepare(np.r_[x, 1e250])


def test_without_keeps_the_rest_of_the_fit():
    frame = customers().drop("age", "size")
    preparation, whole, _ = prepare(frame)
    rest = preparation.without(["town", "spend"]).transform(load_table(frame))
    np.testing.assert_array_equal(rest.matrix, whole.matrix[:, np.isin(whole.sources, ["sex", "complained"])])


def test_a_damaged_preparation_is_refused():
    preparation = prepare(customers())[0]
    for damage in (
        {"donors": np.zeros((5, 2))},
        {"weights": np.ones(2)},
        {"columns": preparation.columns[::-1]},
    ):
        with pytest.raises(ValueError, match=f"values of {min(damage)} do not match"):
            replace(preparation, **damage)


def test_a_category_with_100_000_levels():
    codes = np.random.default_rng(5).permutation(300_000) % 100_000
    frame = pl.DataFrame({"x": codes / 7, "shop": [f"s{code}" for code in codes]})
    assert prepare(frame)[1].names == ("x",)
    assert prepare(frame, columns=["x", "shop"])[1].matrix.shape == (300_000, 2)


def test_inspection():
    rng = np.random.default_rng(6)
    cm = rng.normal(170, 10, N)
    extra = {"cm": cm, "inches": cm / 2.54, "hours": np.r_[999, 999, rng.integers(60, size=N - 2)]}
    schema = inspect(customers().with_columns(**extra), Options(exclude=["sex"], method="kmeans"))
    found = json.loads(json.dumps(schema.to_dict()))
    assert found["rows"] == N
    assert [(c["role"], c["used"]) for c in found["columns"][:3]] == [
        ("id", False),
        ("nominal", False),
        ("numeric", True),
    ]
    said = " ".join(finding["text"] for finding in found["findings"])
    assert "'cm' and 'inches'" in said and "999 in 'hours' (2 values)" in said
    unnamed = inspect(np.c_[rng.normal(size=(N, 4)), np.arange(N) % 3], Options())
    assert "--known" in [decision.option for decision in unnamed.decisions]
    assert inspect([[1, 2]], Options()).to_dict()["columns"][0]["left_out"] == "constant"


def test_rare_levels_can_be_kept_apart_up_to_a_limit():
    def towns(count):
        return load_table({"town": ["Oslo", "Lima"] * 300 + [f"t{at}" for at in range(count - 2)]})

    preparation, decisions = fit_preparation(table := towns(200), pools=False)
    assert len(np.unique(preparation.transform(table).codes)) == 200
    assert "categories.pooled" not in [decision.code for decision in decisions]
    with pytest.raises(InputError, match="201 levels, and at most 200"):
        fit_preparation(towns(201), pools=False)
