"""Columns that follow from others. What they add to a table's shape is no evidence of groups.

Where total = orders x mean, the rows lie on a curved surface that no twin has, and each number of orders is a sheet
of its own. Spreading the ties of a count hides its own steps, but not their image in the other columns.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from covey.selection.constants import EXACT, HEAP_SHARE, MOST_COLUMNS, PURITY, TELLING


class Derived(NamedTuple):
    """The `columns` that are worked out from others, and the `counts` whose steps show in other columns."""

    columns: set[int]
    counts: list[np.ndarray]


def find_derived(numbers: np.ndarray, measurements: Sequence[int]) -> Derived:
    """Among `numbers` in their own units, of which only the `measurements` have many values.

    >>> rng = np.random.default_rng(0)
    >>> orders, mean = rng.integers(2, 6, 200), rng.lognormal(size=200)
    >>> found = find_derived(np.c_[orders, mean, orders * mean, rng.random(200)], [1, 2, 3])
    >>> len(found.columns), np.array_equal(found.counts, [orders])
    (1, True)
    """
    if numbers.shape[1] > MOST_COLUMNS:
        return Derived(set(), [])
    columns, involved, counts = set[int](), set[int](), []
    heaps: dict[tuple[int, ...], np.ndarray] = {(at,): _at_lowest(numbers[:, at]) for at in measurements}
    with np.errstate(all="ignore"):
        for values in (numbers, np.log(numbers)):  # sums, and products
            involved.update(*_exact_relations(values, columns))
        for a, b in combinations(measurements, 2):
            if _often_equal(numbers[:, a], numbers[:, b]):
                heaps[a, b] = numbers[:, a] == numbers[:, b]
                if columns.isdisjoint((a, b)):
                    columns.add(a if np.nanmean(numbers[:, a] - numbers[:, b]) > 0 else b)
                ratio = np.fmax(numbers[:, a] / numbers[:, b], numbers[:, b] / numbers[:, a])
                is_whole = np.nanmedian(np.abs(ratio - ratio.round())[~heaps[a, b]]) < np.sqrt(EXACT)
                counts.append(ratio.round() if is_whole else 1.0 * ~heaps[a, b])
    heaps = {key: heap for key, heap in heaps.items() if HEAP_SHARE < heap.mean() < 1 - HEAP_SHARE}
    for at, values in enumerate(numbers.T):
        lowest, others = _at_lowest(values), (heap for key, heap in heaps.items() if at not in key)
        shows = any(
            (lowest != heap).sum() <= (1 - TELLING) * min(heap.sum(), (~heap).sum()) for heap in others
        )
        if (at in involved or shows) and _is_count(values):
            counts.append(values)
    return Derived(columns, counts)


def _exact_relations(values: np.ndarray, derived: set[int]) -> Iterator[set[int]]:
    """Each set of columns with a linear relation. The one that varies most is the total, and joins the `derived`."""
    is_known = np.isfinite(values)
    kept = [at for at in np.flatnonzero(is_known.mean(axis=0) > 0.5).tolist() if at not in derived]
    rows = values[is_known[:, kept].all(axis=1)][:, kept]
    if len(rows) < 3 * len(kept) + 10:
        return
    spread = rows.std(axis=0)
    rows = np.nan_to_num((rows - rows.mean(axis=0)) / spread)
    basis: list[int] = []
    for at in sorted(np.flatnonzero(rows.any(axis=0)).tolist(), key=spread.__getitem__):
        slopes = np.linalg.lstsq(rows[:, basis], rows[:, at])[0]
        if np.var(rows[:, at] - rows[:, basis] @ slopes) > EXACT:
            basis.append(at)
            continue
        derived.add(kept[at])
        terms = {kept[other] for other, slope in zip(basis, slopes, strict=True) if slope**2 > EXACT}
        yield terms if len(terms) > 1 else set()  # a copy in other units adds no sheets


def _often_equal(a: np.ndarray, b: np.ndarray) -> bool:
    """Whether one is the other or else larger, as a total is beside a mean. Sharing a heap is not enough."""
    equal, larger, smaller = a[a == b], np.count_nonzero(a > b), np.count_nonzero(a < b)
    if len(equal) <= HEAP_SHARE * len(a) or max(larger, smaller) <= PURITY * (larger + smaller):
        return False
    return len(equal) - np.unique(equal, return_counts=True)[1].max() > HEAP_SHARE * len(a)


def _is_count(values: np.ndarray) -> bool:
    """Whole numbers, of which some are common."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    return bool(not (distinct % 1).any() and counts.max(initial=0) > HEAP_SHARE * len(values))


def _at_lowest(values: np.ndarray) -> np.ndarray:
    return values == np.fmin.reduce(values)
