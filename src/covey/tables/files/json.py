"""Read the table in a JSON file: records, or a frame in any of the layouts that pandas writes."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from covey.tables.files.frames import are_positions, from_memory
from covey.tables.files.sheet import Sheet, unique_names
from covey.text import Decision, InputError, say

COMMENTS = r"(?:\s++|(?://|#|```)[^\n]*+|/\*(?s:.*?)\*/)*+"  # and the fence around a block of Markdown
_NUMBER_OR_DATE = re.compile(r"-?\d[-\d:.TZ ]*")


def read_json(text: str, file: str, expected: Sequence[str]) -> Sheet:
    """A list of records, a record on each line, or an object that holds the table. A model `expected` columns."""
    try:
        found = list(_documents(text))
    except (ValueError, RecursionError) as error:  # a number with thousands of digits is no JSONDecodeError
        raise InputError(say("unreadable.bad_json", file=file, line=getattr(error, "lineno", 1))) from error
    match found[0] if len(found) == 1 else found:
        case {"schema": {"fields": _} as schema, "data": rows} if _all(dict, rows):
            keys = keys if isinstance(keys := schema.get("primaryKey"), list | str) else []
            sheet = _from_records(rows, [row.pop("index", None) for row in rows if keys == ["index"]])
            return replace(sheet, labels=sheet.labels | {key for key in sheet.frame.columns if key in keys})
        case {"columns": [*names], "data": rows, **more} if _all(list, rows) and not _all(dict, names):
            names, _ = unique_names([" ".join(map(str, n)) if isinstance(n, list) else str(n) for n in names])
            records = [dict(zip(names, row, strict=False)) for row in rows]
            return _from_records(records, index if isinstance(index := more.get("index"), list) else ())
        case dict(parts) if lists := [part for part in parts.values() if _all(dict, part)]:
            if len(lists) == 1:
                return _from_records(lists[0])
        case dict(parts) if _all(dict, [*parts.values()]):
            return _from_keyed(parts, expected)
        case dict(parts):
            return from_memory(parts) if _all(list, [*parts.values()]) else _from_records([parts])
        case rows if _all(dict, rows) or _all(list, rows):
            return _from_records(rows) if _all(dict, rows) else from_memory(rows)
    raise InputError(say("unreadable.json_not_a_table", file=file))


def _documents(text: str) -> Iterator[Any]:
    decoder, start, end = json.JSONDecoder(), re.compile(COMMENTS + "(?=.)"), 0
    while found := start.match(text, end):
        document, end = decoder.raw_decode(text, found.end())
        yield document


def _all(kind: type, items: Any) -> bool:
    return isinstance(items, list) and set(map(type, items)) == {kind}


def _from_records(rows: list[dict[str, Any]], index: Sequence[Any] = (), named: bool = False) -> Sheet:
    """The `index` becomes a column of ids, if it is known to have `named` the rows or does more than number them."""
    numbers = [int(key) for key in index if re.fullmatch(r"\d{1,18}", str(key))]
    if len(index) != len(rows) or (len(numbers) == len(index) and not named and are_positions(numbers)):
        return from_memory([dict(_flattened(row)) for row in rows])
    name = "" if "id" in rows[0] else "id"
    sheet = _from_records([{name: key, **row} for key, row in zip(index, rows, strict=True)])
    return replace(sheet, labels=frozenset(sheet.frame.columns[:1]))


def _flattened(record: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """An inner record gives names such as "address.town", and a list the cell of a multiple choice."""
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, "; ".join(map(str, value)) or None if isinstance(value, list) else value


def _from_keyed(outer: dict[str, dict[str, Any]], expected: Sequence[str]) -> Sheet:
    """An object of objects, each of which is a column, as pandas has it by default, or else a row."""
    inner: dict[str, dict[str, Any]] = defaultdict(dict)
    for name, part in outer.items():
        for key, value in part.items():
            inner[key][name] = value
    # A column holds one type. A stray word is as much out of place in its row, so it decides nothing.
    strays, other_strays = _count_strays(outer), _count_strays(inner)
    numbered, other_numbered = (all(map(_NUMBER_OR_DATE.fullmatch, keys)) for keys in (outer, inner))
    by_types = abs(strays - other_strays) > max(strays, other_strays, min(len(outer), len(inner))) / 2
    if by_model := len(outer.keys() & expected) - len(inner.keys() & expected):
        are_rows = by_model < 0
    elif by_types:
        are_rows = strays > other_strays
    elif other_numbered and not numbered and ("0" in inner or len(inner) >= len(outer)):
        are_rows = False
    else:  # pandas gives every column all the keys, and keys from 0 are an array's columns only if they are few
        uneven = any(len(part) < len(inner) for part in outer.values())
        ratio = 2 if numbered <= other_numbered else 1 / 6 if "0" in outer else 1
        are_rows = uneven or len(outer) > ratio * len(inner)
    rows = outer if are_rows else inner
    sheet = _from_records(list(rows.values()), list(rows), named=are_rows and "0" not in rows)
    by_keys = numbered > other_numbered and len(outer) > len(inner) if are_rows else other_numbered > numbered
    code = "reading.json_rows" if by_model or by_types or by_keys else "doubt.json_rows"
    decision = Decision(code, "--transpose", rows=len(rows), columns=sheet.frame.columns)
    return replace(sheet, decisions=[decision])


def _count_strays(columns: dict[str, dict[str, Any]]) -> int:
    """How many values are not of their column's commonest type."""
    types = (Counter(type(one) for one in part.values() if one is not None) for part in columns.values())
    return sum(counts.total() - max(counts.values(), default=0) for counts in types)
