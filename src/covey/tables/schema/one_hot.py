"""Find the 0/1 columns that together are one category. Left apart, their levels would pass for clusters."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from math import lgamma, log

import numpy as np
import polars as pl

from covey.tables.names import SEPARATORS, shared_stem, stems
from covey.tables.schema.apply import RULES, derived_from, free_name, is_set, written
from covey.tables.schema.proposal import Proposal, Support
from covey.tables.table import Column, Role, Table, tally

_CHANCE = 1e-3
_MOST_FLAGS = 2000
_BLOCK_ROWS = 8192


def find_one_hot(table: Table, columns: list[Column]) -> Iterator[Proposal]:
    """A nominal column for each set of flags, all put to one use, of which no row has two."""
    by_use = defaultdict(list)
    for column in sorted(columns, key=lambda one: one.name):
        is_binary = {level.lower() for level in column.levels} in ({"0", "1"}, {"false", "true"})
        if (
            column.role.is_category
            and (is_binary or column.rule == "ticked")
            and column.left_out != "earlier"
        ):
            by_use[column.left_out, column.weight, "use" in column.fixed].append(column)
    for flags in by_use.values():
        if 2 <= len(flags) <= _MOST_FLAGS:
            cells = table.frame.select(is_set(flag).fill_null(False).alias(flag.name) for flag in flags)
            for members in _Flags(cells).categories():
                column = _category(table, [flags[at] for at in members])
                about = {"columns": [one.name for one in column.sources], "column": column.name}
                types = dict.fromkeys(about["columns"], "nominal")
                yield Proposal("one_hot", Support.DECISIVE, [column], "--types", about, {"types": types})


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
        if 4 * len(self.names) > self.n:  # as in an adjacency matrix, where many columns never meet
            return
        strict = log(_CHANCE) - 2 * log(len(self.names))
        by_size = np.argsort(-self.sizes, kind="stable")
        for complete in (True, False):
            for first in by_size[self.free[by_size]]:
                members = self._grown(first, by_size) if self.free[first] else []
                fits = self.sizes[members].sum() == self.n if complete else self._stand_alone(members, strict)
                if members and fits and self._chance(members) < strict:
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
    names = [flag.name for flag in flags]
    stem = shared_stem(names)
    title, terms = stem.strip(SEPARATORS), [name.removeprefix(stem) for name in names]
    if not all(terms) or title.lower() in ("", "is", "has", "column"):
        title, terms = "/".join(names[:3]) + "/…" * (len(names) > 3), names
    if table.frame.select((~pl.any_horizontal(map(is_set, flags))).any()).item():
        terms = [*terms, free_name("other" if title.isascii() else "其他", terms)]
    column = derived_from(flags, free_name(title, table.columns), Role.NOMINAL, "one_hot", terms=tuple(terms))
    column = replace(column, reason="from_one_hot", sources=tuple(written(flags)))
    levels = tally(table.frame.select(RULES["one_hot"](column)).to_series())["level"]
    return replace(column, levels=tuple(levels))
