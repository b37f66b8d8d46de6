"""All the rows of a partitioned table: a sample in memory, and passes over the parts for the rest."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import dask
import numpy as np

from covey.analysis.dataset import Dataset
from covey.analysis.distributed.labelling import Labelling, Reader
from covey.analysis.distributed.sample import SampledTable, draw_sample
from covey.analysis.distributed.tally import tally_rows
from covey.analysis.model import Labelled, Model
from covey.analysis.options import Options
from covey.analysis.sample import View
from covey.analysis.source import Clusters, Counts, Distributed, Source, by_falling_size
from covey.engine.distributed import DaskRows
from covey.engine.rows import Rows
from covey.explain.summaries import Numbers, summarise
from covey.prepare.outliers import Screen
from covey.prepare.preparation import Preparation
from covey.tables.files.parts import Part, Parts, gather, merge_doubts
from covey.tables.names import find_column
from covey.tables.table import Column, Role, Table
from covey.tables.weights import WeightTotals
from covey.text import InputError, Message, say

HowToRead = tuple[tuple[Column, ...], dict[str, Any]]  # the arguments of `Part.read`


@dataclass(frozen=True, eq=False)
class PartitionedSource(Source):
    """Parquet files or a Dask collection."""

    table: SampledTable
    parts: Parts
    weight_totals: WeightTotals | None = None

    def all_rows(self, dataset: Dataset, view: View) -> Rows:
        preparation, like = dataset.preparation, view(dataset.layout)[:0]
        screen = dataset.outliers.screen if dataset.sets_aside else None
        reader = self._how_to_read(dataset, preparation.columns)
        unit = 1 if self.table.weights is None else self.table.weights.mean()
        tasks = self.parts.map(partial(_viewed, preparation, screen, reader, unit, view, like), reader[0])
        with dask.config.set({"optimization.fuse.active": False}):  # or each would read every part
            return DaskRows(self.parts.stack(tasks, 0, like), self.parts.stack(tasks, 1, np.empty(0)))

    def clusters(self, dataset: Dataset, model: Model, held: Labelled, by_size: bool = True) -> Clusters:
        """Sizes, means and shares are counted in one pass. The rest of a profile comes from the sample."""
        table, options = self.table, dataset.options
        given = () if options.labels is None else (table.columns[options.labels],)
        kinds = summarise(table.take(np.arange(1)), np.zeros(1, np.intp), 1)
        numbers = [name for name, summary in kinds.items() if isinstance(summary, Numbers)]
        categories = [
            name for name in table.columns if name in kinds.keys() - numbers or name == options.known
        ]
        columns = {column.name: column for column in (*model.preparation.columns, *given)}
        columns |= {name: table.columns[name] for name in (*numbers, *categories) if name not in columns}
        wanted, reading = self._how_to_read(dataset, tuple(columns.values()))
        reader = Reader(model, wanted, dataset.sets_aside, reading)
        tally = tally_rows(Labelling(self.parts, reader), numbers, categories)
        if by_size:
            model, held, order = by_falling_size(model, held, tally.sizes[1, 1:])
            tally = tally.renumbered(order)
        reader = Reader(model, (*model.preparation.columns, *given), reader.flags, options.reading)
        labelling = Labelling(self.parts, reader)
        doubts = merge_doubts(tally.doubts, dataset.decisions)
        return Clusters(
            model,
            labelling.lazy(),
            held,
            tally.sizes,
            Counts(self.n_rows, tally.n_outliers, tally.n_empty, tally.missing, doubts),
            None if options.known is None else tally.compare(table.columns[options.known]),
            Distributed(labelling, tally, table.positions),
        )

    def _how_to_read(self, dataset: Dataset, columns: tuple[Column, ...]) -> HowToRead:
        """How to read these columns of a part, and its weights."""
        if (name := self.table.weighted_by) is None:
            return columns, dataset.options.reading
        return (*columns, self.table.columns[name]), dataset.options.reading | {"row_weights": name}


def open_parts(data: Any, options: Options, load: Callable[[Any, Options], Table]) -> PartitionedSource:
    """Draw the sample, and `load` it."""
    if options.metric == "precomputed":
        raise InputError(say("refusal.distances_in_parts"))
    if options.transpose:
        raise InputError(say("unreadable.transpose_parts"))
    parts = Parts(data)
    totals = None
    if options.row_weights is not None:  # first, so that a bad weight is named by its place in a part
        options = replace(options, row_weights=find_column(options.row_weights, parts.schema))
        totals = _weight_totals(parts, options.row_weights, options.reading)
    frame, positions = draw_sample(parts, options.seed)
    types = dict.fromkeys(parts.ids, Role.ID) | dict(options.types or {})
    table = replace(load(frame, replace(options, types=types)), name=parts.name)
    return PartitionedSource(
        SampledTable(**vars(table), positions=positions), parts.path, sum(parts.sizes), parts, totals
    )


def _weight_totals(parts: Parts, name: str, reading: dict[str, Any]) -> WeightTotals | None:
    like, reading = [Column(name, Role.NUMERIC)], reading | {"row_weights": name}
    tasks = parts.map(
        lambda part: part.frame.height and WeightTotals.of(part.read(like, reading).numbers(name)), like
    )
    found = list(filter(None, gather(tasks, Message("progress.checking"))))
    return reduce(WeightTotals.merged, found) if found else None


def _viewed(
    preparation: Preparation,
    screen: Screen | None,
    reader: HowToRead,
    unit: float,
    view: View,
    like: np.ndarray,
    part: Part,
) -> tuple[np.ndarray, np.ndarray]:
    """A part's values and weights."""
    if not part.frame.height:
        return like, np.empty(0)
    table = part.read(*reader)
    prepared = preparation.transform(table)
    usable = 1.0 - (preparation.is_empty(table) | (screen.flag(table, prepared) if screen else False))
    return view(prepared), usable if table.weights is None else usable * table.weights / unit
