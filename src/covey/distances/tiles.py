"""The one producer of distances: two rows against a strip of rows, with a different pair in each lane."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from covey.engine.jit import kernel, lean
from covey.engine.simd import fma, join, load, maximum, minimum, power, splat, sqrt, store, where
from covey.engine.strips import WIDTH
from covey.engine.vectormath import exp, log

# How a column adds to a distance.
SQUARES, ABSOLUTE, POWERS, LARGEST, CANBERRA, GOWER, COSINE, BRAY_CURTIS, DIVERGENCE = range(9)

PAIRS = 2 * WIDTH
TINY = 1e-300
_CACHED_VALUES = 3072  # strips are read again for every row, so take as many as the first cache holds


class Coefficients(NamedTuple):
    """A distance is ``(factor * sum of scale * term) ** root``, with a term and a scale for each column.

    The `share` of each column adds up to the `whole` weight. With missing values, the sum over the columns
    that both rows have is scaled up to the whole. Gower's sum is divided by the weight instead. Its terms are
    at most `cap`, which is 1 for codes, and a column's weight becomes `absent` where both rows have 0.
    """

    scale: np.ndarray
    share: np.ndarray
    cap: np.ndarray
    absent: np.ndarray
    whole: float
    p: float
    factor: float
    root: float


@cache
def producer(form: int, missing: bool) -> Callable[..., None]:
    """The kernel for one form of distance. Both arguments are constants in it, so it holds nothing else.

    Row i of `rows` meets the packed rows from ``start + i * shrink`` to `stop`, and the distances follow one
    another in `out`: a rectangle when `shrink` is 0, and part of a condensed matrix when it is 1.
    """

    def fill(
        rows: Any, strips: Any, start: int, stop: int, shrink: int, coefficients: Any, out: Any, spare: Any
    ) -> None:
        scale, share, cap, absent, whole, p, factor, root = coefficients
        n, d = rows.shape
        group, end = 1 + _CACHED_VALUES // (d * WIDTH), (stop + WIDTH - 1) // WIDTH
        for first_strip in range(start // WIDTH, end, group):
            for i in range(0, n, 2):
                for s in range(
                    max(first_strip, (start + i * shrink) // WIDTH), min(first_strip + group, end)
                ):
                    total = used = other = splat(0.0, PAIRS)
                    unit = splat(1.0, PAIRS)
                    if form == POWERS and root != 1:  # in units of the largest step, no power overflows
                        unit = splat(TINY, PAIRS)
                        for j in range(d):
                            x, y = _values(rows, i, strips, s, j)
                            unit = maximum(abs(x - y), unit)

                    for j in range(d):
                        x, y = _values(rows, i, strips, s, j)
                        if form == SQUARES and not missing:
                            total = fma(x - y, x - y, total)
                            continue
                        term, counts = abs(x - y), splat(share[j], PAIRS)
                        if form == SQUARES:
                            term = term * term
                        if form == POWERS:
                            term = where(term > 0.0, exp(log(maximum(term / unit, TINY)) * p), term)
                        if form == CANBERRA:
                            term = term / maximum(abs(x) + abs(y), TINY)
                        if form == GOWER:
                            term = minimum(cap[j], term)
                            counts = where(x + y == 0.0, absent[j], counts)
                        if form == COSINE:
                            term, counts = x * y, y * y
                            other += where(term == term, x * x, 0.0)
                        if form == BRAY_CURTIS:
                            other += where(term == term, abs(x + y) * scale[j], 0.0)
                        if form == DIVERGENCE:
                            mean = maximum((x + y) * 0.5, TINY)
                            both = x * log(maximum(x / mean, TINY)) + y * log(maximum(y / mean, TINY))
                            term = where(term > 0.0, maximum(both, 0.0), term)
                        if missing:  # a missing value on either side has made the term NaN
                            used += where(term == term, counts, 0.0)
                            term = where(term == term, term, 0.0)
                        total = maximum(term, total) if form == LARGEST else fma(term, scale[j], total)

                    if form == COSINE:
                        total = maximum(0.0, 1.0 - total / sqrt(used * other))
                    elif form == BRAY_CURTIS:
                        total = where(total > 0.0, total / maximum(other, TINY), total)
                        total = where(used > 0.0, total, np.nan) if missing else total
                    elif form == DIVERGENCE and missing:
                        total *= factor * whole / used
                    elif form == GOWER:
                        total = total / used if missing else total / whole
                    elif missing:
                        total = (
                            where(used > 0.0, total, np.nan) if form == LARGEST else total * (whole / used)
                        )
                    else:
                        total *= factor
                    if form == POWERS:
                        total = power(total, root) * unit
                    elif root == 0.5:
                        total = sqrt(total)
                    store(spare, 0, total)
                    for half in range(min(2, n - i)):
                        _write(spare, half * WIDTH, i + half, s * WIDTH, start, stop, shrink, out)

    fill.__qualname__ = f"fill_{form}_{missing}"  # a cache file for each
    return kernel(fill)


@lean
def _values(rows: Any, i: int, strips: Any, s: int, j: int) -> Any:
    """Column j of both sides of each pair: rows i and i + 1, and twice the strip."""
    upper, lower, column = np.uintp(i), np.uintp(min(i + 1, len(rows) - 1)), np.uintp(j)
    strip = load(strips, (s, j, 0), WIDTH)
    return join(splat(rows[upper, column], WIDTH), splat(rows[lower, column], WIDTH)), join(strip, strip)


@lean
def _write(spare: Any, at: int, i: int, column: int, start: int, stop: int, shrink: int, out: Any) -> None:
    """Copy those of row i's distances to the strip at `column` that were asked for."""
    first = start + i * shrink
    place = i * (stop - start) - (shrink * i * (i - 1) >> 1) + column - first
    if first <= column and column + WIDTH <= stop:
        store(out, place, load(spare, at, WIDTH))
    else:
        for lane in range(max(first - column, 0), min(stop - column, WIDTH)):
            out[np.uintp(place + lane)] = spare[np.uintp(at + lane)]
