"""What labels next month's rows: the preparation to replay, and the fitted state of the method."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from covey.analysis.model.predictors import Labeller
from covey.engine.threads import map_ranges
from covey.prepare.outliers import Screen
from covey.prepare.preparation import Preparation
from covey.tables.parquet import is_partitioned
from covey.tables.read import load_table, warn_of_doubts
from covey.tables.table import Table
from covey.text import Message

CHUNK_ROWS = 16_384


class Labelled(NamedTuple):
    """For each row: its cluster, how sure that is, whether it is unlike the rest, and any memberships."""

    labels: np.ndarray
    confidence: np.ndarray
    outliers: np.ndarray
    memberships: np.ndarray | None


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A fitted analysis without its table. `covey.load` reads one from ``model.covey``.

    Cluster c is the labeller's cluster ``order[c]``, and is called ``names[c]``.
    """

    method: str
    preparation: Preparation
    screen: Screen
    removes_outliers: bool
    labeller: Labeller
    order: tuple[int, ...]
    names: tuple[str, ...]

    def __post_init__(self) -> None:
        known = {at for at in self.order if 0 <= at < self.labeller.k}
        if not len(self.order) == len(self.names) == len(known):
            raise ValueError("The clusters' numbers and names do not match the method's state.")
        if len(self.screen.centre) not in (0, len(self.preparation.scaling.centre)):
            raise ValueError("The outlier screen does not match the columns.")
        self.labeller.check(self.preparation)

    def __repr__(self) -> str:
        n_columns = len(self.preparation.columns)
        return f"<covey model: {len(self.order)} clusters by {self.method}, from {n_columns} columns>"

    def predict(self, table: Any, **reading: Any) -> np.ndarray:
        """The cluster of each row. Columns are matched by name, and `reading` takes `read_table`'s options.

        For a Dask collection, and for Parquet in many files or beyond memory, it is a lazy Dask array.
        """
        if is_partitioned(table):
            from covey.tables.parts import Parts

            columns = self.preparation.columns
            return Parts(table).apply(lambda part: self.label(part).labels, np.int64, columns, reading)
        read = self.read(table, **reading)
        warn_of_doubts(read.decisions)
        return self.label(read).labels

    def read(self, table: Any, **reading: Any) -> Table:
        """The columns that the model needs, read as they were when it was fitted."""
        return load_table(table, like=self.preparation.columns, **reading)

    def label(self, table: Table) -> Labelled:
        """Label a table from `read`, some rows at a time, so that memory does not grow with the exemplars."""
        n = table.n_rows
        labels, confidence, outliers = np.empty(n, np.int64), np.empty(n), np.empty(n, bool)
        memberships = np.empty((n, self.labeller.k), np.float32) if self.labeller.is_soft else None

        def label_chunk(start: int, stop: int) -> None:
            chunk = replace(table, frame=table.frame[start:stop])
            prepared = self.preparation.transform(chunk)
            found, extreme = self.labeller.assign(chunk, prepared), self.screen.flag(prepared)
            labels[start:stop] = np.where(extreme & self.removes_outliers, -1, found.labels)
            confidence[start:stop], outliers[start:stop] = found.confidence, extreme | prepared.unseen
            if memberships is not None:
                memberships[start:stop] = found.memberships

        map_ranges(label_chunk, n, CHUNK_ROWS, label=Message("progress.labelling"))
        return renumber(Labelled(labels, confidence, outliers, memberships), self.order, self.labeller.k)


def renumber(found: Labelled, order: tuple[int, ...], k: int) -> Labelled:
    """Turn cluster ``order[c]`` of `k` into cluster c. A cluster that is not listed becomes noise."""
    numbers = np.full(k + 1, -1)
    numbers[list(order)] = np.arange(len(order))
    labels = numbers[found.labels]
    memberships = None if found.memberships is None else found.memberships[:, list(order)]
    return Labelled(labels, found.confidence * (labels >= 0), found.outliers, memberships)
