"""Find the 0/1 columns that together are one category. Left apart, their levels would pass for clusters."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import lgamma, log

import numpy as np
import polars as pl

from covey.tables.names import SEPARATORS, shared_stem, stems
from covey.tables.schema.derived import derive, free_name, is_set, with_derived, written
from covey.tables.table import Column, Role, Table, tally
from covey.text import Decision

_CHANCE = 1e-3
_MOST_FLAGS = 2000
_BLOCK_ROWS = 8192


def merge_one_hot(table: Table, names: Sequence[str]) -> Table:
    """The table with a nominal column for each set of these columns of which no row has two."""
    flags = sorted(written(filter(_is_flag, map(table.columns.__getitem__, names))), key=_name)
    if not 2 <= len(flags) <= _MOST_FLAGS:
        return table
    cells = pl.DataFrame([_as_booleans(table.frame.get_column(flag.name), flag) for flag in flags])
    for members in _Flags(cells).categories():
        column = _category(table, [flags[at] for at in members])
        decision = Decision(
            "reading.one_hot", "--types", columns=list(map(_name, column.sources)), column=column.name
        )
        table = with_derived(table, [column], [decision])
    return table


def _name(column: Column) -> str:
    return column.name


def _is_flag(column: Column) -> bool:
    zero_one = {level.lower() for level in column.levels} in ({"0", "1"}, {"false", "true"})
    return column.role.is_category and (zero_one or column.rule == "ticked")


def _as_booleans(values: pl.Series, flag: Column) -> pl.Series:
    if values.dtype == pl.String:
        values = values.to_frame().select(is_set(flag)).to_series()
    return values.cast(pl.Boolean).fill_null(False)


class _Flags:
    """Columns of Booleans, how many rows each has, and which pairs are `apart`: never set in one row."""

    def __init__(self, cells: pl.DataFrame) -> None:
        self.names, self.n, self.sizes = cells.columns, cells.height, np.array(cells.sum().row(0))
        self.apart = ~np.eye(cells.width, dtype=bool)
        for block in cells.iter_slices(_BLOCK_ROWS):
            if len(open_ := np.flatnonzero(self.apart.any(axis=1))):
                X = block[:, open_.tolist()].to_numpy().astype(np.float32)
                self.apart[np.ix_(open_, open_)] &= X.T @ X == 0
        self.free = self.apart.sum(axis=1) > 0

    def categories(self) -> Iterator[list[int]]:
        """Those whose names begin alike, and then those that the values alone give away."""
        by_stem = defaultdict(list)
        for at, name in enumerate(self.names):
            for stem in stems(name):
                by_stem[stem].append(at)
        for stem in sorted(by_stem, key=len):
            members = by_stem[stem]
            exclusive = self.apart[np.ix_(members, members)].sum() == len(members) * (len(members) - 1)
            if exclusive and self.free[members].all() and self._chance(members) < log(10 * _CHANCE):
                yield self._take(members)
        strict = log(_CHANCE) - 2 * log(len(self.names))
        by_size = np.argsort(-self.sizes, kind="stable")
        for complete in (True, False):
            for first in by_size[self.free[by_size]]:
                members = self._grown(first, by_size) if self.free[first] else []
                whole = self.sizes[members].sum() == self.n
                if self._chance(members) < strict and (
                    whole if complete else self._stand_alone(members, strict)
                ):
                    yield self._take(members)

    def _take(self, members: list[int]) -> list[int]:
        self.free[members] = False
        return sorted(members)

    def _grown(self, first: int, by_size: np.ndarray) -> list[int]:
        """The largest flags that are apart from `first` and each other, less those that may be so by chance."""
        members, fitting = [first], self.apart[first] & self.free
        while fitting.any():
            members.append(by_size[fitting[by_size].argmax()])
            fitting &= self.apart[members[-1]]
        total = self.sizes[members].sum()
        sure = [self._missed(self.sizes[at], total - self.sizes[at]) < log(0.05) for at in members]
        return [at for at, is_sure in zip(members, sure, strict=True) if is_sure]

    def _stand_alone(self, members: list[int], strict: float) -> bool:
        """Whether no other flag is apart from a member too, as the traits of different groups of rows are."""
        if len(members) == 2 and self.sizes[members].sum() < self.n / 4:  # two rare events, more likely
            return False
        others = self.free & ~np.isin(np.arange(len(self.free)), members)
        largest = [self.sizes[others & self.apart[at]].max(initial=0) for at in members]
        return all(
            self._missed(self.sizes[at], size) > strict for at, size in zip(members, largest, strict=True)
        )

    def _chance(self, members: list[int]) -> float:
        """The log of the chance that unrelated flags of these sizes never meet."""
        sizes = self.sizes[members]
        return sum(map(self._missed, sizes, np.cumsum(sizes) - sizes))

    def _missed(self, size: int, taken: int) -> float:
        """The log of the chance that `size` random rows include none of `taken` others."""
        n = self.n + 1
        return lgamma(n - taken) - lgamma(n - taken - size) - lgamma(n) + lgamma(n - size)


def _category(table: Table, flags: list[Column]) -> Column:
    """It is called after the start that the names share, and its levels after the rest of each."""
    names = list(map(_name, flags))
    stem = shared_stem(names)
    terms = [name.removeprefix(stem) for name in names]
    title = stem.strip(SEPARATORS)
    if not all(terms) or title.lower() in ("", "is", "has", "column"):
        title, terms = "/".join(names[:3]) + "/…" * (len(names) > 3), names
    if table.frame.select((~pl.any_horizontal(map(is_set, flags))).any()).item():
        terms = [*terms, free_name("other" if title.isascii() else "其他", terms)]
    column = Column(
        free_name(title, table.columns),
        Role.NOMINAL,
        reason="from_one_hot",
        rule="one_hot",
        sources=tuple(flags),
        terms=tuple(terms),
    )
    return replace(column, levels=tuple(tally(derive(table.frame, [column])[column.name])["level"]))
