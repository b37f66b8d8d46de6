"""Look a sentence up by its code, and fill in its fields.

A code is ``section.key``. A sentence is a `str.format` template, with these further formats:

- ``{name:quoted}`` is a user's text, in quotes and on one short line.
- ``{share:percent}`` is a share from 0 to 1, such as "25%" or "<1%".
- ``{names:list}`` and ``{names:quoted list}`` are "a, b and c". ``{names:list 3}`` shows at most three.
- ``{n:# row|# rows}`` takes the first form if the number or the length is 1. ``#`` stands for that count.
  ``{n:,}`` is the count alone, for a language without plurals.

A field may be a `Message`. None, such as a clause that does not apply, leaves nothing.
In Chinese the spaces around a field suit its value, which is itself never changed.
A sentence that a language lacks is said in English.
"""

import tomllib
from collections.abc import Mapping, Sequence
from copy import copy
from functools import cache
from pathlib import Path
from string import Formatter
from typing import Any, Self

from covey.text.language import LANGUAGES, chosen_language, in_language
from covey.text.wording import percent, seam, shorten

_MOST_LISTED = 8
_COLUMN_NAMES = ("measure.", "within.", "reading.nearness")  # flags and saved models spell these out


class InputError(ValueError):
    """A mistake in the table or the options, which the user can put right. Any other `ValueError` is covey's own.

    >>> import covey
    >>> try:
    ...     covey.analyze({"size": [1.5, 2.5, 9.0]}, k=0)
    ... except covey.InputError as mistake:
    ...     print("k" in str(mistake))
    True
    """


class Message:
    """A sentence that is put into words only when it is shown.

    >>> str(Message("list.more", count=1200))
    '1,200 more'
    """

    lang: str | None = None

    def __init__(self, code: str, /, **fields: Any) -> None:
        self.code, self.fields = code, fields

    def worded_in(self, lang: str) -> Self:
        """A copy that keeps this language wherever it is shown."""
        worded = copy(self)
        worded.lang = lang
        return worded

    def __str__(self) -> str:
        with in_language(self.lang or chosen_language()):
            return say(self.code, **self.fields)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.code!r}: {str(self)!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Message) and vars(self.worded_in("en")) == vars(other.worded_in("en"))

    def __hash__(self) -> int:
        return hash(self.code)


def say(code: str, /, **fields: Any) -> str:
    """The sentence with this code.

    >>> say("list.and", first="a, b", last="c")
    'a, b and c'
    """
    filler = Formatter() if code.startswith(_COLUMN_NAMES) else Filler()
    return filler.vformat(sentence(code), (), fields)


def sentence(code: str) -> str:
    """The sentence with this code in the current language, with its fields still to be filled."""
    return catalogue(chosen_language() or "en").get(code) or catalogue("en")[code]


def asked_language(lang: Any) -> str | None:
    """The language that the option `lang` names, or None if that is left to the table."""
    if lang not in (None, "auto", *LANGUAGES):
        raise InputError(say("refusal.language", lang=lang))
    return None if lang == "auto" else lang


@cache
def catalogue(language: str) -> dict[str, str]:
    """Every sentence of a language, by code."""
    return {
        f"{section}.{key}": text
        for file in sorted(Path(__file__).with_name(language).glob("*.toml"))
        for section, sentences in tomllib.loads(file.read_text(encoding="utf-8")).items()
        for key, text in sentences.items()
    }


class Filler(Formatter):
    """`str.format`, with the further formats."""

    def vformat(self, format_string: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> str:
        pieces: list[tuple[str, bool]] = []  # each with whether it is a field's
        for words, name, spec, conversion in self.parse(format_string):
            pieces.append((words, False))
            if name is not None:
                value = self.convert_field(self.get_field(name, args, kwargs)[0], conversion)
                pieces.append((self.format_field(value, spec or ""), True))
        pieces = [piece for piece in pieces if piece[0]]
        if chosen_language() == "zh":
            pieces = _spaced(pieces)
        return "".join(self.written(text) if is_field else text for text, is_field in pieces)

    def written(self, field: str) -> str:
        """A field's text as it goes into the sentence."""
        return field

    def format_field(self, value: Any, format_spec: str) -> str:
        if value is None:
            return ""
        if "|" in format_spec or format_spec == ",":
            count = len(value) if hasattr(value, "__len__") else value
            form = "#" if format_spec == "," else format_spec.split("|")[int(count != 1)]
            return form.replace("#", f"{count:,}")
        if format_spec == "percent":
            return percent(value)
        if format_spec == "quoted":
            return say("list.quoted", text=shorten(str(value), 48))
        each, is_list, most = format_spec.partition("list")
        if is_list:
            return self._list(list(value), each.strip(), int(most or _MOST_LISTED))
        return format(value, format_spec)

    def _list(self, items: list[Any], each: str, most: int) -> str:
        words = [self.format_field(item, each) for item in items[:most]]
        if len(items) > most:
            words.append(say("list.more", count=len(items) - most))
        if len(words) < 2:
            return "".join(words)
        return say("list.and", first=say("list.comma").join(words[:-1]), last=words[-1])


def _spaced(pieces: list[tuple[str, bool]]) -> list[tuple[str, bool]]:
    """With the right space at each side of a field. Only a sentence's own spaces are ever taken out."""
    done = pieces[:1]
    for right, is_field in pieces[1:]:
        left, was_field = done[-1]
        end, start = left if was_field else left.rstrip(" "), right if is_field else right.lstrip(" ")
        if (between := seam(end, start)) is not None:
            done[-1:], right = [(end, was_field), (between, False)], start
        done.append((right, is_field))
    return done
