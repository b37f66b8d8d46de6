"""What a column's name suggests, in English and Chinese, and which columns a user means."""

import re
import shlex
import unicodedata
from collections.abc import Collection, Container, Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from numbers import Integral
from typing import Any

from covey.engine.checks import check_choice
from covey.tables.words import pattern, word_lists
from covey.text import InputError, Message
from covey.text.wording import shorten

SEPARATORS = "_=:.-/ ：(（[—"  # between a question and its answer, in a name
# How survey tools name the columns of one question: "Q5_1", "Fruit - Fig", "Fruit [Fig]" and "3、水果(梨)".
_QUESTION = re.compile(
    r"(?i)(q\d+[a-z]?(?=[_.r]\d+$)|\d+(?=、.*[(（])|.+(?= - | \[.*\]$|: |：|:[\u3400-\u9fff])|.+?(?=[(（].*[)）]$))"
)


@lru_cache(maxsize=1 << 15)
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


def question(name: str) -> str:
    """The question of which a column is one option or item, if its name shows one."""
    return found[0].strip(SEPARATORS) if (found := _QUESTION.match(name)) else ""


def suggests(name: str, *kinds: str) -> bool:
    """Whether a name suggests that its column holds any of these `kinds`, as the word lists call them.

    >>> suggests("CustomerID", "id"), suggests("malic_acid", "id"), suggests("客户类型", "id", "category")
    (True, False, True)
    """
    key = "index" if name == "#" else name_key(name) + " no" * name.endswith("#")
    return bool(kinds) and _matcher(kinds).search(key) is not None


@cache
def _matcher(kinds: tuple[str, ...]) -> re.Pattern[str]:
    """The patterns in ``held_back.toml`` are of the whole name."""
    whole = [
        f"^(?:{pattern('held_back', kind).pattern})$" for kind in kinds if kind in word_lists("held_back")
    ]
    parts = [pattern("names", kind).pattern for kind in kinds if kind not in word_lists("held_back")]
    return re.compile("|".join(whole + parts))


def find_column(name: object, columns: Collection[str]) -> str:
    """The column that a user means by a name or a position from 0. The error suggests the nearest name."""
    if isinstance(name, Integral) and str(name) not in columns and 0 <= int(name) < len(columns):
        return list(columns)[name]
    return check_choice(Message("choice.column"), str(name).strip(), columns)


def find_columns(
    names: Any, columns: Collection[str], strict: bool = True, skipped: Container[str] = ()
) -> list[str]:
    """The columns that a user means by names, positions, lists, patterns and ranges. An exact name goes first.

    A pattern or a range passes over the `skipped`.

    >>> find_columns(["id,q_*", "b:d"], ["id", "q_1", "q_2", "a", "b", "c", "d"])
    ['id', 'q_1', 'q_2', 'b', 'c', 'd']
    """
    found = []
    for name in names if isinstance(names, Iterable) and not isinstance(names, str) else [names]:
        for part in name.split(",") if isinstance(name, str) and name not in columns else [name]:
            try:
                spanned = [one for one in _spanned(str(part).strip(), columns) if one not in skipped]
                found += spanned or [find_column(part, columns)]
            except InputError:
                if strict:
                    raise
    return list(dict.fromkeys(found))


def _spanned(text: str, columns: Collection[str]) -> list[str]:
    if text in columns:
        return [text]
    for colon in re.finditer(":", text):
        ends = text[: colon.start()].strip(), text[colon.end() :].strip()
        if all(end in columns for end in ends):
            first, last = sorted(map(list(columns).index, ends))
            return list(columns)[first : last + 1]
    return [name for name in columns if fnmatchcase(name, text.replace("[", "[[]"))]


def flag(option: str, column: str, value: str) -> str:
    """An option that says something of one column, as it is typed.

    >>> flag("--types", "first name", "id")
    "--types 'first name=id'"
    """
    return f"{option} {shlex.quote(f'{shorten(column, 60)}={value}')}"


def by_column(settings: Any, columns: Collection[str], strict: bool = True) -> dict[str, Any]:
    """A mapping whose keys are as `find_columns` takes them, with a key for each column."""
    return {name: value for key, value in settings.items() for name in find_columns(key, columns, strict)}
