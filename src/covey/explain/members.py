"""Who is in each cluster."""

import numpy as np
import polars as pl

from covey.tables.table import Table, as_words
from covey.text import say


def row_names(table: Table | None, rows: np.ndarray) -> list[str]:
    """The ids of some rows, or else their numbers counted from 1.

    >>> from covey.tables.read import load_table
    >>> row_names(load_table({"id": ["北  京", "New York"], "x": [1, 2]}), np.arange(2))
    ['北京', 'New York']
    """
    ids = None if table is None else table.row_ids
    given = [None] * len(rows) if ids is None else _unpadded(as_words(ids[rows])).to_list()
    return [name or say("plot.row", number=row + 1) for name, row in zip(given, rows.tolist(), strict=True)]


def _unpadded(names: pl.Series) -> pl.Series:
    """A yearbook spaces out a name of two characters, and a search would then miss it."""
    return names.str.replace(r"^(\p{Han})\s+(\p{Han})$", "$1$2")


def members(table: Table, labels: np.ndarray) -> dict[int, list[str]]:
    """The names of each cluster's rows, in the table's order. Noise comes last, as -1."""
    clusters = sorted(np.unique(labels).tolist(), key=lambda cluster: cluster < 0)
    found: dict[int, list[str]] = {cluster: [] for cluster in clusters}
    for cluster, name in zip(labels.tolist(), row_names(table, np.arange(len(labels))), strict=True):
        found[cluster].append(name)
    return found
