"""All the rows of a table, as the pipeline needs them. These are in memory, and `distributed` has them on Dask."""

from collections.abc import Container
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from covey.analysis.dataset import Dataset
from covey.analysis.model import Labelled, Model, renumber
from covey.analysis.sample import View
from covey.engine.rows import Rows
from covey.explain.known import KnownComparison, compare_known
from covey.explain.profiles import Profiles, describe
from covey.explain.summaries import summarise
from covey.prepare.logs import Recipe
from covey.tables.table import Table
from covey.tables.weights import WeightTotals
from covey.text import Decision

if TYPE_CHECKING:
    from covey.analysis.distributed.labelling import Labelling
    from covey.analysis.distributed.tally import Tally


class Counts(NamedTuple):
    """What the decisions say of all the rows."""

    rows: int
    outliers: int
    empty: int
    missing: dict[str, int]
    doubts: list[Decision]

    @classmethod
    def of_table(cls, dataset: Dataset, outliers: np.ndarray) -> "Counts":
        missing = {name: column.missing for name, column in dataset.table.columns.items()}
        doubts = [decision for decision in dataset.decisions if decision.is_doubt]
        return cls(dataset.table.n_rows, int(outliers.sum()), int(dataset.empty.sum()), missing, doubts)


class Distributed(NamedTuple):
    """Of an input too large to hold: how to label all its rows, their tally, and where the sample's are."""

    labelling: "Labelling"
    tally: "Tally"
    positions: np.ndarray


@dataclass(frozen=True, eq=False)
class Clusters:
    """A model's clusters among all the rows."""

    model: Model
    found: Labelled  # for all the rows
    held: Labelled  # for those in the source's table
    sizes: np.ndarray  # the number of rows of noise and of each cluster, and below that their weights
    counts: Counts
    known: KnownComparison | None
    distributed: Distributed | None = None


@dataclass(frozen=True, eq=False)
class Source:
    """`n_rows` rows from `path`. `table` holds them all, or else a fair sample."""

    table: Table
    path: str | None
    n_rows: int
    log: Recipe | None = field(default=None, kw_only=True)  # if the rows sum up a log

    @cached_property
    def weight_totals(self) -> WeightTotals | None:
        """Those of all the rows, if they have weights."""
        return None if self.table.weights is None else WeightTotals.of(self.table.weights)

    def all_rows(self, dataset: Dataset, view: View) -> Rows:
        """What `view` takes from every prepared row, with its weight, which is 0 if it is extreme."""
        return dataset.all_rows(view)

    def clusters(self, dataset: Dataset, model: Model, held: Labelled, by_size: bool = True) -> Clusters:
        """Label and count all the rows, given the model's results for those in `table`."""
        table, known, k = self.table, dataset.options.known, len(model.order)
        if by_size:
            model, held, _ = by_falling_size(model, held, table.sizes(held.labels)[1:])
        sizes = np.array([np.bincount(held.labels + 1, minlength=k + 1), table.sizes(held.labels, k)])
        counts = Counts.of_table(dataset, held.outliers)
        comparison = None if known is None else compare_known(table, held.labels, known)
        return Clusters(model, held, held, sizes, counts, comparison)

    def profiles(self, dataset: Dataset, clusters: Clusters, only: Container[str] | None = None) -> Profiles:
        """Describe and name the clusters. A brief form has `only` some columns, and learns no rules."""
        table, labels, k = self.table, clusters.held.labels, len(clusters.model.order)
        names = (name for name in table.columns if name != dataset.options.labels)
        columns = {name: table.columns[name] for name in names if only is None or name in only}
        summaries = summarise(replace(table, columns=columns), labels, k)
        if parts := clusters.distributed:
            summaries = {name: parts.tally.summary(columns[name], own) for name, own in summaries.items()}
        about = dataset.used, dataset.options.seed, clusters.model.rules, only is None
        profiles = describe(table, labels, np.arange(k), clusters.sizes, summaries, *about)
        return profiles.with_typical_rows(parts.positions.__getitem__) if parts else profiles


def by_falling_size(model: Model, held: Labelled, sizes: np.ndarray) -> tuple[Model, Labelled, np.ndarray]:
    """The model and its results with the largest cluster first, and each cluster's number until now."""
    order = np.argsort(-sizes, kind="stable")
    renumbered = replace(model, order=tuple(model.order[at] for at in order))
    return renumbered, renumber(held, tuple(order), len(order)), order
