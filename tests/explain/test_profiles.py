import datetime as dt
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

from covey.explain.profiles import profile_clusters, sample_rows
from covey.tables.read import load_table


def profile(columns, labels, used=None, **types):
    table = load_table(pl.DataFrame(columns), types=types)
    return profile_clusters(table, labels, used or list(columns))


def shoppers(n=60):
    """Five segments of income and spending, with an unrelated column, a related one and an id."""
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(5), n)
    centres = np.array([[50, 50], [90, 85], [90, 15], [20, 15], [20, 85]])
    income, spending = (centres[labels] + rng.normal(0, 4, (len(labels), 2))).T
    columns = {
        "customer_id": [f"SECRET-{row:05}" for row in range(len(labels))],
        "income": income,
        "spending": spending,
        "shoe": rng.normal(40, 2, len(labels)),
        "card": np.where(labels == 1, "club", rng.choice(["debit", "credit"], len(labels))),
    }
    return columns, labels


@pytest.mark.parametrize("offset", [0, 1e9])
def test_summaries_match_pandas(offset):
    rng = np.random.default_rng(1)
    x = rng.lognormal(size=500) + offset
    x[rng.random(500) < 0.2] = np.nan
    kind = rng.choice(["a", "b", "c", None], 500, p=[0.5, 0.3, 0.1, 0.1]).tolist()
    labels = rng.integers(-1, 3, 500)
    profiles = profile({"x": x, "kind": kind}, labels, x="numeric")
    frame = pd.DataFrame({"x": x - offset, "kind": kind})

    assert (profiles.rows, profiles.noise) == (500, np.sum(labels == -1))
    assert [p.size for p in profiles] == np.bincount(labels + 1)[1:].tolist()
    for found, rows in [
        (profiles.overall, frame),
        *((p.columns, frame[labels == p.cluster]) for p in profiles),
    ]:
        own = found["x"]
        assert own.present == rows.x.count()
        assert own.sd == pytest.approx(rows.x.std(), rel=1e-6)
        expected = [rows.x.mean(), *rows.x.quantile([0.05, 0.25, 0.5, 0.75, 0.95])]
        np.testing.assert_allclose(np.array([own.mean, *own[3:]]) - offset, expected, atol=1e-6)
        assert found["kind"].mode == rows.kind.mode()[0]
        assert found["kind"].shares == pytest.approx(rows.kind.value_counts(normalize=True).to_dict())


def test_names_say_what_sets_each_cluster_apart():
    assert profile(*shoppers(), ["income", "spending", "shoe"]).names == [
        "mid income, mid spending",
        "high income, high spending",
        "high income, low spending",
        "low income, low spending",
        "low income, high spending",
    ]


def test_chinese_columns_give_chinese_names_and_rules():
    columns, labels = shoppers()
    rich = profile({"收入（千元）": columns["income"], "消费": columns["spending"]}, labels)[2]
    assert rich.name == "收入高、消费低"
    assert " 且 " in rich.rule.text


def test_categories_dates_and_ordered_words_in_names():
    labels = np.repeat([0, 1], 20)
    days = [dt.date(2020, 1, 1) + dt.timedelta(int(day)) for day in np.arange(40) + 400 * labels]
    sizes = pl.Series(["small", "medium"] * 10 + ["large"] * 20, dtype=pl.Enum(["small", "medium", "large"]))
    columns = {"joined": days, "size": sizes, "town": np.where(labels, "Leeds", "York")}
    names = {name: profile(columns, labels, [name], joined="date", size="ordinal").names for name in columns}
    assert names == {
        "joined": ["early joined", "late joined"],
        "size": ["low size", "high size"],
        "town": ["town: York", "town: Leeds"],
    }
    summary = profile(columns, labels, joined="date").to_dict()
    assert summary["clusters"][0]["columns"]["joined"]["median"] == "2020-01-10"


def test_very_marks_a_cluster_beyond_another():
    labels = np.repeat(np.arange(5), 10)
    names = profile({"age": 10.0 * labels + np.tile(np.arange(10) / 7, 5)}, labels).names
    assert names == ["very low age", "low age", "mid age", "high age", "very high age"]


def test_a_skewed_column_still_has_a_low_cluster():
    rng = np.random.default_rng(0)
    spend = np.concatenate([rng.uniform(0, 1, 100), rng.lognormal(5, 3, 100) + 2])
    assert profile({"spend": spend}, np.repeat([0, 1], 100)).names == ["low spend", "high spend"]


@pytest.mark.parametrize("structure", [1, 0])
def test_fifty_names_are_distinct(structure):
    labels = np.repeat(np.arange(50), 20)
    x, y = structure * 10 * np.array(np.divmod(labels, 7)) + np.tile(np.linspace(0, 1, 20), 50)
    assert len(set(profile({"x": x, "y": y}, labels).names)) == 50


def test_columns_that_shorten_to_one_name_keep_their_units():
    x = np.arange(20) + 0.5
    names = profile({"size (m)": x, "size (kg)": -x}, np.repeat([0, 1], 10)).names
    assert names[0] == "low size (m), high size (kg)"


def test_unused_columns_are_profiled_but_name_nothing():
    profiles = profile(*shoppers(), ["income", "spending"])
    assert list(profiles.overall) == ["income", "spending", "shoe", "card"]
    assert profiles[1].columns["card"].shares == {"club": 1}
    assert (profiles[1].other_traits[0].column, profiles[1].other_traits[0].value) == ("card", "club")
    assert not any("card" in p.name + p.rule.text for p in profiles)


