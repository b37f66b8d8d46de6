"""A long question keeps its subject in titles and names."""

import numpy as np
import pytest

from covey.explain.profiles import profile_clusters
from covey.tables.read import load_table
from covey.tables.table import Column, Role
from covey.tables.titles import titles
from covey.text.wording import TITLE_WIDTH, text_width

ENGLISH = (
    "Thinking about your most recent visit to our store, how satisfied were you with the {}?",
    "How satisfied were you with the {} during your most recent visit to our downtown store?",
    "On a scale of 1 to 10, how would you rate the {} at the branch that you use most?",
    "Thinking about the {} at our downtown store, how happy were you overall?",
    "How important is each of the following when you choose where to shop? [{}]",
    "Q7. Considering everything that happened when you last came here, how good was the {}?",
    "Please tell us how much each of these matters to you (1 = not at all, 5 = a lot) - {}",
)
CHINESE = (
    "请问您在最近一次到本店购物的过程中，对{}是否满意？",
    "5、综合考虑过去一年里您使用本公司各项产品和服务的全部经历，您对{}的评价如何？",
    "请根据您的实际情况，对以下各个方面进行评价（1表示很差，5表示很好）：{}",
)
SUBJECTS = {
    ENGLISH: ["parking", "opening hours", "staff", "fitting rooms", "range", "prices", "lighting", "queues"],
    CHINESE: [
        "停车场的便利程度",
        "收银员的服务态度",
        "停留区",
        "商品价格",
        "送货速度",
        "营业时间",
        "照明",
        "商品种类",
    ],
}


@pytest.mark.parametrize("wordings", [ENGLISH, CHINESE], ids=["en", "zh"])
@pytest.mark.parametrize("seed", range(25))
def test_each_question_keeps_its_subject(seed, wordings):
    rng = np.random.default_rng(seed)
    subjects = rng.choice(SUBJECTS[wordings], rng.integers(1, 8), replace=False).tolist()
    questions = [wordings[rng.integers(len(wordings))].format(subject) for subject in subjects]
    labels = np.repeat(np.arange(len(questions) + 1), 30)
    table = load_table(
        {one: rng.normal(size=len(labels)) + 9 * (labels == at) for at, one in enumerate(questions)}
    )
    profiles = profile_clusters(table, labels, questions, with_rules=False)
    for subject, question, name in zip(subjects, questions, profiles.names, strict=False):
        assert subject in profiles.captions[question]
        assert text_width(profiles.captions[question]) <= TITLE_WIDTH
        assert subject in name
        assert text_width(name) <= 80


def titled(*names):
    return list(titles([Column(name, Role.NUMERIC) for name in names]).values())


def test_two_questions_about_the_same_things_say_what_each_asks():
    stems = (
        "how satisfied were you with each of the following?",
        "how important was each of the following to you?",
    )
    questions = [
        f"Thinking about your last visit, {stem} - {item}" for stem in stems for item in ("Tea", "Cake")
    ]
    assert titled(*questions) == [
        "satisfied with: Tea",
        "satisfied with: Cake",
        "important: Tea",
        "important: Cake",
    ]


def test_a_negation_stays():
    assert titled("To what extent do you agree that the staff were not rude and didn't hurry you?") == [
        "staff not rude and didn't hurry"
    ]


def test_a_long_name_that_is_no_question_stays_whole():
    name = "Gross domestic product per capita in constant 2015 US dollars"
    assert titled(name) == [name]
