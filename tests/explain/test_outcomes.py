"""Outcomes and shares of totals, against SciPy and plain sums."""

import json

import numpy as np
import polars as pl
import pytest
from scipy import stats

import covey
from covey.explain.outcomes import compare
from covey.explain.profiles import profile_clusters
from covey.tables.read import load_table
from covey.text import InputError


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    group = np.repeat([0, 1, 2], [300, 200, 100])
    return pl.DataFrame(
        {
            "visits": rng.normal(10 + 10 * group),
            "total_spend": rng.normal(np.array([100, 900, 400])[group], 20),
            "spend_per_visit": rng.uniform(1, 9, 600),
            "churn": np.where(rng.random(600) < np.array([0.07, 0.2, 0.9])[group], "yes", "no"),
            "plan": rng.choice(["basic", "plus", "pro"], 600),
            "profit": pl.Series(rng.normal(group)).scatter([0, 1], None),
            "email": [f"{row}@example.org" for row in range(600)],
        }
    )


@pytest.fixture(scope="module")
def found(table):
    return covey.analyze(table, k=3, method="kmeans", outcome="churn,profit,plan", exclude="spend_per_visit")


def groups(found, values):
    return [values.filter(found.labels == cluster).drop_nulls() for cluster in range(found.k)]


def test_outcomes_are_held_back(found):
    assert found.used == ["visits", "total_spend"]
    assert set(found.outcomes) == {"churn", "profit", "plan=basic", "plan=plus", "plan=pro"}


def test_a_rate_has_wilsons_interval(found, table):
    churn = found.outcomes["churn"]
    assert churn.level == "yes"
    for at, own in enumerate([*groups(found, table["churn"]), table["churn"]]):
        test = stats.binomtest(int((own == "yes").sum()), len(own))
        expected = [test.statistic, *test.proportion_ci(method="wilson")]
        assert [churn.values[at], churn.low[at], churn.high[at]] == pytest.approx(expected)


def test_a_mean_has_students_interval(found, table):
    profit = found.outcomes["profit"]
    for at, own in enumerate(groups(found, table["profit"])):
        expected = [own.mean(), *stats.ttest_1samp(own, 0).confidence_interval()]
        assert [profit.values[at], profit.low[at], profit.high[at]] == pytest.approx(expected)


def test_the_tests_are_scipys(found, table):
    anova, own = stats.f_oneway(*groups(found, table["profit"])), found.outcomes["profit"].test
    assert (own.statistic, own.df, own.p) == (pytest.approx(anova[0]), (2, 595), pytest.approx(anova[1]))
    pearson = stats.chi2_contingency(stats.contingency.crosstab(found.labels, table["plan"].to_list()).count)
    own = compare(found.profiles.summaries["plan"])
    assert (own.statistic, own.df, own.p) == (pytest.approx(pearson[0]), (4,), pytest.approx(pearson[1]))


def test_only_amounts_have_shares_of_their_total(found, table):
    assert list(found.profiles.amounts) == ["total_spend"]
    expected = [own.sum() / table["total_spend"].sum() for own in groups(found, table["total_spend"])]
    assert found.profiles.amounts["total_spend"] == pytest.approx(expected)


def test_a_total_in_a_name_is_not_always_an_amount():
    names = ["total_bilirubin", "SatisfactionTotal", "total_bill", "Total", "total orders"]
    table = load_table(pl.DataFrame(dict.fromkeys(names, np.linspace(1, 2, 20))))
    assert set(profile_clusters(table, np.arange(20) % 2, names).amounts) == set(names[2:])


def test_the_user_may_name_the_amounts(found, table):
    assert [one.option for one in found.decisions if one.section == "amounts"] == ["--amounts"]
    fit = {"k": 3, "method": "kmeans", "columns": "visits"}
    with pytest.warns(UserWarning, match="'plan' has no total"):
        named = covey.analyze(table, amounts="visits,plan,total_spend", **fit)
    assert list(named.profiles.amounts) == ["visits", "total_spend"]
    expected = [own.sum() / table["visits"].sum() for own in groups(named, table["visits"])]
    assert named.profiles.amounts["visits"] == pytest.approx(expected)
    assert not covey.analyze(table, amounts="none", **fit).profiles.amounts


def test_two_known_groups_are_an_outcome_too(table):
    found = covey.analyze(table, k=3, method="kmeans", columns="visits", known="churn")
    rate = (groups(found, table["churn"])[2] == "yes").mean()
    assert f"in cluster 0 to {rate:.0%} in cluster 2" in repr(found.outcomes["churn"])


def test_the_summary_has_them(found, tmp_path):
    summary = json.loads((found.save(tmp_path) / "summary.json").read_bytes())
    assert summary["outcomes"][0]["clusters"][2]["value"] == found.outcomes["churn"].values[2]
    assert summary["profiles"]["clusters"][1]["share_of_total"]["total_spend"] > 0.7


def test_one_cluster_has_nothing_to_test(table):
    found = covey.analyze(table, k=1, outcome=["churn", "profit"])
    assert [one.test for one in found.outcomes.values()] == [None, None]


def test_an_outcome_must_have_a_rate_or_a_mean(table):
    with pytest.raises(InputError, match="'email' is an id"):
        covey.analyze(table, outcome="email")
