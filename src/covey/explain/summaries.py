"""Exact statistics of every column in every cluster, in the original units.

Each array has one entry a cluster and then one for the whole table, noise included, at position `WHOLE`.
Where the table has weights, so has everything but the numbers `present`.
Nothing here names a row, so the rest of a profile may be worked out on a sample.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from covey.cluster.rules.features import MOST_LONE_LEVELS
from covey.engine.threads import map_ranges
from covey.explain.moments import moments, or_one, summed_up
from covey.tables.table import Column, Role, Table
from covey.text import say, wording

WHOLE = -1
MAX_LEVELS = 30
SUMS = ("weight", "square")
_QUANTILES = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
_CELLS_AT_ONCE = 500_000
_Group = tuple[np.ndarray, np.ndarray | None]  # some columns' values, one column to a row, and any weights


class NumberSummary(NamedTuple):
    """The `present` values of a numeric column in one group of rows. Dates are days since 1970."""

    present: int
    mean: float
    sd: float
    p5: float
    q1: float
    median: float
    q3: float
    p95: float


class LevelSummary(NamedTuple):
    """The `present` values of a category in one group of rows: the commonest, and each level's share."""

    present: int
    mode: str | None
    shares: dict[str, float]


@dataclass(frozen=True)
class _Summary:
    """`sums` has two rows: the weight of each group's present values, and the sum of the weights' squares."""

    name: str
    role: Role
    sums: np.ndarray | None = field(default=None, kw_only=True)

    @property
    def mass(self) -> np.ndarray:
        """What each group's present values weigh."""
        return self._rows if self.sums is None else self.sums[0]

    @property
    def effective(self) -> np.ndarray:
        """How many rows of equal weight each group's present values are worth."""
        return self._rows if self.sums is None else self.sums[0] ** 2 / or_one(self.sums[1])

    @property
    def _rows(self) -> np.ndarray:
        raise NotImplementedError


@dataclass(frozen=True)
class Numbers(_Summary):
    """A numeric or date column: one row of `values` a group, laid out as `NumberSummary`."""

    values: np.ndarray
    is_duration: bool = False

    @property
    def _rows(self) -> np.ndarray:
        return self.values[:, 0]

    def __getitem__(self, group: int) -> NumberSummary:
        present, *rest = self.values[group].tolist()
        return NumberSummary(int(present), *rest)

    @cached_property
    def whole(self) -> NumberSummary:
        return self[WHOLE]

    @property
    def quantiles(self) -> np.ndarray:
        """The 5th, 25th, 50th, 75th and 95th percentiles of each group."""
        return self.values[:, 3:]

    def typical(self, group: int) -> str:
        """A group's median, as text."""
        return self.text(self[group].median)

    def mean_text(self, group: int) -> str:
        """A group's mean, without the digits that are nothing beside the column's spread."""
        whole, mean = self.whole, float(self.values[group, 1])
        spread = min(whole.sd, whole.p95 - whole.p5 or whole.sd)
        if self.role is not Role.DATE and 0 < spread < math.inf:
            mean = round(mean, max(0, 2 - math.floor(math.log10(spread))))
        return self.text(mean)

    def text(self, value: float) -> str:
        """A value of this column, to as many digits as matter."""
        write = wording.duration if self.is_duration else wording.number
        return (wording.date if self.role is Role.DATE else write)(value, self.whole.sd)


