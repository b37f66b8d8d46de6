"""The rules, read from their text alone, part rows exactly as the labels do."""

import re
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from covey import RuleClustering
from covey.cluster.rules.tree import rule_clusters
from covey.explain.profiles import profile_clusters
from covey.tables.read import load_table
from covey.tables.schema.cycles import find_cycles
from covey.tables.schema.policy import decide

SIZES = ["small", "medium", "large", "huge"]
PLANS = [f"A plan whose name runs on for more than forty letters: {end}" for end in "XYZ"]
START = datetime(2024, 1, 1)
READ = {
    "age": float,
    "spend": lambda text: float(text.replace(",", "")),
    "seen": datetime.fromisoformat,
    "size": SIZES.index,
}


def table(rng, n, towns, hours=2):
    columns = {
        "age": rng.integers(18, 80, n).tolist(),
        "spend": rng.lognormal(8, 2, n).round(2).tolist(),
        "seen": [START + timedelta(hours=hours * int(at)) for at in rng.integers(40 // hours, size=n)],
        "size": rng.choice(SIZES, n).tolist(),
        "town": rng.choice(towns, n).tolist(),
        "plan": rng.choice(PLANS, n).tolist(),
    }
    gaps = {
        name: [None if rng.random() < 0.06 else one for one in values] for name, values in columns.items()
    }
    return pl.DataFrame(gaps, schema_overrides={"size": pl.Enum(SIZES)})


def meets(condition, row):
    if inner := re.fullmatch(r"\((.*) or missing\)", condition):
        return row[re.search("|".join(row), inner[1])[0]] is None or meets(inner[1], row)
    if found := re.fullmatch(r"(\w+) is (not )?missing", condition):
        return (row[found[1]] is None) != bool(found[2])
    if found := re.fullmatch(r"(.+) ≤ (\w+) ([<≤] .+)", condition):
        return meets(f"{found[2]} ≥ {found[1]}", row) and meets(f"{found[2]} {found[3]}", row)
    name, test, text = re.fullmatch(r"(\w+) ([<≤≥=≠]|in|not in) (.+)", condition).groups()
    if (value := row[name]) is None:
        return False
    if test in ("in", "not in"):
        return (value in [a or b for a, b in re.findall(r'"(.+?)"|([^{}, ][^{},]*)', text)]) == (test == "in")
    if test in "=≠":
        return (value == text) == (test == "=")
    value, bound = SIZES.index(value) if name == "size" else value, READ[name](text)
    return {"<": value < bound, "≤": value <= bound, "≥": value >= bound}[test]


@pytest.mark.parametrize("seed", range(30))
def test_each_new_row_meets_the_text_of_its_own_rule_and_no_other(seed):
    rng = np.random.default_rng(seed)
    towns = ["Ely", "Rye", "Paris, Texas", "Paris", "York"][: rng.integers(2, 6)]
    used = rng.choice(["age", "spend", "seen", "size", "town", "plan"], 3, replace=False).tolist()
    types = {name: role for name, role in {"seen": "date", "plan": "nominal"}.items() if name in used}
    fit = RuleClustering(int(rng.integers(2, 10)), types=types).fit(table(rng, 200, towns)[used])
    new = table(rng, 300, [*towns, "Oslo"], hours=1)[used]  # with a new level, and rows on the thresholds
    for row, label in zip(new.iter_rows(named=True), fit.predict(new), strict=True):
        met = [all(meets(condition, row) for condition in rule.split(" and ")) for rule in fit.rules_]
        assert np.flatnonzero(met).tolist() == [label], (row, fit.rules_)


@pytest.mark.parametrize("hour", range(1, 12))
def test_a_row_at_the_very_time_of_a_threshold_is_not_before_it(hour):
    before, at, after = (START + timedelta(hours=hour + step) for step in (-1, 0, 1))
    fit = RuleClustering(2, types={"seen": "date"}).fit(pl.DataFrame({"seen": [before] * 3 + [after] * 2}))
    assert fit.rules_[1] == f"seen ≥ 2024-01-01 {hour:02}:00"
    assert fit.predict(pl.DataFrame({"seen": [at, at - timedelta(milliseconds=1)]})).tolist() == [1, 0]


def test_missing_values_outside_the_sample_are_mentioned():
    sample = load_table({"x": [1.5, 2.5, 3.5, 8.5, None]}).take(np.arange(4))
    rules = rule_clusters(sample, ["x"], sample.numbers("x")[:, None], 2).model.rules
    assert [rule.text for rule in rules] == ["(x < 6 or missing)", "x ≥ 6"]


def test_long_questions_are_told_apart():
    stem = "Thinking about your latest visit to the town library, how would you score the following? - "
    frame = pl.DataFrame({stem + "Parking": [1.5, 1.5, 8.5, 8.5], stem + "Seating": [1.5, 8.5, 1.5, 8.5]})
    assert "Parking < 5 and Seating ≥ 5" in RuleClustering(4).fit(frame).rules_


def test_times_round_midnight_are_given_as_on_a_clock():
    minutes = np.concatenate([np.arange(-60, 60), np.arange(660, 780)]) % 1440
    times = load_table({"time": [f"{at // 60:02}:{at % 60:02}" for at in minutes]})
    times = decide(times, [find_cycles])
    rules = rule_clusters(times, ["time"], times.numbers("time")[:, None], 2).model.rules
    spans = sorted(
        re.fullmatch(r"time from (\d\d:\d\d) until (\d\d:\d\d)", rule.text).groups() for rule in rules
    )
    assert spans[0] == spans[1][::-1]
    assert "01:00" <= spans[0][0] < "11:00" < "13:00" <= spans[0][1] < "23:00"


def test_profiles_give_the_rules_that_formed_the_clusters():
    X = np.random.default_rng(0).normal(size=(300, 3))
    rows = load_table(X)
    model, labels, _ = rule_clusters(rows, list(rows.columns), X, 6)
    profiles = profile_clusters(rows, labels, list(rows.columns), definitions=model.rules)
    assert [one.rule.text for one in profiles] == [rule.text for rule in model.rules]
    assert all(one.rule.precision == one.rule.recall == 1 for one in profiles)
