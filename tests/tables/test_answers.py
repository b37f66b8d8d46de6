"""Answers in their usual wordings."""

import os
import subprocess
import sys

import pytest

import covey
from covey.tables.cells.levels import in_order
from covey.tables.read import load_table


@pytest.mark.parametrize(
    "scale",
    [
        "Never|Less than once a month|Once a month|2-3 times a month|Once a week"
        "|Several times a week|Almost every day|Daily|Several times a day",
        "Never|Once a year or less|A few times per year|Every few months|Monthly|Every two weeks"
        "|Twice a week|Every day",
        "Never|Seldom|Once in a while|About half the time|Most of the time|Always",
        "Not at all|Several days|More than half the days|Nearly every day",
        "Very unfavorably|Somewhat unfavorably|Neither favorably nor unfavorably (neutral)"
        "|Somewhat favorably|Very favorably",
        "Strongly oppose|Somewhat oppose|Somewhat favor|Strongly favor",
        "Strongly disagree|Tend to disagree|Neither agree nor disagree|Tend to agree|Strongly agree",
        "Not at all important|Not too important|Somewhat important|Very important|Extremely important",
        "Very difficult|Difficult|Neutral|Easy|Very easy",
        "Definitely not|Probably not|Might or might not|Probably yes|Definitely yes",
        "从不|几乎不使用|每月一次|每月2-3次|每周一次|每周4-6次|每天1-2次|每天3次以上",
        "半年一次|三个月一次|一个月一次|两周一次|一周一次|一周两次|每天",
        "非常负面|比较负面|中立|比较正向|非常正向",
        "非常反对|反对|无所谓|赞成|非常赞成",
        "完全不符合|不太符合|一般|比较符合|完全符合",
        "Less than a year|1-2 years|3-5 years|More than 5 years",
        "Less than 1 hour a day|1-2 hours a day|3-4 hours a day|5 or more hours a day",
        "A、1000元以下|B、1000-2000元|C、2001-3000元|D、3000元以上",
        "(c) Disagree|(b) Neutral|(a) Agree",
        "Dislike a great deal|Dislike somewhat|Neither like nor dislike|Like somewhat|Like a great deal",
        "Disagree strongly|Disagree a little|Neither agree nor disagree|Agree a little|Agree strongly",
        "Very poor (1)|Poor (2)|Fair (3)|Good (4)|Excellent (5)",
        "Does not describe me|Describes me slightly well|Describes me very well",
        "Far short of expectations|Equals expectations|Exceeds expectations|Far exceeds expectations",
        "0 days|1 day|2-3 days|4-6 days|Every day",
        "很不满意|2|3|4|很满意",
        "没有影响|影响较小|一般|影响较大|影响很大",
        "从不|很少|有时|较多|总是",
        "A.大一|B.大二|C.大三|D.大四",
        "6 months|1-2 years|3-5 years",
    ],
)
def test_scales_are_put_in_order(scale):
    levels = scale.split("|")
    assert in_order(sorted(levels)) == levels


@pytest.mark.parametrize(
    "words", ["Monday|Tuesday|Friday", "Very red|Very blue|Green", "Friendly|Never|Ugly"]
)
def test_other_words_have_no_order(words):
    assert in_order(words.split("|")) is None


@pytest.mark.parametrize(
    ("low", "high"),
    [
        ("5 or younger", "16 or older"),
        ("Under 6", "16+"),
        ("5岁及以下", "16岁以上"),
        ("≤5", "More than 15 years"),
    ],
)
def test_open_ends_are_values(low, high):
    table = load_table({"age": [low] * 12 + [str(age) for age in range(6, 16)] + [high] * 4})
    assert table.frame["age"].to_list() == [5] * 12 + list(range(6, 16)) + [16] * 4
    assert load_table({"age": [high]}, like=list(table.columns.values())).frame.item() == 16


def test_marks_of_skipped_questions_are_missing():
    assert covey.read_table({"方式": ["步行", "(跳过)", "公交", "（空）"]})["方式"].to_list() == [
        "步行",
        None,
        "公交",
        None,
    ]


def test_a_sparse_last_row_of_new_data_gets_a_label(tmp_path):
    model = covey.analyze({"a": [1.1, 1.2, 9.1, 9.2], "b": [1.5, 1.0, 7.5, 7.0]}, k=2).model
    for last, rows in [("No data: yet,,", 3), ("Source: the shop,,", 2)]:
        (tmp_path / "new.csv").write_text(f"name,a,b\nx,1,1\ny,9,7\n{last}\n", encoding="utf-8")
        assert len(model.predict(tmp_path / "new.csv")) == rows


def test_reading_leaves_the_environment_alone(tmp_path):
    code = (
        "import os, sys, polars, covey; polars.DataFrame({'a': [1]}).write_parquet(sys.argv[1]);"
        "covey.read_table(sys.argv[1]); assert 'POLARS_IGNORE_TIMEZONE_PARSE_ERROR' not in os.environ"
    )
    plain = {name: value for name, value in os.environ.items() if "TIMEZONE_PARSE" not in name}
    subprocess.run([sys.executable, "-c", code, tmp_path / "t.parquet"], check=True, env=plain)


def test_rows_go_by_neither_a_device_nor_a_few_remarks():
    form = {
        "IPAddress": [f"10.0.0.{at}" for at in range(200)],
        "other": [None if at % 8 else f"word {at}" for at in range(200)],
        "score": [at % 7 for at in range(200)],
    }
    assert load_table(form).row_ids is None
    assert load_table(form | {"ResponseId": [f"R_{at}" for at in range(200)]}).row_ids.name == "ResponseId"
    assert load_table(form, types={"IPAddress": "id"}).row_ids.name == "IPAddress"


@pytest.mark.parametrize(
    "scale",
    [
        "非常不同意;不同意;不一定;同意;非常同意",
        "很不同意;不大同意;无所谓同意不同意;比较同意;完全同意",
        "非常不满意;不太满意;一般满意;比较满意;非常满意",
        "不了解;了解一点;比较了解;非常了解",
        "不清楚;一般;比较清楚;非常清楚",
        "从不;偶尔;有时;经常;每天",
        "初中及以下;高中/中专;大专;本科;硕士及以上",
        "Never;Rarely;Sometimes;Most days;Every day",
        "Never;Not very often;Fairly often;Very often",
        "Not at all;A little;Somewhat;Quite a lot;Very much",
        "Disagree;Partly disagree;Neutral;Partly agree;Agree",
        "Less than high school;High school graduate;Some college;2 year degree;4 year degree;Doctorate",
    ],
)
def test_a_scale_keeps_every_step_in_order(scale):
    steps = scale.split(";")
    column = load_table({"answer": sorted(steps) * 10}).columns["answer"]
    assert (column.role, list(column.levels), column.missing) == ("ordinal", steps, 0)