@dataclass(frozen=True)
class Levels(_Summary):
    """A category: `counts[group, level]` of the `mass[group]` of its `present[group]` values.

    Ordered words keep their order, and other levels fall in frequency. Of very many levels only the
    commonest and each cluster's mode are listed. If several occur only once they are not listed either:
    those tend to be names or remarks.
    """

    levels: list[str]
    counts: np.ndarray
    present: np.ndarray

    @property
    def _rows(self) -> np.ndarray:
        return self.present

    def __getitem__(self, group: int) -> LevelSummary:
        present, mass, counts = int(self.present[group]), self.mass[group].item(), self.counts[group].tolist()
        shares = {level: count / mass for level, count in zip(self.levels, counts, strict=True) if count}
        return LevelSummary(present, max(shares, key=shares.__getitem__, default=None), shares)

    @property
    def shares(self) -> np.ndarray:
        return self.counts / or_one(self.mass)[:, None]

    @property
    def is_ordered(self) -> bool:
        return self.role is Role.ORDINAL and len(self.levels) > 2

    @cached_property
    def quantiles(self) -> np.ndarray:
        """The positions of the levels at the percentiles of `Numbers`, if the levels have an order."""
        running = self.counts.cumsum(axis=1)[:, None]
        return np.argmax(running >= _QUANTILES[:, None] * running[..., -1:], axis=2)

    @property
    def medians(self) -> np.ndarray:
        return self.quantiles[:, 2]

    def typical(self, group: int) -> str:
        """A group's middle level, or else its commonest."""
        if self.is_ordered and self.present[group]:
            return self.levels[int(self.medians[group])]
        return self[group].mode or "–"


def summarise(table: Table, codes: np.ndarray, k: int) -> dict[str, Numbers | Levels]:
    """Summarise every number, date and category. `codes` are clusters from 0 to k - 1, or -1 for noise."""
    roles = {name: column.role for name, column in table.columns.items() if name != table.weighted_by}
    words = {name for name, dtype in table.frame.schema.items() if dtype == pl.Enum}
    quantities = [name for name, role in roles.items() if role.is_quantity and name not in words]
    numbers = {}
    for name, own in _by_group(_describe, table, quantities, codes, k).items():
        sums = None if table.weighted_by is None else own[:2]
        numbers[name] = Numbers(name, roles[name], own[2:].T, table.columns[name].is_duration, sums=sums)
    return {
        name: numbers[name] if name in numbers else count_levels(table, name, codes, k)
        for name, role in roles.items()
        if role.is_usable
    }


def count_levels(table: Table, name: str, codes: np.ndarray, k: int) -> Levels:
    """Cross one column with the clusters, leaving out its missing values."""
    return list_levels(table.columns[name], cross(table, name, codes), k)


def cross(table: Table, name: str, codes: np.ndarray) -> pl.DataFrame:
    """The number of rows, `len`, for each `group` and `level` that occur together, and any `SUMS` of weights."""
    pairs, sums = pl.DataFrame({"group": codes, "level": table.words(name)}), []
    if table.weighted_by is not None:
        weights = pl.col("weight").sort()  # so that neither threads nor the rows' order change a sum
        pairs = pairs.with_columns(weight=table.weights)
        sums = [weights.sum(), weights.pow(2).sum().alias("square")]
    return pairs.drop_nulls().group_by("group", "level").agg(pl.len().cast(pl.Int64), *sums)


def list_levels(column: Column, cells: pl.DataFrame, k: int) -> Levels:
    """A column's summary from the `cells` of `cross`."""
    size = "weight" if "weight" in cells.columns else "len"
    cells = cells.sort("group", "level")
    totals = (
        cells.group_by("level").agg(pl.col({"len", size}).sum()).sort(size, "level", descending=[True, False])
    )
    if column.role is not Role.ORDINAL and (totals["len"] == 1).sum() > MOST_LONE_LEVELS:
        totals = totals.filter(pl.col("len") > 1)
    if totals.height > MAX_LEVELS:
        commonest_first = cells.filter(pl.col("group") >= 0).sort(size, "level", descending=[True, False])
        modes = commonest_first.unique("group", keep="first")["level"].to_list()
        totals = totals.filter((pl.int_range(pl.len()) < MAX_LEVELS) | pl.col("level").is_in(modes))
    levels = totals["level"].to_list()
    if column.role is Role.ORDINAL and set(levels) <= set(column.levels):
        levels.sort(key=column.levels.index)

    position = cells["level"].replace_strict(levels, range(len(levels)), default=-1, return_dtype=pl.Int64)

    def crossed(name: str) -> np.ndarray:
        values = cells[name].to_numpy()
        table = np.zeros((k + 1, len(levels) + 1), values.dtype)  # noise and unlisted levels land last
        np.add.at(table, (cells["group"].to_numpy(), position.to_numpy()), values)
        table[WHOLE] = table.sum(axis=0)
        return table

    sums = None if size == "len" else np.array([crossed(name).sum(axis=1) for name in SUMS])
    return Levels(
        column.name, column.role, levels, crossed(size)[:, :-1], crossed("len").sum(axis=1), sums=sums
    )


