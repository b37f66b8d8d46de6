"""Single rows of text: what their cells look like, and whether they are settings beside a table."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise

from covey.tables.cells.dates import is_date
from covey.tables.cells.levels import answers
from covey.tables.cells.numbers import MISSING_NUMBER, is_number
from covey.tables.words import pattern

_MOST_SETTINGS = 1000
_MISSING = frozenset(MISSING_NUMBER)
_DIGITS = re.compile(r"-?\d+\.?\d*")
_DATA_FOLLOWS = pattern("headers", "data_follows")
_ASSIGNMENT = re.compile(r"\w[^:=]{0,40}(=|：|:\s)")


@dataclass
class Record:
    """The cells of one row, and the line on which it starts."""

    line: int
    cells: list[str]

    @cached_property
    def filled(self) -> list[str]:
        return list(filter(None, map(str.strip, self.cells)))

    def padded(self, width: int) -> list[str]:
        """Just so many cells, without the spaces around them."""
        return [*map(str.strip, self.cells[:width]), *[""] * (width - len(self.cells))]

    def is_comment(self) -> bool:
        return self.cells[0].startswith(("# ", "##")) or (self.cells[0][:1] == "#" and len(self.cells) == 1)


def kind_of(cell: str) -> str:
    """Whether a cell is a "missing", a "date", a "number" or a "word"."""
    if _DIGITS.fullmatch(cell):
        return "number"
    if cell.strip().lower() in _MISSING:
        return "missing"
    if is_number(cell):
        return "date" if cell.count(".") == 2 and is_date(cell) else "number"
    return "date" if is_date(cell) else "word" if answers([cell.strip()]) else "missing"


def compare(cells: Sequence[str], kinds: list[str], most: int | None = None) -> tuple[int, int]:
    """In the first `most` columns of numbers and dates, how many cells fit, and how many do not."""
    measured = ((kind_of(cell), kind) for cell, kind in zip(cells, kinds, strict=False) if kind != "word")
    pairs = list(islice(measured, most))
    return sum(a == b for a, b in pairs), sum(a not in (b, "missing") for a, b in pairs)


def count_settings(records: Iterable[Record]) -> int:
    """How many of the first rows are a block of settings, each a name and a value, above a table.

    The block ends with a line such as [Data], or at a row of names under which all rows are fuller than most above.
    """
    rest = iter(records)
    if not (head := [first for first in islice(rest, 1) if len(first.filled) < 4 or _fullness(first) < 3]):
        return 0
    head += islice(rest, _MOST_SETTINGS)
    if (count := _count_unlike(head)) or _fullness(head[0]) == 3:
        return count
    sizes, counts = [_fullness(record) for record in head], [0] * 4
    for at, (before, record) in enumerate(pairwise(head[:-3]), 1):
        counts[sizes[at - 1]] += 1
        if len(before.filled) == 1 and _DATA_FOLLOWS.fullmatch(before.filled[0]):
            return at
        least = min(sizes[at + 1 : at + 6])
        is_block = at >= (2 if record.line > before.line + 1 else 8) and sum(counts[:least]) > 0.7 * at
        if is_block and sizes[at] >= (3 if least == 3 else 1) and not any(map(is_number, record.cells)):
            return at
    return 0


def _count_unlike(head: list[Record]) -> int:
    """The rows before the first blank line, if they have a number and none fits the longer table that follows."""
    at = next((at for at in range(1, len(head) // 2) if head[at].line > head[at - 1].line + 1), 0)
    above, names = [one.filled for one in head[:at]], head[at].filled
    if not at or len(names) < 3 or names in above or {*map(kind_of, names)} != {"word"}:
        return 0
    kinds = [*map(kind_of, head[at + 1].cells)]
    unlike = all(len(cells) < 3 or (len(cells) == 3 and compare(cells, kinds)[1]) for cells in above)
    return at * (unlike and any(is_number(cell) for cells in above for cell in cells[1:]))


def _fullness(record: Record) -> int:
    """0 for one cell or one assignment, 1 for a name and a value, 2 for a number and a value, and 3 for more."""
    if len(cells := record.filled) < 2 or _ASSIGNMENT.match(f"{cells[0]} {cells[1]}"):
        return 0
    return 3 if len(cells) > 2 else 1 + cells[0].lstrip("+-.")[:1].isdigit()


def count_settings_below(records: list[Record]) -> int:
    """How many of the last rows are a name and a value, as a block that stands apart from fuller rows."""
    last = max((at for at, record in enumerate(records) if len(record.filled) > 2), default=-1)
    block, above = records[last + 1 :], records[max(last - 9, 0) : last + 1]
    if not block or len(above) < 3 or block[0].line <= above[-1].line + 1:
        return 0
    named = all(kind_of(record.cells[0]) == "word" for record in block)
    return len(block) * (named and all(len(record.filled) > 2 for record in above))
