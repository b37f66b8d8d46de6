"""Exact statistics of every column in every cluster, in the original units.

Each array has one entry a cluster and then one for the whole table, noise included, at position `WHOLE`.
Nothing here names a row, so the rest of a profile may be worked out on a sample.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from covey.cluster.rules.features import MOST_LONE_LEVELS
from covey.engine.threads import map_ranges
from covey.tables.table import Column, Role, Table
from covey.text import say, wording

WHOLE = -1
MAX_LEVELS = 30
_QUANTILES = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
_CELLS_AT_ONCE = 500_000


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
class Numbers:
    """A numeric or date column: one row of `values` a group, laid out as `NumberSummary`."""

    name: str
    role: Role
    values: np.ndarray
    is_duration: bool = False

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
class Levels:
    """A category: `counts[group, level]` of the `present[group]` values.

    Ordered words keep their order, and other levels fall in frequency. Of very many levels only the
    commonest and each cluster's mode are listed. If several occur only once they are not listed either:
    those tend to be names or remarks.
    """

    name: str
    role: Role
    levels: list[str]
    counts: np.ndarray
    present: np.ndarray

    def __getitem__(self, group: int) -> LevelSummary:
        present, counts = int(self.present[group]), self.counts[group].tolist()
        shares = {level: count / present for level, count in zip(self.levels, counts, strict=True) if count}
        return LevelSummary(present, max(shares, key=shares.__getitem__, default=None), shares)

    @property
    def shares(self) -> np.ndarray:
        return self.counts / np.maximum(self.present, 1)[:, None]

    def typical(self, group: int) -> str:
        """A group's commonest level."""
        return self[group].mode or "–"


def summarise(table: Table, codes: np.ndarray, k: int) -> dict[str, Numbers | Levels]:
    """Summarise every number, date and category. `codes` are clusters from 0 to k - 1, or -1 for noise."""
    roles = {name: column.role for name, column in table.columns.items()}
    words = {name for name, dtype in table.frame.schema.items() if dtype == pl.Enum}
    quantities = [name for name, role in roles.items() if role.is_quantity and name not in words]
    numbers = dict(zip(quantities, _describe_columns(table, quantities, codes, k), strict=True))
    return {
        name: Numbers(name, role, numbers[name], table.columns[name].is_duration)
        if name in numbers
        else count_levels(table, name, codes, k)
        for name, role in roles.items()
        if role.is_usable
    }


def count_levels(table: Table, name: str, codes: np.ndarray, k: int) -> Levels:
    """Cross one column with the clusters, leaving out its missing values."""
    return list_levels(table.columns[name], cross(table, name, codes), k)


def cross(table: Table, name: str, codes: np.ndarray) -> pl.DataFrame:
    """The number of rows, `len`, for each `group` and `level` that occur together."""
    pairs = pl.DataFrame({"group": codes, "level": table.words(name)}).drop_nulls()
    return pairs.group_by("group", "level").len().cast({"len": pl.Int64})


def list_levels(column: Column, cells: pl.DataFrame, k: int) -> Levels:
    """A column's summary from the `cells` of `cross`."""
    totals = cells.group_by("level").agg(pl.col("len").sum()).sort("len", "level", descending=[True, False])
    if column.role is not Role.ORDINAL and (totals["len"] == 1).sum() > MOST_LONE_LEVELS:
        totals = totals.filter(pl.col("len") > 1)
    if totals.height > MAX_LEVELS:
        commonest_first = cells.filter(pl.col("group") >= 0).sort("len", "level", descending=[True, False])
        modes = commonest_first.unique("group", keep="first")["level"].to_list()
        totals = totals.filter((pl.int_range(pl.len()) < MAX_LEVELS) | pl.col("level").is_in(modes))
    levels = totals["level"].to_list()
    if column.role is Role.ORDINAL and set(levels) <= set(column.levels):
        levels.sort(key=column.levels.index)

    position = cells["level"].replace_strict(levels, range(len(levels)), default=-1, return_dtype=pl.Int64)
    counts = np.zeros((k + 1, len(levels) + 1), dtype=np.int64)  # noise and unlisted levels land last
    np.add.at(counts, (cells["group"].to_numpy(), position.to_numpy()), cells["len"].to_numpy())
    counts[WHOLE] = counts.sum(axis=0)
    return Levels(column.name, column.role, levels, counts[:, :-1], counts.sum(axis=1))


def _describe_columns(table: Table, names: list[str], codes: np.ndarray, k: int) -> list[np.ndarray]:
    """A few columns at a time, so that the table is never copied."""
    order = np.argsort(codes.astype(np.min_scalar_type(-k - 1)), kind="stable")
    edges = np.cumsum(np.bincount(codes + 1, minlength=k + 1))

    def describe_some(start: int, stop: int) -> np.ndarray:
        block = np.empty((stop - start, len(order)))
        for row, name in zip(block, names[start:stop], strict=True):
            table.numbers(name).take(order, out=row, mode="clip")
        groups = [block[:, edges[cluster] : edges[cluster + 1]] for cluster in range(k)]
        return np.stack([_describe(group) for group in (*groups, block)], axis=1)

    at_once = max(1, _CELLS_AT_ONCE // len(order))
    blocks = map_ranges(describe_some, len(names), at_once, label=say("profiles.progress"))
    return [column for block in blocks for column in block]


def _describe(block: np.ndarray) -> np.ndarray:
    """A `NumberSummary` of each row of `block`, which is sorted in place and so has NaN last."""
    block.sort(axis=1)
    missing = np.isnan(block)
    present = block.shape[1] - np.count_nonzero(missing, axis=1)
    last = np.maximum(present - 1, 0)[:, None]
    position = last * _QUANTILES
    below = position.astype(np.intp)
    low, high = (np.take_along_axis(block, at, axis=1) for at in (below, np.minimum(below + 1, last)))
    with np.errstate(all="ignore"):
        quantiles = low + (high - low) * (position - below)
        deviations = block - quantiles[:, 2:3]  # from the median, so that a large offset costs no digits
        deviations[missing] = 0
        shift = deviations.sum(axis=1) / present
        squares = np.einsum("ij,ij->i", deviations, deviations) - present * shift**2
        sd = np.sqrt(np.maximum(squares, 0) / np.maximum(present - 1, 1))
    return np.column_stack([present, quantiles[:, 2] + shift, sd, quantiles])
