"""Find where a table starts among a file's first rows, and what its columns are called."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice

import numpy as np

from covey.tables.cells.numbers import decimal_mark, is_number
from covey.tables.cells.units import is_unit
from covey.tables.files.headers import stacked_names, stacked_rows, tool_header, with_neighbours
from covey.tables.files.records import Record, compare, count_settings, kind_of
from covey.tables.files.sheet import Declared, check_size, unique_names
from covey.text import Decision, InputError, Message, Question, remedy, say

_HEAD_ROWS = 100
_SAMPLE_CELLS = 400
_PLAIN = re.compile(r" *-?\d+(\.\d+)? *")
_DASHES = frozenset("-–—/")


@dataclass(frozen=True)
class Layout:
    """The names and kinds ("number", "date" or "word") of a table's columns, and the line where data starts.

    `not_data` has the cells of rows to pass over, such as a header that comes back on every page, and `sample`
    those of the first rows of data. `spare` says that the last column is only what a closing separator leaves.
    """

    names: list[str]
    unnamed: frozenset[str]
    kinds: list[str]
    start: int
    not_data: list[list[str]]
    sample: list[list[str]]
    spare: bool
    decimal: str | None
    decisions: list[Decision]
    keep_empty: bool
    declared: dict[str, Declared]


def find_layout(records: list[Record], header: bool | None, keep_empty: bool) -> Layout:
    """Work out the layout from a file's first rows. `header` overrides whether one holds the names."""
    if not records:
        raise InputError(say("unreadable.empty"))
    decisions, declared, settings = [], list[Declared](), list[Record]()
    while n := count_settings(records):
        settings, records = settings + records[:n], records[n:]
    if header is not False and (tool := tool_header(records)):
        n, written, declared = tool
        lines = [record.line for record in records[:n]]
        records, header = [Record(lines[-1], written), *records[n:]], True
        decisions.append(
            Decision("reading.header_rows" if n > 1 else "reading.prefixes", "--no-header", lines=lines)
        )

    preamble = next((at for at, record in enumerate(records) if not record.is_comment()), 0)
    sample = _typical_rows(records[preamble : preamble + _HEAD_ROWS])
    columns = ([*map(kind_of, cells)] for cells in zip(*sample, strict=True))
    kinds = [max(("word", "number", "date"), key=found.count) for found in columns]
    usual = sorted(len(Record(0, row).filled) for row in sample)[len(sample) // 2]
    n = max(preamble - 1, 0)  # the last comment may hold the names
    n += _count_above(records[n : preamble + _HEAD_ROWS], kinds, usual, header)
    above, data = records[:n], records[n : preamble + _HEAD_ROWS]
    if not data and not keep_empty:
        raise InputError(say("unreadable.only_header"))
    data = data or [Record(above[-1].line + 1, [""] * len(kinds))]

    written, used, found = _names(above, data, kinds, usual, header)
    if len(used) > 1 and not written[0] and len(data) > 1 and data[0].filled == data[0].padded(1):
        above, used = [*above, data[0]], [*used, data[0]]
        written[0] = data.pop(0).filled[0]  # pandas gives the name of an index a row of its own
    if used and not keep_empty and len(data) > 1 and set(data[0].filled) <= _DASHES:
        above.append(data.pop(0))  # the units of columns that have none
    check_size(max(len(written), len(kinds)))
    names, unnamed = unique_names(Record(0, written).padded(max(len(written), len(kinds))))
    skipped = settings + [record for record in above if record not in used]
    decisions += [*found, left_out(skipped, "above")] if skipped else found
    if not used:
        note = Decision("reading.no_header", "--header", line=data[0].line, last=names[-1])
        decisions.append(note.about((), remedy("remedy.header", header=True)))

    pages = [row for row in above[-4:] if len(kinds) > 1 and "word" in map(kind_of, row.cells)]
    not_data = [row.padded(len(names)) for row in pages] + [[""] * len(names)] * (not keep_empty)
    kinds += ["word"] * (len(names) - len(kinds))
    spare = names[-1] in unnamed and sum(bool(row[-1].strip()) for row in sample) < len(sample) / 2
    kinds[-1] = "word" if spare else kinds[-1]
    numbers = (cell for row in sample for cell, kind in zip(row, kinds, strict=False) if kind == "number")
    decimal = decimal_mark(islice(numbers, 3 * _SAMPLE_CELLS))
    start, rows = above[-1].line + 1 if used else data[0].line, [record.cells for record in data]
    said = {name: one for name, one in zip(names, declared, strict=False) if one != Declared()}
    return Layout(names, unnamed, kinds, start, not_data, rows, spare, decimal, decisions, keep_empty, said)


def left_out(records: list[Record], where: str) -> Decision:
    """The record of rows that are not data. If one holds a number, the user is asked to check."""
    has_number = any(is_number(cell) for record in records for cell in record.cells)
    lines = [Message("place.numbered", line=record.line, text=record.filled[0]) for record in records]
    return Decision(f"doubt.{where}" if has_number else f"reading.{where}", lines=lines)


def _typical_rows(head: list[Record]) -> list[list[str]]:
    """Some of the later rows that have the usual width. Those with one cell count only if they are the rule."""
    fuller = [record.cells for record in head if len(record.filled) > 1]
    rows = fuller if len(fuller) >= len(head) / 5 else [record.cells for record in head]
    [(width, _)] = Counter(map(len, reversed(rows))).most_common(1)
    rows = [row for row in rows if len(row) == width]
    return rows[len(rows) // 2 :][: max(3, _SAMPLE_CELLS // width)]


def _is_title(record: Record, usual: int) -> bool:
    """Whether a row is too empty to be the header or data, which have so many filled cells as a rule."""
    filled = len(record.filled)
    return filled < usual / 2 or (filled == 1 and usual == 2 and bool(record.cells[0].strip()))


def _count_above(head: list[Record], kinds: list[str], usual: int, header: bool | None) -> int:
    """How many rows are above the data."""
    first = next((at for at, record in enumerate(head) if not _is_title(record, usual)), 0)
    # A title can pass for data ("Year:, 2024"), but is shorter than a row of names that follows it.
    longest = 0
    for at, record in enumerate(head[first : first + 30], first):
        if len(record.filled) > longest:
            longest, (fit, misfit) = len(record.filled), compare(record.cells, kinds, _SAMPLE_CELLS)
            if misfit > fit:
                first = at
                break
    if header is False:
        return first
    if (set(kinds) == {"word"} or not head[first].cells[0]) and compare(head[first].cells, kinds) == (0, 0):
        # Nothing but words: names do not come back further down their own columns.
        below = [record.cells for record in head[first + 1 :] if record.cells != head[first].cells]
        columns = zip(head[first].cells, zip(*below, strict=False), strict=False)
        return first + (header or sum(cell in column for cell, column in columns) <= len(kinds) / 2)
    named = False
    for at, record in enumerate(head[first:], first):
        fit, misfit = compare(record.cells, kinds, _SAMPLE_CELLS)
        whole = len(record.cells) >= len(kinds) - 1
        if (header and not named) or _numbers_are_names(record, kinds, head[at + 1 :], named):
            named = True
        elif not named and (misfit >= max(fit, 1) or not whole):
            named = whole and misfit > 0
        elif not named or fit or not _continues_header(record, head[at - 1], kinds):
            return at
    return len(head)


def _continues_header(record: Record, before: Record, kinds: list[str]) -> bool:
    """Whether a row without numbers, under a row of names, holds more names or units. Otherwise it is data."""
    cells, names = record.padded(len(kinds)), before.padded(len(kinds))
    measured = [at for at, kind in enumerate(kinds) if kind != "word"]
    words = [cells[at] for at in measured if kind_of(cells[at]) == "word"]
    labels = {cells[at] for at, kind in enumerate(kinds) if kind == "word"}
    return bool(words) and (
        len({names[at] for at in measured} - {""}) < len(measured)  # names of groups span several columns
        or len(before.filled) > len(kinds)  # that was a comment, and these are the names
        or (bool(labels) and labels <= {"", *_DASHES})
        or 2 * sum(map(is_unit, words)) > len(words)
        or (len(set(words)) == len(measured) > 1 and all(map(_rephrases, cells, names)))
    )


def _rephrases(cell: str, name: str) -> bool:
    """Whether a cell could be a column's name in another script, or its question in full."""
    return cell.isascii() != name.isascii() or len(cell) > 20 or cell == name


def _numbers_are_names(record: Record, kinds: list[str], below: list[Record], named: bool) -> bool:
    """Whether a row's numbers are years, positions or wavelengths. Only years can follow a row of names."""

    def numbers(row: Record) -> np.ndarray:
        cells = [cell for cell, kind in zip(row.cells, kinds, strict=False) if kind == "number"]
        return np.array([*filter(_PLAIN.fullmatch, cells)], float)

    def steady(row: np.ndarray) -> bool:
        return len(row) > 1 and set(np.sign(np.diff(row))) in ({1}, {-1})

    def years(row: np.ndarray) -> bool:
        return len(row) > 0 and bool(np.isin(row, range(1800, 2101)).all())

    if not below or (n := len(values := numbers(record))) < 2 or not (years(values) or steady(values)):
        return False
    others = [numbers(row) for row in below[:10]]
    if years(values) and (steady(values) or not record.cells[0].strip() or 2 * len(set(values)) <= n):
        return not any(map(years, others))
    if named or not steady(values):
        return False
    if values[0] not in (0, 1) or (np.diff(values) != 1).any() or n < kinds.count("number") - 1:
        return n >= 8 and not any(map(steady, others))
    # These are positions. Over a table of cohorts they have a corner that is no data, or rows that grow shorter.
    corner = not record.cells[0].strip() or compare(record.cells, kinds)[1]
    shorten = len(below) > 2 and set(np.diff([len(row.filled) for row in below[-4:]])) == {-1}
    fractions = all(map(any, zip(*(row[-n:] % 1 for row in others), strict=False)))
    rise = any(steady(row) and row[0] < row[1] for row in others)
    return bool(fractions or (n >= 5 and not rise) or (len(record.filled) > 3 and (corner or shorten)))


def _names(
    above: list[Record], data: list[Record], kinds: list[str], usual: int, header: bool | None
) -> tuple[list[str], list[Record], list[Decision]]:
    """The names as they are written, the rows that hold them, and what was decided on the way."""
    if header is False or not above:
        return [], [], []
    width, decisions = len(kinds), []
    row = max(above, key=lambda record: _name_count(record, width))
    stacked, is_title = stacked_rows(above, width), header is None and _is_title(row, usual)
    if len(stacked) > 2 or (stacked and is_title):
        names, used = stacked_names([record.padded(width) for record in stacked]), stacked
        decisions.append(Decision("reading.header_rows", "--no-header", lines=[one.line for one in used]))
    elif is_title:
        return [], [], []
    else:
        names, used = with_neighbours(row, above, width)
    fit, misfit = compare(row.cells, kinds, _SAMPLE_CELLS)
    if header is None and fit > misfit:
        note = Decision("reading.numbers_as_names", "--no-header", line=row.line)
        decisions.append(note.about((), remedy("remedy.no_header", header=False)))

    # A header may be short because R leaves out the row names. Other unnamed values are an error.
    full = [record for record in data if len(record.cells) == width]
    longer = [record for record in full if "".join(record.cells[len(names) :]).strip()]
    if len(longer) <= len(full) / 2:
        return names, used, decisions
    if len(names) == width - 1 and len({record.cells[0] for record in full}) == len(full):
        return ["", *names], used, [*decisions, Decision("doubt.row_names", line=row.line)]
    fields = {"line": longer[0].line, "width": width, "header": row.line, "count": len(names)}
    raise Question(say("unreadable.short_header", **fields), remedy("remedy.no_header", header=False))


def _name_count(record: Record, width: int) -> int:
    """How well a row would serve as the header. Units and names of groups repeat, or leave blanks."""
    fits = len(record.cells) == width if record.is_comment() else len(record.cells) >= width - 1
    return fits * min(len(set(record.filled)), width)
