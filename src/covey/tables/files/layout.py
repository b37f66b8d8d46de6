"""Find where a table starts among a file's first rows, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np
import polars as pl

from covey.tables.cells.dates import is_date
from covey.tables.cells.levels import answers
from covey.tables.cells.numbers import MISSING_NUMBER, decimal_mark, is_number
from covey.tables.cells.units import is_unit
from covey.tables.files.delimited import Record
from covey.tables.files.headers import count_metadata, stacked_names, stacked_rows, tool_header
from covey.tables.files.sheet import check_size, unique_names
from covey.tables.schema.declared import Declared
from covey.text import Decision, Message, say

_HEAD_ROWS = 100
_SAMPLE_CELLS = 400
_MISSING = frozenset(MISSING_NUMBER)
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
    sample: list[Sequence[str]]
    spare: bool
    decimal: str | None
    decisions: list[Decision]
    keep_empty: bool
    declared: dict[str, Declared] = field(default_factory=dict)

    def compare(self, cells: Sequence[str]) -> tuple[int, int]:
        """In the columns of numbers and dates, how many cells fit, and how many do not."""
        return _compare(cells, self.kinds)


def kind_of(cell: str) -> str:
    """Whether a cell is a "missing", a "date", a "number" or a "word"."""
    if cell.strip().lower() in _MISSING:
        return "missing"
    if is_number(cell):
        return "date" if cell.count(".") == 2 and is_date(cell) else "number"
    return "date" if is_date(cell) else "word" if answers([cell.strip()]) else "missing"


def find_layout(records: list[Record], header: bool | None, keep_empty: bool) -> Layout:
    """Work out the layout from a file's first rows. `header` overrides whether one holds the names."""
    if not records:
        raise ValueError(say("unreadable.empty"))
    if n_settings := count_metadata(records):
        layout = find_layout(records[n_settings:], header, keep_empty)
        return replace(layout, decisions=[left_out(records[:n_settings], "above"), *layout.decisions])
    if header is False or (tool := tool_header(records)) is None:
        return _plain_layout(records, header, keep_empty)
    lines = [record.line for record in records[: tool.n_rows]]
    layout = _plain_layout([Record(lines[-1], tool.names), *records[tool.n_rows :]], True, keep_empty)
    declared = {
        name: one for name, one in zip(layout.names, tool.declared, strict=False) if one != Declared()
    }
    code = "reading.header_rows" if tool.n_rows > 1 else "reading.prefixes"
    decision = Decision(code, "--no-header" if tool.n_rows > 1 else "--types", lines=lines)
    return replace(layout, declared=declared, decisions=[decision, *layout.decisions])


