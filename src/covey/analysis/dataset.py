"""From a table to the rows that methods are tried on (steps 1 to 4)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from covey.analysis.methods import METHODS
from covey.analysis.model import CHUNK_ROWS
from covey.analysis.model.predictors import measured
from covey.analysis.options import Options
from covey.analysis.sample import Sample
from covey.cluster.base import first_distinct, too_few_distinct
from covey.cluster.kmeans import kmeans
from covey.distances.space import Space
from covey.engine.decision import Decision
from covey.engine.threads import map_ranges
from covey.explain.summaries import MAX_LEVELS
from covey.prepare.outliers import find_outliers
from covey.prepare.preparation import Preparation, fit_preparation
from covey.prepare.prepared import Prepared
from covey.tables.names import split_names
from covey.tables.read import load_table
from covey.tables.sheet import quoted
from covey.tables.table import Table

_SAMPLE_ROWS, _SAMPLE_ROWS_IF_NARROW = 4000, 10_000  # neighbours are cheap to find in up to three columns
NEED_ZERO = ("binary", "canberra", "cosine")  # metrics for which zero means something, so nothing is centred
_NEED_MEANS = ("ward", "centroid", "median")
_BY_GOWER = ("kmedoids", "pam", "fasterpam", "clara", "average", "complete", "weighted")


@dataclass
class Dataset:
    """A prepared table, its extreme rows, and the seeded sample of the others on which choices are made."""

    table: Table
    options: Options
    preparation: Preparation
    decisions: list[Decision]

    def __post_init__(self) -> None:
        prepared = self.preparation.transform(self.table)
        self.layout = prepared.take(np.arange(1))  # one row shows the columns. All would double the memory.
        extreme, self.outlier_decision, self.screen = find_outliers(prepared)
        self.sets_aside = self.options.outliers != "keep" and self.options.metric != "precomputed"
        self.outliers = extreme & self.sets_aside

    def without(self, names: Sequence[str]) -> "Dataset":
        """The same dataset, with some columns left out."""
        return replace(self, preparation=self.preparation.without(names)) if names else self

    @property
    def metric(self) -> str | None:
        """The distance for methods that take one. None is Euclidean distance through the lens."""
        method = METHODS.get(self.options.method)
        if self.options.metric != "auto":
            return self.options.metric
        if method is None:
            return None
        if not (self.layout.codes.size and method.takes_metric) or self.options.method in _NEED_MEANS:
            return "euclidean"
        # Gower leaves a gap between any two levels, and a method that follows gaps would only find those.
        return "gower" if self.options.method in _BY_GOWER or len(self.layout.names) == 1 else None

    @cached_property
    def sample(self) -> Sample:
        narrow = self.layout.matrix.shape[1] <= 3
        size = _SAMPLE_ROWS_IF_NARROW if narrow or self.metric == "precomputed" else _SAMPLE_ROWS
        rows, needed = self.draw(max(size, 10 * max(self.options.ks or [0]))), min(self.options.ks or [2])
        job = self.job(rows)
        if len(first_distinct(job.matrix, needed)) >= needed:
            return job
        distinct = first_distinct(self.values(lambda prepared: prepared.matrix), needed)  # brings rare rows
        if len(distinct) < needed:
            raise too_few_distinct(needed, len(distinct), self.table.n_rows)
        return self.job(np.union1d(rows, distinct))

    def values(self, pick: Callable[[Prepared], np.ndarray]) -> np.ndarray:
        """What `pick` takes from the prepared rows, for all rows, without a second copy of them."""
        values = np.empty((self.table.n_rows, pick(self.layout).shape[1]))

        def fill(start: int, stop: int) -> None:
            chunk = replace(self.table, frame=self.table.frame[start:stop])
            values[start:stop] = pick(self.preparation.transform(chunk))

        map_ranges(fill, self.table.n_rows, CHUNK_ROWS, label="Preparing rows")
        return values

    def draw(self, most: int) -> np.ndarray:
        """The positions of the rows that are not extreme, or of a seeded sample of `most` of them."""
        rows = np.flatnonzero(~self.outliers)
        if len(rows) <= most:
            return rows
        return np.sort(np.random.default_rng(self.options.seed).choice(rows, most, replace=False))

    def job(self, rows: np.ndarray) -> Sample:
        """These rows, with the user's settings."""
        options, params = self.options, dict(self.options.params or {})
        prepared = self.preparation.transform(self.table.take(rows))
        known = None
        if options.known is not None:
            words = self.table.words(options.known)[rows]
            known = words.rank("dense").cast(pl.Int64).fill_null(0).to_numpy() - 1
        metric_params = {"p": params.pop("p")} if "p" in params else {}
        if self.metric in ("vdm", "minkovdm"):
            k = len(first_distinct(prepared.matrix, max(options.ks or [3])))
            metric_params["labels"] = (
                kmeans(prepared.matrix, k, options.seed).labels if known is None else known
            )
        stretch = options.scale == "auto" and options.weights is None
        return Sample(
            self.table, rows, prepared, options.seed, stretch, self.metric, known, params, metric_params
        )


