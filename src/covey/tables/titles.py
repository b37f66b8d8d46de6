"""What to call each column where there is little room."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from itertools import takewhile

from covey.tables.names import SEPARATORS
from covey.tables.table import Column, Role
from covey.text.wording import language_of, text_width

_LONG = 20  # wording of this width that questions share only hides how they differ
_PREDICATE = 5  # so short a Chinese ending says what is asked: 价格很重要 is not 价格
_WORD = re.compile(r"[\u3400-\u9fff]|[^\s\u3400-\u9fff\[\]（）：?]+|.", re.DOTALL)
_NUMBERED_ITEM = re.compile(r"\d+、(?:.*—(.+)|.*?[(（](.+)[)）])")


def titles(columns: Collection[Column]) -> dict[str, str]:
    """Each column's label or else its name, without the long wording that it shares with others.

    >>> names = [f"How happy were you with the {thing} today?" for thing in ("bar", "car park")]
    >>> list(titles([Column(name, "numeric") for name in names]).values())
    ['bar', 'car park']
    """
    full = {column.name: column.label or column.name for column in columns}
    shown = {one.name: full[one.name] for one in columns if one.role not in (Role.SOURCE, Role.TEXT)}
    short = full | dict(_items(shown)) | dict(_without_shared(shown))
    uses = Counter(short.values())  # two questions may ask about the same things
    return {name: text if uses[text] == 1 else full[name] for name, text in short.items()}


def captions(columns: Collection[Column]) -> dict[str, str]:
    """The `titles`, with a label after its column's name, by which rules and options go.

    >>> captions([Column("Q1", "numeric", label="Your age"), Column("sex", "nominal")])
    {'Q1': 'Q1: Your age', 'sex': 'sex'}
    """
    short = titles(columns)
    return short | {
        one.name: f"{one.name}: {short[one.name]}" for one in columns if one.label and not one.sources
    }


def _items(found: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """问卷星 numbers all the columns of a question alike, and may word it only in the first."""
    numbers = Counter(text.partition("、")[0] for text in found.values())
    for name, text in found.items():
        if numbers[text.partition("、")[0]] > 1 and (item := _NUMBERED_ITEM.fullmatch(text)):
            yield name, item[1] or item[2]


def _without_shared(found: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    alike = defaultdict(list)
    for name, text in found.items():
        if text_width(text) > _LONG:
            alike[re.sub(r"^\w?\d+\W*", "", text)[:8]].append(name)
    for names in (names for names in alike.values() if len(names) > 1):
        words = [_WORD.findall(re.sub(r"^\w?\d+\W*", "", found[name])) for name in names]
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
    return len(list(takewhile(lambda words: len(set(words)) == 1, zip(*texts, strict=False))))
