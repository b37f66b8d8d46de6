"""Things in a table that a careful analyst would want to know before trusting its clusters."""

import re

import numpy as np

from covey.engine.decision import Decision
from covey.tables.names import name_key
from covey.tables.sheet import DOUBT, counted, listed, quoted
from covey.tables.table import Table

_SENTINEL = re.compile(r"-?9{2,}[78]?(\.9+)?|-?([1-8])\2{3,}|-1|-9")
_ALIKE = 0.98
_MOST_COMPARED = 2000
_LABELS = ("class", "label", "target", "species", "variety", "cultivar", "diagnosis", "outcome", "标签")


def sentinels(table: Table, names: list[str]) -> list[Decision]:
    """Values such as 999 that stand far from the rest of their column, and probably mean "unknown"."""
    decisions = []
    for name in names:
        values = table.frame.get_column(name)
        for side, end in ((1, values.max()), (-1, values.min())):
            if not isinstance(end, int | float) or not _SENTINEL.fullmatch(
                written := str(end).removesuffix(".0")
            ):
                continue
            x = side * table.numbers(name)
            rest = x[x < side * end]
            if len(rest) < 10 or (count := int((x == side * end).sum())) > len(rest):
                continue
            # A lone negative among counts or amounts stands out by its sign, however near it is.
            lone_negative = end < 0 and side < 0 and rest.max() <= 0 and np.ptp(rest) > 5 and count > 1
            if lone_negative or side * end - rest.max() > max(np.ptp(rest) / 2, 1):
                decisions.append(
                    Decision(
                        DOUBT,
                        f"Column {quoted(name)} has {written} in {counted(count, 'row')}, apart from its other "
                        'values. It was kept as a number: if it means "unknown", empty those cells.',
                    )
                )
    return decisions


def near_duplicates(names: list[str], sample: np.ndarray) -> list[Decision]:
    """Groups of columns that say the same thing, and so count more than once. `sample` has some of their rows."""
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
            groups.append(listed([quoted(names[member]) for member in members], most=4))
    if not groups:
        return []
    shown = "; ".join(groups[:5]) + (
        f"; and {counted(len(groups) - 5, 'more group')}" if len(groups) > 5 else ""
    )
    text = (
        f"These columns are near duplicates (correlated {_ALIKE} or more), so what they measure counts again"
    )
    return [Decision("Variables", f"{text} with each: {shown}.", "--exclude")]


def likely_labels(names: list[str]) -> list[Decision]:
    """Categories that are named like an answer, which should not help to find itself."""
    return [
        Decision(
            "Variables",
            f"{quoted(name)} looks like a known grouping, and helps to form the clusters.",
            "--known",
        )
        for name in names
        if name_key(name) in _LABELS
    ]
