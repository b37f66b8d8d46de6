"""An earlier result, and which of its clusters are those of another."""

import os
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from covey.analysis.model import Model, load
from covey.metrics.external import overlap
from covey.tables.names import name_key
from covey.tables.read import load_table
from covey.tables.schema.apply import written
from covey.tables.table import Table
from covey.text import InputError, say

_MATCH = 0.5  # the rows that two clusters share are more than this part of their mean size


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
        if isinstance(like, str | os.PathLike):
            return cls(load(like), os.fspath(like))
        if isinstance(like, Model):
            return cls(like)
        if not isinstance(getattr(like, "model", None), Model):
            raise InputError(say("refusal.like_what", kind=type(like).__name__))
        return cls(like.model, None, like.table, like.on_table().labels)

    def __repr__(self) -> str:
        return "earlier" if self.path is None else repr(self.path)

    def absent(self, table: Table) -> list[str]:
        """The columns that it was clustered on, and that a table lacks."""
        present = set(map(name_key, table.frame.columns))
        return [one.name for one in written(self.model.columns) if name_key(one.name) not in present]

    def matches(self, table: Table, rows: np.ndarray, labels: np.ndarray) -> dict[int, int]:
        """The earlier cluster, if there is one, for each of those that some `rows` of a table have as `labels`."""
        cells = overlap(labels + 1, self._labels(table, rows) + 1)
        dice = 2 * cells.shared / (cells.first_sizes[cells.first] + cells.second_sizes[cells.second])
        found: dict[int, int] = {}
        for at in np.argsort(-dice, kind="stable"):
            now, before = int(cells.first[at]) - 1, int(cells.second[at]) - 1
            if dice[at] > _MATCH and min(now, before) >= 0 and before not in found.values():
                found.setdefault(now, before)
        return dict(sorted(found.items()))

    def _labels(self, table: Table, rows: np.ndarray) -> np.ndarray:
        """Its own if the rows are its own, or else the model's, to which an absent column is an empty one."""
        if self.table is not None and self.labels is not None:
            shared = [name for name in self.table.frame.columns if name in table.frame.columns]
            if shared and self.table.frame[shared].equals(table.frame[shared]):
                return self.labels[rows]
        if len(absent := self.absent(table)) == len(written(self.model.columns)):
            raise InputError(say("refusal.like_columns", columns=absent))
        frame = table.frame[rows].with_columns(pl.lit(None, pl.String).alias(name) for name in absent)
        model = replace(self.model, removes_outliers=False)
        return model.label(load_table(frame, like=model.columns)).labels
