"""Fill a gap from the most similar rows. A mean would put it between the groups, in a cluster of gaps."""

import numpy as np

from covey.engine.jit import frozen, inline, kernel
from covey.engine.threads import map_ranges

NEIGHBOURS = 5


def donor_count(n_columns: int) -> int:
    """How many rows to keep as donors: enough to cover small groups, and few enough to store."""
    return int(np.clip(100_000 // n_columns, 30, 500))


def fill_gaps(matrix: np.ndarray, rows: np.ndarray, donors: np.ndarray) -> None:
    """In these `rows`, overwrite each NaN with the median of the nearest donors that have that column."""
    known = ~np.isnan(donors.T)
    usual = np.where(known, donors.T, 0).sum(axis=1) / np.maximum(known.sum(axis=1), 1)
    places, has = frozen(np.where(known, donors.T, usual[:, None])), frozen(known, np.bool_)

    def fill(start: int, stop: int) -> None:
        _fill(
            matrix,
            frozen(rows[start:stop], np.int64),
            places,
            has,
            np.empty(len(donors)),
            *np.empty((2, NEIGHBOURS)),
        )

    map_ranges(fill, len(rows), max(1, 2**25 // donors.size), label="Filling gaps")


@kernel
def _fill(
    matrix: np.ndarray,
    rows: np.ndarray,
    donors: np.ndarray,
    has: np.ndarray,
    distance: np.ndarray,
    nearest: np.ndarray,
    offered: np.ndarray,
) -> None:
    """`donors` and `has` have one row for each column. The last three arrays are scratch space."""
    n_columns, n_donors = donors.shape
    for i in rows:
        for donor in range(n_donors):
            distance[donor] = 0.0
        for j in range(n_columns):
            x = matrix[i, j]
            if x == x:
                for donor in range(n_donors):
                    distance[donor] += (x - donors[j, donor]) * (x - donors[j, donor])
        for j in range(n_columns):
            if matrix[i, j] == matrix[i, j]:
                continue
            found, bar = 0, np.inf
            for donor in range(n_donors):
                if distance[donor] < bar and has[j, donor]:
                    found = _insert(nearest, offered, found, distance[donor], donors[j, donor])
                    bar = nearest[found - 1] if found == NEIGHBOURS else bar
            for at in range(1, found):
                _insert(offered, nearest, at, offered[at], 0.0)
            matrix[i, j] = offered[(found - 1) // 2] if found else 0.0


@inline
def _insert(keys: np.ndarray, values: np.ndarray, size: int, key: float, value: float) -> int:
    """Put a pair among `size` pairs in order of key. The last one drops out if there is no room."""
    at = size if size < NEIGHBOURS else size - 1
    while at > 0 and keys[at - 1] > key:
        keys[at], values[at] = keys[at - 1], values[at - 1]
        at -= 1
    keys[at], values[at] = key, value
    return size + (size < NEIGHBOURS)
