"""A model's work on each part of a table."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from dask.delayed import Delayed

from covey.analysis.model import Labelled, Model
from covey.tables.parts import Part, Parts
from covey.tables.table import Column, Table
from covey.text import Decision, Message

PlacedDoubt = tuple[str | Message, Decision]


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
    return Labelling(parts, Reader(model, model.preparation.columns, reading=reading))


def doubts(part: Part, table: Table) -> list[PlacedDoubt]:
    """What was doubtful in reading a part, each with the part's place."""
    return [(part.place, decision) for decision in table.decisions if decision.is_doubt]


def merge_doubts(found: Iterable[PlacedDoubt], of_sample: Sequence[Decision] = ()) -> list[Decision]:
    """The first doubt of each kind, and how many parts share it. The sample's own follow, if they are new."""
    kinds: dict[tuple[str, Any], list[PlacedDoubt]] = {}
    for place, doubt in found:
        kinds.setdefault(_kind(doubt), []).append((place, doubt))
    merged = [
        Decision(
            "doubt.in_parts" if more else "doubt.in_part",
            doubt.option,
            place=place,
            doubt=doubt,
            more=len(more),
        )
        for (place, doubt), *more in kinds.values()
    ]
    new = [doubt for doubt in of_sample if _kind(doubt) not in kinds]
    return merged + [Decision("doubt.in_sample", doubt.option, doubt=doubt) for doubt in new]


def _kind(doubt: Decision) -> tuple[str, Any]:
    return doubt.code, doubt.fields.get("column")


def _no_rows(model: Model) -> Labelled:
    memberships = np.empty((0, len(model.order)), np.float32) if model.predictor.is_soft else None
    return Labelled(np.empty(0, np.int64), np.empty(0), np.empty(0, bool), memberships)


def _label(reader: Reader, part: Part) -> Labelled:
    return reader.label(reader.read(part)) if part.frame.height else _no_rows(reader.model)
