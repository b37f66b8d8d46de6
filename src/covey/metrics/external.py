"""Agreement between two partitions of the same rows.

Labels may be of any type. As in scikit-learn, -1 is a label like any other here.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from covey.engine.checks import check_choice, check_number
from covey.engine.memory import require
from covey.metrics.labels import encode
from covey.text import InputError, say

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

    @property
    def is_one_to_one(self) -> bool:
        """Whether the partitions differ only in their labels' names."""
        return len(self.shared) == len(self.first_sizes) == len(self.second_sizes)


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
        raise InputError(say("partition.lengths", first=len(a), second=len(b)))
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
    if table.is_one_to_one:
        return 1.0
    information, *entropies = _information(table)
    return min(information / average(*entropies), 1.0) if information else 0.0


def mutual_info_score(labels_true: Any, labels_pred: Any, *, contingency: Any = None) -> float:
    """How much one partition tells about the other, in nats. A `contingency` table can stand for the labels.

    >>> mutual_info_score([0, 0, 1, 1], [1, 1, 0, 0]) == math.log(2)
    True
    """
    table = _overlap(labels_true, labels_pred) if contingency is None else _given_overlap(contingency)
    return _information(table)[0] / (float(table.shared.sum()) or 1)


def adjusted_mutual_info_score(
    labels_true: Any, labels_pred: Any, *, average_method: str = "arithmetic"
) -> float:
    """Normalised mutual information corrected for chance: 0 for unrelated partitions (Vinh and others 2010).

    >>> round(adjusted_mutual_info_score([0, 0, 1, 1], [0, 1, 0, 1]), 9)
    -0.5
    """
    average = _AVERAGES[check_choice("average_method", average_method, _AVERAGES)]
    table = _overlap(labels_true, labels_pred)
    if table.is_one_to_one:
        return 1.0
    if {len(table.first_sizes), len(table.second_sizes)} & {1, int(table.shared.sum())}:
        return 0.0  # every shuffle of the rows would score the same
    information, *entropies = _information(table)
    chance = _expected_information(table.first_sizes, table.second_sizes)
    return min((information - chance) / (average(*entropies) - chance), 1.0)


def homogeneity_completeness_v_measure(
    labels_true: Any, labels_pred: Any, *, beta: float = 1.0
) -> tuple[float, float, float]:
    """The three scores of Rosenberg and Hirschberg (2007), from one count of the labels.

    >>> homogeneity_completeness_v_measure([0, 0, 1, 1], [0, 0, 0, 0])
    (0.0, 1.0, 0.0)
    """
    beta, table = check_number("beta", beta, minimum=0), _overlap(labels_true, labels_pred)
    information, true_entropy, found_entropy = _information(table)
    # Where no cluster is divided by the other partition, rounding must not spoil the perfect score.
    pure = 1.0 if len(table.shared) == len(table.second_sizes) else information / true_entropy
    whole = 1.0 if len(table.shared) == len(table.first_sizes) else information / found_entropy
    return pure, whole, (1 + beta) * pure * whole / (beta * pure + whole) if pure and whole else 0.0


def homogeneity_score(labels_true: Any, labels_pred: Any) -> float:
    """From 0 to 1, how nearly each cluster holds rows of one true group only.

    >>> homogeneity_score([0, 0, 1, 1], [0, 1, 2, 2])
    1.0
    """
    return homogeneity_completeness_v_measure(labels_true, labels_pred)[0]


def completeness_score(labels_true: Any, labels_pred: Any) -> float:
    """From 0 to 1, how nearly each true group lies in one cluster only.

    >>> completeness_score([0, 0, 1, 1], [0, 1, 2, 3])
    0.5
    """
    return homogeneity_completeness_v_measure(labels_true, labels_pred)[1]


def v_measure_score(labels_true: Any, labels_pred: Any, *, beta: float = 1.0) -> float:
    """The harmonic mean of homogeneity and completeness, in which the latter weighs `beta` times as much.

    >>> round(v_measure_score([0, 0, 1, 1], [0, 1, 2, 3]), 3)
    0.667
    """
    return homogeneity_completeness_v_measure(labels_true, labels_pred, beta=beta)[2]


def contingency_matrix(
    labels_true: Any,
    labels_pred: Any,
    *,
    eps: float | None = None,
    sparse: bool = False,
    dtype: Any = "int64",
) -> Any:
    """How many rows have each true label (down) and each cluster (across), both in sorted order.

    `eps` is added to every cell. A `sparse` table is a SciPy CSR matrix.

    >>> contingency_matrix(["a", "a", "b"], [0, 1, 1])
    array([[1, 1], [0, 1]])
    """
    table = _overlap(labels_true, labels_pred)
    shape = len(table.first_sizes), len(table.second_sizes)
    if sparse:
        if eps is not None:
            raise InputError(say("partition.sparse_eps"))
        from scipy.sparse import csr_matrix

        return csr_matrix((table.shared, (table.first, table.second)), shape, dtype)
    require(8 * math.prod(shape), "memory.contingency", rows=shape[0], columns=shape[1])
    counts = np.zeros(shape, dtype)
    counts[table.first, table.second] = table.shared
    return counts if eps is None else counts + check_number("eps", eps, minimum=0)


def _given_overlap(contingency: Any) -> Overlap:
    from scipy.sparse import coo_array

    cells = coo_array(contingency, dtype=np.float64, copy=True)
    cells.sum_duplicates()
    cells.eliminate_zeros()
    if not (np.isfinite(cells.data) & (cells.data > 0)).all():
        raise InputError(say("partition.contingency"))
    first, second = (np.unique(side, return_inverse=True)[1] for side in (cells.row, cells.col))
    return Overlap(first, second, cells.data, np.bincount(first, cells.data), np.bincount(second, cells.data))


def _information(table: Overlap) -> tuple[float, float, float]:
    """The mutual information and the two entropies, each times the number of rows."""
    n = float(table.shared.sum())
    expected = table.first_sizes[table.first] * table.second_sizes[table.second]
    first, second = (float(sizes @ np.log(n / sizes)) for sizes in table[3:])
    return max(float(table.shared @ np.log(n * table.shared / expected)), 0.0), first, second


def _expected_information(first_sizes: np.ndarray, second_sizes: np.ndarray) -> float:
    """The mean of `_information`'s first value over all shuffles of the rows.

    Two clusters then share a hypergeometric number of rows. It depends only on their sizes, and its chance of
    being more than 12 standard deviations and 30 rows from the mean is lost in rounding.
    """
    from scipy.special import gammaln

    n, expected = int(first_sizes.sum()), 0.0
    log_factorial = gammaln(np.arange(n + 1) + 1)
    sizes, repeats = (part[:, None] for part in np.unique(second_sizes, return_counts=True))
    for a, times in zip(*np.unique(first_sizes, return_counts=True), strict=True):
        mean = a * sizes / n
        reach = int(12 * math.sqrt(mean.max())) + 30
        tried = mean.astype(np.int64) + np.arange(-reach, reach + 1)
        shared = tried.clip(np.maximum(a + sizes - n, 0), np.minimum(a, sizes))
        cells = np.array([shared, a - shared, sizes - shared, n - a - sizes + shared])
        ways = -log_factorial[cells].sum(axis=0)
        chance = np.exp(ways - ways.max(axis=1, keepdims=True)) * (tried == shared)
        chance /= chance.sum(axis=1, keepdims=True)
        expected += float(times * (repeats * chance * shared * np.log(shared.clip(1) / mean)).sum())
    return expected
