import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from covey.text import in_language, say, wording
from covey.text.catalogue import Filler


@pytest.mark.parametrize(
    ("value", "spread", "text"),
    [
        (1969.4, 12, "1969"),
        (0.08333, 0.3, "0.0833"),
        (-12345.6, 9000, "-12,346"),
        (2.5e12, 1e12, "2.5T"),
        (999_960_000, 1e9, "1B"),
        (1_700_000_123, 50, "1,700,000,123"),
        (3.21e-9, 1e-9, "3.21e-09"),
        (100.0, 0, "100"),
        (math.nan, 1, "–"),
    ],
)
def test_numbers(value, spread, text):
    assert wording.number(value, spread) == text


@given(st.floats(allow_nan=False, allow_infinity=False, min_value=-1e300, max_value=1e300))
def test_a_number_reads_back_to_three_digits(value):
    text = wording.number(value).replace(",", "").replace("M", "e6").replace("B", "e9").replace("T", "e12")
    assert float(text) == pytest.approx(value, rel=0.0051, abs=1e-320)


@given(st.text(), st.integers(2, 40))
def test_shortened_text_is_one_line_that_fits(text, width):
    short = wording.shorten(text, width)
    assert wording.text_width(short) <= width
    assert len(short.splitlines()) <= 1
    assert "\x1b" not in short


@given(st.text(), st.integers(2, 60))
def test_elided_text_is_one_line_that_fits(text, width):
    short = wording.elide(text, width)
    assert wording.text_width(short) <= width
    assert len(short.splitlines()) <= 1


@pytest.mark.parametrize(
    ("column", "plain"),
    [
        ("body_mass_g", "body mass"),
        ("x_g", "x g"),
        ("Q3_1", "Q3_1"),
        ("收入（元）", "收入"),
        ("(%)", "(%)"),
        ("_", "_"),
    ],
)
def test_plain_names(column, plain):
    assert wording.plain_name(column) == plain


@pytest.mark.parametrize(
    ("template", "value", "text"),
    [
        ("尝试了{x}等", "K 均值", "尝试了 K 均值等"),
        ("尝试了{x}等", "PAM", "尝试了 PAM 等"),
        ("占{x:percent}的", 0.001, "占 <1% 的"),
        ("分 {x:list} 类", [2, 3], "分 2 和 3 类"),
        ("类 {x} 是新的", "3（5%）", "类 3（5%）是新的"),
        ("类{x}高", None, "类高"),
        ("<b>{x}</b>", "北京", "<b>北京</b>"),
        ("用 --by {x} 指定", "客户ID号", "用 --by 客户ID号 指定"),
        ("用 --log price={x}。", "单价", "用 --log price=单价。"),
        ("变量{x:quoted}为空", "A类", "变量“A类”为空"),
    ],
)
def test_chinese_spacing_suits_the_value(template, value, text):
    with in_language("zh"):
        assert Filler().format(template, x=value) == text


@given(st.text("a1 收（）。-"), st.text("a1 收（）。-"))
def test_spacing_never_alters_a_value(one, other):
    with in_language("zh"):
        text = Filler().format("从 {one}{other}起", one=one, other=other)
    assert one in text and other in text


def test_a_made_up_column_keeps_the_name_that_flags_and_models_know():
    with in_language("zh"):
        assert say("measure.share", category="Fruit") == "Fruit占比"
        assert say("within.share", column="Q1") == "Q1占比"
        assert say("reading.nearness", column="hour", value=6) == "hour接近6的程度"
