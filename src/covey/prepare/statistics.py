"""Exact statistics of each column of `Rows`, with NaN as a missing value."""

from collections import namedtuple
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from covey.engine.jit import frozen, kernel, lean, summing_kernel
from covey.engine.rows import Block, LocalRows, Rows
from covey.engine.threads import map_tasks

# Of each column: its least and greatest value and its size; the sums of its deviations to the first to fourth
# power and of their absolute values; and how many deviations are not 0.
Moments = namedtuple("Moments", "low high size first second third fourth absolute nonzero")
View = Callable[..., np.ndarray]  # gives the values to summarise, with a row for each column
_ANY, _BINS = (-np.inf, np.inf), 2**15


def columns_of(X: np.ndarray, which: np.ndarray | slice = slice(None)) -> np.ndarray:
    """The plain view. Rows are turned a few at a time, which stay in the cache."""
    if X.strides[0] == X.itemsize:
        return X.T[which]
    pieces = [X[at : at + 1000].T[which] for at in range(0, len(X), 1000)]
    return np.concatenate(pieces, axis=1, out=np.empty((len(pieces[0]), len(X))))


def moments(rows: Rows, view: View, about: np.ndarray, unit: Any = 1.0, bounds: Any = _ANY) -> Moments:
    """In one pass, with the deviations (x - about) / unit, of the values that are within the `bounds`."""
    terms = np.array(np.broadcast_arrays(about, np.where(unit > 0, unit, 1.0), *bounds))
    return Moments(*rows.reduce(_moments, view, terms, merge=_merge))


def _moments(block: Block, view: View, terms: np.ndarray) -> np.ndarray:
    columns, found = frozen(view(block.X)), np.empty((len(Moments._fields), terms.shape[1]))
    found[:2] = np.fmin.reduce(columns, axis=1), np.fmax.reduce(columns, axis=1)
    _add_up(columns, frozen(terms), found[2:])
    return found


@np.errstate(over="ignore", invalid="ignore")  # powers overflow only in the first pass, which needs none
def _merge(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.vstack([np.fmin(a[0], b[0]), np.fmax(a[1], b[1]), a[2:] + b[2:]])


@summing_kernel
def _add_up(columns: np.ndarray, terms: np.ndarray, sums: np.ndarray) -> None:
    for j in range(len(columns)):
        about, unit, floor, ceiling = terms[0, j], terms[1, j], terms[2, j], terms[3, j]
        size = first = second = third = fourth = absolute = nonzero = 0.0
        for i in range(columns.shape[1]):
            counts = (columns[j, i] >= floor) & (columns[j, i] <= ceiling)
            d = (columns[j, i] - about) / unit if counts else 0.0
            size, absolute, nonzero = size + counts, absolute + abs(d), nonzero + (d != 0)
            first, second, third, fourth = first + d, second + d * d, third + d**3, fourth + d**4
        for at, total in enumerate((size, first, second, third, fourth, absolute, nonzero)):
            sums[at, j] = total


def order_statistics(rows: Rows, view: View, which: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """In each of the columns `which`, the values at its row of rising `ranks`, which count from 0.

    >>> rows = LocalRows(np.array([[5.0], [np.nan], [2.0]]), np.ones(3))
    >>> order_statistics(rows, columns_of, np.array([0]), np.array([[0, 1]]))
    array([[2., 5.]])
    """
    if not isinstance(rows, LocalRows):
        return _by_counting(rows, partial(view, which=which), ranks)

    def pick(at: int) -> np.ndarray:
        x, own = view(rows.X, which[at : at + 1])[0], ranks[at].copy()  # x is a copy too: `which` is an array
        if len(x) > _BINS:
            x = x[: _narrow(x, np.fmin.reduce(x[::100]), np.fmax.reduce(x[::100]), own, np.zeros(_BINS, int))]
        return np.sort(x)[own]

    return np.array(map_tasks(pick, range(len(which)), rows.n_jobs if rows.n_rows > _BINS else 1))


@kernel
def _narrow(x: np.ndarray, low: float, high: float, ranks: np.ndarray, counts: np.ndarray) -> int:
    """Move to the front the values in the histogram's bins that hold the `ranks`, and renumber those."""
    scale, at, seen, dropped, kept = _BINS / (high - low), 0, 0, 0, 0
    for value in x:
        counts[_bin((value - low) * scale)] += 1
    for b in range(_BINS):
        first, seen = at, seen + counts[b]
        while at < len(ranks) and ranks[at] < seen:
            ranks[at], at = ranks[at] - dropped, at + 1
        dropped, counts[b] = dropped + counts[b] * (at == first), at > first
    for value in x:
        x[kept], kept = value, kept + counts[_bin((value - low) * scale)]
    return kept


@lean
def _bin(place: float) -> np.uint64:
    return np.uint64(np.int32(max(place if place < _BINS - 1 else _BINS - 1.0, 0.0)))  # NaN goes last


def _by_counting(rows: Rows, view: View, ranks: np.ndarray) -> np.ndarray:
    """Find each value's 64 bits a few at a time, by counting how many values lie below each way to go on."""
    bits = 8 if ranks.size <= 1024 else 4 if ranks.size <= 32_768 else 2
    found = np.zeros(ranks.shape, dtype=np.uint64)
    for shift in range(64 - bits, -1, -bits):
        steps = np.arange(1, 2**bits, dtype=np.uint64) << shift
        below = rows.reduce(_count_below, view, found, steps)
        found += (below <= ranks[..., None]).sum(axis=-1, dtype=np.uint64) << shift
    return _floats(found)


def _count_below(block: Block, view: View, found: np.ndarray, steps: np.ndarray) -> np.ndarray:
    return np.array(list(map(np.searchsorted, np.sort(view(block.X)), _floats(found[..., None] + steps))))


def _floats(keys: np.ndarray) -> np.ndarray:
    """The floats, in rising order, that unsigned integers stand for."""
    return np.where(keys >> 63, keys ^ (1 << 63), ~keys).view(np.float64)
