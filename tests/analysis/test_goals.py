"""The two goals, and the default between them."""

import json
import pickle

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import adjusted_rand_score

import covey
from benchmarks.choice.one_population import one_population
from benchmarks.choice.with_groups import planted
from tests.analysis import examples


def spenders(n=800, seed=0):
    """A continuum of customers, in which two traits drive six amounts."""
    rng = np.random.default_rng(seed)
    amounts = np.exp(4 + rng.normal(size=(n, 2)) @ rng.normal(0, 0.7, (2, 6)) + rng.normal(0, 0.3, (n, 6)))
    return pl.DataFrame(amounts.round(2), [f"spend_{at}" for at in range(6)])


def with_ids(X, name="customer_id"):
    return pl.DataFrame(X).with_columns(pl.Series(name, [f"C{row:04}" for row in range(len(X))]))


def shares(found):
    return np.bincount(found.labels) / len(found.labels)


def purity(segments, groups):
    return min(np.bincount(groups[segments == one]).max() / (segments == one).sum() for one in set(segments))


def goal_code(found):
    return [decision.code for decision in found.decisions if decision.section == "goal"]


def test_segments_of_a_continuum_are_sizeable_and_come_back_on_other_rows():
    agreements, ks = [], set()
    for seed in range(8):
        table, rows = spenders(2000, seed), np.random.default_rng(seed).permutation(2000)[:1800]
        found, again = (covey.analyze(part, goal="segments") for part in (table, table[rows]))
        assert 3 <= found.k <= 8 and shares(found).min() >= 0.05 and shares(found).max() <= 0.6
        agreements.append(adjusted_rand_score(found.labels[rows], again.labels))
        ks.add(found.k)
    assert np.mean(agreements) > 0.9 and len(ks) > 1


@pytest.mark.parametrize("k", [3, 5, 6, 8])
def test_segments_follow_groups_that_stand_apart(k):
    X, truth = examples.blobs([60 + 10 * at for at in range(k)], d=8)
    found = covey.analyze(X, goal="segments")
    assert (found.goal, found.k, found.verdict) == ("segments", k, "clear")
    assert adjusted_rand_score(truth, found.labels) == 1 and "follow the table's" in found.reason


@pytest.mark.parametrize("k", [5, 6])
def test_segments_follow_classes_that_overlap(k):
    example = planted(2, rows=1500, k=k, ceiling=0.75)
    found = covey.analyze(example.table)
    assert (found.goal, found.k, found.verdict) == ("segments", k, "weak")
    assert example.agreement(found.labels) > 0.9 * example.ceiling


def parallel_groups():
    """Two long groups side by side, which k-means cuts across."""
    rng, truth = np.random.default_rng(0), np.arange(600) % 2
    along, across = rng.normal(0, 6, 600), rng.normal(7 * truth, 0.7)
    return np.c_[along + across, along - across, along + rng.normal(size=600)], truth


@pytest.mark.parametrize("make", [parallel_groups, examples.rings, lambda: examples.blobs((500, 70, 50))])
def test_fewer_or_uneven_groups_are_divided_without_being_mixed(make, tmp_path):
    X, truth = make()
    found = covey.analyze(X, goal="segments")
    assert found.k > truth.max() + 1 and shares(found).max() <= 0.6 and "divide the table's" in found.reason
    assert all(purity(found.solutions[k].labels, truth) >= 0.98 for k in (found.k, 6))
    assert_array_equal(covey.load(found.save(tmp_path)).predict(X), found.labels)


def test_a_few_far_rows_get_no_segment():
    X = np.random.default_rng(0).normal(size=(1000, 3))
    X[:8] += 40
    assert shares(covey.analyze(X, goal="segments", outliers="keep", scale="none")).min() > 0.1


def a_log():
    rng, n = np.random.default_rng(0), 1500
    days = np.datetime64("2024-01-01") + rng.integers(365, size=n)
    return pl.DataFrame(
        {"who": rng.integers(400, size=n), "date": days, "amount": rng.lognormal(3, 1, n).round(2)}
    )


def overlapping(names):
    return (
        planted(5, rows=500, k=3, ceiling=0.7)
        .table[:, :3]
        .rename(dict(zip(("x0", "x1", "x2"), names, strict=True)))
        + 20
    )


