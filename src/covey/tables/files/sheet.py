"""What every source is turned into before its columns are given a meaning."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import polars as pl

from covey.engine.memory import require
from covey.tables.role import Role
from covey.text import Decision, Message, Question, remedy, say

MAX_COLUMNS = 25_000


@dataclass(frozen=True)
class Declared:
    """What a file says of a column: its `label`, its `role`, its codes' `value_labels` and its `missing_codes`.

    A `purpose` other than clustering is a key of the catalogue's section ``left_out``. The role may be
    one that the program gave `by_default`.
    """

    label: str = ""
    role: Role | None = None
    value_labels: tuple[tuple[str, str], ...] = ()
    missing_codes: tuple[str, ...] = ()
    purpose: str = ""
    by_default: bool = False


@dataclass(frozen=True)
class Sheet:
    """Named columns of raw cells. A column is text unless it is known to hold plain numbers or dates.

    `lines` holds each row's line in the file, `unnamed` the columns whose names were made up, and
    `decimal` the decimal mark if some cells give it away. `usual_decimal` is the format's own.
    `labels` are the columns that are known to label the rows, such as a frame's index. `stored` has the
    numbers that a source holds as numbers, where their column is text. `declared` is what else a file says.
    `is_triangle` is as in `Table`.
    """

    frame: pl.DataFrame
    cell_batches: Callable[[], Iterable[pl.DataFrame]]
    lines: np.ndarray | None = None
    unnamed: frozenset[str] = frozenset()
    decimal: str | None = None
    usual_decimal: str | None = "."
    decisions: list[Decision] = field(default_factory=list)
    labels: frozenset[str] = frozenset()
    stored: Mapping[str, pl.Series] = field(default_factory=dict)
    declared: Mapping[str, Declared] = field(default_factory=dict)
    is_triangle: bool = False

    @property
    def headerless(self) -> bool:
        """Whether this is a file in which no column has a name."""
        return self.lines is not None and len(self.unnamed) >= self.frame.width

    def place(self, row: int) -> Message:
        """Where the user will find a row."""
        if self.lines is None:
            return Message("place.row", number=row + 1)
        return Message("place.line", number=int(self.lines[row]))

    def without(self, rows: np.ndarray, decision: Decision) -> "Sheet":
        """A file's other rows."""
        assert self.lines is not None
        kept = ~np.isin(np.arange(self.frame.height), rows)
        return replace(
            self,
            frame=self.frame.filter(kept),
            cell_batches=partial(_filtered, self.cell_batches, kept),
            lines=self.lines[kept],
            decisions=[*self.decisions, decision],
            stored={name: numbers.filter(kept) for name, numbers in self.stored.items()},
        )


def _filtered(batches: Callable[[], Iterable[pl.DataFrame]], kept: np.ndarray) -> Iterator[pl.DataFrame]:
    start = 0
    for batch in batches():
        yield batch.filter(kept[start : (start := start + batch.height)])


def check_size(n_columns: int, n_bytes: int = 0) -> None:
    """Refuse a table that is too wide, or too large to hold once as read and once prepared."""
    if n_columns > MAX_COLUMNS:
        turn = remedy("remedy.transpose", transpose=True)
        raise Question(say("unreadable.too_wide", count=n_columns, limit=MAX_COLUMNS), turn)
    if n_bytes > 1e6:
        require(2 * n_bytes, "memory.reading")


def unique_names(header: Sequence[str]) -> tuple[list[str], frozenset[str]]:
    """A distinct name for each column, and those that were made up for a blank.

    >>> unique_names(["", "size ", "size"])[0]
    ['column_1', 'size', 'size_2']
    """
    # Polars would take "*" and "^...$" for patterns that select columns.
    given = [name + "_" * (name == "*" or name[:1] + name[-1:] == "^$") for name in map(str.strip, header)]
    taken, uses, names = set(given), Counter[str](), []
    for position, name in enumerate(given, 1):
        uses[name] += 1
        if not name or uses[name] > 1:
            name = f"{name}_{uses[name]}" if name else f"column_{position}"
            while name in taken:
                name += "_"
            taken.add(name)
        names.append(name)
    return names, frozenset(name for name, written in zip(names, given, strict=True) if not written)
