"""The prepared table, its extreme rows and its samples (steps 2 to 4)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import polars as pl

from covey.analysis.methods import METHODS
from covey.analysis.model import CHUNK_ROWS
from covey.analysis.model.predictors import measured
from covey.analysis.model.ranges import Ranges
from covey.analysis.options import Options
from covey.analysis.ratings import battery
from covey.analysis.sample import Sample, View
from covey.cluster.base import count_distinct, first_distinct, too_few_distinct
from covey.cluster.kmeans import kmeans
from covey.distances.metric import OF_PRESENCE
from covey.engine.jit import frozen
from covey.engine.rows import LocalRows, Rows
from covey.engine.threads import map_ranges
from covey.prepare.outliers import Outliers, find_outliers
from covey.prepare.preparation import Preparation, fit_preparation
from covey.prepare.prepared import Prepared
from covey.prepare.relevance import noise_columns
from covey.selection.constants import (
    FEW_CELLS,
    FEWEST_DRAWS,
    FEWEST_ROWS,
    MOST_ROWS,
    SAMPLE_ROWS,
    VISIBLE_DIMENSIONS,
)
from covey.selection.twins import chance_copies
from covey.tables.schema.apply import WITHIN
from covey.tables.table import Role, Table
from covey.tables.weights import with_repeats, without_repeats
from covey.text import Decision, InputError, Message, remedy, say

NEED_ZERO = (*OF_PRESENCE, "braycurtis", "canberra", "cosine")  # zero means something, so nothing is centred
UNSCALED = ("haversine", "jensenshannon")  # the columns share a unit, which scaling would undo
LEARNED = ("vdm", "minkovdm")  # from known groups, or else from those of a first k-means


@dataclass(frozen=True, eq=False)
class Dataset:
    """A table, how its columns are prepared, and the `decisions` that led there."""

    table: Table
    options: Options
    preparation: Preparation
    decisions: list[Decision]
    kind_of_sample: ClassVar[type[Sample]] = Sample

    @cached_property
    def layout(self) -> Prepared:
        """One row, which shows the columns. Keeping all would double the memory."""
        return self.preparation.transform(replace(self.table, frame=self.table.frame[:1]))

    @cached_property
    def empty(self) -> np.ndarray:
        """Which rows have no value in any used column. They take no part."""
        return self.preparation.is_empty(self.table)

    @cached_property
    def ranges(self) -> Ranges:
        return Ranges.of(self.table, self.preparation)

    @cached_property
    def _screened(self) -> tuple[Outliers, np.ndarray]:
        """The extreme rows, and a key for each row: a mixture of its values, which tells it from every other."""
        prepared = self.preparation.transform(self.table)
        mixture = np.random.default_rng(0).uniform(1, 2, prepared.matrix.shape[1])
        outliers = find_outliers(prepared, self.empty).with_straight_liners(self.table, self.battery)
        return outliers, np.einsum("ij,j->i", prepared.matrix, mixture)

    @property
    def outliers(self) -> Outliers:
        return self._screened[0]

    @property
    def sets_aside(self) -> bool:
        """Whether extreme rows are flagged, and kept out of the fit."""
        return self.options.outliers != "keep"

    @cached_property
    def usable(self) -> np.ndarray:
        """Which rows a method may be fitted to."""
        return ~(self.outliers.mask & self.sets_aside | self.empty)

    @cached_property
    def weights(self) -> np.ndarray:
        """How much each row counts in a fit: 1 on average, and 0 if it is not usable."""
        given = self.table.weights
        if given is None:
            return self.usable.astype(float)
        if not given[self.usable].any():  # extreme among the rows, but all that there is by weight
            raise InputError(say("refusal.only_extreme", column=self.table.weighted_by))
        return self.usable * given / given.mean()

    @property
    def metric(self) -> str | None:
        """The distance for methods that take one. None is Euclidean distance in the sample's projection."""
        method = METHODS.get(self.options.method)
        if self.options.metric != "auto":
            return self.options.metric
        if method is None:
            return None
        if not self.layout.codes.size:
            return "euclidean"
        return method.mixed_metric or ("gower" if len(self.layout.names) == 1 else None)

    @property
    def used(self) -> list[str]:
        """The columns that are clustered on, in the table's order, with the quantities first."""
        roles = {column.name: column.role for column in self.preparation.columns}
        return sorted(
            (name for name in self.table.columns if name in roles), key=lambda name: roles[name].is_category
        )

    @property
    def answers(self) -> list[str]:
        """The used columns as they were before `within` set them against each other."""
        columns = (self.table.columns[name] for name in self.used)
        return [one.sources[0].name if one.rule in WITHIN else one.name for one in columns]

    @cached_property
    def battery(self) -> list[str]:
        return battery(self.table, self.answers)

    @cached_property
    def _drawn(self) -> Sample:
        n, width = self.usable.sum(), self.layout.matrix.shape[1]
        is_cheap = width <= VISIBLE_DIMENSIONS or (n <= MOST_ROWS and n * width <= FEW_CELLS)
        return self.draw(max(MOST_ROWS if is_cheap else SAMPLE_ROWS, 10 * max(self.options.ks or [2])))

    def serves(self, ks: Sequence[int] | None) -> bool:
        """Whether the sample is the one that would be drawn if the user had asked for these numbers of clusters."""
        most = max(*(self.options.ks or [2]), *(ks or [2]))
        is_ample = 10 * most <= SAMPLE_ROWS and count_distinct(self.sample.matrix, 2 * most + 1) > 2 * most
        return ks == self.options.ks or (is_ample and self.metric not in LEARNED)

    @property
    def is_sampled(self) -> bool:
        """Whether chance had a say in which of the usable rows the choices are made on."""
        return bool(self._drawn.n < np.count_nonzero(self.weights))

    @property
    def copies(self) -> int:
        """How many of the drawn rows were left out of the sample, because they repeat beyond chance."""
        return max(self._drawn.n - self.sample.n, 0)

    @cached_property
    def sample(self) -> Sample:
        """The seeded sample of usable rows on which choices are made."""
        sample, needed = self.thinned(self._drawn), min(self.options.ks or [2])
        if len(first_distinct(sample.matrix, needed)) >= needed:
            return sample
        filled = np.flatnonzero(~self.empty)
        values = self._values(lambda prepared: prepared.matrix)[filled]
        distinct = filled[first_distinct(values, needed)]  # the sample missed some rare rows
        if len(distinct) < needed:
            raise too_few_distinct(needed, len(distinct), self.table.n_rows)
        return self.take(np.r_[sample.rows, np.setdiff1d(distinct, sample.rows)])

    def thinned(self, sample: Sample) -> Sample:
        """Without the copies of rows that repeat beyond chance."""
        if self.options.repeats == "keep":
            return sample
        kept = chance_copies(sample.matrix, sample.sources)
        return sample if len(kept) == sample.n else self.take(sample.rows[kept])

    def draw(self, most: int, repeats: bool = False, among: Any = True) -> Sample:
        """The usable rows, or a seeded sample of `most` of them, in a random order that their own has no say in.

        Rows with weights are drawn in proportion, so that no method or test needs to know of weights. With
        `repeats` the proportions are true, and without them the rows are worth no more than the table's.
        A mask may say which rows to draw from `among`.
        """
        rows, rng = np.flatnonzero(self.weights * among), np.random.default_rng(self.options.seed)
        if self.table.weighted_by is None:
            return self.take(self._in_order(rows, most, rng))
        rows = rows[np.lexsort((self.weights[rows], self._screened[1][rows]))]
        weights, fewest = self.weights[rows], max(FEWEST_ROWS, 2 * max(self.options.ks or [0]))
        if repeats:
            drawn = with_repeats(weights, min(most, max(len(rows), FEWEST_DRAWS)), rng.random())
        else:
            drawn = without_repeats(weights, fewest, most, rng.random())
        return self.take(rng.permutation(rows[drawn]))

    def _in_order(self, rows: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
        rows = rows[np.argsort(self._screened[1][rows])]
        if len(rows) > most:  # even steps along the keys vary less from seed to seed than free draws do
            rows = rows[((np.arange(most) + rng.random()) * len(rows) / most).astype(np.intp)]
        return np.random.default_rng(0).permutation(rows)

    def covering(self, rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Some `rows`, and a few more of each cluster that they nearly miss. `labels` are those of the table."""
        counts = np.bincount(labels[rows] + 1, minlength=labels.max() + 2)[1:]
        others = np.flatnonzero((np.append(counts, FEWEST_ROWS) < FEWEST_ROWS)[labels])
        others = np.setdiff1d(others, rows)
        others = others[np.lexsort((self._screened[1][others], labels[others]))]
        place = np.arange(len(others)) - labels[others].searchsorted(labels[others])
        return np.r_[rows, others[place < FEWEST_ROWS]]

    def all_rows(self, view: View) -> Rows:
        """What `view` takes from every row, with its weight."""
        return LocalRows(frozen(self._values(view)), frozen(self.weights))

    def without_noise(self) -> list["Dataset"]:
        """The dataset without its columns of noise and, if that differs, without only the categories among them."""
        options = self.options
        if not (options.method == options.metric == "auto" and options.columns is options.weights is None):
            return [self]
        found = set(noise_columns(self.sample.prepared, np.random.default_rng(0)))
        found -= set(self.outliers.telling)  # the sample may miss a small group
        noise = [name for name in self.used if name in found and "use" not in self.table.columns[name].fixed]
        categories = [name for name in noise if self.table.columns[name].role.is_category]
        return [self._without(names) for names in ([noise] if noise == categories else [noise, categories])]

    def _without(self, names: list[str]) -> "Dataset":
        if not names:
            return self
        anyway = remedy("remedy.cluster", weights=dict.fromkeys(names, 1))
        decisions = [
            *self.decisions,
            Decision("changed.noise", "--columns", names=names).about(names, anyway),
        ]
        return replace(
            self, preparation=self.preparation.without(names).with_donors(self.table), decisions=decisions
        )

    def _values(self, view: View) -> np.ndarray:
        """What `view` takes from every row, without a second copy of them."""
        values = np.empty((self.table.n_rows, view(self.layout).shape[1]))

        def fill(start: int, stop: int) -> None:
            chunk = replace(self.table, frame=self.table.frame[start:stop])
            values[start:stop] = view(self.preparation.transform(chunk))

        map_ranges(fill, self.table.n_rows, CHUNK_ROWS, label=Message("progress.preparing"))
        return values

    def take(self, rows: np.ndarray) -> Sample:
        """These rows, ready for the user's method and metric."""
        options, params = self.options, dict(self.options.params or {})
        prepared = self.preparation.transform(self.table.take(rows))
        known = None
        if options.known is not None:
            words = self.table.words(options.known)[rows]
            known = words.rank("dense").cast(pl.Int64).fill_null(0).to_numpy() - 1
        metric_params = {"p": params.pop("p")} if "p" in params else {}
        if self.metric in LEARNED:
            k = len(first_distinct(prepared.matrix, max(options.ks or [3])))
            groups = kmeans(prepared.matrix, k, options.seed).labels if known is None else known
            metric_params["labels"] = groups
        is_named = options.method != "auto"
        return self.kind_of_sample(
            self.table,
            rows,
            self.preparation,
            prepared,
            seed=options.seed if is_named else 0,
            resampling_seed=options.seed,
            rescale=options.scale == "auto" and options.weights is None,
            metric=self.metric,
            known=known,
            params=params,
            metric_params=metric_params,
            thorough=is_named,
        )


def prepare_dataset(table: Table, options: Options) -> Dataset:
    """Scale the chosen columns in the way that the metric needs."""
    scale, metric = options.scale, options.metric
    if metric == "haversine" or (scale == "auto" and metric in UNSCALED):
        scale = "none"
    elif scale == "auto" and metric in NEED_ZERO:
        scale = "max"
    preparation, decisions = fit_preparation(table, scale, pools=options.rare_levels == "pool")
    preparation = preparation.in_standard_order(table)
    dataset = Dataset(table, options, preparation, [*table.decisions, *decisions])
    if metric in OF_PRESENCE and (
        Role.NOMINAL in dataset.layout.roles or measured(dataset.sample.prepared, metric).all()
    ):
        raise InputError(say("refusal.not_binary", metric=metric))
    if metric == "haversine" and not (
        dataset.layout.n_numeric == len(dataset.layout.names) == 2
        and (np.abs(measured(preparation.transform(table), metric)) <= [np.pi / 2, 2 * np.pi]).all()
    ):
        raise InputError(say("refusal.not_places"))
    return dataset
