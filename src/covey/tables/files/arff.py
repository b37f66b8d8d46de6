"""Read Weka's ARFF files, dense or sparse."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any

from covey.tables.cells.numbers import is_number
from covey.tables.files.frames import from_columns
from covey.tables.files.sheet import Declared, Sheet, check_size
from covey.tables.role import Role
from covey.text import InputError, say

_QUOTED = r"""(?<![^\s,{])(?:'(?:[^'\\\n]|\\.)*+'?|"(?:[^"\\\n]|\\.)*+"?)"""
_COMMENT = re.compile(rf"""({_QUOTED})|(?<![^\s}}])%.*""")
_ATTRIBUTE = re.compile(
    rf"(?im)^[ \t]*@attribute\s+({_QUOTED}|[^\s{{]+)\s*"
    rf"(?:\{{((?:{_QUOTED}|[^}}])*+)|relational(?s:.*?)(?:@end|\Z)|(\w+)(.*))"
)
_VALUES = re.compile(rf"{_QUOTED}|[^\s,](?:[^,\t\n]*[^\s,])?")
_WORDS = re.compile(rf"{_QUOTED}|[^\s,]+")  # spaces may separate values too
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_DATE_FIELDS = {"yyyy": "%Y", "yy": "%y", "MM": "%m", "dd": "%d", "HH": "%H", "mm": "%M", "ss": "%S"}


def read_arff(text: str, file: str) -> Sheet:
    """The attributes as columns. A bag of rows, which is a relational attribute, stays text."""
    header, *data = re.split(r"(?im)^[ \t]*@data\b", _COMMENT.sub(r"\1", text), maxsplit=1)
    names, readers, zeros, coded = [], [], [], []
    for name, listed, kind, form in _ATTRIBUTE.findall(header):
        levels = [_unquoted(level) for level in _VALUES.findall(listed)]
        names.append(_unquoted(name))
        readers.append(_reader(levels, kind.lower(), _unquoted(form.strip())))
        zeros.append(levels[0] if levels else 0 if readers[-1] is _number else None)
        coded.append(any(map(is_number, levels)))
    lines, rows = "".join(data).split("\n"), []
    check_size(len(names), 16 * len(names) * len(lines))
    for number, line in enumerate(map(str.strip, lines), header.count("\n") + 1):
        rows += [_row(line, readers, zeros)] if line else []
        if rows and rows[-1] is None:
            raise InputError(say("unreadable.bad_arff", file=file, line=number))
    sheet = from_columns(names, list(zip(*rows, strict=True)) or [()] * len(names))
    codes = [name for name, is_coded in zip(sheet.frame.columns, coded, strict=True) if is_coded]
    return replace(sheet, declared=dict.fromkeys(codes, Declared(role=Role.NOMINAL)))


def _row(line: str, readers: list[Callable[[str], Any]], zeros: list[Any]) -> list[Any] | None:
    """None if it breaks the rules. A sparse row pairs positions with values, and the rest are the `zeros`."""
    row = zeros.copy()
    positions: Sequence[int] = range(len(row))
    if line[0] + line[-1] == "{}":
        words = _WORDS.findall(line[1:-1])
        positions, cells = [int(at) if at.isdecimal() else len(row) for at in words[::2]], words[1::2]
    elif len(cells := _VALUES.findall(line)) != len(row):
        cells = _WORDS.findall(line)
    if len(cells) != len(positions) or max(positions, default=-1) >= len(row):
        return None
    for at, cell in zip(positions, cells, strict=True):
        try:
            row[at] = None if cell == "?" else readers[at](_unquoted(cell))
        except (KeyError, ValueError):  # it is no level of its attribute, or no number
            return None
    return row


def _reader(levels: list[str], kind: str, form: str) -> Callable[[str], Any]:
    if levels:
        return {level: level for level in levels}.__getitem__
    if kind == "date" and "dd" in form:
        return partial(_date, re.sub(r"(\w)\1+|'", lambda field: _DATE_FIELDS.get(field[0], ""), form))
    return _number if kind in ("numeric", "real", "integer") else str


def _number(cell: str) -> float:
    return int(cell) if cell.removeprefix("-").isdecimal() else float(cell)


def _date(form: str, cell: str) -> str:
    """In ISO form. One in a rarer format is left to be known by its looks."""
    with suppress(ValueError, re.error):
        return str(datetime.strptime(cell, form)).removesuffix(" 00:00:00")
    return cell


def _unquoted(cell: str) -> str:
    if len(cell) < 2 or cell[0] not in "'\"" or cell[-1] != cell[0]:
        return cell
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), cell[1:-1])