def _plain_layout(records: list[Record], header: bool | None, keep_empty: bool) -> Layout:
    preamble = next((at for at, record in enumerate(records) if not record.is_comment()), 0)
    head = records[: preamble + _HEAD_ROWS]
    fuller = _fuller(head[preamble:])
    width = Counter(len(record.cells) for record in reversed(fuller)).most_common(1)[0][0]
    sample = [record.cells for record in fuller[len(fuller) // 2 :] if len(record.cells) == width]
    sample = sample[: max(3, _SAMPLE_CELLS // width)] or [fuller[-1].cells]
    kinds = [_usual_kind(column) for column in zip(*sample, strict=False)]
    above, data = _split(head[max(preamble - 1, 0) :], kinds, sample, header)
    above = head[: max(preamble - 1, 0)] + above

    names_row = max(above, key=lambda record: _name_count(record, width), default=None)
    stacked = [] if header is False else stacked_rows(above, width)
    titled = names_row is not None and header is None and _is_title(names_row, sample)
    stacked *= len(stacked) > 2 or titled
    if header is False or (titled and not stacked):
        names_row = None
    if not data and not keep_empty:
        raise ValueError(say("unreadable.only_header"))
    data = data or [Record(above[-1].line + 1, [""] * width)]
    decisions = []
    written, used = _names(names_row, above, width) if names_row else ([""] * width, [])
    if stacked:
        lines = [row.line for row in stacked]
        written, used = stacked_names(stacked), [record for record in above if record.line in lines]
        decisions.append(Decision("reading.header_rows", "--no-header", lines=lines))
    if len(used) > 1 and not written[0] and len(data) > 1 and data[0].filled() == [data[0].cells[0].strip()]:
        above, used = [*above, data[0]], [*used, data[0]]
        written[0] = data.pop(0).filled()[0]  # pandas gives the name of an index a row of its own
    if names_row and not keep_empty and len(data) > 1 and set(data[0].filled()) <= _DASHES:
        above.append(data.pop(0))  # the units of columns that have none
    fit, misfit = _compare(names_row.cells if names_row else [], kinds)
    if names_row and header is None and fit > misfit:
        decisions.append(Decision("reading.numbers_as_names", "--no-header", line=names_row.line))
    if names_row and len(written) < width and _has_row_names(names_row, data, len(written), width):
        written.insert(0, "")
        decisions.append(Decision("doubt.row_names", "--separator", line=names_row.line))
    names, unnamed = unique_names(written + [""] * (width - len(written)))
    check_size(len(names))
    if skipped := [record for record in above if record not in used]:
        decisions.append(left_out(skipped, "above"))
    if names_row is None:
        decisions.append(Decision("reading.no_header", "--header", line=data[0].line, last=names[-1]))
    kinds += ["word"] * (len(names) - len(kinds))
    spare = names[-1] in unnamed and sum(bool(row[-1].strip()) for row in sample) < len(sample) / 2
    kinds[-1] = "word" if spare else kinds[-1]
    numbers = (cell for row in sample for cell, kind in zip(row, kinds, strict=False) if kind == "number")
    decimal = decimal_mark(islice(numbers, 10 * _SAMPLE_CELLS))
    start, rows = above[-1].line + 1 if names_row else data[0].line, [record.cells for record in data]
    pages = [cells for _, cells in above[-4:] if width > 1 and "word" in map(kind_of, cells)]
    not_data = [[*cells, *[""] * len(names)][: len(names)] for cells in pages + [[]] * (not keep_empty)]
    return Layout(names, unnamed, kinds, start, not_data, rows, spare, decimal, decisions, keep_empty)


def left_out(records: Sequence[Record], where: str) -> Decision:
    """The record of rows that are not data. If one holds a number, the user is asked to check."""
    has_number = any(is_number(cell) for record in records for cell in record.cells)
    lines = [Message("place.numbered", line=record.line, text=record.filled()[0]) for record in records]
    return Decision(f"doubt.{where}" if has_number else f"reading.{where}", lines=lines)


def _fuller(head: list[Record]) -> list[Record]:
    """The rows with more than one cell filled, if they are not mere exceptions."""
    fuller = [record for record in head if len(record.filled()) > 1]
    return fuller if len(fuller) >= len(head) / 5 else head


def _usual_kind(cells: Sequence[str]) -> str:
    counts = Counter(map(kind_of, cells))
    return max(("word", "number", "date"), key=counts.__getitem__)


def _compare(cells: Sequence[str], kinds: list[str]) -> tuple[int, int]:
    """In the columns of numbers and dates, how many cells fit, and how many do not."""
    pairs = [(kind_of(cell), kind) for cell, kind in zip(cells, kinds, strict=False) if kind != "word"]
    return sum(a == b for a, b in pairs), sum(a not in (b, "missing") for a, b in pairs)


def _is_title(record: Record, sample: list[Sequence[str]]) -> bool:
    """Whether a row is too short or too empty to be the header, or the first row of data."""
    usual = sorted(sum(bool(cell.strip()) for cell in row) for row in sample)[len(sample) // 2]
    filled = len(record.filled())
    return filled < usual / 2 or (filled == 1 and usual == 2 and bool(record.cells[0].strip()))


def _split(
    head: list[Record], kinds: list[str], sample: list[Sequence[str]], header: bool | None
) -> tuple[list[Record], list[Record]]:
    """The rows above the data, and the data."""
    first = next((at for at, record in enumerate(head) if not _is_title(record, sample)), 0)
    # A title can pass for data ("Year:, 2024"), but is shorter than a row of names that follows it.
    longest = 0
    for at, record in enumerate(head[first : first + 30], first):
        if len(record.cells) > longest and (filled := len(record.filled())) > longest:
            longest = filled
            fit, misfit = _compare(record.cells, kinds)
            if misfit > fit:
                first = at
                break
    if header is False:
        return head[:first], head[first:]
    if (set(kinds) == {"word"} or not head[first].cells[0]) and _compare(head[first].cells, kinds) == (0, 0):
        # Nothing but words: names do not come back further down their own columns.
        below = [record.cells for record in head[first + 1 :] if record.cells != head[first].cells]
        columns = zip(head[first].cells, zip(*below, strict=False), strict=False)
        start = first + (header or sum(cell in column for cell, column in columns) <= len(kinds) / 2)
        return head[:start], head[start:]
    named = False
    for at, record in enumerate(head[first:], first):
        fit, misfit = _compare(record.cells, kinds)
        whole = len(record.cells) >= len(kinds) - 1
        if (header and not named) or _numbers_are_names(record.cells, kinds, head[at + 1 :], named):
            named = True
        elif not named and (misfit >= max(fit, 1) or not whole):
            named = whole and misfit > 0
        elif not named or fit or not _continues_header(record, head[at - 1], kinds):
            return head[:at], head[at:]
    return head, []


def _continues_header(record: Record, before: Record, kinds: list[str]) -> bool:
    """Whether a row without numbers, under a row of names, holds more names or units. Otherwise it is data."""
    cells, names = ([cell.strip() for cell in (*row.cells, *[""] * len(kinds))] for row in (record, before))
    measured = [at for at, kind in enumerate(kinds) if kind != "word"]
    words = [cells[at] for at in measured if kind_of(cells[at]) == "word"]
    labels = {cells[at] for at, kind in enumerate(kinds) if kind == "word"}
    return (
        bool(words)
        and (
            len({names[at] for at in measured} - {""}) < len(measured)  # names of groups span several columns
            or len(before.filled()) > len(kinds)  # that was a comment, and these are the names
            or (bool(labels) and labels <= {"", *_DASHES})
            or 2 * sum(map(is_unit, words)) > len(words)
            or (len(set(words)) == len(measured) > 1 and all(map(_rephrases, cells[: len(kinds)], names)))
        )
    )


def _rephrases(cell: str, name: str) -> bool:
    """Whether a cell could be a column's name in another script, or its question in full."""
    return cell.isascii() != name.isascii() or len(cell) > 20 or cell == name


def _numbers_are_names(cells: Sequence[str], kinds: list[str], below: list[Record], named: bool) -> bool:
    """Whether a row's numbers are years, positions or wavelengths. Only years can follow a row of names."""

    def numbers(row: Sequence[str]) -> list[float]:
        pairs = zip(row, kinds, strict=False)
        return [float(c) for c, kind in pairs if kind == "number" and re.fullmatch(r" *-?\d+(\.\d+)? *", c)]

    def steady(row: list[float]) -> bool:
        steps = np.diff(row)
        return len(row) > 1 and bool((steps > 0).all() or (steps < 0).all())

    def years(row: list[float]) -> bool:
        return bool(row) and all(value.is_integer() and 1800 <= value <= 2100 for value in row)

    values = numbers(cells)
    if not below or len(values) < 2 or not (years(values) or steady(values)):
        return False
    others = [numbers(record.cells) for record in below[:10]]
    if years(values) and (steady(values) or not cells[0].strip() or 2 * len(set(values)) <= len(values)):
        return not any(map(years, others))
    if named or not steady(values):
        return False
    if (
        values in ([*range(len(values))], [*range(1, len(values) + 1)])
        and len(values) >= kinds.count("number") - 1
    ):
        columns = zip(*(row[-len(values) :] for row in others), strict=False)
        if all(any(not value.is_integer() for value in column) for column in columns):
            return True
        return len(values) >= 5 and not any(map(steady, others))
    return len(values) >= 8 and not any(map(steady, others))


def _name_count(record: Record, width: int) -> int:
    """How well a row would serve as the header. Units and names of groups repeat, or leave blanks."""
    comment = record.is_comment() and len(record.cells) != width
    fits = len(record.cells) >= width - 1 and not comment
    return fits * min(len(set(record.filled())), width)


def _names(names_row: Record, above: list[Record], width: int) -> tuple[list[str], list[Record]]:
    """The header's cells and the rows that they come from, which are two where it has merged cells."""
    names = [cell.strip() for cell in names_row.cells]
    if names[0] == "#" and len(names) == width + 1:
        names = names[1:]
    names[0] = names[0].removeprefix("# ")
    while len(names) > width and not names[-1]:
        names.pop()
    used = [names_row]
    for other in above:
        alike = len(other.cells) == len(names) == width and len(other.filled()) > 1
        if alike and abs(other.line - names_row.line) == 1:
            cells = [cell.strip() for cell in other.cells]
            higher = other.line < names_row.line
            joined = _joined(*((cells, names) if higher else (names, cells)), lower_leads=higher)
            used += [other] * (joined != names)
            names = joined
    return names, used


def _joined(upper: list[str], lower: list[str], *, lower_leads: bool) -> list[str]:
    """Names from a row of groups and a row of their parts. Where neither spans, the leading row is kept."""
    groups = (
        pl.Series([cell or None for cell in upper], dtype=pl.String).forward_fill().fill_null("").to_list()
    )
    sizes = Counter(group for group, part in zip(groups, lower, strict=True) if part)
    written, uses, names = Counter(upper), Counter(lower), []
    for own, group, part in zip(upper, groups, lower, strict=True):
        if not part or (own and sizes[group] == 1 and not lower_leads):
            names.append(own)
        else:
            clear = uses[part] == 1 and (lower_leads or written[group] == 1)
            names.append(part if clear else f"{group} {part}".strip())
    return names


def _has_row_names(names_row: Record, data: list[Record], n_names: int, width: int) -> bool:
    """Whether a header is short because R leaves out the row names. Other unnamed values are an error."""
    full = [record for record in data if len(record.cells) == width]
    longer = [record for record in full if "".join(record.cells[n_names:]).strip()]
    if len(longer) <= len(full) / 2:
        return False
    if n_names == width - 1 and len({record.cells[0] for record in full}) == len(full):
        return True
    raise ValueError(
        say("unreadable.short_header", line=longer[0].line, width=width, header=names_row.line, count=n_names)
    )
