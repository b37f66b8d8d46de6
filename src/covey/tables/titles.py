"""What to call each column where there is little room."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import takewhile

from covey.tables.names import SEPARATORS
from covey.tables.table import Column, Role
from covey.text import say
from covey.text.questions import gist
from covey.text.wording import language_of, spoken_name, text_width

_LONG = 20  # wording of this width that questions share only hides how they differ
_PREDICATE = 5  # so short a Chinese ending says what is asked: 价格很重要 is not 价格
_WORD = re.compile(r"[\u3400-\u9fff]|[^\s\u3400-\u9fff\[\]（）：?]+|.", re.DOTALL)
# Questions of one battery share a start. If other questions begin alike, a longer start or the end tells them.
_LIKENESSES: tuple[Callable[[str], str], ...] = (
    lambda text: text[:8],
    lambda text: text[:_LONG],
    lambda text: text[-_LONG:],
)
# Chinese has no spaces, so its wording is cut only beside a mark or a particle, never inside a word.
_INSIDE_WORD = re.compile(r"(?![的对是在于])[\u3400-\u9fff]")
_NUMBERED_ITEM = re.compile(r"\d+、(?:.*—(.+)|.*?[(（](.+)[)）])")


def titles(columns: Collection[Column]) -> dict[str, str]:
    """Each column's label or else its name, without the long wording that it shares with others.

    A question that is still long is reduced to its gist. No two columns get one title, unless they have one label.

    >>> names = [f"How happy were you with the {thing} today?" for thing in ("bar", "car park")]
    >>> list(titles([Column(name, "numeric") for name in names]).values())
    ['bar', 'car park']
    """
    full = {column.name: column.label or spoken_name(column.name) for column in columns}
    shown = {one.name: full[one.name] for one in columns if one.role not in (Role.SOURCE, Role.TEXT)}
    own = dict(_items(shown))
    for likeness in _LIKENESSES:
        own |= _without_shared({name: text for name, text in shown.items() if name not in own}, likeness)
    short = {name: _title(text, own.get(name, text)) for name, text in full.items()}
    # Two questions may ask about the same things. Then their titles must say what each asks, too.
    for fuller in (gist, str):
        uses = Counter(short.values())
        short = {name: text if uses[text] == 1 else fuller(full[name]) for name, text in short.items()}
    return short


def captions(columns: Collection[Column]) -> dict[str, str]:
    """The `titles`, with a label after its column's name, by which rules and options go.

    >>> captions([Column("Q1", "numeric", label="Your age"), Column("sex", "nominal")])
    {'Q1': 'Q1: Your age', 'sex': 'sex'}
    """
    short = titles(columns)
    return short | {
        one.name: say("plot.pair", name=one.name, value=short[one.name])
        for one in columns
        if one.label and not one.sources
    }


def _title(full: str, own: str) -> str:
    """A column's `own` wording, if that is short. Otherwise what it shares may be what it asks."""
    if gist(own) == own:
        return own
    return gist(own) if "…" in (whole := gist(full)) else whole


def _items(found: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """问卷星 numbers all the columns of a question alike, and may word it only in the first."""
    numbers = Counter(text.partition("、")[0] for text in found.values())
    for name, text in found.items():
        if numbers[text.partition("、")[0]] > 1 and (item := _NUMBERED_ITEM.fullmatch(text)):
            yield name, item[1] or item[2]


def _without_shared(found: Mapping[str, str], likeness: Callable[[str], str]) -> Iterator[tuple[str, str]]:
    alike = defaultdict(list)
    for name, text in found.items():
        if text_width(text) > _LONG:
            alike[likeness(re.sub(r"^\w?\d+\W*", "", text))].append(name)
    for names in (names for names in alike.values() if len(names) > 1):
        words = [_WORD.findall(re.sub(r"^\w?\d+\W*", "", found[name]).rstrip("？")) for name in names]
        start = _shared(words)
        end = _shared([one[start:][::-1] for one in words])
        if end <= _PREDICATE and language_of(["".join(words[0][len(words[0]) - end :])]) == "zh":
            end = 0
        own = [_trimmed("".join(one[start : len(one) - end])) for one in words]
        saved = text_width(found[names[0]]) - text_width(own[0])
        if saved >= _LONG and len(set(own)) == len(own) and all(re.search(r"[^\W\d]", one) for one in own):
            yield from zip(names, own, strict=True)


def _trimmed(text: str) -> str:
    """Without the marks at its ends, but for a bracket that closes one within it."""
    text = text.strip(SEPARATORS + ")）]?？")
    return text + ")" * (text.count("(") > text.count(")")) + "）" * (text.count("（") > text.count("）"))


def _shared(texts: list[list[str]]) -> int:
    """How many words all the texts start with."""
    shared = [words[0] for words in takewhile(lambda words: len(set(words)) == 1, zip(*texts, strict=False))]
    while shared and _INSIDE_WORD.match(shared[-1]):
        shared.pop()
    return len(shared)
