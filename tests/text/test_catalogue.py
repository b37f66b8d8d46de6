import numpy as np
import pytest

from covey.text import Decision, Message, in_language, say
from covey.text.catalogue import Filler


@pytest.mark.parametrize(
    ("template", "value", "text"),
    [
        ("{x:,}", 1200, "1,200"),
        ("{x:,}", ["a", "b"], "2"),
        ("{x:.2f}", 0.5, "0.50"),
        ("{x:percent}", 0.999, ">99%"),
        ("{x}", "{braces} stay", "{braces} stay"),
        ("{x:quoted}", "two\nlines\x1b[0m", "'two lines [0m'"),
        ("{x:quoted}", "收" * 40, f"'{'收' * 23}…'"),
        ("{x:list}", [], ""),
        ("{x:list}", ["a"], "a"),
        ("{x:list}", {"a": 1, "b": 2}, "a and b"),
        ("{x:quoted list}", ("a", "b", "c"), "'a', 'b' and 'c'"),
        ("{x:list 3}", range(3), "0, 1 and 2"),
        ("{x:list 3}", range(5), "0, 1, 2 and 2 more"),
        ("{x:list}", range(1208), "0, 1, 2, 3, 4, 5, 6, 7 and 1,200 more"),
        ("{x:# row|# rows}", 0, "0 rows"),
        ("{x:# row|# rows}", 1, "1 row"),
        ("{x:# row|# rows}", np.int64(1200), "1,200 rows"),
        ("{x:it|they}", ["a"], "it"),
        ("{x:it|they}", ["a", "b"], "they"),
        ("({x:quoted})", None, "()"),
        ("({x})", Message("list.more", count=2), "(2 more)"),
    ],
)
def test_formats(template, value, text):
    assert Filler().format(template, x=value) == text


def test_an_unknown_code_or_an_absent_field_is_an_error():
    with pytest.raises(KeyError, match=r"list\.most"):
        say("list.most")
    with pytest.raises(KeyError, match="count"):
        say("list.more")


def test_a_message_takes_the_language_in_which_it_is_shown():
    message = Message("trait.low", column="x")
    with in_language("zh"):
        assert str(message) == "x 低"
    assert str(message) == "low x"


def test_a_language_without_a_sentence_falls_back_on_english():
    with in_language("fr"):
        assert say("trait.low", column="x") == "low x"


def test_messages_are_equal_by_code_and_fields():
    assert len({Message("list.more", count=n) for n in (1, 1, 2)}) == 2
    assert Decision("list.more", "--k", count=1) != Decision("list.more", "--seed", count=1)
