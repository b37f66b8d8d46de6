"""What the page of columns shows: each one's values, and each guess beside the cells that it touches."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from covey.analysis.codebook import why
from covey.app.rows import cells_of
from covey.tables.table import Column, Role, Table, as_words, tally
from covey.text import Decision, Remedy, wording

_SAMPLE = 20_000  # rows, for a distribution
_BINS, _LEVELS, _CHANGES = 20, 4, 4


class Change(NamedTuple):
    """So many cells were `written` in one way and `read` in another. None is a blank, or a missing value."""

    written: str | None
    read: str | None
    cells: int


class Histogram(NamedTuple):
    heights: list[float]  # up to 1
    low: str
    high: str


@dataclass(frozen=True)
class ColumnReview:
    """A `column` of a `table`, and the `guesses` that touch it."""

    table: Table
    column: Column
    guesses: Sequence[Decision]

    @cached_property
    def _sample(self) -> Table:
        frame = self.table.frame.get_column(self.name).to_frame()
        return Table(frame.gather_every(frame.height // _SAMPLE + 1).drop_nulls(), {}, list)

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def why(self) -> str:
        return why(self.column)

    @property
    def is_derived(self) -> bool:
        """Whether the file has no column of its name."""
        return any(source.name != self.column.name for source in self.column.sources)

    @property
    def histogram(self) -> Histogram | None:
        """Of numbers or dates. Each bar has as many whole numbers as the next."""
        column, whole = self.column, self.table.frame.get_column(self.column.name)
        is_counted = whole.dtype.is_numeric() or whole.dtype.is_temporal()
        if not (column.role.is_quantity and is_counted and self._sample.n_rows):
            return None
        ends = whole.to_frame().select(pl.first().min().append(pl.first().max()))
        low, high = Table(ends, {}, list).numbers(column.name).tolist()
        width = (high - low) // _BINS + 1 if whole.dtype.is_integer() else (high - low) / _BINS or 1
        last = min(int((high - low) / width), _BINS - 1)
        bins = ((self._sample.numbers(column.name) - low) / width).astype(int).clip(0, last)
        counts = np.bincount(bins, minlength=last + 1)
        text: Any = wording.duration if column.is_duration else wording.number
        text = wording.date if whole.dtype.is_temporal() else text
        return Histogram((counts / counts.max()).tolist(), text(low, high - low), text(high, high - low))

    @property
    def levels(self) -> list[tuple[str, float]]:
        """The commonest values with their shares, in their order if they have one."""
        values = self._sample.frame.to_series()
        counts = tally(values).head(_LEVELS + 1)
        counts = counts.sort("level") if self.column.role is Role.ORDINAL else counts
        return list(zip(as_words(counts["level"]), counts["count"] / len(values), strict=True))

    @property
    def examples(self) -> list[str]:
        return as_words(self._sample.frame.to_series().head(100).unique(maintain_order=True))[:3].to_list()

    @property
    def changes(self) -> list[Change]:
        """The commonest ways in which its cells were changed. Those that lose or make up a value go first."""
        name = self.column.name
        if (
            not (self.guesses or self.column.missing_codes)
            or name not in (cells := cells_of(self.table)).columns
        ):
            return []
        pairs = (
            pl.DataFrame({"written": cells[name], "read": self.table.frame[name]}).group_by(pl.all()).len()
        )
        pairs = pairs.with_columns(
            as_words(pairs["written"]).str.strip_chars().replace("", None), as_words(pairs["read"])
        )
        written, read = pl.col("written"), pl.col("read")
        digits = written.str.replace_all(r"[^\d.-]", "").cast(pl.Float64, strict=False)
        is_same = written.eq_missing(read) | (digits == read.cast(pl.Float64, strict=False)).fill_null(False)
        order = [written.is_not_null() & read.is_not_null(), -pl.col("len").cast(pl.Int64), written]
        return [Change(*row) for row in pairs.filter(~is_same).sort(order).head(_CHANGES).rows()]

    def explains(self, guess: Decision) -> bool:
        """Whether a guess is put into words here, and not above the columns."""
        return not _is_general(self.table, guess)

    def remedies(self, guess: Decision) -> list[Remedy]:
        """Those of a guess, for this column alone."""

        def own(value: Any) -> Any:
            if isinstance(value, Mapping):
                return {self.name: value[self.name]}
            return [self.name] if isinstance(value, list) else value

        return [
            Remedy(label, {key: own(one) for key, one in options.items()})
            for label, options in guess.remedies
        ]


def matching(table: Table, search: str) -> list[str]:
    """The columns whose names or labels hold the text."""
    search = search.strip().casefold()
    return [name for name, one in table.columns.items() if search in f"{name}\n{one.label}".casefold()]


def review(table: Table, names: Sequence[str]) -> list[ColumnReview]:
    """Of these columns."""
    guesses: dict[str, list[Decision]] = {name: [] for name in names}
    for decision in table.decisions:
        for name in guesses.keys() & decision.columns:
            guesses[name].append(decision)
    return [ColumnReview(table, table.columns[name], guesses[name]) for name in names]


def general(table: Table) -> list[Decision]:
    """What was decided of the whole table or of several columns. Those with a remedy come first."""
    shown = (one for one in table.decisions if one.section != "variables")
    wide = (one for one in shown if _is_general(table, one))
    return sorted(wide, key=lambda one: (not one.remedies, not one.is_notice))


def _is_general(table: Table, decision: Decision) -> bool:
    return len(decision.columns) != 1 or decision.columns[0] not in table.columns
