"""One population is never clear, and groups that are real still are."""

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_iris, load_wine
from sklearn.metrics import adjusted_rand_score

import covey
from benchmarks.choice.one_population import KINDS, one_population
from benchmarks.choice.with_groups import planted
from covey.report.page import render_report
from covey.selection.derived import find_derived
from covey.selection.gaps.steps import is_scale


@pytest.mark.parametrize("seed", range(500, 500 + 2 * len(KINDS)), ids=lambda seed: KINDS[seed % len(KINDS)])
def test_gaps_that_derived_columns_or_one_columns_values_make_are_no_evidence(seed):
    found = covey.analyze(one_population(seed)[1].head(800), goal="groups")
    assert found.verdict != "clear" and found.evidence.gap_strength is None


def buyers(spending, seed=0):
    """Customers with a total that is their orders times their mean, around each one's usual `spending`."""
    rng, n = np.random.default_rng(seed), len(spending)
    orders, mean = rng.geometric(0.4, n), (spending * rng.lognormal(0, 0.35, n)).round(2)
    recency = (365 * rng.beta(1, orders)).round()
    return pl.DataFrame(
        {"recency": recency, "orders": orders, "total_amount": orders * mean, "mean_amount": mean}
    )


def test_one_population_of_buyers_gets_segments_that_differ_in_every_column():
    found = covey.analyze(buyers(np.full(1500, 80)))
    assert (found.goal, found.verdict) == ("segments", "none") and 3 <= found.k <= 8
    assert min(found.profiles.importance.values()) > 0.2


def test_real_groups_of_buyers_are_found_beside_the_product():
    truth = np.arange(1000) % 2
    found = covey.analyze(buyers(np.where(truth, 900, 40)), goal="groups")
    assert found.verdict == "clear" and adjusted_rand_score(truth, found.labels) > 0.95


@pytest.mark.parametrize("whole", [False, True])
def test_groups_in_one_column_of_measurements_are_clear(whole):
    rng, truth = np.random.default_rng(0), np.arange(500) % 2
    age = rng.normal(25 + 30 * truth, 3.5)
    found = covey.analyze({"age": age.round() if whole else age, "height": rng.normal(170, 9, 500).round()})
    assert found.verdict == "clear" and adjusted_rand_score(truth, found.labels) == 1


def test_overlapping_groups_that_only_a_mixture_shows_are_not_cut_into_segments():
    example = planted(2077)
    found = covey.analyze(example.table)
    assert found.evidence.strength < found.evidence.threshold and found.evidence.gap_strength is None
    assert (found.goal, found.verdict) == ("groups", "weak")
    assert example.agreement(found.labels) > 0.95 * example.ceiling
    assert "Several overlapping groups describe" in render_report(found)


def test_a_category_that_names_real_groups_does_not_discredit_them():
    rng, truth = np.random.default_rng(0), np.arange(300) % 3
    table = pl.DataFrame(rng.normal(size=(300, 3)) + 8 * np.eye(3)[truth]).with_columns(tier=truth + 1)
    found = covey.analyze(table, columns=table.columns)
    assert found.verdict == "clear" and adjusted_rand_score(truth, found.labels) == 1


def test_those_who_never_buy_are_a_group_if_the_others_buy_often():
    rng, truth = np.random.default_rng(0), np.arange(600) % 2
    orders = truth * (4 + rng.poisson(12, 600))
    table = {
        "orders": orders,
        "paid": orders * rng.lognormal(3, 0.3, 600),
        "visits": rng.normal(20 + 9 * truth, 3),
    }
    found = covey.analyze(table, goal="groups")
    assert found.evidence.gap_strength and adjusted_rand_score(truth, found.labels) == 1


def test_ordinary_columns_are_not_taken_for_derived_ones():
    rng = np.random.default_rng(0)
    trait = rng.normal(size=(600, 1))
    related = np.exp(trait + rng.normal(0, 0.1, (600, 3)))
    capped, counts = (trait + rng.normal(size=(600, 2))).clip(max=0.5), rng.poisson(np.exp(trait), (600, 2))
    found = find_derived(np.c_[related, capped, counts], range(5))
    assert (found.columns, found.counts) == (set(), [])


def test_scales_are_told_from_measurements():
    rng = np.random.default_rng(0)
    sliders = np.where(rng.random(500) < 0.7, 50 * rng.integers(3, size=500), rng.integers(101, size=500))
    two_ages = rng.normal(np.repeat([20, 60], 250), 1).round()
    amounts = rng.lognormal(size=500) * (rng.random(500) < 0.4)
    assert all(map(is_scale, (sliders, rng.integers(1, 13, 500), 25.0 * rng.integers(5, size=500))))
    assert not any(map(is_scale, (two_ages, amounts, rng.normal(size=6))))


def on_other_rows(X, found):
    rows = [np.random.default_rng(seed).permutation(len(X))[: len(X) * 9 // 10] for seed in range(3)]
    return np.mean([adjusted_rand_score(found.labels[own], covey.analyze(X[own]).labels) for own in rows])


def test_a_choice_that_rests_on_one_lucky_fit_is_not_clear():
    X = load_iris().data
    found = covey.analyze(X)
    assert on_other_rows(X, found) < 0.8 and found.evidence.stability.min() > 0.9
    assert found.verdict == "weak" and "may well lead to another choice" in found.reason
    assert "blurred" not in found.headline


def test_a_choice_that_comes_back_is_clear():
    X = load_wine().data
    found = covey.analyze(X)
    assert found.verdict == "clear" and on_other_rows(X, found) > 0.8