@pytest.mark.parametrize(
    ("make", "options", "goal", "code"),
    [
        (a_log, {"by": "who"}, "segments", "log"),
        (lambda: np.random.default_rng(0).random((300, 3)), {}, "segments", "no_groups"),
        (lambda: examples.blobs()[0], {}, "groups", "groups"),
        (lambda: with_ids(examples.blobs()[0]), {}, "groups", "usable"),
        (lambda: with_ids(examples.blobs((100, 90))[0]), {}, "groups", "usable"),
        (lambda: with_ids(examples.blobs((300, 40))[0]), {}, "segments", "unusable"),
        (lambda: with_ids(examples.blobs((300, 40))[0], "客户编号"), {}, "segments", "unusable"),
        (lambda: with_ids(examples.blobs((300, 40))[0], "sample_id"), {}, "groups", "groups"),
        (lambda: with_ids(examples.grid(12)[0]), {}, "segments", "unusable"),
        (lambda: overlapping(("length", "width", "depth")), {}, "groups", "groups"),
        (lambda: overlapping(("length", "width", "revenue")), {}, "segments", "unclear"),
        (lambda: overlapping(("R", "F", "M")), {}, "segments", "unclear"),
        (lambda: planted(2, rows=600, k=3, ceiling=0.7).table, {}, "segments", "unclear"),
    ],
)
def test_the_default_goal_is_a_recorded_decision_that_k_has_no_say_in(make, options, goal, code):
    found = covey.analyze(make(), **options)
    assert (found.goal, goal_code(found)) == (goal, [f"goal.{code}"])
    asked = covey.analyze(make(), goal=goal, **options)
    assert_array_equal(asked.labels, found.labels)
    assert goal_code(asked) == []
    assert goal_code(covey.analyze(make(), k=7, **options)) == [f"goal.{code}"]


@pytest.mark.parametrize("options", [{}, {"method": "ward"}, {"metric": "manhattan"}, {"row_weights": "w"}])
def test_stepping_k_keeps_the_method_and_gives_what_asking_gives(options):
    table = spenders(300).with_columns(w=1 + np.arange(300) % 3)
    options = {"goal": "segments", "exclude": None if "row_weights" in options else "w", **options}
    found = covey.analyze(table, **options)
    assert list(found.solutions) == list(range(2, 11)) and 3 <= found.k <= 8
    assert {one.method for one in found.solutions.values()} == {found.method}
    for k in (2, 7):
        assert_array_equal(covey.analyze(table, k=k, **options).labels, found.solutions[k].labels)
    assert covey.analyze(table, k=range(9, 13), **options).k in range(9, 13)


@pytest.mark.parametrize("goal", ["groups", "segments"])
def test_the_other_goal_is_what_asking_for_it_gives(goal, tmp_path):
    table = with_ids(examples.blobs((300, 40))[0])
    found = covey.analyze(table, goal=goal)
    other = pickle.loads(pickle.dumps(found)).other_goal
    asked = covey.analyze(table, goal=other.goal)
    assert other.goal != goal and other.is_offered and other.verdict == asked.verdict
    assert_array_equal(other.solution.labels, asked.labels)
    assert_array_equal(other.solution.stability, asked.evidence.stability)
    assert f"--goal {other.goal} gives {asked.k} " in str(other.summary)
    summary = json.loads((found.save(tmp_path) / "summary.json").read_text())
    assert (summary["goal"], summary["other_goal"]["k"]) == (goal, asked.k)


def test_the_other_goal_is_not_offered_if_it_adds_nothing():
    same, none = (
        covey.analyze(examples.blobs()[0]).other_goal,
        covey.analyze(one_population(13)[1]).other_goal,
    )
    assert "the same clusters" in str(same.summary) and "finds none" in str(none.summary)
    assert not (same.is_offered or none.is_offered)


@pytest.mark.parametrize(
    "table",
    [
        {"x": [1.5, 2.5]},
        {"x": [1.5, 2.5, 9.5, 3.5, 7.5, 8.0, 1.0]},
        {"colour": ["red", "green"] * 30},
        {"colour": ["red"] * 299 + ["green"], "size": ["big"] * 298 + ["small", "big"]},
        pl.DataFrame(np.random.default_rng(0).choice(list("abc"), (200, 5))),
        np.random.default_rng(0).normal(size=(30, 200)),
    ],
    ids=["two rows", "seven rows", "two levels", "rare levels", "categories", "wide"],
)
def test_awkward_tables_get_segments(table, tmp_path):
    found = covey.analyze(table, goal="segments")
    assert found.goal == "segments" and set(found.labels) == set(range(found.k)) and 2 <= found.k <= 8
    assert_array_equal(covey.load(found.save(tmp_path)).predict(table), found.labels)


def test_a_method_that_sets_its_own_k_finds_groups():
    found = covey.analyze(with_ids(examples.blobs((300, 40))[0]), method="hdbscan")
    assert (found.goal, found.other_goal) == ("groups", None)
    with pytest.raises(ValueError, match="HDBSCAN sets it by itself"):
        covey.analyze(examples.blobs()[0], method="hdbscan", goal="segments")
