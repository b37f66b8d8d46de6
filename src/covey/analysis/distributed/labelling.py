"""A model's work on each part of a table."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from dask.delayed import Delayed

from covey.analysis import final_fit
from covey.analysis.distributed.parts import Part, Parts
from covey.analysis.model import Labelled, Model
from covey.engine.decision import Decision
from covey.tables.read import load_table
from covey.tables.sheet import DOUBT, counted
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
        try:
            return load_table(part.frame, like=self.columns, **self.reading)
        except ValueError as error:
            raise ValueError(f"In {part.place}: {error}") from None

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
        names = [] if every_column else [column.name for column in self.reader.columns]
        return self.parts.map(partial(function, self.reader), names)

    def lazy(self) -> Labelled:
        """The results of every row, as Dask arrays."""
        tasks = self.map(_label)
        empty = _no_rows(self.reader.model)
        arrays: list[Any] = [
            None if like is None else self.parts.stack(tasks, at, like) for at, like in enumerate(empty)
        ]
        return Labelled(*arrays)

    def fitted_values(self, width: int) -> tuple[Any, Any]:
        """The rows as the method is fitted to them, and weights of 0 for flagged rows, as Dask arrays."""
        tasks = self.map(partial(_fitted_values, width))
        return self.parts.stack(tasks, 0, np.empty((0, width))), self.parts.stack(tasks, 1, np.empty(0))


def label_new_rows(model: Model, source: Any, reading: dict[str, Any]) -> Labelling:
    """The labelling of another table. A column that the model needs is missed at once, not on a worker."""
    parts = Parts(source)
    model.read({name: [None] for name in parts.schema}, **reading)
    return Labelling(parts, Reader(model, model.preparation.columns, reading=reading))


def doubts(part: Part, table: Table) -> list[tuple[str, Decision]]:
    """What was doubtful in reading a part, each with the part's place."""
    return [(part.place, decision) for decision in table.decisions if decision.step == DOUBT]


def merge_doubts(found: Iterable[tuple[str, Decision]], of_sample: Sequence[Decision] = ()) -> list[Decision]:
    """The first doubt of each kind, and how many parts share it. The sample's own follow, if they are new."""
    kinds: dict[str, list[tuple[str, Decision]]] = {}
    for place, doubt in found:
        kinds.setdefault(_kind(doubt), []).append((place, doubt))
    merged = []
    for (place, doubt), *others in kinds.values():
        more = f" The same goes for {counted(len(others), 'more part')}." * bool(others)
        merged.append(Decision(DOUBT, f"In {place}: {doubt.text}{more}", doubt.option))
    return merged + [
        Decision(DOUBT, f"In the sample: {doubt.text}", doubt.option)
        for doubt in of_sample
        if _kind(doubt) not in kinds
    ]


def _kind(doubt: Decision) -> str:
    return doubt.text.partition(" on row ")[0]


def _no_rows(model: Model) -> Labelled:
    memberships = np.empty((0, len(model.order)), np.float32) if model.labeller.is_soft else None
    return Labelled(np.empty(0, np.int64), np.empty(0), np.empty(0, bool), memberships)


def _label(reader: Reader, part: Part) -> Labelled:
    return reader.label(reader.read(part)) if part.frame.height else _no_rows(reader.model)


def _fitted_values(width: int, reader: Reader, part: Part) -> tuple[np.ndarray, np.ndarray]:
    if not part.frame.height:
        return np.empty((0, width)), np.empty(0)
    model = reader.model
    prepared = model.preparation.transform(reader.read(part))
    return final_fit.fitted_values(model.labeller, prepared), 1.0 - (
        model.screen.flag(prepared) & reader.flags
    )
