"""Things in a table that a careful analyst would want to know before trusting its clusters."""

import re
from collections.abc import Sequence

import numpy as np

from covey.tables.table import Column, Role
from covey.text import Decision, Message

_ALIKE = 0.98
_MOST_COMPARED = 1000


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
