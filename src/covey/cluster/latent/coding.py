"""How each column of a table is modelled, and its rows as the kernels see them."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from covey.cluster.latent.model import KINDS, NUMBER_WIDTHS
from covey.distances.columns import Columns, ColumnValues, of_parts, require_finite
from covey.distances.mixed import level_order
from covey.engine.checks import check_choice
from covey.engine.jit import frozen
from covey.tables.role import Role
from covey.text import InputError, say

_TYPES = {kind: kind for kind in KINDS} | {"numeric": "continuous", "date": "continuous"}
_TYPES |= dict.fromkeys(["binary", "categorical", "asymmetric"], "nominal")
_FEW_VALUES, _REPEATS = 10, 5  # numbers are taken for codes if they are so few, and recur so often


@dataclass(frozen=True)
class Coding:
    """Each column's kind, and its levels by name unless it holds numbers."""

    names: list[str] | None
    kinds: list[str]
    levels: list[dict[str, Any] | None]

    @classmethod
    def fit(cls, X: Any, columns: Columns, types: Any, size: float) -> "Coding":
        """For a table that stands for `size` rows. If `X` is a Dask collection, `columns` is its header."""
        given = columns.spread("types", [types] * columns.shape[1] if isinstance(types, str) else types, None)
        given = [kind and _TYPES[check_choice("type", kind, _TYPES)] for kind in given]
        parts = of_parts(partial(_distinct, kinds=given), X, columns)
        found = [_decide(own, kind, size) for kind, *own in zip(given, *parts, strict=True)]
        return cls(columns.names, [kind for kind, _ in found], [levels for _, levels in found])

    @property
    def widths(self) -> list[int]:
        """As in `LatentModel`."""
        return [
            NUMBER_WIDTHS.get(kind) or max(len(levels or ()), 1)
            for kind, levels in zip(self.kinds, self.levels, strict=True)
        ]

    def encode(self, X: Any) -> np.ndarray:
        """Numbers and codes. A level that the fit did not see gets a code beyond the last, and so is missing."""
        columns, parts = X if isinstance(X, Columns) else Columns(X, self.names), []
        for column, kind, levels in zip(columns, self.kinds, self.levels, strict=True):
            parts.append(column.encoded(levels))
            if levels is not None and column.levels is None:
                require_finite(np.array([0, *(column.categories().levels or ())], np.float64))
            if kind == "count" and (parts[-1] < 0).any():
                raise InputError(say("input.not_a_count", column=column.name))
        return frozen(columns.stacked(parts))


def _distinct(columns: Columns, kinds: list[str | None]) -> list[ColumnValues | None]:
    """Each column's levels without its rows, or None where it is sure to be treated as numbers."""
    found: list[ColumnValues | None] = []
    for column, kind in zip(columns, kinds, strict=True):
        undecided = kind is None and column.levels is None
        if kind in NUMBER_WIDTHS or (undecided and len(np.unique(column.values[:256])) > _FEW_VALUES + 1):
            found.append(None)
        else:
            found.append(replace(column.categories(), values=np.empty(0)))
    return found


def _decide(parts: list[Any], kind: str | None, size: float) -> tuple[str, dict[str, Any] | None]:
    """A column's kind and levels, from what `_distinct` found in each part of the table."""
    if None in parts:
        return kind or "continuous", None
    levels = {name: level for part in parts for name, level in part.named_levels().items()}
    column = replace(max(parts, key=lambda part: part.role is not Role.NUMERIC), levels=list(levels.values()))
    numbers = column.role is Role.NUMERIC
    if kind is None and numbers and len(levels) > max(2, min(_FEW_VALUES, size / _REPEATS)):
        return "continuous", None
    kind = kind or ("ordinal" if column.role is Role.ORDINAL else "nominal")
    order = level_order(column) if kind == "ordinal" or numbers or column.declared else None
    return kind, {name: levels[name] for name in order or sorted(levels)}
