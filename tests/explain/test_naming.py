"""Automatic names are true beside the other clusters."""

import re

import numpy as np
import polars as pl
import pytest

from covey.explain.profiles import profile_clusters
from covey.tables.read import load_table
from covey.tables.table import Column, Role
from covey.tables.titles import titles


def names(centres, sizes, columns="abcdef"):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    centres = np.reshape(centres, (len(sizes), -1))
    X = centres[labels] + np.random.default_rng(0).normal(size=(len(labels), centres.shape[1]))
    table = load_table(pl.DataFrame(dict(zip(columns, X.T, strict=False))))
    return profile_clusters(table, labels, list(table.columns)).names


@pytest.mark.parametrize("sizes", [(700, 250, 50), (50, 250, 700), (900, 60, 40), (100, 100, 100)])
def test_a_middle_tier_is_neither_high_nor_low(sizes):
    assert names([0, 10, 100], sizes) == ["low a", "mid a", "high a"]


def test_the_inner_two_of_four_tiers_are_told_apart():
    assert names([0, 10, 20, 30], [50] * 4) == ["low a", "lower-mid a", "upper-mid a", "high a"]


def test_a_cluster_that_leads_on_a_column_is_named_for_it():
    centres = [[0, 0, 0, 3], [0, 0, 9, 0], [20, 0, 0, 0], [20, 20, 9, 0], [9, 20, 0, 0]]
    assert "high d" in names(centres, [100] * 5)[0]


def test_clusters_that_many_columns_put_in_one_order_are_named_by_level_and_not_by_merit():
    expected = [f"{level} on most measures" for level in ("low", "mid", "high")]
    assert names(np.outer([0, 5, 10], np.ones(6)), [200, 60, 10]) == expected


def test_columns_that_run_against_each_other_are_named():
    found = names(np.outer([0, 1, 2], [20, 20, 20, -20, -20, -20]), [50] * 3)
    assert all(re.fullmatch(r"(\w+ [a-f](, )?){2}", name) for name in found[::2])


def test_a_year_is_early_or_late():
    assert names([1960, 1990], [50, 50], ["release year"]) == ["early release year", "late release year"]
    assert names([6, 19], [50, 50], ["trips a year"]) == ["low trips a year", "high trips a year"]


def test_a_level_that_most_of_a_cluster_lacks_is_only_often_there():
    towns = np.repeat(["York", "Ely", "Rye", "Hay", "Ely", "Rye", "Hay"], [40, 20, 20, 20, 80, 10, 10])
    found = profile_clusters(load_table({"town": towns}), np.repeat([0, 1], 100), ["town"]).names
    assert found == ["town: often York", "town: Ely"]


def test_the_options_of_a_question_say_it_once():
    ticks = np.repeat(["yes", "no"], 20)
    table = load_table({"Fruit - Plum": ticks, "Fruit - Pear": ticks[::-1]})
    found = profile_clusters(table, np.repeat([0, 1], 20), list(table.columns)).names
    assert found[0] == "Fruit - Plum: yes, Pear: no"


@pytest.mark.parametrize(
    ("questions", "answers", "expected"),
    [
        (["3. Was it fun?"], ["Disagree", "Neutral", "Agree"], "Was it fun: Agree"),
        (["Taxes should be cut"], ["Disagree", "Neutral", "Agree"], "Taxes should be cut: Agree"),
        (["6、请根据实际情况选择：—价格", "6、质量"], ["差", "一般", "好"], "价格：好、质量：好"),
        (["2、您常用的平台(淘宝)", "2、(京东)"], ["从不", "有时", "总是"], "淘宝：总是、京东：总是"),
        (
            [f"4、请评价以下关于购物的说法—{what}很重要" for what in ("价格", "品牌")],
            ["不同意", "一般", "同意"],
            "价格很重要：同意、品牌很重要：同意",
        ),
    ],
)
def test_a_question_is_named_by_its_answer(questions, answers, expected):
    cells = np.repeat(answers, [40, 20, 40])
    table = load_table(pl.DataFrame(dict.fromkeys(questions, cells)))
    assert profile_clusters(table, np.repeat([0, 1], 50), questions).names[1] == expected


def test_ordered_answers_are_shown_by_their_median():
    cells = np.repeat(["Never", "Rarely", "Sometimes", "Often", "Always", "Never"], [8, 2, 7, 7, 6, 30])
    profiles = profile_clusters(load_table({"use": cells}), np.repeat([0, 1], 30), ["use"])
    assert profiles.averages("use")[0] == ["Sometimes", "Never", "Never"]


def test_an_answer_that_the_whole_table_gives_is_not_the_first_trait():
    steps = ["Never", "Rarely", "Sometimes", "Often", "Always"]
    usual, own = (
        np.repeat([0, 1, 4, 1, 2], [10, 20, 30, 28, 2]),
        np.repeat([3, 2, 2, 1, 3], [22, 8, 25, 15, 20]),
    )
    table = load_table({"Do you run?": np.take(steps, usual), "Do you swim?": np.take(steps, own)})
    profiles = profile_clusters(table, np.repeat([0, 1, 2], 30), list(table.columns))
    assert profiles.averages("Do you run?")[0][::3] == ["Rarely", "Rarely"]
    assert profiles[0].traits[0].column == "Do you swim?"


def test_options_go_without_their_question_unless_another_has_them_too():
    def titled(*names):
        source = Column("Which of these drinks do you like?", Role.SOURCE)
        return [*titles([*(Column(name, Role.NOMINAL) for name in names), source]).values()][:-1]

    liked = [f"Which of these drinks do you like?: {drink}" for drink in ("tea (green)", "milk")]
    bought = [f"Last week, I went out and bought: {drink}" for drink in ("tea (green)", "milk")]
    assert titled(*liked) == ["tea (green)", "milk"]
    assert titled(*liked, *bought) == liked + bought
