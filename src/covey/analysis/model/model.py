"""What labels next month's rows: the preparation to replay, and the fitted state of the method."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from covey.analysis.model.drift import Baseline, Census, Drift
from covey.analysis.model.extents import Extents
from covey.analysis.model.predictors import ByRule, Predictor
from covey.analysis.model.ranges import FEWEST_ROWS, Ranges
from covey.cluster.rules.rule import Rule
from covey.engine.checks import malformed
from covey.engine.threads import map_ranges
from covey.prepare.logs import Recipe, summarise_new_log
from covey.prepare.outliers import Screen
from covey.prepare.preparation import Preparation
from covey.tables.files.parquet import is_partitioned
from covey.tables.read import load_table, warn_of_notices
from covey.tables.table import Column, Table
from covey.text import InputError, Message, in_own_language, say
from covey.text.wording import language_of

if TYPE_CHECKING:
    from covey.tables.files.parts import Parts

CHUNK_ROWS = 16_384
_CHECKED_PARTS = 4


class Labelled(NamedTuple):
    """For each row: its cluster, how sure that is, whether it is unlike the rest, and any memberships."""

    labels: np.ndarray
    confidence: np.ndarray
    outliers: np.ndarray
    memberships: np.ndarray | None


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A fitted analysis without its table. `covey.load` reads one from ``model.covey``.

    Cluster c is the predictor's cluster ``order[c]``, and is called ``names[c]``. The `ranges` and
    `extents` of the rows that it saw tell it how far to trust itself on others, and the `baseline` how
    they have drifted. A model of a `log` first sums up a new one, and labels its customers.
    """

    method: str
    preparation: Preparation
    screen: Screen
    removes_outliers: bool
    predictor: Predictor
    order: tuple[int, ...]
    names: tuple[str, ...]
    ranges: Ranges | None = None
    extents: Extents | None = None
    baseline: Baseline | None = None
    language: str | None = None
    log: Recipe | None = None
    transposed: bool = False  # and so are new tables, unless the caller says otherwise
    automatic: tuple[int, ...] = ()  # the clusters whose names covey made

    def __post_init__(self) -> None:
        preparation, k, baseline = self.preparation, self.predictor.k, self.baseline
        sources = {one.name for column in preparation.columns for one in (column, *column.sources)}
        if not len(self.order) == len(self.names) == len({at for at in self.order if 0 <= at < k}):
            raise malformed("order")
        n_screened = len(self.screen.centre)
        if n_screened not in (0, len(preparation.scaling.centre)) or not sources >= set(self.screen.battery):
            raise malformed("outlier_screen")
        if self.extents and self.extents.means.shape != (k, preparation.donors.shape[1]):
            raise malformed("extents")
        if baseline and (
            baseline.sizes.shape != (len(self.order) + 1,)
            or [one.column for one in baseline.histograms] != [one.name for one in preparation.columns]
        ):
            raise malformed("baseline")
        if self.ranges:
            self.ranges.check(self.preparation)
        self.predictor.check(self.preparation)

    @property
    def lang(self) -> str:
        """The language of its analysis. Where the file does not say, that of its columns."""
        return self.language or language_of([column.name for column in self.preparation.columns])

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        """How to read new rows."""
        columns = tuple(self.preparation.columns)
        sizes = np.nan_to_num(np.fmax(-self.ranges.low, self.ranges.high)) if self.ranges else []
        sized = (replace(column, size=float(size)) for column, size in zip(columns, sizes, strict=False))
        return (*sized, *columns[len(sizes) :])

    @property
    def rules(self) -> list[Rule]:
        """Each cluster's rule, if rules formed the clusters."""
        by = self.predictor
        return [by.rules.rules[at] for at in self.order] if isinstance(by, ByRule) else []

    def __repr__(self) -> str:
        n_columns = len(self.preparation.columns)
        return f"<covey model: {len(self.order)} clusters by {self.method}, from {n_columns} columns>"

    @in_own_language
    def predict(self, table: Any, force: bool = False, **reading: Any) -> np.ndarray:
        """The cluster of each row. Columns are matched by name, and `reading` takes `read_table`'s options.

        A row without any value gets -1. A table of 20 rows or more is refused, unless by `force`, if a column
        is empty or mostly far from what the model saw. For a Dask collection, and for Parquet in many files or
        beyond memory, the result is a lazy Dask array.

        A model that was fitted with `by` takes a log, and `as_of`. It gives a label for each row of `read`, which
        has the customers in the order of their ids.
        """
        if is_partitioned(table) and not self.log:
            from covey.tables.files.parts import Parts

            parts, columns = Parts(table), self.columns
            labels = parts.apply(lambda part: self.label(part).labels, np.int64, columns, reading)
            if not force:
                self.check_parts(parts, reading)
            return labels
        read = self.read(table, force, **reading)
        warn_of_notices(read.decisions)
        return self.label(read).labels

    @in_own_language
    def drift(self, table: Any, **reading: Any) -> Drift:
        """How a new table differs from the fitted one: each cluster's share, and each column's shift.

        >>> import covey
        >>> model = covey.analyze({"size": [1.1, 1.3, 1.2, 9.1, 9.4]}, k=2).model
        >>> model.drift({"size": [1.2, 9.0, 9.2, 9.3]}).clusters["now"].to_list()
        [0.25, 0.75]
        """
        baseline = self._baseline()
        if self.log or not is_partitioned(table):
            read = self.read(table, True, **reading)
            warn_of_notices(read.decisions)
            return self.drift_of([baseline.census(read, self.label(read).labels)])
        from covey.tables.files.parts import Part, Parts, gather

        def count(part: Part) -> Census:
            read = part.read(columns, reading)
            return baseline.census(read, self.label(read).labels)

        parts, columns = Parts(table), self.columns
        parts.require(columns, reading)
        tasks = parts.map(lambda part: part.frame.height and count(part), columns)
        if not (counted := list(filter(None, gather(tasks, Message("progress.labelling"))))):
            raise InputError(say("unreadable.no_rows"))
        return self.drift_of(counted)

    @in_own_language
    def drift_of(self, parts: Sequence[Census]) -> Drift:
        """The drift of rows that the `baseline` has counted."""
        return self._baseline().compare(parts, self.names, self.preparation, self.lang)

    def _baseline(self) -> Baseline:
        if self.baseline is None:
            raise InputError(say("drift.no_baseline"))
        return self.baseline

    @in_own_language
    def read(self, table: Any, force: bool = False, *, as_of: Any = None, **reading: Any) -> Table:
        """The columns that the model needs, read as they were when it was fitted, and checked as by `predict`."""
        columns, ranges = self.columns, None if force else self.ranges
        if self.transposed:
            reading.setdefault("transpose", True)
        if self.log:
            read = summarise_new_log(table, self.log, columns, as_of, **reading)
        elif as_of is not None:
            raise InputError(say("refusal.no_log"))
        else:
            read = load_table(table, like=columns, **reading)
        if ranges is None:
            return read
        if why := ranges.refusal(surveys := [ranges.survey(read, self.preparation)], self.preparation):
            raise InputError(why)
        return read.with_columns((), *dict.fromkeys(ranges.doubts(surveys, self.preparation)))

    def check_parts(self, parts: "Parts", reading: dict[str, Any]) -> None:
        """Check a partitioned table as `read` checks a whole one. If a few parts pass, the rest are not read."""
        from covey.tables.files.parts import gather

        ranges, preparation, columns = self.ranges, self.preparation, self.columns
        if ranges is None:
            return
        tasks = parts.map(
            lambda part: part.frame.height and ranges.survey(part.read(columns, reading), preparation),
            columns,
        )
        step = -(-len(tasks) // _CHECKED_PARTS)
        for some in [tasks[step // 2 :: step]] * (step > 1) + [tasks]:
            surveys = [survey for survey in gather(some, Message("progress.checking")) if survey]
            why = ranges.refusal(surveys, preparation)
            if not why and sum(survey[0].rows for survey in surveys) >= FEWEST_ROWS:
                return
        if why:
            raise InputError(why)

    def label(self, table: Table) -> Labelled:
        """Label a table from `read`, some rows at a time, so that memory does not grow with the exemplars."""
        n = table.n_rows
        labels, confidence, outliers = np.full(n, -1), np.zeros(n), np.zeros(n, bool)
        memberships = np.zeros((n, self.predictor.k), np.float32) if self.predictor.is_soft else None
        filled = np.flatnonzero(~self.preparation.is_empty(table))

        def label_chunk(start: int, stop: int) -> None:
            rows = slice(start, stop) if len(filled) == n else filled[start:stop]
            chunk = replace(table, frame=table.frame[rows])
            prepared = self.preparation.transform(chunk)
            found, extreme = self.predictor.assign(chunk, prepared), self.screen.flag(chunk, prepared)
            labels[rows] = np.where(extreme & self.removes_outliers, -1, found.labels)
            confidence[rows] = found.confidence * (
                self.extents.trust(prepared, found.labels) if self.extents else 1
            )
            outliers[rows] = extreme | prepared.unseen
            if memberships is not None:
                memberships[rows] = found.memberships

        size = max(CHUNK_ROWS, self.predictor.stored_rows // 4)  # each chunk indexes the stored rows anew
        map_ranges(label_chunk, len(filled), size, label=Message("progress.labelling"))
        return renumber(Labelled(labels, confidence, outliers, memberships), self.order, self.predictor.k)

    def with_extents(self, rows: Table) -> "Model":
        """The model with the extents of its clusters among these rows, which are a fair sample."""
        prepared = self.preparation.transform(rows)
        labels = self.predictor.assign(rows, prepared).labels
        return replace(
            self, extents=Extents.of(prepared.matrix, labels, self.predictor.k, self.preparation.donors)
        )


def renumber(found: Labelled, order: tuple[int, ...], k: int) -> Labelled:
    """Turn cluster ``order[c]`` of `k` into cluster c. A cluster that is not listed becomes noise."""
    numbers = np.full(k + 1, -1)
    numbers[list(order)] = np.arange(len(order))
    labels = numbers[found.labels]
    memberships = None if found.memberships is None else found.memberships[:, list(order)]
    return Labelled(labels, found.confidence * (labels >= 0), found.outliers, memberships)
