"""A table of distances. Its columns stand for its rows, so they are not scaled, screened, reordered or simulated."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl

from covey.analysis.dataset import Dataset
from covey.analysis.options import Options
from covey.analysis.sample import Sample, shared
from covey.distances.space import Space
from covey.prepare.preparation import fit_preparation
from covey.selection.constants import MOST_ROWS
from covey.selection.derived import Derived
from covey.selection.twins import TwinTest
from covey.tables.files.reshaped import as_square
from covey.tables.read import load_table
from covey.tables.table import Role, Table
from covey.text import InputError, say


class DistanceSample(Sample):
    """Some rows, with their distances to all."""

    derived, twins = Derived(set(), []), TwinTest(0.0, np.empty(0))
    measurements = property(lambda self: list(range(self.prepared.n_numeric)))

    @property
    @shared
    def space(self) -> Space:
        if self.within is not None:
            return self.within[0].space.take(self.within[1])
        if np.array_equal(self.rows, np.arange(self.table.n_rows)):
            return Space(self.matrix, "precomputed")
        return Space(self.preparation.transform(self.table).matrix, "precomputed").take(self.rows)

    def unrestricted(self) -> Sample:
        return replace(super().unrestricted(), metric=self.metric)


class Distances(Dataset):
    """A square table, with no row set aside as extreme or as a copy."""

    kind_of_sample, sets_aside = DistanceSample, False

    @classmethod
    def of(cls, table: Table, options: Options) -> "Distances":
        preparation, decisions = fit_preparation(table, "none")
        dataset = cls(table, options, preparation, [*table.decisions, *decisions])
        if (width := dataset.layout.matrix.shape[1]) != table.n_rows:
            raise InputError(say("refusal.not_square", columns=width, rows=table.n_rows))
        return dataset

    @cached_property
    def _drawn(self) -> Sample:
        return self.draw(MOST_ROWS)

    def _in_order(self, rows: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
        return np.sort(rng.permutation(rows)[:most])

    def thinned(self, sample: Sample) -> Sample:
        return sample


def as_distances(table: Table) -> Table:
    """A square table of numbers, from that, from one of its triangles, or from a column as `covey.pdist` gives it."""
    if (table := as_square(table)).frame.width == 1:
        distances = table.frame.to_series().cast(pl.Float64, strict=False).to_numpy()
        table = load_table(Space(distances, "precomputed").matrix(), missing=())
    numbers = (
        one for one in table.columns.values() if table.frame[one.name].dtype.is_numeric() and not one.is_asked
    )
    return table.with_columns(replace(column, role=Role.NUMERIC, levels=()) for column in numbers)
