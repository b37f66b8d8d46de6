"""Who is in each cluster, and the language in which a table speaks of them."""

import re

import numpy as np

from covey.tables.table import Table, as_words
from covey.text import say
from covey.text.wording import language_of

_GLANCE = 50


def row_names(table: Table | None, rows: np.ndarray) -> list[str]:
    """The ids of some rows, or else their numbers counted from 1."""
    ids = None if table is None else table.row_ids
    given = [None] * len(rows) if ids is None else as_words(ids[rows]).to_list()
    return [name or say("plot.row", number=row + 1) for name, row in zip(given, rows.tolist(), strict=True)]


def members(table: Table, labels: np.ndarray) -> dict[int, list[str]]:
    """The names of each cluster's rows, in the table's order. Noise comes last, as -1."""
    clusters = sorted(np.unique(labels).tolist(), key=lambda cluster: cluster < 0)
    found: dict[int, list[str]] = {cluster: [] for cluster in clusters}
    for cluster, name in zip(labels.tolist(), row_names(table, np.arange(len(labels))), strict=True):
        found[cluster].append(name)
    return found


def language_of_table(table: Table) -> str:
    """That of its columns' names, or else of the words in its first rows, as where it has no header."""
    if language_of(table.columns) == "zh":
        return "zh"
    # Names such as X1, R or GDP are of no language.
    lettered = sum(bool(re.search("[a-z]{3}|[A-Z]{5}", name)) for name in table.columns)
    if not table.headerless and 2 * lettered >= len(table.columns):
        return "en"
    if any(language_of([name]) == "zh" for name in table.columns):
        return "zh"
    head = table.frame.head(_GLANCE)
    texts = (values for values in head if not values.dtype.is_numeric())
    return language_of([word for values in texts for word in values if isinstance(word, str)])
