"""Carry the chosen candidate from the sample to all rows (step 8)."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from covey.analysis.dataset import Dataset
from covey.analysis.methods.fit import Fit
from covey.analysis.model import Labelled, Model, renumber
from covey.analysis.model.predictors import ByExemplar, Predictor
from covey.analysis.option_checks import MOST_CLUSTERS
from covey.analysis.sample import Sample
from covey.analysis.search import Partition, Search, Trial, measure
from covey.analysis.source import Clusters, Source
from covey.cluster.exemplars import Exemplars
from covey.distances.neighbours import nearest_neighbours
from covey.text import Decision, InputError, Message, say

_FIRST_EXEMPLARS, _MOST_EXEMPLARS = 20_000, 50_000


@dataclass(frozen=True, eq=False)
class Solution:
    """The `clusters` among all the rows that a `search` led to. They rest on a fit to `fitted` rows, or to all."""

    source: Source
    dataset: Dataset
    search: Search
    partition: Partition  # the chosen candidate, or the same method on a larger sample
    fitted: int | None
    clusters: Clusters
    again: Callable[
        [np.ndarray], np.ndarray
    ]  # its labels if it were made from some rows of the `tested` sample
    names: dict[int, str] = field(
        default_factory=dict
    )  # that came with the clusters, or from an earlier result
    notes: tuple[Decision, ...] = ()  # on each edit
    is_edited: bool = False  # whether its clusters are others than the search chose
    moved: dict[int, int] = field(default_factory=dict)  # where those went whose numbers a merge has used up
    reproduced: "Reproduction | None" = None  # if the user brought the clusters

    @property
    def k(self) -> int:
        return len(self.clusters.model.order)

    @property
    def labels(self) -> np.ndarray:
        """Those of the source's table."""
        return self.clusters.held.labels

    @property
    def shares(self) -> np.ndarray:
        return self.clusters.sizes[1, 1:] / self.clusters.sizes[1].sum()

    @property
    def tested(self) -> Sample:
        """The sample that is resampled."""
        return self.search.chosen.partition.sample


class Reproduction(NamedTuple):
    """How well a `kind` of model reproduces the clusters of a `column`.

    When each of some `rows` was held out, it was put with the table's row at the same place in `put_with`. Rows,
    unlike labels, mean the same after an edit.
    """

    column: str
    kind: Message
    rows: np.ndarray
    put_with: np.ndarray

    def share(self, labels: np.ndarray) -> float:
        return float(np.mean(labels[self.rows] == labels[self.put_with]))

    def chance(self, labels: np.ndarray) -> float:
        """The share of always naming the largest cluster."""
        return float(np.bincount(labels[self.rows] + 1).max() / len(self.rows))

    def note(self, labels: np.ndarray) -> Decision:
        figures = {"share": self.share(labels), "chance": self.chance(labels), "rows": len(self.rows)}
        return Decision("edit.given", column=self.column, kind=self.kind, **figures)


def solve(source: Source, dataset: Dataset, search: Search) -> Solution:
    """Fit the chosen candidate to as many rows as its method can take, and then label and count all of them."""
    partition, sample = _fit_sample(dataset, search.chosen.partition), search.sample
    fits, k = list(_predictors(source, dataset, partition)), len(np.unique(partition.fit.labels))
    while fits:
        predictor, fitted = fits.pop()
        model, held = label_table(dataset, partition, predictor)
        # More rows can make a cluster dissolve into the others, and then the fit before is the one that was chosen.
        if np.count_nonzero(dataset.table.sizes(held.labels)[1:]) >= k:
            break
    if not partition.method.takes_k:  # such a method counts neighbours, and saw another density in the sample
        trial = Trial(search.chosen.variant, partition, measure(sample, held.labels[sample.rows]))
        search = Search(sample, search.variants, (trial,))
    clusters = source.clusters(dataset, model, held)
    return Solution(source, dataset, search, partition, fitted, clusters, search.chosen.partition.again)


def _leaves_out_rows(dataset: Dataset, sample: Sample) -> bool:
    """Whether the table has usable rows, or weights, that a fit to the sample knows nothing of."""
    return dataset.usable.sum() > sample.n or dataset.table.weighted_by is not None