def prepare_dataset(table: Table, options: Options) -> Dataset:
    """Choose and scale the columns, in the way that the metric needs."""
    if options.metric == "precomputed" and table.frame.width == 1:
        table = load_table(_square(table))
    scale, columns = options.scale, split_names(options.columns, table.columns)
    exclude = split_names(options.exclude, table.columns)
    decisions = list(table.decisions)
    if options.known is not None:
        _check_known(table, options.known)
    if options.metric in ("binary", "precomputed"):
        table = load_table(table, types=_roles_for(options.metric, table) | dict(options.types or {}))
    if options.metric == "precomputed":
        scale = "none"
    elif scale == "auto" and options.metric in NEED_ZERO:
        scale = "max"
    preparation, made = fit_preparation(
        table, columns=columns, exclude=exclude, weights=options.weights, scale=scale, known=options.known
    )
    dataset = Dataset(table, options, preparation, decisions + made)
    if options.metric == "binary" and (
        "nominal" in dataset.layout.roles or measured(dataset.sample.prepared, "binary").all()
    ):
        raise ValueError("The binary metric needs columns of present and absent, such as 1 and 0. Try gower.")
    if options.metric == "precomputed" and (width := dataset.layout.matrix.shape[1]) != table.n_rows:
        raise ValueError(
            f"A table of distances has a column of numbers for each row, but this one has {width:,} for "
            f"{table.n_rows:,} rows. Pass a square table, or choose another metric."
        )
    return dataset


def _check_known(table: Table, name: str) -> None:
    """Ids, free text and measurements are no groups, and the cross-table would list their values."""
    words = table.words(name).drop_nulls()
    if words.is_empty():
        raise ValueError(f"Column {quoted(name)} is empty, so there are no known groups to compare with.")
    distinct = words.n_unique()
    if distinct > len(words) / 2 and (table.columns[name].role in ("id", "text") or distinct > MAX_LEVELS):
        raise ValueError(
            f"Column {quoted(name)} has {distinct:,} different values in {len(words):,} rows, "
            "so it holds no groups. Name a column of classes with --known."
        )


def _square(condensed: Table) -> np.ndarray:
    """The matrix of the distances in a table's one column, which are in the order of `covey.pdist`."""
    distances = condensed.frame.to_series().cast(pl.Float64, strict=False).to_numpy()
    return Space(distances, "precomputed").matrix()


def _roles_for(metric: str, table: Table) -> dict[str, str]:
    """A distance matrix is all numbers, and the binary metric takes two values as absent and present."""
    if metric == "precomputed":
        return {name: "numeric" for name, dtype in table.frame.schema.items() if dtype.is_numeric()}
    return {
        name: "asymmetric"
        for name, column in table.columns.items()
        if column.role == "nominal" and table.frame[name].drop_nulls().n_unique() == 2
    }
