"""Things in a table that a careful analyst would want to know before trusting its clusters."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from covey.engine.threads import map_tasks
from covey.tables.table import Column, Role, Table
from covey.text import Decision, Message

_SENTINEL = re.compile(r"-?9{2,}[78]?(\.9+)?|-?([1-8])\2{3,}|-1|-9")
_ALIKE = 0.98
_MOST_COMPARED = 1000
_USES = {
    "class": "--known",
    "likely_outcome": "--outcome",
    "sampling_weight": "--row-weights",
    "bookkeeping": "--weights",
}


def sentinels(table: Table, names: list[str]) -> list[Decision]:
    """Values such as 999 that stand far from the rest of their column, and probably mean "unknown"."""

    def check(name: str) -> list[Decision]:
        values = table.frame.get_column(name)
        ends = ((1, values.max()), (-1, values.min()))
        return [found for side, end in ends if (found := _sentinel(table, name, side, end))]

    n_jobs = None if table.n_rows > 100_000 else 1
    return [decision for found in map_tasks(check, names, n_jobs) for decision in found]


def _sentinel(table: Table, name: str, side: int, end: object) -> Decision | None:
    """The finding about a column's largest value (`side` 1) or its smallest (-1), if there is one."""
    if not isinstance(end, int | float) or not _SENTINEL.fullmatch(written := str(end).removesuffix(".0")):
        return None
    x = side * table.numbers(name)
    rest, count = x[x < side * end], int((x == side * end).sum())
    if len(rest) < max(10, count / 50):
        return None
    # One negative value, repeated among counts or amounts, stands out by its sign however near it is.
    lone_negative = end < 0 and side < 0 and rest.max() <= 0 and np.ptp(rest) > 5 and count > 1
    if not lone_negative and side * end - rest.max() <= max(np.ptp(rest) / 2, 1):
        return None
    return Decision("doubt.sentinel", "--missing", column=name, value=written, count=count)


def near_duplicates(names: list[str], sample: np.ndarray) -> list[Decision]:
    """Groups of columns that say the same thing, and so count more than once, in a sample."""
    if len(sample) < 10:
        return []
    Z = sample[:, :_MOST_COMPARED]
    known = ~np.isnan(Z)
    Z = np.where(known, Z - np.nansum(Z, axis=0) / np.maximum(known.sum(axis=0), 1), 0)
    Z /= np.maximum(np.abs(Z).max(axis=0), 1e-300)
    Z /= np.maximum(np.linalg.norm(Z, axis=0), 1e-300)
    alike = np.triu(np.abs(Z.T @ Z) >= _ALIKE)
    groups, free = [], np.ones(len(alike), dtype=bool)
    for first in np.flatnonzero(alike.sum(axis=1) > 1):
        if free[first] and len(members := np.flatnonzero(alike[first] & free)) > 1:
            free[members] = False
            groups.append(Message("variables.group", columns=[names[member] for member in members]))
    return [Decision("variables.duplicates", "--exclude", groups=groups, least=_ALIKE)] if groups else []


def likely_labels(columns: Sequence[Column]) -> list[Decision]:
    """The only column of codes among measurements that have no names. It should not help to find itself."""
    codes = [column.name for column in columns if column.role in (Role.ORDINAL, Role.NOMINAL)]
    alone = len(codes) == 1 and len(columns) > 3 and re.fullmatch(r"column_\d+", codes[0])
    return [Decision("variables.likely_label", "--known", column=codes[0])] if alone else []


def held_back(left_out: Mapping[str, str]) -> list[Decision]:
    """What was held back by a guess, each kind with the option that makes use of it."""
    found = {kind: [name for name, reason in left_out.items() if reason == kind] for kind in _USES}
    return [
        Decision(f"variables.held_{kind}", _USES[kind], columns=names)
        for kind, names in found.items()
        if names
    ]
