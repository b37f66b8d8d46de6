"""Exact statistics of each column of `Rows`, with NaN as a missing value."""

from collections import namedtuple
from typing import Any

import numpy as np

from covey.engine.jit import frozen, summing_kernel
from covey.engine.rows import Block, LocalRows, Rows
from covey.engine.threads import map_ranges

# Of each column: its least and greatest value and its size; the sums of its deviations to the first to fourth
# power and of their absolute values; and how many deviations are not 0.
Moments = namedtuple("Moments", "low high size first second third fourth absolute nonzero")


def moments(
    rows: Rows, about: Any = 0.0, unit: Any = 1.0, bounds: Any = (-np.inf, np.inf), view: Any = np.asarray
) -> Moments:
    """In one pass, with deviations (x - about) / unit, of each x in `view(block.X)` within the `bounds`."""
    terms = [np.full(rows.n_columns, term) for term in (about, np.where(unit > 0, unit, 1.0), *bounds)]
    return Moments(*rows.reduce(_moments, view, np.array(terms), merge=_merge))


def _columns(X: np.ndarray) -> np.ndarray:
    """Each column contiguous. They are turned a few rows at a time, which stay in the cache."""
    pieces = (X[at : at + 1000].T for at in range(0, len(X), 1000))
    return X.T if X.flags.f_contiguous else np.concatenate(list(pieces), axis=1, out=np.empty(X.T.shape))


def _moments(block: Block, view: Any, terms: np.ndarray) -> np.ndarray:
    columns, found = frozen(_columns(view(block.X))), np.empty((len(Moments._fields), terms.shape[1]))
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


def order_statistics(rows: Rows, ranks: np.ndarray, centre: np.ndarray | None = None) -> np.ndarray:
    """The value, or the distance from a `centre`, at each rank from 0. `ranks` has one row for each column.

    >>> rows = LocalRows(np.array([[5.0], [np.nan], [2.0]]), np.ones(3))
    >>> order_statistics(rows, np.array([[0, 1]]))
    array([[2., 5.]])
    """
    ranks = np.maximum(ranks, 0).astype(np.int64)
    if not isinstance(rows, LocalRows):
        return _by_counting(rows, ranks, centre)

    def pick(start: int, stop: int) -> np.ndarray:
        return np.take_along_axis(_sorted(rows.X, centre, slice(start, stop)), ranks[start:stop], axis=1)

    return np.vstack(map_ranges(pick, rows.n_columns, max(1, 2**19 // rows.n_rows), rows.n_jobs))


def _sorted(X: np.ndarray, centre: np.ndarray | None, which: slice = slice(None)) -> np.ndarray:
    columns = X.T[which].copy()
    if centre is not None:
        np.abs(np.subtract(columns, centre[which, None], out=columns), out=columns)
    columns.sort()
    return columns


def _by_counting(rows: Rows, ranks: np.ndarray, centre: np.ndarray | None) -> np.ndarray:
    """Find each value's 64 bits a few at a time, by counting how many values lie below each way to go on."""
    bits = 8 if ranks.size <= 1024 else 4 if ranks.size <= 32_768 else 2
    found = np.zeros(ranks.shape, dtype=np.uint64)
    for shift in range(64 - bits, -1, -bits):
        steps = np.arange(1, 2**bits, dtype=np.uint64) << shift
        below = rows.reduce(_count_below, centre, found, steps)
        found += (below <= ranks[..., None]).sum(axis=-1, dtype=np.uint64) << shift
    return _floats(found)


def _count_below(block: Block, centre: np.ndarray | None, found: np.ndarray, steps: np.ndarray) -> np.ndarray:
    return np.array(list(map(np.searchsorted, _sorted(block.X, centre), _floats(found[..., None] + steps))))


def _floats(keys: np.ndarray) -> np.ndarray:
    """The floats, in rising order, that unsigned integers stand for."""
    return np.where(keys >> 63, keys ^ (1 << 63), ~keys).view(np.float64)
