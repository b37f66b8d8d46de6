"""A battery of ratings on one scale, and whether clusters only reflect how people use that scale."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from covey.analysis.sample import Sample, means
from covey.selection import score
from covey.selection.constants import BATTERY, STYLE_SHARE
from covey.tables.table import Role, Table
from covey.text import Message


def battery(table: Table, names: Iterable[str]) -> list[str]:
    """The most of these columns that are ratings on one scale, if they are several.

    >>> from covey.tables.read import load_table
    >>> battery(load_table({name: [1, 5, 3, 2, 3] for name in "abcd"} | {"age": [31, 45, 28, 60, 31]}), "abcd")
    ['a', 'b', 'c', 'd']
    """
    scales = {name: scale for name in names if (scale := _scale(table, name))}
    if len(scales) < BATTERY:
        return []
    top = Counter(scales.values()).most_common(1)[0][0]
    items = [name for name, scale in scales.items() if scale == top]
    numbered = [name for name in scales if any(map(str.isdecimal, name))]
    if not isinstance(top, str) and 2 * len(set(numbered) & set(items)) > len(items):
        # Then a size of household is no item, and a question on which nobody chose the top is one.
        items = [name for name in numbered if not isinstance(own := scales[name], str) and own <= top]
    return items if len(items) >= BATTERY else []


def _scale(table: Table, name: str) -> str | float | None:
    """What the ratings on one scale share: their words, or else its top. Most numbers from 0 are counts."""
    column = table.columns[name]
    if column.role is Role.ORDINAL and column.levels:
        return column.levels[-1]
    if column.role not in (Role.NUMERIC, Role.ORDINAL):
        return None
    values = table.numbers(name)
    low, top = np.fmin.reduce(values), np.fmax.reduce(values)
    is_scale = (low >= 1 and 4 <= top <= 10) or (low, top) == (0, 10) or 2 <= -low == top <= 5
    # Codes such as -2, 0 and 2 have no two points in a row.
    is_scale = is_scale and not np.nansum(values % 1) and np.isin(values + 1, values).any()
    return float(top) if is_scale else None


def response_style(sample: Sample, items: list[str], labels: np.ndarray) -> Message | None:
    """A sentence, if the clusters of a sample give much the same answers to these `items`, shifted or stretched."""
    kept = labels >= 0
    labels = np.unique(labels[kept], return_inverse=True)[1]
    is_item = np.isin(sample.prepared.sources, items)
    if not is_item.any() or labels.max(initial=0) == 0:
        return None
    points = sample.matrix[kept] - sample.matrix[kept].mean(axis=0)
    between = [score.explained(part, labels) * np.vdot(part, part) for part in (points[:, is_item], points)]
    answers = np.array([sample.table.numbers(name)[sample.rows[kept]] for name in items]).T
    usual = np.nanmean(answers, axis=0)
    shifts = means(np.nan_to_num(answers - usual), labels).T * np.sqrt(np.bincount(labels))
    style = np.c_[np.ones(len(items)), usual]
    content = shifts - style @ np.linalg.lstsq(style, shifts)[0]
    # By chance, each of the two terms would take up as much as one item does.
    share = 1 - np.sum(content**2) / (len(items) - 2) / (np.sum(shifts**2) / len(items) or 1)
    if between[0] > between[1] / 2 and share >= STYLE_SHARE:
        return Message("reason.response_style", count=len(items))
    return None
