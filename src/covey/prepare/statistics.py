"""Exact statistics of each column of `Rows`, with NaN as a missing value."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from covey.engine.rows import Block, LocalRows, Rows
from covey.engine.threads import map_ranges

# A view takes rows and returns the values to summarise, as a new array with one row for each column.
View = Callable[[np.ndarray, slice], np.ndarray]
Terms = Callable[[np.ndarray], list[np.ndarray]]
ALL = slice(None)
_SIGN = np.uint64(1 << 63)


def columns_of(X: np.ndarray, which: slice = ALL) -> np.ndarray:
    """The plain view. NumPy sums along a row much faster, and more accurately, than down a column."""
    part = X[:, which].T
    values = np.empty(part.shape)
    step = max(1, len(X) if X.flags.f_contiguous else 2**15 // len(part))  # rows that stay in the cache
    for at in range(0, len(X), step := max(step, 64)):
        values[:, at : at + step] = part[:, at : at + step]
    return values


class Extent(NamedTuple):
    """How many values each column has, their least and greatest, and their sum."""

    size: np.ndarray
    low: np.ndarray
    high: np.ndarray
    total: np.ndarray


def extent(rows: Rows, view: View = columns_of) -> Extent:
    """The extent of each column, in one pass."""
    return rows.reduce(_extent, view, merge=_merge_extents)


def sums(rows: Rows, view: View, about: np.ndarray, unit: np.ndarray, terms: Terms) -> np.ndarray:
    """With d = (x - about) / unit, and 0 if x is missing: the sums of d, of its square, and of further `terms`."""
    return rows.reduce(_sums, view, about, unit, terms)


def order_statistics(rows: Rows, view: View, ranks: np.ndarray) -> np.ndarray:
    """The value at each rank from 0, where `ranks` has one row for each column.

    >>> rows = LocalRows(np.array([[5.0], [np.nan], [2.0]]), np.ones(3))
    >>> order_statistics(rows, columns_of, np.array([[0, 1]]))
    array([[2., 5.]])
    """
    if not isinstance(rows, LocalRows):
        return _by_counting(rows, view, ranks)

    def pick(start: int, stop: int) -> np.ndarray:
        values = view(rows.X, slice(start, stop))
        values.sort(axis=1)
        return np.take_along_axis(values, ranks[start:stop], axis=1)

    return np.vstack(map_ranges(pick, rows.n_columns, max(1, 2**19 // rows.n_rows), rows.n_jobs))


def medians(rows: Rows, view: View, size: np.ndarray) -> np.ndarray:
    """The median of each column, which has `size` values."""
    middle = np.maximum(np.column_stack([size - 1, size]) // 2, 0)
    return (order_statistics(rows, view, middle) / 2).sum(axis=1)


def _extent(block: Block, view: View) -> Extent:
    values = view(block.X, ALL)
    low = np.fmin.reduce(values, axis=1, initial=np.inf)
    high = np.fmax.reduce(values, axis=1, initial=-np.inf)
    size = values.shape[1] - _zero_missing(values)
    with np.errstate(over="ignore", invalid="ignore"):  # values that large are refused by their extent
        return Extent(size, low, high, values.sum(axis=1))


def _merge_extents(a: Extent, b: Extent) -> Extent:
    return Extent(a.size + b.size, np.minimum(a.low, b.low), np.maximum(a.high, b.high), a.total + b.total)


def _sums(block: Block, view: View, about: np.ndarray, unit: np.ndarray, terms: Terms) -> np.ndarray:
    d = view(block.X, ALL)
    d -= about[:, None]
    d /= unit[:, None]
    _zero_missing(d)
    return np.array([d.sum(axis=1), np.einsum("ij,ij->i", d, d), *terms(d)])


def _zero_missing(values: np.ndarray) -> np.ndarray:
    """Overwrite NaN with 0, and count it in each row."""
    missing = np.isnan(values)
    if not missing.any():
        return np.zeros(len(values), dtype=np.int64)
    values[missing] = 0
    return missing.sum(axis=1)


def _by_counting(rows: Rows, view: View, ranks: np.ndarray) -> np.ndarray:
    """Find each value's 64 bits a few at a time, by counting how many values lie below each way to go on."""
    bits = 8 if ranks.size <= 1024 else 4 if ranks.size <= 32_768 else 2
    found = np.zeros(ranks.shape, dtype=np.uint64)
    for shift in range(64 - bits, -1, -bits):
        steps = np.arange(1, 2**bits, dtype=np.uint64) << np.uint64(shift)
        below = rows.reduce(_count_below, view, found, steps)
        found += (below <= ranks[..., None]).sum(axis=-1).astype(np.uint64) << np.uint64(shift)
    return np.where(found & _SIGN, found ^ _SIGN, ~found).view(np.float64)


def _count_below(block: Block, view: View, found: np.ndarray, steps: np.ndarray) -> np.ndarray:
    values = view(block.X, ALL)
    raw = values.view(np.uint64)
    keys = np.where(raw & _SIGN, ~raw, raw | _SIGN)  # integers in the order of the floats
    keys[np.isnan(values)] = ~np.uint64(0)
    keys.sort(axis=1)
    return np.array(
        [np.searchsorted(column, at[:, None] + steps) for column, at in zip(keys, found, strict=True)]
    )
