"""Choose the columns that the clusters are found from, and their weights."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from covey.engine.checks import check_number
from covey.prepare.categories import Encoding, fit_encoding
from covey.tables.names import find_column, name_key
from covey.tables.sheet import listed, quoted
from covey.tables.table import CATEGORIES, Column, Table

_UNUSABLE = {"id": "an id", "text": "free text", "constant": "constant"}


@dataclass(frozen=True)
class ColumnChoice:
    """The `weights` of the columns in use, in the table's order, and why each of the others is `left_out`.

    Each category in use has its `encodings`, and `pooled` counts its rare levels.
    """

    weights: dict[str, float]
    left_out: dict[str, str]
    encodings: dict[str, Encoding]
    pooled: dict[str, int]


def choose_columns(
    table: Table, columns: Any = None, exclude: Any = None, weights: Any = None, known: Any = None
) -> ColumnChoice:
    """Every column that says something about a row, unless the user says otherwise."""
    asked = None if columns is None else _named(table, columns)
    barred = dict.fromkeys(_named(table, exclude), "excluded")
    if isinstance(known, str):
        barred[find_column(known, table.columns)] = "the known grouping"
    given = _weights(table, weights, asked, barred)
    choice, answer = ColumnChoice({}, {}, {}, {}), _class_column(table)
    for name, column in table.columns.items():
        wanted = (asked is not None and name in asked) or (isinstance(weights, Mapping) and name in given)
        if name in barred or (asked is not None and name not in asked):
            reason = barred.get(name, "not asked for")
        elif given.get(name) == 0:
            reason = "given no weight"
        elif name == answer and not wanted and known is None:
            reason = "probably the known class"
        else:
            reason = _objection(table, column, wanted, choice)
        if reason:
            choice.left_out[name] = reason
        else:
            choice.weights[name] = given.get(name, 1.0)
    return choice


def _class_column(table: Table) -> str | None:
    """In a file without a header, the one column of codes that follows or leads several measurements."""
    columns = [column for column in table.columns.values() if column.role not in _UNUSABLE]
    codes = [column for column in columns if column.role != "numeric"]
    if not table.headerless or len(codes) != 1 or len(columns) < 3 or codes[0].is_asked:
        return None
    name, role = codes[0].name, codes[0].role
    at_an_end = codes[0] is columns[-1] or (name == "column_1" and table.frame[name].dtype.is_numeric())
    return name if at_an_end and role in ("ordinal", "nominal") else None


def _objection(table: Table, column: Column, wanted: bool, choice: ColumnChoice) -> str:
    """Why a column cannot be used, or should not be unless it is `wanted`. Encodes a category that is."""
    name = column.name
    if column.missing == table.n_rows:
        return "empty"
    if column.role in ("id", "text") and wanted:
        raise ValueError(
            f"Column {quoted(name)} was read as {_UNUSABLE[column.role]} ({column.why}). "
            "To use it, make it numeric or nominal with --types."
        )
    if column.role in _UNUSABLE:
        return _UNUSABLE[column.role]
    if not wanted and column.missing > table.n_rows / 2:
        return "mostly missing"
    if (
        not wanted
        and name_key(name) in ("cluster", "cluster 2", "聚类", "聚类类别")
        and len(table.columns) > 1
    ):
        return "an earlier clustering"
    if column.role in CATEGORIES:
        encoding, pooled, share = fit_encoding(column, table.words(name))
        if len(encoding.levels) + encoding.pooled < 2:
            return "constant"
        if not wanted and share > 0.5 and not column.is_asked:
            return "mostly rare levels"
        choice.encodings[name], choice.pooled[name] = encoding, pooled
    return ""


def _named(table: Table, names: Any) -> dict[str, None]:
    if names is None:
        return {}
    names = names if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    return dict.fromkeys(find_column(name, table.columns) for name in names)


def _weights(
    table: Table, weights: Any, asked: dict[str, None] | None, barred: dict[str, str]
) -> dict[str, float]:
    if weights is None:
        return {}
    if hasattr(weights, "items"):
        pairs = [(find_column(name, table.columns), weight) for name, weight in weights.items()]
    else:
        values = list(weights) if isinstance(weights, Iterable) else [weights]
        chosen = [name for name in asked or table.columns if name not in barred]
        usable = [name for name in chosen if table.columns[name].role not in _UNUSABLE]
        names = next((one for one in (chosen, list(table.columns), usable) if len(one) == len(values)), None)
        if names is None:
            raise ValueError(
                f"There are {len(values)} weights for the columns {listed([*map(quoted, chosen)])}. "
                "Give one for each, or map names to weights."
            )
        pairs = list(zip(names, values, strict=True))
    return {name: check_number(f"The weight of {quoted(name)}", weight, minimum=0) for name, weight in pairs}
