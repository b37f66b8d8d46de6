"""An earlier result, and which of its clusters are those of another."""

import os
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from covey.analysis.model import Model, load
from covey.prepare.logs.recipe import translated
from covey.tables.files.parquet import as_path
from covey.tables.names import name_key
from covey.tables.read import load_table
from covey.tables.schema.apply import written
from covey.tables.table import Table
from covey.text import InputError, chosen_language, say

_MATCH = 0.5  # the rows that two clusters share are more than this part of their mean size
_CLOSE = 0.8


class Match(NamedTuple):
    """An earlier `cluster`, and its `name` unless that is a description that no longer fits the rows or language."""

    cluster: int
    name: str | None


@dataclass(frozen=True, eq=False, repr=False)
class Earlier:
    """Its `model`, any `path` that this came from, and if it is an analysis its `table` and the `labels` there."""

    model: Model
    path: str | None = None
    table: Table | None = None
    labels: np.ndarray | None = None

    @classmethod
    def of(cls, like: Any) -> Self:
        """From an analysis, a model, or the file or folder of one."""
        if isinstance(like, cls):
            return like
        if isinstance(like, str | os.PathLike):
            return cls(load(as_path(like)), os.fspath(like))
        if isinstance(like, Model):
            return cls(like)
        if not isinstance(getattr(like, "model", None), Model):
            raise InputError(say("refusal.like_what", kind=type(like).__name__))
        return cls(like.model, None, like.table, like.on_table().labels)

    def __repr__(self) -> str:
        return "earlier" if self.path is None else repr(self.path)

    def absent(self, table: Table) -> list[str]:
        """The columns that it was clustered on, and that a table lacks."""
        present = set(map(name_key, self._frame(table).columns))
        return [one.name for one in written(self.model.columns) if name_key(one.name) not in present]

    def _frame(self, table: Table) -> pl.DataFrame:
        """Under the model's names, if it summed up its log in another language."""
        lacking = {one.name for one in self.model.columns}.difference(table.columns) if self.model.log else ()
        names = {name: translated(name, self.model.lang) for name in table.columns if lacking}
        return table.frame.rename({name: own for name, own in names.items() if own in lacking})

    def matches(self, table: Table, rows: np.ndarray, labels: np.ndarray) -> dict[int, Match]:
        """The earlier cluster, if there is one, for each of those that some `rows` of a table have as `labels`."""
        before, nearness = self.labels_of(table, rows)
        shared = np.zeros((labels.max() + 2, len(self.model.order) + 1))
        np.add.at(shared, (labels + 1, before + 1), nearness)
        sizes = np.bincount(labels + 1)[:, None] + shared.sum(axis=0)
        dice, found = (2 * shared / sizes.clip(1))[1:, 1:], {}
        while dice.max(initial=0) > _MATCH:
            now, old = np.unravel_index(dice.argmax(), dice.shape)
            still_describes = dice[now, old] >= _CLOSE and self.model.lang == chosen_language()
            is_kept = still_describes or old not in self.model.automatic
            found[int(now)] = Match(int(old), self.model.names[old] if is_kept else None)
            dice[now], dice[:, old] = 0, 0
        return dict(sorted(found.items()))

    def labels_of(self, table: Table, rows: np.ndarray) -> tuple[np.ndarray, Any]:
        """Its own if the rows are its own, or else the model's, to which an absent column is an empty one.

        A model labels even a new group far from all its clusters, so each row counts by how near it is.
        """
        if self.table is not None and self.labels is not None:
            shared = [name for name in self.table.frame.columns if name in table.frame.columns]
            if shared and self.table.frame[shared].equals(table.frame[shared]):
                return self.labels[rows], 1
        model, absent = self.model, self.absent(table)
        if len(absent) == len(written(model.columns)):
            raise InputError(say("refusal.like_columns", columns=absent))
        frame = self._frame(table)[rows].with_columns(pl.lit(None, pl.String).alias(name) for name in absent)
        try:
            prepared = model.preparation.transform(read := load_table(frame, like=model.columns))
        except InputError as error:
            raise InputError(say("refusal.like_unread", error=error)) from error
        found, numbers = model.predictor.assign(read, prepared).labels, np.full(model.predictor.k + 1, -1)
        numbers[list(model.order)] = range(len(model.order))
        return numbers[found], model.extents.nearness(prepared, found) if model.extents else 1