def test_importance_is_the_share_of_variation_between_clusters():
    columns, labels = shoppers()
    importance = profile(columns, labels, ["income", "spending"]).importance
    frame = pd.DataFrame({"income": columns["income"]}).join(pd.get_dummies(columns["card"], dtype=float))
    between, total = frame.groupby(labels).transform("mean").var(), frame.var()
    assert importance["income"] == pytest.approx(between.income / total.income)
    assert importance["card"] == pytest.approx(between[1:].sum() / total[1:].sum())
    assert list(importance)[-1] == "shoe"
    assert importance["shoe"] < 0.05


def test_the_typical_row_is_a_central_member():
    columns, labels = shoppers()
    for p in profile(columns, labels, ["income", "spending"]):
        assert labels[p.typical_row] == p.cluster
        for name in ("income", "spending"):
            assert p.columns[name].q1 < columns[name][p.typical_row] < p.columns[name].q3


def test_rule_scores_are_held_out():
    columns, labels = shoppers()
    assert min(p.rule.accuracy for p in profile(columns, labels, ["income", "spending"])) > 0.98
    # With this many columns of noise a rule fits its own rows well, and other rows no better than chance.
    rng = np.random.default_rng(0)
    noise = profile({f"x{j}": rng.normal(size=80) for j in range(12)}, np.arange(80) % 4)
    assert np.mean([p.rule.precision for p in noise]) < 0.45


def test_a_rare_missing_value_stays_out_of_rules_but_counts_against_them():
    labels, x = np.repeat([0, 1], 100), np.arange(200) + 0.5 + 100 * (np.arange(200) >= 100)
    x[0] = np.nan
    rule = profile({"x": x}, labels)[0].rule
    assert "missing" not in rule.text
    assert (rule.recall, rule.precision) == (0.99, 1)


def test_a_sample_keeps_small_clusters():
    rng = np.random.default_rng(0)
    labels = np.repeat([0, 1, 2], [59_900, 99, 1])
    x = rng.normal(size=len(labels)) + 50 * (labels > 0)
    assert set(labels[sample_rows(labels, 100)]) == {0, 1, 2}
    profiles = profile({"x": x}, labels)
    assert [labels[p.typical_row] for p in profiles] == [0, 1, 2]
    assert profiles[0].columns["x"].median == np.median(x[labels == 0])
    assert profiles.to_dict() == profile({"x": x}, labels).to_dict()


def test_rule_scores_count_an_over_sampled_cluster_at_its_true_size():
    # The rule for the 200 must also pick the 1,000 others that look the same: one in six of its picks belongs.
    labels, x = np.repeat([0, 1], [19_800, 200]), np.repeat([0.5, 9.5], [18_800, 1200])
    rule = profile({"x": x}, labels, x="numeric")[1].rule
    assert rule.recall == 1
    assert rule.precision == pytest.approx(1 / 6, abs=0.04)
    assert rule.accuracy == pytest.approx(0.95, abs=0.01)


def test_very_many_levels_keep_each_clusters_mode():
    codes = np.concatenate([np.arange(100_000), np.repeat(np.arange(40), 5), [99_999] * 2])
    labels = (codes == 99_999).astype(int)
    profiles = profile({"shop": [f"s{code}" for code in codes]}, labels, shop="nominal")
    assert profiles[1].columns["shop"].shares == {"s99999": 1}
    assert len(profiles.overall["shop"].shares) < 40
    assert profiles.overall["shop"].shares["s0"] == 6 / len(codes)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("columns", "labels"),
    [
        ({"x": [1.5]}, [0]),
        ({"x": [1.5, 2.5, 4.0]}, [0, 0, 0]),
        ({"x": [1.5, 2.5, 4.0]}, [-1, -1, -1]),
        ({"x": [1.5, 2.5, 4.0]}, [0, 1, 2]),
        ({"x": [2.0] * 4}, [0, 0, 1, 1]),
        ({"x": [1.5, 2.5, None, None], "c": ["a", "b", None, None]}, [0, 0, 1, 1]),
        ({"x": [1e300, -1e300, 1e-300, 0.0]}, [0, 0, 1, 1]),
        ({"x": [1.5, 2.5, 8.5, 9.5]}, ["b", "b", "a", "a"]),
    ],
)
def test_odd_tables(columns, labels):
    roles = {name: "numeric" if name == "x" else "nominal" for name in columns}
    profiles = profile(columns, labels, **roles)
    assert [p.cluster for p in profiles] == sorted(set(labels) - {-1})
    assert len(set(profiles.names)) == len(profiles)
    assert profiles.to_frame().height == len(profiles) * len(profiles.summaries)
    written = json.loads(json.dumps(profiles.to_dict(), allow_nan=False))
    assert [cluster["name"] for cluster in written["clusters"]] == profiles.names
    assert f"of {len(labels)} row" in repr(profiles)


def test_exports_hold_no_ids():
    profiles = profile(*shoppers(), ["income", "spending"])
    assert "SECRET" not in json.dumps(profiles.to_dict()) + repr(profiles) + profiles.to_frame().write_csv()
    row = profiles.to_frame().filter(cluster=1, column="card").row(0, named=True)
    assert (row["mode"], row["mode_share"], row["used"], row["mean"]) == ("club", 1, False, None)


def test_bad_input_is_refused():
    with pytest.raises(ValueError, match="2 labels for 3 rows"):
        profile({"x": [1.5, 2, 3]}, [0, 1])
    with pytest.raises(ValueError, match="Did you mean 'income'"):
        profile(*shoppers(), ["incme"])


def test_a_cluster_of_nearly_all_rows_is_not_named_by_its_contrast_with_a_stray():
    table = load_table(pl.DataFrame({"size": np.arange(100) + 0.5}))
    assert profile_clusters(table, [0] * 99 + [1], ["size"]).names == ["close to average", "high size"]
    assert profile_clusters(table, [0] * 99 + [-1], ["size"]).names == ["one group"]
