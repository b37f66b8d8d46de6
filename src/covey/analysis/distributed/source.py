"""All the rows of a partitioned table: a sample in memory, and passes over the parts for the rest."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import dask
import numpy as np

from covey.analysis.dataset import Dataset
from covey.analysis.distributed.labelling import Labelling, Reader
from covey.analysis.distributed.sample import SampledTable, draw_sample
from covey.analysis.distributed.tally import tally_rows
from covey.analysis.model import Labelled, Model
from covey.analysis.options import Options
from covey.analysis.result import Distributed, with_typical_rows
from covey.analysis.sample import Pick
from covey.analysis.source import Clusters, Counts, Source, by_falling_size, read_for_metric
from covey.engine.distributed import DaskRows
from covey.engine.rows import Rows
from covey.explain.profiles import describe
from covey.explain.summaries import Numbers, summarise
from covey.prepare.outliers import Screen
from covey.prepare.preparation import Preparation
from covey.tables.parts import Part, Parts, merge_doubts
from covey.tables.table import Role
from covey.text import say


@dataclass(frozen=True, eq=False)
class PartitionedSource(Source):
    """Parquet files or a Dask collection."""

    table: SampledTable
    parts: Parts

    def all_rows(self, dataset: Dataset, pick: Pick) -> Rows:
        preparation, like = dataset.preparation, pick(dataset.layout)[:0]
        screen = dataset.outliers.screen if dataset.sets_aside else None
        task = partial(_picked, preparation, screen, dataset.options.reading, pick, like)
        tasks = self.parts.map(task, preparation.columns)
        with dask.config.set({"optimization.fuse.active": False}):  # or each would read every part
            return DaskRows(self.parts.stack(tasks, 0, like), self.parts.stack(tasks, 1, np.empty(0)))

    def clusters(self, dataset: Dataset, model: Model, held: Labelled) -> Clusters:
        """Sizes, means and shares are counted in one pass. The rest of a profile comes from the sample."""
        table, options, k = self.table, dataset.options, len(model.order)
        kinds = summarise(table.take(np.arange(1)), np.zeros(1, np.intp), 1)
        numbers = [name for name, summary in kinds.items() if isinstance(summary, Numbers)]
        categories = [
            name for name in table.columns if name in kinds.keys() - numbers or name == options.known
        ]
        tally = tally_rows(self._labelling(dataset, model, *numbers, *categories), numbers, categories)
        model, held, order = by_falling_size(model, held, tally.sizes[1:])
        tally = tally.renumbered(order)
        summaries = {
            name: tally.summary(table.columns[name], of_sample)
            for name, of_sample in summarise(table, held.labels, k).items()
        }
        used = dataset.used
        profiles = describe(table, held.labels, np.arange(k), tally.sizes, summaries, used, options.seed)
        model = replace(model, names=tuple(profiles.names))
        labelling = self._labelling(dataset, model)
        doubts = merge_doubts(tally.doubts, [one for one in dataset.decisions if one.is_doubt])
        return Clusters(
            model,
            labelling.lazy(),
            held,
            with_typical_rows(profiles, table.positions.__getitem__),
            Counts(self.n_rows, tally.n_outliers, tally.n_empty, tally.missing, doubts),
            None if options.known is None else tally.compare(table.columns[options.known]),
            Distributed(labelling, table.positions, held),
        )

    def _labelling(self, dataset: Dataset, model: Model, *more: str) -> Labelling:
        columns = {column.name: column for column in model.preparation.columns}
        columns |= {name: self.table.columns[name] for name in more if name not in columns}
        reader = Reader(model, tuple(columns.values()), dataset.sets_aside, dataset.options.reading)
        return Labelling(self.parts, reader)


def open_parts(data: Any, options: Options) -> PartitionedSource:
    """Draw the sample, and read it."""
    if options.metric == "precomputed":
        raise ValueError(say("refusal.distances_in_parts"))
    parts = Parts(data)
    frame, positions = draw_sample(parts, options.seed)
    types = dict.fromkeys(parts.ids, Role.ID) | dict(options.types or {})
    table = replace(read_for_metric(frame, replace(options, types=types)), name=parts.name)
    return PartitionedSource(
        SampledTable(**vars(table), positions=positions), parts.path, sum(parts.sizes), parts
    )


def _picked(
    preparation: Preparation,
    screen: Screen | None,
    reading: dict[str, Any],
    pick: Pick,
    like: np.ndarray,
    part: Part,
) -> tuple[np.ndarray, np.ndarray]:
    """A part's values and weights."""
    if not part.frame.height:
        return like, np.empty(0)
    table = part.read(preparation.columns, reading)
    prepared = preparation.transform(table)
    return pick(prepared), 1.0 - (preparation.is_empty(table) | (screen.flag(prepared) if screen else False))
