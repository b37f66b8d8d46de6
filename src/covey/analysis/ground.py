"""From a table to the rows that methods are tried on (steps 1 to 4)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from covey.analysis.job import Job
from covey.analysis.methods import METHODS
from covey.analysis.model import CHUNK_ROWS
from covey.analysis.options import Options
from covey.cluster.base import too_few_distinct
from covey.cluster.kmeans import kmeans
from covey.engine.decision import Decision
from covey.engine.threads import map_ranges
from covey.prepare.outliers import find_outliers
from covey.prepare.preparation import Preparation, fit_preparation
from covey.prepare.prepared import Prepared
from covey.tables.names import find_column, split_names
from covey.tables.read import load_table
from covey.tables.table import Table

_SAMPLE_ROWS, _SAMPLE_ROWS_IF_NARROW = 4000, 10_000  # neighbours are cheap to find in up to three columns
_NEED_ZERO = ("binary", "canberra", "cosine")  # metrics for which zero means something, so nothing is centred


@dataclass
class Ground:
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

    def without(self, names: Sequence[str]) -> "Ground":
        """The same ground, with some columns left out."""
        return replace(self, preparation=self.preparation.without(names)) if names else self

    @property
    def metric(self) -> str | None:
        """The distance for methods that take one. None is Euclidean distance through the lens."""
        method = METHODS.get(self.options.method)
        if self.options.metric != "auto":
            return self.options.metric
        if method is None:
            return None
        mixed = self.layout.codes.size and method.takes_metric
        return "gower" if mixed and self.options.method not in ("ward", "centroid", "median") else "euclidean"

    @cached_property
    def sample(self) -> Job:
        narrow = self.layout.matrix.shape[1] <= 3
        size = _SAMPLE_ROWS_IF_NARROW if narrow or self.metric == "precomputed" else _SAMPLE_ROWS
        rows, needed = self.draw(max(size, 10 * max(self.options.ks or [0]))), min(self.options.ks or [2])
        job = self.job(rows)
        if len(distinct_rows(job.matrix, needed)) >= needed:
            return job
        distinct = distinct_rows(self.values(lambda prepared: prepared.matrix), needed)  # rare rows are needed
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

    def job(self, rows: np.ndarray) -> Job:
        """These rows, with the user's settings."""
        options, params = self.options, dict(self.options.params or {})
        prepared = self.preparation.transform(self.table.take(rows))
        known = None
        if options.known is not None:
            words = self.table.words(find_column(options.known, self.table.columns))[rows]
            known = words.rank("dense").cast(pl.Int64).fill_null(0).to_numpy() - 1
        metric_params = {"p": params.pop("p")} if "p" in params else {}
        if self.metric in ("vdm", "minkovdm"):
            k = len(distinct_rows(prepared.matrix, max(options.ks or [3])))
            metric_params["labels"] = (
                kmeans(prepared.matrix, k, options.seed).labels if known is None else known
            )
        stretch = options.scale == "auto" and options.weights is None
        return Job(
            self.table, rows, prepared, options.seed, stretch, self.metric, known, params, metric_params
        )


def lay_ground(table: Table, options: Options) -> Ground:
    """Choose and scale the columns, in the way that the metric needs."""
    scale, columns = options.scale, split_names(options.columns, table.columns)
    exclude = split_names(options.exclude, table.columns)
    decisions = list(table.decisions)
    if options.metric in ("binary", "precomputed"):
        table = load_table(table, types=_roles_for(options.metric, table) | dict(options.types or {}))
    if options.metric == "precomputed":
        scale = "none"
    elif scale == "auto" and options.metric in _NEED_ZERO:
        scale = "max"
    preparation, made = fit_preparation(
        table, columns=columns, exclude=exclude, weights=options.weights, scale=scale, known=options.known
    )
    ground = Ground(table, options, preparation, decisions + made)
    if options.metric == "binary" and "nominal" in ground.layout.roles:
        raise ValueError("The binary metric needs columns of present and absent. For categories, use gower.")
    return ground


def _roles_for(metric: str, table: Table) -> dict[str, str]:
    """A distance matrix is all numbers, and the binary metric takes two values as absent and present."""
    if metric == "precomputed":
        return {name: "numeric" for name, dtype in table.frame.schema.items() if dtype.is_numeric()}
    return {
        name: "asymmetric"
        for name, column in table.columns.items()
        if column.role == "nominal" and table.frame[name].drop_nulls().n_unique() == 2
    }


def distinct_rows(matrix: np.ndarray, most: int) -> np.ndarray:
    """The positions of the first rows that differ from all before them, up to `most`."""
    first: dict[bytes, int] = {}
    for at, row in enumerate(matrix):
        first.setdefault((row + 0.0).tobytes(), at)
        if len(first) == most:
            break
    return np.array(list(first.values()))
