"""Fill a missing value from the most similar donors. A mean would put its row between the groups."""

import numpy as np

from covey.engine.jit import frozen, kernel, lean
from covey.engine.simd import bits, first_bit, load, lowest, minimum, splat, store, where
from covey.engine.strips import WIDTH, aligned
from covey.engine.threads import map_ranges
from covey.text import Message


def fill_missing(
    matrix: np.ndarray, rows: np.ndarray, donors: np.ndarray, neighbours: int, grids: np.ndarray | None = None
) -> None:
    """In these `rows`, overwrite each NaN with the median of the nearest donors that have that column.

    `grids` lists the values of each leading column, padded with NaN. A filled value moves to the nearest, since
    one between them would hide how coarsely the column is rounded.
    """
    grids = np.empty((0, 0)) if grids is None else grids
    rounded = {at: rows[np.isnan(matrix[rows, at])] for at in np.flatnonzero(~np.isnan(grids).all(axis=1))}
    known = ~np.isnan(donors.T)
    usual = np.where(known, donors.T, 0).sum(axis=1) / np.maximum(known.sum(axis=1), 1)
    padding = (0, 0), (0, -len(donors) % WIDTH)
    columns = np.pad(np.where(known, donors.T, usual[:, None]), padding)
    strips = aligned(columns.shape[1] // WIDTH, len(columns), WIDTH)
    strips[:] = columns.reshape(len(columns), -1, WIDTH).swapaxes(0, 1)
    barred = frozen(np.where(np.pad(known, padding), 0.0, np.inf))

    def fill(start: int, stop: int) -> None:
        _fill(
            matrix,
            frozen(rows[start:stop], np.int64),
            strips,
            barred,
            aligned(columns.shape[1]),
            *np.empty((2, neighbours)),
        )

    map_ranges(fill, len(rows), max(1, 2**25 // donors.size), label=Message("progress.filling"))
    for at, filled in rounded.items():
        values = grids[at, ~np.isnan(grids[at])]
        matrix[filled, at] = values[np.searchsorted((values[1:] + values[:-1]) / 2, matrix[filled, at])]


@kernel
def _fill(
    matrix: np.ndarray,
    rows: np.ndarray,
    donors: np.ndarray,
    barred: np.ndarray,
    distance: np.ndarray,
    nearest: np.ndarray,
    offered: np.ndarray,
) -> None:
    """`donors` goes by strip, column and lane. `barred`, by column and donor, is infinite at a missing value, or 0.

    The last three arrays are scratch space.
    """
    n_columns, n_donors = barred.shape
    for i in rows:
        for run in range(0, n_donors, WIDTH):
            squared = splat(0.0, WIDTH)
            for j in range(n_columns):
                if matrix[i, j] == matrix[i, j]:
                    step = load(donors, (run // WIDTH, j, 0), WIDTH) - matrix[i, j]
                    squared += step * step
            store(distance, run, squared)
        for j in range(n_columns):
            if matrix[i, j] == matrix[i, j]:
                continue
            # The best few of the lanes' nearest donors rule out nearly all others.
            least = splat(np.inf, WIDTH)
            for run in range(0, n_donors, WIDTH):
                least = minimum(load(distance, run, WIDTH) + load(barred, (j, run), WIDTH), least)
            for _ in range(len(nearest) - 1):
                least = where(least == lowest(least), np.inf, least)
            found, bar, reach = np.int64(0), np.inf, lowest(least)
            for run in range(0, n_donors, WIDTH):
                near = bits(load(distance, run, WIDTH) + load(barred, (j, run), WIDTH) <= reach)
                while near:
                    donor, near = run + first_bit(near), near & (near - 1)
                    if distance[donor] + barred[j, donor] < bar:
                        value = donors[run // WIDTH, j, donor - run]
                        found = _insert(nearest, offered, found, distance[donor], value)
                        bar = nearest[found - 1] if found == len(nearest) else bar
            for at in range(1, found):
                _insert(offered, nearest, at, offered[at], 0.0)
            matrix[i, j] = offered[(found - 1) // 2] if found else 0.0


@lean
def _insert(keys: np.ndarray, values: np.ndarray, size: int, key: float, value: float) -> int:
    """Put a pair among `size` pairs in order of key. The last one drops out if there is no room."""
    at = size if size < len(keys) else size - 1
    while at > 0 and keys[at - 1] > key:
        keys[at], values[at] = keys[at - 1], values[at - 1]
        at -= 1
    keys[at], values[at] = key, value
    return size + (size < len(keys))
