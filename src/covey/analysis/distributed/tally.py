"""Each cluster's size, means, spreads and level counts over all rows, merged from those of the parts."""

from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np
import polars as pl

from covey.analysis.distributed.labelling import Labelling, Reader
from covey.explain.known import KnownComparison, compare_levels
from covey.explain.summaries import Levels, Numbers, cross, list_levels
from covey.tables.parts import Part, PlacedDoubt, doubts, gather
from covey.tables.table import Column
from covey.text import Message

_COMPARED_ROWS = 2_000_000


@dataclass(frozen=True)
class Tally:
    """Statistics for noise and then for each cluster.

    `moments[column]` has three rows: the count, the mean and the sum of squares about it.
    `cells[column]` is laid out as `summaries.cross` has it.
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
            {name: _pool(own, other.moments[name]) for name, own in self.moments.items()},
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
            sizes=self.sizes[groups],
            moments={name: own[:, groups] for name, own in self.moments.items()},
            cells={name: own.with_columns(number) for name, own in self.cells.items()},
        )

    def summary(self, column: Column, of_sample: Numbers | Levels) -> Numbers | Levels:
        """A column's summary over all rows. Only the quantiles stay as they are in the sample."""
        if isinstance(of_sample, Levels):
            return self._levels(column)
        groups = self.moments[column.name]
        count, mean, squares = np.column_stack([groups[:, 1:], reduce(_pool, groups.T)])
        exact = np.where(count > 0, [mean, np.sqrt(squares / np.maximum(count - 1, 1))], np.nan)
        return replace(of_sample, values=np.column_stack([count, *exact, of_sample.quantiles]))

    def compare(self, column: Column) -> KnownComparison:
        """The clusters against known groups. For the indices, a huge cross-table is scaled down."""
        cells = self.cells[column.name].sort("group", "level")
        running = cells["len"].cum_sum().to_numpy()
        copies = np.diff(np.rint(running * min(1, _COMPARED_ROWS / running[-1])), prepend=0).astype(np.intp)
        known, codes = (
            np.repeat(side.to_numpy().astype(np.intp), copies)
            for side in (cells["level"].rank("dense"), cells["group"])
        )
        return compare_levels(self._levels(column), list(range(len(self.sizes) - 1)), known, codes)

    def _levels(self, column: Column) -> Levels:
        return list_levels(column, self.cells[column.name], len(self.sizes) - 1)


def tally_rows(labelling: Labelling, numbers: list[str], categories: list[str]) -> Tally:
    """Label every row, and count and sum these columns by cluster, in one pass."""
    tasks = labelling.map(partial(_tally, numbers, categories))
    return reduce(Tally.__add__, filter(None, gather(tasks, Message("progress.profiling"))))


def _tally(numbers: list[str], categories: list[str], reader: Reader, part: Part) -> Tally | None:
    if not part.frame.height:
        return None
    table = reader.read(part)
    found = reader.label(table)
    groups = found.labels + 1
    sizes = np.bincount(groups, minlength=len(reader.model.order) + 1)
    return Tally(
        sizes,
        int(found.outliers.sum()),
        int(reader.model.preparation.is_empty(table).sum()),
        {name: column.missing for name, column in table.columns.items()},
        {name: _moments(table.numbers(name), groups, sizes) for name in numbers},
        {name: cross(table, name, found.labels) for name in categories},
        doubts(part, table),
    )


def _moments(values: np.ndarray, groups: np.ndarray, counts: np.ndarray) -> np.ndarray:
    if (missing := np.isnan(values)).any():
        values, groups = values[~missing], groups[~missing]
        counts = np.bincount(groups, minlength=len(counts))
    origin = values[0] if len(values) else 0.0  # so that a large offset costs no digits
    values = values - origin
    means = np.bincount(groups, values, len(counts)) / np.maximum(counts, 1)
    values -= means[groups]
    with np.errstate(over="ignore"):
        return np.array(
            [counts, (means + origin) * (counts > 0), np.bincount(groups, values**2, len(counts))]
        )


def _pool(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The moments of two sets of rows together (Chan, Golub and LeVeque, 1979)."""
    count, step = a[0] + b[0], b[1] - a[1]
    share = b[0] / np.maximum(count, 1)
    return np.array([count, a[1] + step * share, a[2] + b[2] + step * share * a[0] * step])
