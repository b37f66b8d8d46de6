"""A model's work on each part of a table."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from dask.delayed import Delayed

from covey.analysis.model import Labelled, Model
from covey.tables.files.parts import Part, Parts
from covey.tables.table import Column, Table


@dataclass(frozen=True)
class Reader:
    """Reads and labels one part. It travels to the workers.

    `columns` are the model's and any others that are wanted. No row is flagged unless it `flags`.
    """

    model: Model
    columns: tuple[Column, ...]
    flags: bool = True
    reading: dict[str, Any] = field(default_factory=dict)

    def read(self, part: Part) -> Table:
        return part.read(self.columns, self.reading)

    def label(self, table: Table) -> Labelled:
        found = self.model.label(table)
        return found._replace(outliers=found.outliers & self.flags)


@dataclass(frozen=True)
class Labelling:
    """The clusters of all the rows of a table, worked out whenever they are asked for."""

    parts: Parts
    reader: Reader

    def map(self, function: Callable[[Reader, Part], Any], every_column: bool = False) -> list[Delayed]:
        """A task for each part."""
        return self.parts.map(partial(function, self.reader), () if every_column else self.reader.columns)

    def lazy(self) -> Labelled:
        """The results of every row, as Dask arrays."""
        tasks = self.map(_label)
        empty = _no_rows(self.reader.model)
        arrays: list[Any] = [
            None if like is None else self.parts.stack(tasks, at, like) for at, like in enumerate(empty)
        ]
        return Labelled(*arrays)


def label_new_rows(model: Model, source: Any, reading: dict[str, Any]) -> Labelling:
    """The labelling of another table."""
    parts = Parts(source)
    parts.require(model.preparation.columns, reading)
    return Labelling(parts, Reader(model, model.columns, reading=reading))


def _no_rows(model: Model) -> Labelled:
    memberships = np.empty((0, len(model.order)), np.float32) if model.predictor.is_soft else None
    return Labelled(np.empty(0, np.int64), np.empty(0), np.empty(0, bool), memberships)


def _label(reader: Reader, part: Part) -> Labelled:
    return reader.label(reader.read(part)) if part.frame.height else _no_rows(reader.model)