def moments_by_group(table: Table, names: list[str], codes: np.ndarray, k: int) -> dict[str, np.ndarray]:
    """Each column's moments, for noise and then for each cluster."""

    def of_groups(groups: list[_Group]) -> np.ndarray:
        found = (moments(X, np.fmin.reduce(X, axis=1, initial=np.inf), weights) for X, weights in groups[:-1])
        return np.stack(list(found), axis=2)

    return _by_group(of_groups, table, names, codes, k, n_jobs=1)


def _by_group(
    function: Callable[[list[_Group]], np.ndarray],
    table: Table,
    names: list[str],
    codes: np.ndarray,
    k: int,
    n_jobs: int | None = None,
) -> dict[str, np.ndarray]:
    """Each column's part, along the second axis, of what `function` makes of noise, the clusters and all rows.

    It gets a few columns at a time, so that the table is never copied.
    """
    order = np.argsort(codes.astype(np.min_scalar_type(-k - 1)), kind="stable")
    edges = np.cumsum(np.bincount(codes + 1, minlength=k + 1))[:-1]
    weights = None if (given := table.weights) is None else given[order]

    def of_some(start: int, stop: int) -> np.ndarray:
        block = np.empty((stop - start, len(order)))
        for row, name in zip(block, names[start:stop], strict=True):
            table.numbers(name).take(order, out=row, mode="clip")
        counted = None if weights is None else weights * ~np.isnan(block)
        spans = [*map(slice, [0, *edges], [*edges, None]), slice(None)]
        return function([(block[:, at], None if counted is None else counted[:, at]) for at in spans])

    at_once = max(1, _CELLS_AT_ONCE // len(order))
    found = map_ranges(of_some, len(names), at_once, n_jobs, say("profiles.progress"))
    return dict(zip(names, (column for some in found for column in some.swapaxes(0, 1)), strict=True))


def _describe(groups: list[_Group]) -> np.ndarray:
    """The `sums` and then the `values` of `Numbers`, by column, for each cluster and for all rows."""
    found, quantiles = [], []
    for block, weights in groups[1:]:
        if not block.size:  # a sample may miss a cluster
            block, weights = np.full((len(block), 1), np.nan), None
        if weights is None:
            block.sort(axis=1)
            quantiles.append(_interpolated(block).T)
        else:
            order = block.argsort(axis=1)
            block, weights = (np.take_along_axis(one, order, axis=1) for one in (block, weights))
            quantiles.append(_by_weight(block, weights).T)
        found.append(moments(block, quantiles[-1][2], weights))
    return np.concatenate([summed_up(np.stack(found, axis=2)), np.stack(quantiles, axis=2)])


@np.errstate(all="ignore")
def _interpolated(block: np.ndarray) -> np.ndarray:
    """The quantiles of each row of a sorted block, which has NaN last."""
    last = np.maximum(block.shape[1] - np.count_nonzero(np.isnan(block), axis=1) - 1, 0)[:, None]
    position = last * _QUANTILES
    below = position.astype(np.intp)
    low, high = (np.take_along_axis(block, at, axis=1) for at in (below, np.minimum(below + 1, last)))
    return low + (high - low) * (position - below)


def _by_weight(block: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The same with weights: a quantile is the least value that has that share of them at or below it."""
    running = weights.cumsum(axis=1)[:, None]
    positions = np.argmax(running >= _QUANTILES[:, None] * running[..., -1:] * (1 - 1e-12), axis=2)
    return np.where(running[..., -1] > 0, np.take_along_axis(block, positions, axis=1), np.nan)
