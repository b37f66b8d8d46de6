"""Headers of several rows: those that survey and data-mining tools write, and those of yearbooks."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

from covey.tables.cells.numbers import is_number
from covey.tables.files.records import Record
from covey.tables.files.sheet import Declared
from covey.tables.names import name_key
from covey.tables.role import Role
from covey.tables.words import pattern, word_lists

_TOOLS = word_lists("headers")
_MOST_ROWS = 6
_NOTE = pattern("headers", "caption")
_CHINESE_SPACE = re.compile(r"(?<=[\u3400-\u9fff])\s+(?=[\u3400-\u9fff])")
_PREFIXED = re.compile(r"([cimw][CDST]?|[CDST][cimw]?)#([^\W_].*)")

ToolHeader = tuple[int, list[str], list[Declared]]  # its number of rows, the names, and what else it says


def tool_header(records: list[Record]) -> ToolHeader | None:
    """The header, if it is as Qualtrics, SurveyMonkey or Orange writes it."""
    if len(records) < 3 or (width := len(records[0].cells)) < 2:
        return None
    rows = [record.padded(width) for record in records[:20]]
    return _with_questions(*rows[:3]) or _with_options(rows) or _with_types(rows) or _with_prefixes(rows[0])


def _with_questions(names: list[str], questions: list[str], third: list[str]) -> ToolHeader | None:
    """Qualtrics has short names, then each question in full, and then ids for importing them."""
    has_ids = any(cell.startswith('{"ImportId"') for cell in third)
    worded = len({*names} - {""}) == len(names) and not any(map(is_number, questions))
    short, full = (sum(name_key(cell) in _TOOLS["qualtrics"] for cell in row) for row in (names, questions))
    if not (has_ids or (worded and full > 1 and (short or "V1" in names))):
        return None
    labels = [question.replace(_TOOLS["selected"], "") for question in questions]
    names = [label if re.fullmatch(r"V\d+", own) else own for own, label in zip(names, labels, strict=True)]
    labels = [label * (name_key(label) != name_key(name)) for name, label in zip(names, labels, strict=True)]
    return 2 + has_ids, names, list(map(Declared, labels))


def _with_options(rows: list[list[str]]) -> ToolHeader | None:
    """SurveyMonkey has each question once, over its options or over the word "Response"."""
    questions, options, *data = rows
    plain = [at for at, option in enumerate(options) if option in _TOOLS["response"]]
    repeated = any(row[at] == options[at] for row in data for at in plain)
    known = len(plain) > all(questions) or (_TOOLS["collector"] in questions and not options[0])
    if repeated or not known or not questions[0]:
        return None
    pairs = enumerate(zip(_spread(questions), options, strict=True))
    return 2, [f"{one} - {option}" if option and at not in plain else one for at, (one, option) in pairs], []


def _with_types(rows: list[list[str]]) -> ToolHeader | None:
    """Orange has names, then types or lists of levels, and then each column's use, which may all be blank."""
    names, types, uses, *data = rows
    roles = [_TOOLS["types"].get(kind) for kind in types]
    numeric = [at for at, role in enumerate(roles) if role == "numeric"]
    uses = [use.partition(" ")[0] for use in uses]
    has_uses = any(uses) and {*uses} <= {"", *_TOOLS["uses"]}
    typed = all(role or " " in kind or not kind for role, kind in zip(roles, types, strict=True))
    measured = numeric and all(any(is_number(row[at]) for row in data) for at in numeric)
    spelt = any(role and len(kind) > 1 for role, kind in zip(roles, types, strict=True)) and types not in data
    if not typed or not (measured or (spelt and (has_uses or len({*types}) == 1))):
        return None
    return 2 + has_uses, names, list(map(_declared, types, [use * has_uses for use in uses]))


