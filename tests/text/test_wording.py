import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from covey.text import wording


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
