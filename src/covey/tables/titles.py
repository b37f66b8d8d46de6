"""What to call each column where there is little room."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import takewhile

from covey.tables.names import SEPARATORS
from covey.tables.table import Column
from covey.text.wording import language_of, text_width

_LONG = 20  # wording of this width that questions share only hides how they differ
_PREDICATE = 5  # so short a Chinese ending says what is asked: 价格很重要 is not 价格
_WORD = re.compile(r"[\u3400-\u9fff]|[^\s\u3400-\u9fff\[\]（）：]+|.", re.DOTALL)


def titles(columns: Iterable[Column]) -> dict[str, str]:
    """Each column's label or else its name, without the long wording that it shares with others.

    >>> names = [f"How happy were you with the {thing} today?" for thing in ("bar", "car park")]
    >>> list(titles(Column(name, "numeric") for name in names).values())
    ['bar', 'car park']
    """
    found = {column.name: column.label or column.name for column in columns}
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
        own = ["".join(one[start : len(one) - end]).strip(SEPARATORS + ")）]?？") for one in words]
        saved = text_width(found[names[0]]) - text_width(own[0])
        if saved >= _LONG and len(set(own)) == len(own) and all(re.search(r"[^\W\d]", one) for one in own):
            found |= zip(names, own, strict=True)
    return found


def _shared(texts: list[list[str]]) -> int:
    return len(list(takewhile(lambda words: len(set(words)) == 1, zip(*texts, strict=False))))
