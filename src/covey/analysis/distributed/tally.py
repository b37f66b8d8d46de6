"""Each cluster's size, means, spreads and level counts over all rows, merged from those of the parts."""

from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np
import polars as pl

from covey.analysis.distributed.labelling import Labelling, Reader
from covey.explain.known import KnownComparison, compare_levels
from covey.explain.summaries import SUMS, Levels, Numbers, cross, list_levels, or_one
from covey.tables.files.parts import Part, PlacedDoubt, doubts, gather
from covey.tables.table import Column
from covey.text import Message

_COMPARED_ROWS = 2_000_000


@dataclass(frozen=True)
class Tally:
    """Statistics for noise and then for each cluster.

    `sizes` has two rows, the count and the weight. `moments[column]` has five: the weight, the mean, the sum of
    squares about it, the count, and the sum of the weights' squares. Without weights, each row weighs 1.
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
            sizes=self.sizes[:, groups],
            moments={name: own[:, groups] for name, own in self.moments.items()},
            cells={name: own.with_columns(number) for name, own in self.cells.items()},
        )

    def summary(self, column: Column, of_sample: Numbers | Levels) -> Numbers | Levels:
        """A column's summary over all rows. Only the quantiles stay as they are in the sample."""
        if isinstance(of_sample, Levels):
            return list_levels(column, self.cells[column.name], self.k)
        groups = self.moments[column.name]
        mass, mean, squares, count, of_weights = np.column_stack([groups[:, 1:], reduce(_pool, groups.T)])
        free = mass - of_weights / or_one(mass)
        exact = np.where(mass > 0, [mean, np.sqrt(squares / or_one(free)) * (count > 1)], np.nan)
        sums = None if of_sample.sums is None else np.array([mass, of_weights])
        return replace(of_sample, values=np.column_stack([count, *exact, of_sample.quantiles]), sums=sums)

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
    groups = found.labels + 1
    sizes = np.bincount(groups, minlength=len(reader.model.order) + 1)
    return Tally(
        np.array([sizes, table.sizes(found.labels, len(sizes) - 1)]),
        int(found.outliers.sum()),
        int(reader.model.preparation.is_empty(table).sum()),
        {name: column.missing for name, column in table.columns.items()},
        {name: _moments(table.numbers(name), groups, sizes, table.weights) for name in numbers},
        {name: cross(table, name, found.labels) for name in categories},
        doubts(part, table),
    )


def _moments(
    values: np.ndarray, groups: np.ndarray, counts: np.ndarray, weights: np.ndarray | None
) -> np.ndarray:
    if (missing := np.isnan(values)).any():
        values, groups = values[~missing], groups[~missing]
        weights = None if weights is None else weights[~missing]
        counts = np.bincount(groups, minlength=len(counts))

    def total(terms: np.ndarray) -> np.ndarray:
        return np.bincount(groups, terms if weights is None else terms * weights, len(counts))

    mass, of_weights = (counts, counts) if weights is None else (total(np.ones(len(weights))), total(weights))
    origin = values[0] if len(values) else 0.0  # so that a large offset costs no digits
    values = values - origin
    means = total(values) / or_one(mass)
    values -= means[groups]
    with np.errstate(over="ignore"):
        return np.array([mass, (means + origin) * (mass > 0), total(values**2), counts, of_weights])


def _pool(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The moments of two sets of rows together (Chan, Golub and LeVeque, 1979)."""
    count, step = a[0] + b[0], b[1] - a[1]
    share = b[0] / or_one(count)
    return np.array([count, a[1] + step * share, a[2] + b[2] + step * share * a[0] * step, *(a[3:] + b[3:])])
