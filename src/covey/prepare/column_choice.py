"""Choose the columns that the clusters are found from, and their weights."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from covey.engine.checks import check_number
from covey.prepare.categories import Encoding, fit_encoding
from covey.tables.exported import RESULT_COLUMNS
from covey.tables.names import find_column, name_key
from covey.tables.table import Column, Role, Table
from covey.text import say

_RESULT = re.compile(rf"({'|'.join(RESULT_COLUMNS)}|membership_\d+)(_input)*")
_CLUSTER_NAMES = ("cluster", "cluster 2", "聚类", "聚类类别")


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
    choice, answer = ColumnChoice({}, {}, {}, {}), _class_column(table)
    earlier = _earlier_results(table.columns)
    blank = _blank_rows(table, [name for name in asked or table.columns if name not in barred])
    for name, column in table.columns.items():
        wanted = (asked is not None and name in asked) or (isinstance(weights, Mapping) and name in given)
        if column.role is Role.SOURCE:
            reason = "source"
        elif name in barred or (asked is not None and name not in asked):
            reason = barred.get(name, "not_asked")
        elif given.get(name) == 0:
            reason = "no_weight"
        elif name == answer and not wanted and known is None:
            reason = "class"
        elif spare and name in spare and column.role.is_usable and not wanted:
            reason = spare[name]
        elif name in earlier and not wanted:
            reason = "earlier"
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


def _earlier_results(names: Collection[str]) -> set[str]:
    """The columns that an earlier clustering added. One name such as "confidence" may well be the user's own."""
    found = {name for name in names if name_key(name) in _CLUSTER_NAMES and len(names) > 1}
    if sum(name in names for name in RESULT_COLUMNS) < 3:
        return found
    # Those of a run before that were renamed, like a user's column of the same name, but still follow "cluster_name".
    follows = False
    for name in names:
        match = _RESULT.fullmatch(name)
        follows = bool(match and (follows or match[1] == "cluster_name"))
        if match and (follows or match[1] == "cluster" or not match[2]):
            found.add(name)
    return found


def _class_column(table: Table) -> str | None:
    """In a file without a header, the one column of codes that follows or leads several measurements."""
    columns = [column for column in table.columns.values() if column.role.is_usable]
    codes = [column for column in columns if column.role is not Role.NUMERIC]
    if not table.headerless or len(codes) != 1 or len(columns) < 3 or codes[0].is_asked or codes[0].sources:
        return None
    name, role = codes[0].name, codes[0].role
    at_an_end = codes[0] is columns[-1] or (name == "column_1" and table.frame[name].dtype.is_numeric())
    return name if at_an_end and role in (Role.ORDINAL, Role.NOMINAL) else None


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
    if table.columns[name].role is not Role.SOURCE:
        return [name]
    return [one.name for one in table.columns.values() if any(source.name == name for source in one.sources)]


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
