from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.datasets import load_digits, load_iris, make_blobs
from sklearn.metrics import adjusted_rand_score

from covey import RuleClustering
from covey.cluster.rules.describe import RuleLearner
from covey.cluster.rules.tree import rule_clusters
from covey.tables.read import load_table
from tests.naive.models import best_interval, best_single_split, f1, scatter

IRIS = load_iris().data
SIZES = ["small", "medium", "large", "huge"]


def mixed(seed, n=300, gaps=0.1, towns=60):
    """Numbers, a date, ordered words and categories, one of them with very many levels."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({
        "age": rng.integers(18, 80, n).astype(float),
        "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=n), "D"),
        "size": pd.Categorical(rng.choice(SIZES, n), SIZES, ordered=True),
        "colour": rng.choice(["red", "green", "blue", f"shade {seed}"], n),
        "town": [f"town {at}" for at in rng.zipf(1.3, n) % towns],
        "member": pd.array(rng.random(n) < 0.4, dtype="boolean"),
    })  # fmt: skip
    return frame.mask(rng.random(frame.shape) < gaps)


def learn(columns, members, **types):
    table = load_table(columns, types=types)
    return RuleLearner(table, list(table.columns)).learn(np.array(members, dtype=bool))


@pytest.mark.parametrize("seed", range(6))
def test_one_split_is_the_best_possible(seed):
    rng = np.random.default_rng(seed)
    X, matrix = rng.integers(9, size=(60, 3)).astype(float), rng.normal(size=(60, 4))
    X[rng.random(X.shape) < 0.15 * (seed % 2)] = np.nan
    table = load_table(X, types=dict.fromkeys(range(3), "numeric"))
    found = rule_clusters(table, list(table.columns), matrix, 2)
    assert found.inertia == pytest.approx(best_single_split(X, matrix))
    assert found.inertia == pytest.approx(scatter(matrix, found.labels))


@pytest.mark.parametrize("gaps", [0, 0.15])
@pytest.mark.parametrize("k", [1, 3, 25])
def test_every_row_meets_exactly_one_rule(k, gaps):
    frame = mixed(0, gaps=gaps)
    fit = RuleClustering(k).fit(frame)
    assert (fit.predict(frame) == fit.labels_).all()
    sizes = np.bincount(fit.labels_)
    assert len(sizes) == len(set(fit.rules_)) == k
    assert (np.diff(sizes) <= 0).all()
    new = mixed(1, gaps=0.3, towns=90)
    covered = np.array([rule.covers(load_table(new)) for rule in fit.model_.rules])
    assert (covered.sum(axis=0) == 1).all()
    assert (fit.predict(new[new.columns[::-1]]) == covered.argmax(axis=0)).all()


@pytest.mark.parametrize(
    "X", [IRIS, IRIS * 1e-9, IRIS * 1e9, IRIS + 1e9, IRIS.astype(np.float32), IRIS[::-1]]
)
def test_the_text_is_the_rule_in_any_units(X):
    fit = RuleClustering(5).fit(X)
    for row, label in zip(X.tolist(), fit.labels_, strict=True):
        values = {f"x{at}": value for at, value in enumerate(row)}
        met = [
            eval(rule.replace("≤", "<=").replace("≥", ">=").replace(",", "_"), values) for rule in fit.rules_
        ]
        assert np.flatnonzero(met).tolist() == [label]
    assert fit.inertia_ == pytest.approx(RuleClustering(5).fit(IRIS).inertia_, rel=1e-5)


def test_a_grid_of_groups_is_not_cut_through():
    X, truth = make_blobs(
        6000, centers=[[12 * a, 12 * b] for a in range(5) for b in range(3)], random_state=0
    )
    assert adjusted_rand_score(truth, RuleClustering(15).fit_predict(X)) == 1


@pytest.mark.parametrize("most", [2, 4])
def test_rules_are_short(most):
    rules = RuleClustering(10, max_conditions=most).fit(load_digits().data).model_.rules
    assert max(len(rule.conditions) for rule in rules) <= most


def test_rules_grow_only_when_they_must():
    corners = [[a, b] for a in (0, 1) for b in (0, 1)]
    assert sorted(RuleClustering(4, max_conditions=1).fit_predict(corners)) == [0, 1, 2, 3]


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
def test_categories_make_rules_and_new_levels_follow_the_crowd(kind):
    frame = kind({"城市": ["北京"] * 5 + ["上海"] * 3, "收入": [1.0, 9, 2, 8, 5, 30, 1, 40]})
    fit = RuleClustering(2, types={"城市": "nominal"}).fit(frame[["城市"]])
    assert fit.rules_ == ["城市 ≠ 上海", "城市 = 上海"]
    assert fit.predict(kind({"城市": ["广州", None, "上海"]})).tolist() == [0, 0, 1]
    assert any(" 且 " in rule for rule in RuleClustering(3).fit(frame).rules_)


def test_lists_of_mixed_rows_and_a_named_index():
    rows = [[0, "a"], [1, "a"], [2, "a"], [3, "a"], [10, "b"], [11, "b"], [12, "b"]]
    assert RuleClustering().fit(rows).predict([[3, "zz"], [9, "zz"]]).tolist() == [0, 1]
    frame = pd.DataFrame(rows, columns=["x", "kind"], index=pd.Index([5, 9] * 3 + [5], name="shop"))
    assert RuleClustering().fit(frame).rules_ == ["x < 6", "x ≥ 6"]


def test_an_id_makes_no_rule_but_a_sorted_measure_does():
    frame = pl.DataFrame({"CustomerID": range(1, 41), "x": range(1, 41)})
    assert RuleClustering().fit(frame).rules_ == ["x < 21", "x ≥ 21"]


def test_neighbouring_floats_are_told_apart():
    x = {"x": [0.1, np.nextafter(0.1, 1), 5.0]}
    assert learn(x, [1, 0, 0]).covers(load_table(x)).tolist() == [True, False, False]


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([[2], [2], [7], [7]], "only 2 distinct rows"),
        ([[1], [2], [np.inf]], "infinity"),
        ([[1, 2]], "1 distinct row"),
    ],
)
def test_bad_tables_are_refused(X, message):
    with pytest.raises(ValueError, match=message):
        RuleClustering(3).fit(X)


def test_one_cluster_needs_no_differences():
    for X in ([[1, 2]], np.ones((4, 2))):
        fit = RuleClustering(1).fit(X)
        assert (fit.rules_, fit.predict([[0, 0]]).tolist()) == (["all rows"], [0])


@pytest.mark.parametrize("seed", range(8))
def test_a_rule_on_one_column_is_about_the_best_interval(seed):
    rng = np.random.default_rng(seed)
    x = rng.integers(40, size=200) / 4
    members = abs(x + rng.normal(size=200) - 1.2 * seed) < 1.5
    table = load_table({"x": x})
    covered = RuleLearner(table, ["x"]).learn(members).covers(table)
    assert f1(covered, members) == pytest.approx(best_interval(x, members), abs=0.005)


def test_a_planted_rule_is_found_among_other_columns():
    frame = mixed(0, n=2000, gaps=0)
    members = frame.age.between(30, 49) & (frame["size"] >= "large") & (frame.colour != "red")
    assert set(learn(frame, members).text.split(" and ")) == {"30 ≤ age < 50", "size ≥ large", "colour ≠ red"}


@pytest.mark.parametrize(
    ("values", "members", "text"),
    [
        ([1.5, 2.5, None, 8.5, 9.5, None], [1, 1, 1, 0, 0, 1], "(v < 6 or missing)"),
        ([1.5, 2.5, None, 8.5, 9.5, None], [0, 0, 1, 0, 0, 1], "v is missing"),
        ([1.5, 2.5, None, 8.5, 9.5, None], [1, 1, 0, 1, 1, 0], "v is not missing"),
        (list("abcde") * 3, [1, 0, 1, 0, 0] * 3, "v in {a, c}"),
        (list("abcde") * 3, [1, 0, 1, 0, 1] * 3, "v not in {b, d}"),
        ([date(2024, 1, day) for day in (1, 2, 3, 4)], [0, 0, 1, 1], "v ≥ 2024-01-03"),
        (
            [datetime(2024, 1, 1) + timedelta(hours=h) for h in (1, 2, 6, 7)],
            [1, 1, 0, 0],
            "v < 2024-01-01 04:00",
        ),
        (["a\n\x1b[2J", "b"] * 4, [1, 0] * 4, "v = a [2J"),
    ],
)
def test_wording(values, members, text):
    assert learn({"v": values}, members).text == text


def test_cross_validation_does_not_see_the_held_out_rows():
    rng = np.random.default_rng(0)
    table = load_table(rng.normal(size=(60, 200)))
    learner, members = RuleLearner(table, list(table.columns)), np.arange(60) < 30
    assert (learner.learn(members).covers(table) == members).mean() > 0.85
    assert (learner.cross_validate(members, np.arange(60) % 5) == members).mean() < 0.7


def test_no_rule_for_everyone_or_no_one():
    assert learn({"v": [1.5, 2.5, 4.0]}, [1, 1, 1]) is learn({"v": [1.5, 2.5, 4.0]}, [0, 0, 0]) is None


def test_remarks_in_a_category_are_not_named():
    notes = ["yes", "no"] * 10 + [f"call client {at}" for at in range(4)]
    frame = pl.DataFrame({"note": notes, "size": [0.5, 1.5] * 10 + [9.5] * 4})
    rule = RuleLearner(load_table(frame, types={"note": "nominal"}), ["note"]).learn(np.arange(24) >= 20)
    assert rule.text == "note not in {no, yes}"


def test_long_thresholds_have_grouped_digits():
    assert RuleClustering(2).fit([[1e11], [1.1e11], [2.3e11]]).rules_[0] == "x0 < 200,000,000,000"
