"""Headers of several rows: those that survey and data-mining tools write, and those of yearbooks.

A block of settings above a table is found here too.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from covey.tables.cells.numbers import is_number
from covey.tables.files.delimited import Record
from covey.tables.names import name_key
from covey.tables.role import Role
from covey.tables.schema.declared import Declared
from covey.tables.words import pattern, word_lists

_TOOLS = word_lists("headers")
_MOST_ROWS, _MOST_SETTINGS = 6, 500
_DATA_FOLLOWS = pattern("headers", "data_follows")
_NOTE = pattern("headers", "caption")
_CHINESE_SPACE = re.compile(r"(?<=[\u3400-\u9fff])\s+(?=[\u3400-\u9fff])")
_PREFIXED = re.compile(r"([cimw][CDST]?|[CDST][cimw]?)#([^\W_].*)")


class ToolHeader(NamedTuple):
    """The first `n_rows` rows give these `names`, and say more of each column."""

    n_rows: int
    names: list[str]
    declared: list[Declared]


def tool_header(records: list[Record]) -> ToolHeader | None:
    """The header, if it is as Qualtrics, SurveyMonkey or Orange writes it."""
    if len(records) < 3 or len(records[0].cells) < 2:
        return None
    width = len(records[0].cells)
    rows = [[cell.strip() for cell in (*record.cells, *[""] * width)][:width] for record in records[:20]]
    return _with_questions(*rows[:3]) or _with_options(rows) or _with_types(rows) or _with_prefixes(rows[0])


def _with_questions(names: list[str], questions: list[str], third: list[str]) -> ToolHeader | None:
    """Qualtrics has short names, then each question in full, and then ids for importing them."""
    has_ids = any(cell.startswith('{"ImportId"') for cell in third)
    own = sum(name_key(question) in _TOOLS["qualtrics"] for question in questions)
    if not has_ids and (
        own < 2 or not all(names) or sum(map(is_number, questions)) or len({*names}) < len(names)
    ):
        return None
    if (
        own >= 2
        and not has_ids
        and not any(name == "V1" or name_key(name) in _TOOLS["qualtrics"] for name in names)
    ):
        return None
    questions = [question.replace(_TOOLS["selected"], "") for question in questions]
    pairs = [
        (question, "")
        if re.fullmatch(r"V\d+", name)
        else (name, question * (name_key(question) != name_key(name)))
        for name, question in zip(names, questions, strict=True)
    ]
    return ToolHeader(2 + has_ids, [name for name, _ in pairs], [Declared(label) for _, label in pairs])


def _with_options(rows: list[list[str]]) -> ToolHeader | None:
    """SurveyMonkey has each question once, over its options or over the word "Response"."""
    questions, options, *data = rows
    plain = [at for at, option in enumerate(options) if option in _TOOLS["response"]]
    repeated = any(row[at] == options[at] for row in data for at in plain)
    known = (
        len(plain) > 1
        or (plain and not all(questions))
        or (_TOOLS["collector"] in questions and not options[0])
    )
    if repeated or not known or not questions[0]:
        return None
    names, question = [], ""
    for at, (own, option) in enumerate(zip(questions, options, strict=True)):
        question = own or question
        names.append(question if at in plain or not option else f"{question} - {option}")
    return ToolHeader(2, names, [Declared()] * len(names))


def _with_types(rows: list[list[str]]) -> ToolHeader | None:
    """Orange has names, then types or lists of levels, and then each column's use, which may all be blank."""
    names, types, uses, *data = rows
    roles = [_TOOLS["types"].get(kind) for kind in types]
    numeric = [at for at, role in enumerate(roles) if role == "numeric"]
    has_uses = any(uses) and all(use.partition(" ")[0] in ("", *_TOOLS["uses"]) for use in uses)
    typed = all(role or " " in kind or not kind for role, kind in zip(roles, types, strict=True))
    measured = numeric and all(any(is_number(row[at]) for row in data) for at in numeric)
    spelt = any(role and len(kind) > 1 for role, kind in zip(roles, types, strict=True)) and types not in data
    if not typed or not (measured or (spelt and has_uses) or (spelt and all(roles) and len({*types}) == 1)):
        return None
    purposes = [_TOOLS["uses"].get(use.partition(" ")[0], "") * has_uses for use in uses]
    return ToolHeader(2 + has_uses, names, list(map(_declared, roles, purposes)))


