"""What a column's name says about it, in English and Chinese."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Any

from covey.engine.checks import check_choice
from covey.tables.words import pattern, word_lists
from covey.text import Message

SEPARATORS = "_=:.-/ ：(（[—"  # between a question and its answer, in a name
_HINTS = {hint: pattern("names", hint) for hint in word_lists("names") if hint != "things"}


def name_key(name: str) -> str:
    """A name as lower-case words, so that spellings of one name compare equal.

    >>> name_key("CustomerID"), name_key(" customer_id")
    ('customer id', 'customer id')
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def stems(name: str) -> list[str]:
    """Each start of a name that ends in a separator."""
    return [name[: at + 1] for at, letter in enumerate(name) if at and letter in SEPARATORS]


def shared_stem(names: Sequence[str]) -> str:
    """The longest of the `stems` that all the names have.

    >>> shared_stem(["work_shift_night", "work_shift_noon"])
    'work_shift_'
    """
    shared = (stem for stem in stems(names[0]) if all(name.startswith(stem) for name in names))
    return max(shared, key=len, default="")


def find_column(name: object, columns: Collection[str]) -> str:
    """The column that a user means by a name or a position from 0. The error suggests the nearest name."""
    if isinstance(name, int) and str(name) not in columns and 0 <= name < len(columns):
        return list(columns)[name]
    return check_choice(Message("choice.column"), str(name).strip(), columns)


@lru_cache(maxsize=1 << 15)
def hints(name: str) -> frozenset[str]:
    """What a name suggests that its column holds, as keys of ``words/names.toml``.

    >>> sorted(hints("CustomerID")), sorted(hints("malic_acid")), sorted(hints("客户类型"))
    (['id'], [], ['category'])
    """
    special = {"#": "index", "X": ""}  # R calls a column of row numbers X
    key = special.get(name, name_key(re.sub("#$", " no", name)))
    return frozenset(hint for hint, words in _HINTS.items() if words.search(key))


def split_names(names: Any, columns: Collection[str]) -> Any:
    """Column names, with "a,b" taken as two unless a column is really called that."""
    if names is None:
        return None
    names = [names] if isinstance(names, str) else names
    return [
        part
        for name in names
        for part in (
            [name] if not isinstance(name, str) or name in columns else map(str.strip, name.split(","))
        )
    ]
