"""Each cluster's size, means, spreads and level counts over all rows, merged from those of the parts."""

from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np
import polars as pl

from covey.analysis.distributed.labelling import Labelling, Reader
from covey.explain.known import KnownComparison, compare_levels
from covey.explain.moments import merge, summed_up
from covey.explain.summaries import SUMS, Levels, Numbers, cross, list_levels, moments_by_group
from covey.tables.files.parts import Part, PlacedDoubt, doubts, gather
from covey.tables.table import Column
from covey.text import Message

_COMPARED_ROWS = 2_000_000


@dataclass(frozen=True)
class Tally:
    """Statistics for noise and then for each cluster.

    `sizes` has two rows, the count and the weight. Without weights, each row weighs 1.
    `moments[column]` is laid out as `explain.moments` has it, and `cells[column]` as `summaries.cross` does.
    """

    sizes: np.ndarray
    n_outliers: int
    n_empty: int
    missing: dict[str, int]
    moments: dict[str, np.ndarray]
    cells: dict[str, pl.DataFrame]
    doubts: list[PlacedDoubt]

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.sizes + other.sizes,
            self.n_outliers + other.n_outliers,
            self.n_empty + other.n_empty,
            {name: count + other.missing[name] for name, count in self.missing.items()},
            {name: merge(own, other.moments[name]) for name, own in self.moments.items()},
            {
                name: pl.concat([own, other.cells[name]]).group_by("group", "level").sum()
                for name, own in self.cells.items()
            },
            self.doubts + other.doubts,
        )

    def renumbered(self, order: np.ndarray) -> "Tally":
        """With cluster ``order[c]`` as cluster c."""
        groups, number = np.r_[0, order + 1], pl.col("group").replace(order.tolist(), list(range(len(order))))
        return replace(
            self,
            sizes=self.sizes[:, groups],
            moments={name: own[:, groups] for name, own in self.moments.items()},
            cells={name: own.with_columns(number) for name, own in self.cells.items()},
        )

    def summary(self, column: Column, of_sample: Numbers | Levels) -> Numbers | Levels:
        """A column's summary over all rows. Only the quantiles stay as they are in the sample."""
        if isinstance(of_sample, Levels):
            return list_levels(column, self.cells[column.name], self.k)
        groups = self.moments[column.name]
        found = summed_up(np.column_stack([groups[:, 1:], reduce(merge, groups.T)]))
        sums = None if of_sample.sums is None else found[:2]
        return replace(of_sample, values=np.column_stack([*found[2:], of_sample.quantiles]), sums=sums)

    def compare(self, column: Column) -> KnownComparison:
        """The clusters against known groups. For the indices, a huge cross-table is scaled down."""
        cells = self.cells[column.name].drop(SUMS, strict=False).sort("group", "level")
        running = cells["len"].cum_sum().to_numpy()
        copies = np.diff(np.rint(running * min(1, _COMPARED_ROWS / running[-1])), prepend=0).astype(np.intp)
        known, codes = (
            np.repeat(side.to_numpy().astype(np.intp), copies)
            for side in (cells["level"].rank("dense"), cells["group"])
        )
        return compare_levels(list_levels(column, cells, self.k), list(range(self.k)), known, codes)

    @property
    def k(self) -> int:
        return self.sizes.shape[1] - 1


def tally_rows(labelling: Labelling, numbers: list[str], categories: list[str]) -> Tally:
    """Label every row, and count and sum these columns by cluster, in one pass."""
    tasks = labelling.map(partial(_tally, numbers, categories))
    return reduce(Tally.__add__, filter(None, gather(tasks, Message("progress.profiling"))))


def _tally(numbers: list[str], categories: list[str], reader: Reader, part: Part) -> Tally | None:
    if not part.frame.height:
        return None
    table = reader.read(part)
    found = reader.label(table)
    k = len(reader.model.order)
    return Tally(
        np.array([np.bincount(found.labels + 1, minlength=k + 1), table.sizes(found.labels, k)]),
        int(found.outliers.sum()),
        int(reader.model.preparation.is_empty(table).sum()),
        {name: column.missing for name, column in table.columns.items()},
        moments_by_group(table, numbers, found.labels, k),
        {name: cross(table, name, found.labels) for name in categories},
        doubts(part, table),
    )
