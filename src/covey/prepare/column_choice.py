"""Choose the columns that the clusters are found from, and their weights."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from covey.engine.checks import check_number
from covey.prepare.categories import Encoding, fit_encoding
from covey.prepare.held_back import held_back
from covey.tables.names import find_column
from covey.tables.table import Column, Role, Table
from covey.text import say


@dataclass(frozen=True)
class ColumnChoice:
    """The `weights` of the columns in use, in the table's order, and why each of the others is `left_out`.

    A reason is a key of the catalogue's section ``left_out``.
    Each category in use has its `encodings`, and `pooled` counts its rare levels.
    """

    weights: dict[str, float]
    left_out: dict[str, str]
    encodings: dict[str, Encoding]
    pooled: dict[str, int]


def choose_columns(
    table: Table,
    columns: Any = None,
    exclude: Any = None,
    weights: Any = None,
    known: Any = None,
    outcome: Any = None,
    spare: Mapping[str, str] | None = None,
    row_weights: str | None = None,
) -> ColumnChoice:
    """Every column that says something about a row, unless the user says otherwise.

    The `spare` columns are left out, each for its reason, unless they are asked for.
    """
    asked = None if columns is None else _named(table, columns)
    barred = dict.fromkeys(_named(table, exclude), "excluded")
    barred |= {_checked_outcome(table, name): "outcome" for name in _named(table, outcome)}
    if isinstance(known, str):
        barred[find_column(known, table.columns)] = "known"
    if row_weights is not None:
        if barred.get(row_weights) in ("outcome", "known"):
            raise ValueError(say("refusal.weights_in_use", column=row_weights))
        barred[row_weights] = "row_weights"
    given = _weights(table, weights, asked, barred)
    choice, held = ColumnChoice({}, {}, {}, {}), held_back(table, known is not None)
    held |= {
        name: why
        for name, why in (spare or {}).items()
        if name in table.columns and table.columns[name].role.is_usable
    }
    blank = _blank_rows(table, [name for name in asked or table.columns if name not in barred])
    for name, column in table.columns.items():
        wanted = (asked is not None and name in asked) or (isinstance(weights, Mapping) and name in given)
        if name in table.derived:
            reason = "source"
        elif name in barred or (asked is not None and name not in asked):
            reason = barred.get(name, "not_asked")
        elif given.get(name) == 0:
            reason = "no_weight"
        elif name in held and not wanted:
            reason = held[name]
        else:
            reason = _objection(table, column, wanted, choice, blank)
        if reason:
            choice.left_out[name] = reason
        else:
            choice.weights[name] = given.get(name, 1.0)
    return choice


def _blank_rows(table: Table, names: list[str]) -> int:
    """How many rows have no value in any usable one of these columns. They will take no part."""
    usable = [name for name in names if table.columns[name].role.is_usable]
    if not usable or not all(table.columns[name].missing for name in usable):
        return 0
    return int(np.logical_and.reduce([table.frame[name].is_null().to_numpy() for name in usable]).sum())


def _checked_outcome(table: Table, name: str) -> str:
    column = table.columns[name]
    if column.missing == table.n_rows:
        raise ValueError(say("refusal.outcome_empty", column=name))
    if not column.role.is_usable:
        raise ValueError(say("refusal.outcome_unusable", column=name, role=say(f"left_out.{column.role}")))
    return name


def _objection(table: Table, column: Column, wanted: bool, choice: ColumnChoice, blank: int) -> str:
    """Why a column cannot be used, or should not be unless it is `wanted`. Encodes a category that is."""
    name = column.name
    if column.missing == table.n_rows:
        return "empty"
    if column.role in (Role.ID, Role.TEXT) and wanted:
        raise ValueError(
            say("refusal.unusable", column=name, role=say(f"left_out.{column.role}"), why=column.why)
        )
    if not column.role.is_usable:
        return column.role.value
    if not wanted and column.missing - blank > (table.n_rows - blank) / 2:
        return "mostly_missing"
    if column.role.is_category:
        encoding, pooled, share = fit_encoding(column, table.words(name))
        if len(encoding.levels) + encoding.pooled < 2:
            return "constant"
        if not wanted and share > 0.5 and not column.is_asked:
            return "mostly_rare"
        choice.encodings[name], choice.pooled[name] = encoding, pooled
    return ""


def _named(table: Table, names: Any) -> dict[str, None]:
    if names is None:
        return {}
    names = names if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    return dict.fromkeys(one for name in names for one in _standing_for(table, name))


def _standing_for(table: Table, name: Any) -> list[str]:
    """The column with this name or position, or those that were derived from it."""
    name = find_column(name, table.columns)
    return table.derived.get(name, [name])


def _weights(
    table: Table, weights: Any, asked: dict[str, None] | None, barred: dict[str, str]
) -> dict[str, float]:
    if weights is None:
        return {}
    if hasattr(weights, "items"):
        pairs = [(one, weight) for name, weight in weights.items() for one in _standing_for(table, name)]
    else:
        values = list(weights) if isinstance(weights, Iterable) else [weights]
        chosen = [name for name in asked or table.columns if name not in barred]
        usable = [name for name in chosen if table.columns[name].role.is_usable]
        names = next((one for one in (chosen, list(table.columns), usable) if len(one) == len(values)), None)
        if names is None:
            raise ValueError(say("refusal.weight_count", count=len(values), columns=chosen))
        pairs = list(zip(names, values, strict=True))
    return {
        name: check_number(say("refusal.weight_of", column=name), weight, minimum=0) for name, weight in pairs
    }
