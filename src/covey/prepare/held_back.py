"""Columns that describe the clusters but should not decide them: bookkeeping, weights, classes and outcomes."""

import re
from collections.abc import Collection

from covey.tables.files.exported import RESULT_COLUMNS
from covey.tables.names import name_key
from covey.tables.table import Column, Role, Table
from covey.tables.words import pattern

_RESULT = re.compile(rf"({'|'.join(RESULT_COLUMNS)}|membership_\d+)(_input)*")


def held_back(table: Table, has_known: bool) -> dict[str, str]:
    """Each such column and the reason, which is a key of the catalogue's section ``left_out``.

    If that would leave nothing to cluster on, only earlier results are held back.
    """
    usable = [column for column in table.columns.values() if column.role.is_usable]
    keys = {name: name_key(name) for name in table.columns}

    def named(kind: str) -> list[str]:
        words = pattern("held_back", kind)
        return [name for name, key in keys.items() if words.fullmatch(key)]

    tool, questions = (
        named("tool"),
        {*named("question"), *(name for name in keys if name.endswith(("?", "？")))},
    )
    is_form = len(tool) > 1 or len(questions) >= max(2, len(keys) / 4)
    answers = sum(column.role is not Role.NUMERIC for column in usable) > max(3, len(usable) * 0.75)
    records = tool + named("form") if is_form else named("timestamp") * answers
    weights = named("weight") + [name for name in named("maybe_weight") if _weighs_rows(table, name, is_form)]
    found = {
        **{name: "class" for name in named("class") if table.columns[name].role is not Role.NUMERIC},
        **dict.fromkeys(named("outcome"), "likely_outcome"),
        **dict.fromkeys(records + named("beside_tool") * (len(tool) > 1), "bookkeeping"),
        **dict.fromkeys(weights, "sampling_weight"),
        **dict.fromkeys([] if has_known else _unnamed_class(table, usable), "class"),
        **{column.name: column.purpose for column in usable if column.purpose},
    }
    found = {column.name: found[column.name] for column in usable if column.name in found}
    return (found if len(found) < len(usable) else {}) | dict.fromkeys(
        _earlier_results(keys, named("clustering")), "earlier"
    )


def _weighs_rows(table: Table, name: str, is_form: bool) -> bool:
    """Sampling weights have a mean of 1. In a survey, any mean will do that is not a person's weight."""
    if table.columns[name].role is not Role.NUMERIC:
        return False
    weights = table.frame[name].drop_nulls().to_numpy()
    return bool(
        weights.min() >= 0 and (abs(weights.mean() - 1) < 0.1 or (is_form and not 2.5 < weights.mean() < 400))
    )


def _earlier_results(names: Collection[str], clusterings: list[str]) -> set[str]:
    """The columns that an earlier clustering added. One name such as "confidence" may well be the user's own."""
    found = set(clusterings if len(names) > 1 else ())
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


def _unnamed_class(table: Table, columns: list[Column]) -> list[str]:
    """In a file without a header, the one column of codes that follows or leads several measurements."""
    codes = [column for column in columns if column.role is not Role.NUMERIC]
    if not table.headerless or len(codes) != 1 or len(columns) < 3 or codes[0].is_asked or codes[0].sources:
        return []
    name, role = codes[0].name, codes[0].role
    at_an_end = codes[0] is columns[-1] or (name == "column_1" and table.frame[name].dtype.is_numeric())
    return [name] if at_an_end and role in (Role.ORDINAL, Role.NOMINAL) else []