def _with_prefixes(cells: list[str]) -> ToolHeader | None:
    """In Orange's header of one row, a name may follow a letter for its use and a capital for its type."""
    found = [_PREFIXED.fullmatch(cell) for cell in cells]
    prefixes = [one[1] if one else "" for one in found]
    other_use = any("#" in cell and not one for cell, one in zip(cells, found, strict=True))
    if other_use or (set(prefixes) <= {"", "C"} and not all(prefixes)):  # C# is also a language
        return None
    roles = [_TOOLS["types"].get(re.sub("[a-z]", "", prefix).lower()) for prefix in prefixes]
    purposes = [_TOOLS["uses"].get(re.sub("[A-Z]", "", prefix), "") for prefix in prefixes]
    names = [one[2] if one else cell for cell, one in zip(cells, found, strict=True)]
    return ToolHeader(1, names, list(map(_declared, roles, purposes)))


def _declared(role: str | None, purpose: str) -> Declared:
    return Declared(role=Role(role) if role in ("nominal", "text") else None, purpose=purpose)


def count_metadata(records: list[Record]) -> int:
    """How many of the first rows are a block of settings, each a name and a value, above a wider table."""
    sizes = [len(record.filled()) for record in records[:_MOST_SETTINGS]]
    for at in range(2, len(sizes) - 5 if sizes[0] <= 2 else 0):
        before, record = records[at - 1 : at + 1]
        marked = sizes[at - 1] == 1 and _DATA_FOLLOWS.fullmatch(before.filled()[0])
        apart = record.line > before.line + 1 or (at >= 8 and max(sizes[:at]) <= 2)
        if marked or (
            apart
            and sizes[at] > 2
            and not any(map(is_number, record.cells))
            and np.quantile(sizes[:at], 0.7) <= 2 < min(sizes[at : at + 5])
            and at < 5 * (len(records) - at)
        ):
            return at
    return 0


def stacked_rows(above: Sequence[Record], width: int) -> list[Record]:
    """The last rows above the data, if they name every column between them, and none does so alone."""
    rows: list[Record] = []
    for record in reversed(above[-_MOST_ROWS:]):
        filled = record.filled()
        if len(record.cells) > width or (rows and rows[0].line - record.line > 2) or _NOTE.search(filled[0]):
            break
        if len(record.cells) < width - 1 and len(filled) < 2:
            break
        rows.insert(0, record._replace(cells=[*record.cells, *[""] * width][:width]))
    while rows and len(rows[0].filled()) < 2 and rows[0].cells[1:2] != rows[0].filled():  # a title
        rows.pop(0)
    named = sum(any(map(str.strip, cells)) for cells in zip(*(row.cells for row in rows), strict=True))
    best = max((len(set(row.filled())) for row in rows), default=width)
    return rows if len(rows) > 1 and named >= width - 1 and best < named - (named > 4) else []


def stacked_names(rows: Sequence[Record]) -> list[str]:
    """Each column's cells from the top down. A merged cell spans until the next one in its row or above it.

    >>> stacked_names([Record(0, row.split(",")) for row in ("区,产量,,", ",梨,,桃", ",早,晚,")])
    ['区', '产量 梨 早', '产量 梨 晚', '产量 桃']
    """
    names, spanning = [], [""] * len(rows)
    for column in zip(*(row.cells for row in rows), strict=True):
        cells = [" ".join(_CHINESE_SPACE.sub("", cell).split()) for cell in column]
        filled = [level for level, cell in enumerate(cells) if cell]
        first = filled[0] if filled else 0
        spanning = spanning[:first] + cells[first:]
        names.append(" ".join(dict.fromkeys(filter(None, spanning))))
    return names
