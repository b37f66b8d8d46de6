"""Columns that follow from others. What they add to a table's shape is no evidence of groups.

Where total = orders x mean, the rows lie on a curved surface that no twin has, and each number of orders is a sheet
of its own. Spreading the ties of a count hides its own steps, but not their image in the other columns.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from covey.selection.constants import EXACT, FEW_VALUES, HEAP, HEAP_SHARE, MOST_COLUMNS, PURITY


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
    with np.errstate(all="ignore"):
        for values in (numbers, np.log(numbers)):  # sums, and products
            for related in _exact_relations(values, columns):
                involved |= related
        for a, b in combinations(measurements, 2):
            if (ratio := _implied_count(numbers[:, a], numbers[:, b])) is not None:
                counts.append(ratio)
                columns |= set() if a in columns else {b}
    heaps = [heap for at in measurements if (heap := _at_lowest(numbers[:, at])).mean() > HEAP_SHARE]
    for at, values in enumerate(numbers.T):
        lowest = _at_lowest(values)
        shows = sum((lowest & heap).sum() >= PURITY * (lowest | heap).sum() for heap in heaps)
        shows -= at in measurements  # in itself
        if (at in involved or shows > 0) and lowest.any() and not np.nansum(values % 1):
            counts.append(values)
    return Derived(columns, counts)


def _exact_relations(values: np.ndarray, derived: set[int]) -> Iterator[set[int]]:
    """Each set of columns with a linear relation. The one that has the most values joins the `derived`."""
    is_known = np.isfinite(values)
    kept = [at for at in np.flatnonzero(is_known.mean(axis=0) > 0.5).tolist() if at not in derived]
    rows = values[is_known[:, kept].all(axis=1)][:, kept]
    if len(rows) < 3 * len(kept) + 10:
        return
    rows = np.nan_to_num((rows - rows.mean(axis=0)) / rows.std(axis=0))
    basis: list[int] = []
    for at in sorted(np.flatnonzero(rows.any(axis=0)).tolist(), key=lambda at: len(np.unique(rows[:, at]))):
        slopes = np.linalg.lstsq(rows[:, basis], rows[:, at])[0]
        if np.var(rows[:, at] - rows[:, basis] @ slopes) > EXACT:
            basis.append(at)
            continue
        derived.add(kept[at])
        terms = {kept[other] for other, slope in zip(basis, slopes, strict=True) if slope**2 > EXACT}
        yield terms if len(terms) > 1 else set()  # a copy in other units adds no sheets


def _implied_count(a: np.ndarray, b: np.ndarray) -> np.ndarray | None:
    """The ratio of two measurements that are often equal, as a total and a mean are where there is one order."""
    equal, differences = a == b, np.abs(a - b)[(a != 0) & (b != 0)]
    if not HEAP_SHARE * len(a) < np.count_nonzero(differences == 0) < PURITY * len(a):
        return None
    counts = np.unique(differences[~np.isnan(differences)], return_counts=True)[1]
    if counts[0] < HEAP * counts[1:].max(initial=0) or len(np.unique(a[equal])) < FEW_VALUES:  # by chance
        return None
    return np.where(equal, a != 0, np.fmax(a / b, b / a).round().clip(2))


def _at_lowest(values: np.ndarray) -> np.ndarray:
    return values == np.fmin.reduce(values)
