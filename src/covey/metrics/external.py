"""Agreement between two partitions of the same rows.

Labels may be of any type. As in scikit-learn, -1 is a label like any other here.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from covey.engine.checks import check_choice
from covey.metrics.labels import encode

_AVERAGES: dict[str, Any] = {
    "arithmetic": lambda a, b: (a + b) / 2,
    "geometric": lambda a, b: math.sqrt(a * b),
    "min": min,
    "max": max,
}


class Overlap(NamedTuple):
    """The cells of a contingency table that are not empty, so never more than there are rows."""

    first: np.ndarray
    second: np.ndarray
    shared: np.ndarray
    first_sizes: np.ndarray
    second_sizes: np.ndarray


def overlap(a: np.ndarray, b: np.ndarray) -> Overlap:
    """Cross two arrays of codes 0, 1, ..."""
    width = int(b.max(initial=0)) + 1
    cell = a * width + b
    if cell.max(initial=0) <= 4 * len(a):
        count = np.bincount(cell)
        cell = np.flatnonzero(count)
        count = count[cell]
    else:
        cell, count = np.unique(cell, return_counts=True)
    first, second = np.divmod(cell, width)
    sizes = (np.bincount(side, count).astype(np.int64) for side in (first, second))
    return Overlap(first, second, count, *sizes)


def _overlap(labels_true: Any, labels_pred: Any) -> Overlap:
    a, b = encode(labels_true, "labels_true")[0], encode(labels_pred, "labels_pred")[0]
    if len(a) != len(b):
        raise ValueError(f"The partitions have {len(a)} and {len(b)} labels; both must label the same rows.")
    return overlap(a, b)


def _pairs(labels_true: Any, labels_pred: Any) -> tuple[int, int, int, int]:
    """Pairs of rows together in both partitions, in the first, in the second, and all pairs.

    They are Python integers, because their products pass 64 bits at about 100,000 rows.
    """
    table = _overlap(labels_true, labels_pred)
    n = int(table.shared.sum())
    both, first, second = ((int(size @ size) - n) // 2 for size in table[2:])
    return both, first, second, math.comb(n, 2)


def rand_score(labels_true: Any, labels_pred: Any) -> float:
    """The share of pairs of rows on which two partitions agree (Rand 1971).

    >>> rand_score([0, 0, 1, 1], [0, 1, 1, 1])
    0.5
    """
    both, first, second, pairs = _pairs(labels_true, labels_pred)
    return (pairs - first - second + 2 * both) / pairs if pairs else 1.0


def adjusted_rand_score(labels_true: Any, labels_pred: Any) -> float:
    """The Rand index corrected for chance: 0 for unrelated partitions, 1 for equal (Hubert and Arabie 1985).

    >>> adjusted_rand_score([0, 0, 1, 1], ["b", "b", "a", "a"])
    1.0
    """
    both, first, second, pairs = _pairs(labels_true, labels_pred)
    if both == first == second:
        return 1.0
    return 2 * (both * pairs - first * second) / ((first + second) * pairs - 2 * first * second)


def pair_jaccard_score(labels_true: Any, labels_pred: Any) -> float:
    """Of the pairs of rows that are together in either partition, the share together in both.

    >>> pair_jaccard_score([0, 0, 1, 1], [0, 1, 1, 1])
    0.25
    """
    both, first, second, _ = _pairs(labels_true, labels_pred)
    return both / (first + second - both) if first + second else 1.0


def fowlkes_mallows_score(labels_true: Any, labels_pred: Any) -> float:
    """The geometric mean of precision and recall over pairs of rows (Fowlkes and Mallows 1983).

    >>> fowlkes_mallows_score([0, 0, 1, 1], [1, 1, 0, 0])
    1.0
    """
    both, first, second, _ = _pairs(labels_true, labels_pred)
    return math.sqrt(both * both / (first * second)) if both else 0.0


def normalized_mutual_info_score(
    labels_true: Any, labels_pred: Any, *, average_method: str = "arithmetic"
) -> float:
    """Mutual information over an average of the two entropies, from 0 to 1.

    `average_method` is "arithmetic", "geometric", "min" or "max".

    >>> normalized_mutual_info_score([0, 0, 1, 1], [0, 1, 0, 1])
    0.0
    """
    average = _AVERAGES[check_choice("average_method", average_method, _AVERAGES)]
    table = _overlap(labels_true, labels_pred)
    if len(table.shared) == len(table.first_sizes) == len(table.second_sizes):
        return 1.0
    n = float(table.shared.sum())
    expected = table.first_sizes[table.first] * table.second_sizes[table.second]
    information = float(table.shared @ np.log(n * table.shared / expected))
    entropies = (float(sizes @ np.log(n / sizes)) for sizes in table[3:])
    return min(information / average(*entropies), 1.0) if information > 0 else 0.0