def _fit_sample(dataset: Dataset, partition: Partition) -> Partition:
    """The last fit to a sample: the candidate's, or one to more rows if its method cannot go on to all."""
    method, asked, sample, fit = partition.method, partition.asked, partition.sample, partition.fit
    may_grow = method.grows and not method.refit and (fit.predictor or dataset.options.method != "auto")
    if may_grow and _leaves_out_rows(dataset, sample):
        is_narrow = sample.space.coordinates is not None and sample.space.metric.width <= 4
        # Copies of a row are its weight to a mean or a linkage, but would fill its list of neighbours.
        sample = dataset.draw(method.most_rows[not is_narrow], repeats=not method.is_free_form)
        fit = method.fit(sample, asked)
    if (k := fit.labels.max() + 1) == 0:
        raise InputError(say("refusal.all_noise", method=method.title))
    if k > MOST_CLUSTERS:
        raise InputError(say("refusal.too_many_clusters", method=method.title, k=k))
    return Partition(method, asked, sample, fit)


def _predictors(
    source: Source, dataset: Dataset, partition: Partition
) -> Iterator[tuple[Predictor, int | None]]:
    """What labels rows, fitted to ever more of them, and how many those are. None is all."""
    method, sample, fit = partition.method, partition.sample, partition.fit
    is_whole, is_part = source.n_rows == dataset.table.n_rows, _leaves_out_rows(dataset, sample)
    predictor = fit.predictor or exemplars(sample, fit)
    yield predictor, None if is_whole and not is_part else sample.n
    if method.refit and is_part:
        predictor = method.refit(predictor, sample, dataset.all_rows)
        yield predictor, None if is_whole else int(dataset.usable.sum())
    if method.refit and not is_whole:
        yield method.refit(predictor, sample, partial(source.all_rows, dataset)), None


def label_table(dataset: Dataset, partition: Partition, predictor: Predictor) -> tuple[Model, Labelled]:
    """The model of the clusters that win rows in the table, and its results there."""
    removes, k = dataset.sets_aside and dataset.options.outliers == "remove", predictor.k
    screen, unnamed = dataset.outliers.screen, ("",) * k
    model = Model(
        partition.method.name, dataset.preparation, screen, removes, predictor, tuple(range(k)), unnamed
    )
    model = replace(model, ranges=dataset.ranges).with_extents(dataset.table.take(dataset.sample.rows))
    held = model.label(dataset.table)
    if dataset.sets_aside and (stricter := dataset.outliers.screen_given(held.labels)) is not screen:
        model = replace(model, screen=stricter)
        held = model.label(dataset.table)
    if partition.fit.predictor is None:  # a bounded set of exemplars may miss a few rows
        rows = partition.sample.rows
        held.labels[rows] = np.where(held.outliers[rows] & removes, -1, partition.fit.labels)
    order = tuple(np.flatnonzero(np.bincount(held.labels + 1)[1:]).tolist())
    held = renumber(held, order, k)._replace(outliers=held.outliers & dataset.sets_aside)
    return replace(model, order=order, names=unnamed[: len(order)]), held


def exemplars(sample: Sample, fit: Fit) -> ByExemplar:
    """Fitted rows that give the rest their labels: all, or some and the rows that it would get wrong."""
    projection = sample.projection if sample.metric is None else None
    kept = np.sort(np.unique(sample.rows, return_index=True)[1])  # a row that was drawn by weight may repeat
    if len(kept) > _FIRST_EXEMPLARS:
        rng = np.random.default_rng(sample.seed)
        kept = np.union1d(
            rng.choice(sample.n, _FIRST_EXEMPLARS, replace=False), np.unique(fit.labels, return_index=True)[1]
        )
        while (room := _MOST_EXEMPLARS - len(kept)) > 0:  # Hart's condensing, a batch at a time
            nearest = nearest_neighbours(sample.space.take(kept), 1, sample.space)[1][:, 0]
            wrong = np.setdiff1d(np.flatnonzero(fit.labels[kept[nearest]] != fit.labels), kept)
            if len(wrong) <= sample.n // 1000:
                break
            kept = np.union1d(kept, rng.permutation(wrong)[: min(room, _FIRST_EXEMPLARS // 2)])
    return ByExemplar.of(Exemplars(sample.space.take(kept), fit.labels[kept]), projection)