def _with_prefixes(cells: list[str]) -> ToolHeader | None:
    """In Orange's header of one row, a name may follow a letter for its use and a capital for its type."""
    found = [_PREFIXED.fullmatch(cell) for cell in cells]
    prefixes = [one[1] if one else "" for one in found]
    other_use = any("#" in cell and not one for cell, one in zip(cells, found, strict=True))
    if other_use or (set(prefixes) <= {"", "C"} and not all(prefixes)):  # C# is also a language
        return None
    kinds, uses = [one.strip("cimw").lower() for one in prefixes], [one.strip("CDST") for one in prefixes]
    names = [one[2] if one else cell for cell, one in zip(cells, found, strict=True)]
    return 1, names, list(map(_declared, kinds, uses))


def _declared(kind: str, use: str) -> Declared:
    role, purpose = _TOOLS["types"].get(kind), _TOOLS["uses"].get(use, "")
    return Declared(role=Role(role) if role in ("nominal", "text") else None, purpose=purpose)


def _spread(cells: list[str]) -> list[str]:
    """Each merged cell in all the columns that it spans."""
    return [*accumulate(cells, lambda last, cell: cell or last, initial="")][1:]


def stacked_rows(above: Sequence[Record], width: int) -> list[Record]:
    """The last rows above the data, if they name every column between them, and none does so alone."""
    rows: list[Record] = []
    for record in reversed(above[-_MOST_ROWS:]):
        fits = len(record.cells) <= width and (len(record.cells) >= width - 1 or len(record.filled) > 1)
        if not fits or (rows and rows[0].line - record.line > 2) or _NOTE.search(record.filled[0]):
            break
        rows.insert(0, record)
    while rows and len(rows[0].filled) < 2 and rows[0].cells[1:2] != rows[0].filled:  # a title
        rows.pop(0)
    named = sum(map(any, zip(*(row.padded(width) for row in rows), strict=True)))
    best = max((len(set(row.filled)) for row in rows), default=width)
    return rows if len(rows) > 1 and named >= width - 1 and best < named - (named > 4) else []


def stacked_names(rows: Sequence[list[str]]) -> list[str]:
    """Each column's cells from the top down. A merged cell spans until the next one in its row or above it.

    >>> stacked_names([row.split(",") for row in ("区,产量,,", ",梨,,桃", ",早,晚,")])
    ['区', '产量 梨 早', '产量 梨 晚', '产量 桃']
    """
    names, spanning = [], [""] * len(rows)
    for column in zip(*rows, strict=True):
        cells = [" ".join(_CHINESE_SPACE.sub("", cell).split()) for cell in column]
        first = next((level for level, cell in enumerate(cells) if cell), 0)
        spanning = spanning[:first] + cells[first:]
        names.append(" ".join(dict.fromkeys(filter(None, spanning))))
    return names


def with_neighbours(row: Record, above: list[Record], width: int) -> tuple[list[str], list[Record]]:
    """The names in a `row`, completed by the rows next to it where cells are merged, and all the rows so used."""
    names, used = row.padded(len(row.cells)), [row]
    if names[0] == "#" and len(names) == width + 1:
        names = names[1:]
    names[0] = names[0].removeprefix("# ")
    while len(names) > width and not names[-1]:
        names.pop()
    for other in [other for other in above if abs(other.line - row.line) == 1]:
        if len(other.cells) == len(names) == width and len(other.filled) > 1:
            cells, higher = other.padded(width), other.line < row.line
            joined = _joined(*((cells, names) if higher else (names, cells)), lower_leads=higher)
            names, used = joined, used + [other] * (joined != names)
    return names, used


def _joined(upper: list[str], lower: list[str], *, lower_leads: bool) -> list[str]:
    """Names from a row of groups and a row of their parts. Where neither spans, the leading row is kept."""
    sizes = Counter(group for group, part in zip(_spread(upper), lower, strict=True) if part)
    written, uses, names = Counter(upper), Counter(lower), []
    for own, group, part in zip(upper, _spread(upper), lower, strict=True):
        alone = not part or (own and sizes[group] == 1 and not lower_leads)
        clear = uses[part] == 1 and (lower_leads or written[group] == 1)
        names.append(own if alone else part if clear else f"{group} {part}".strip())
    return names
