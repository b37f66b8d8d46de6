"""The one producer of distances: a row against a panel of rows, with a different pair in each lane."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from covey.engine.jit import frozen, kernel
from covey.engine.simd import F64, fma, load, maximum, power, splat, sqrt, store, where

LANES = 4 * F64

# How a column adds to a distance.
SQUARES, ABSOLUTE, POWERS, LARGEST, CANBERRA, GOWER, COSINE = range(7)
# How Gower's coefficient compares a column. BINARY is ASYMMETRIC, except that 0/0 is 0.
NUMERIC, NOMINAL, ASYMMETRIC, BINARY = range(4)

_TINY = 1e-300
_CACHED_VALUES = 3072  # panels are read again for every row, so take as many as the first cache holds


def pack(values: np.ndarray) -> np.ndarray:
    """Rows as panels of shape (columns, LANES), the last one padded with zeros."""
    whole, rest = divmod(len(values), LANES)
    panels = np.zeros((whole + (rest > 0), values.shape[1], LANES))
    panels[:whole] = values[: whole * LANES].reshape(whole, LANES, values.shape[1]).transpose(0, 2, 1)
    panels[whole:, :, :rest] = values[whole * LANES :].T
    return frozen(panels)


@cache
def producer(form: int, gaps: bool) -> Callable[..., None]:
    """The kernel for one form of distance. Both arguments are constants in it, so only that form is compiled.

    Row i of `rows` meets the packed rows from ``start + i * shrink`` to `stop`, and the distances follow one
    another in `out`: a rectangle when `shrink` is 0, and part of a condensed matrix when it is 1.
    A distance is ``(factor * sum of scale * term) ** root``. With `gaps`, the sum is over the columns that
    both rows have, and is divided by their `share` of the weight.
    """

    def fill(
        rows: Any, panels: Any, start: int, stop: int, shrink: int, recipe: Any, out: Any, edge: Any
    ) -> None:
        kinds, scale, share, p, factor, root = recipe
        n_columns = rows.shape[1]
        group = 1 + _CACHED_VALUES // (n_columns * LANES)
        end = (stop + LANES - 1) // LANES
        for first_panel in range(start // LANES, end, group):
            at = -stop
            for i in range(len(rows)):
                first = start + i * shrink
                at += stop - first  # where this row would put its distance to packed row 0
                for panel in range(max(first_panel, first // LANES), min(first_panel + group, end)):
                    total = used = other = splat(0.0, LANES)
                    for j in range(n_columns):
                        x, y = rows[i, j], load(panels, (panel, j, 0), LANES)
                        term, counts = abs(y - x), splat(share[j], LANES)
                        if form == SQUARES:
                            if not gaps:
                                total = fma(y - x, y - x, total)
                                continue
                            term = term * term
                        if form == POWERS:
                            term = power(term, p)
                        if form == CANBERRA:
                            term = term / maximum(abs(y) + abs(x), _TINY)
                        if form == GOWER:
                            if kinds[j] == NOMINAL:
                                term = where(term > 0.0, 1.0, term)
                            elif kinds[j] != NUMERIC:
                                counts = where(y + x > 0.0, counts, _TINY if kinds[j] == BINARY else 0.0)
                        if form == COSINE:
                            term, counts = y * x, y * y
                            other += where(y == y, x * x if x == x else 0.0, 0.0)
                        if gaps:
                            used += where(term == term, counts, 0.0)
                            term = where(term == term, term, 0.0)
                        if form == LARGEST:
                            total = maximum(term, total)
                        else:
                            total = fma(term, scale[j], total)

                    if form == COSINE:
                        total = maximum(0.0, 1.0 - total / (sqrt(used) * sqrt(other)))
                    elif form == LARGEST:
                        if gaps:
                            total = where(used > 0.0, total, np.nan)
                    elif gaps:
                        total = total * factor / used
                    else:
                        total = total * factor
                    if root == 0.5:
                        total = sqrt(total)
                    elif form == POWERS:
                        total = power(total, root)

                    column = panel * LANES
                    if first <= column and column + LANES <= stop:
                        store(out, at + column, total)
                    else:
                        store(edge, 0, total)
                        for lane in range(max(first - column, 0), min(stop - column, LANES)):
                            out[at + column + lane] = edge[lane]

    fill.__qualname__ = f"fill_{form}_{gaps}"  # a cache file for each
    return kernel(fill)
