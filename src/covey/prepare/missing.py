"""Fill a missing value from the most similar donors. A mean would put its row between the groups.

The donors are averages of similar rows, so that a model holds no row.
"""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from covey.engine.jit import frozen, kernel, lean
from covey.engine.simd import F32, bits, first_bit, fma, load, lowest, minimum, splat, store, where
from covey.engine.strips import aligned
from covey.engine.threads import map_ranges
from covey.text import Message

_GROUP_ROWS, _MOST_ADDED, _MOST_GRID_VALUES = 3, 30, 100
_JITTER = 1e-5  # enough to decide ties, which rounding would decide by the unit or the order of the columns
_LANES = 4 * F32


def make_donors(matrix: np.ndarray, sources: Sequence[str], n_numeric: int) -> tuple[dict, np.ndarray]:
    """The `donors`, `neighbours` and `grids` for `fill_missing`, and the sample of rows that they stand for.

    NaN is missing in the `matrix`. The order of its rows has no say, and nor has that of its columns' `sources`.
    """
    rng, rank = np.random.default_rng(0), np.argsort(np.argsort(sources, kind="stable"))
    # Any mixture of the columns puts the rows in an order, and tells one row from another.
    mixture = rng.uniform(1, 2, len(rank))[rank]

    def keys_of(start: int, stop: int) -> np.ndarray:
        missing = np.isnan(part := matrix[start:stop])
        keys = np.einsum("ij,j->i", np.where(missing, -np.pi, part), mixture)
        return np.where(np.einsum("ij->i", ~missing), keys, np.inf)  # empty rows go last

    keys = np.concatenate(map_ranges(keys_of, len(matrix), max(1, 2**17 // len(rank))))
    rows = np.argsort(keys)[: np.count_nonzero(keys < np.inf)]
    count = min(len(rows), _GROUP_ROWS * int(np.clip(100_000 // len(rank), 30, 500)))
    sample = matrix[rows[((np.arange(count) + 0.5) * len(rows) / count).astype(np.int64)]]

    ordered = np.sort(sample, axis=0)
    centre = np.nan_to_num(ordered[(sample == sample).sum(axis=0) // 2, range(len(rank))])
    jitter = _JITTER * rng.uniform(-1, 1, sample.shape)[:, rank]
    points = sample + jitter * np.minimum(np.abs(sample), np.abs(sample - centre))  # a zero stays a zero
    fill_missing(points, np.flatnonzero(np.isnan(sample).any(axis=1)), points.copy(), 5)
    filled_keys = np.einsum("ij,j->i", np.where(np.isnan(sample), points, sample), mixture)
    donors = _averages(points, points - centre, filled_keys, keys[rows])
    neighbours = 3 if len(donors) >= 8 else 1  # among so few, most of three could be in other groups
    return {"donors": donors, "neighbours": neighbours, "grids": _grids(ordered[:, :n_numeric])}, sample


def _averages(points: np.ndarray, centred: np.ndarray, keys: np.ndarray, row_keys: np.ndarray) -> np.ndarray:
    """The mean of each outermost point that is still free, with its nearest free ones (microaggregation).

    A group takes in more points if it would average to a row, as copies do, or as 1, 2 and 3 do.
    """
    size, squares = min(_GROUP_ROWS, len(points)), np.einsum("ij,ij->i", centred, centred)
    # A point times `columns`, plus `squares`, gives its squared distances less a constant.
    columns, free, found = frozen(-2 * centred.T), squares.copy(), []
    unused = (at for at in np.argsort(-squares, kind="stable") if free[at] < np.inf)
    for first in islice(unused, len(points) // size):
        found.append((centred[first] @ columns + free).argpartition(size - 1)[:size].copy())
        free[found[-1]] = np.inf
    groups, middle = np.sort(found), row_keys[len(row_keys) // 2]
    slack = 1e-9 * np.median(np.abs(keys - middle)) + 1e-13 * abs(middle)

    def is_row(key: np.ndarray) -> np.ndarray:
        return row_keys.searchsorted(key - slack) < row_keys.searchsorted(key + slack, "right")

    averages, means = points[groups].mean(axis=1), keys[groups].mean(axis=1)
    for at in np.flatnonzero(is_row(means)):
        nearest = np.argsort(centred[groups[at, 0]] @ columns + squares, kind="stable")
        if len(others := nearest[np.abs(keys[nearest] - means[at]) > slack]):
            members = np.append(groups[at], np.resize(others, _MOST_ADDED))
            sizes = np.arange(size + 1, len(members) + 1)
            enough = sizes[~is_row(keys[members].cumsum()[size:] / sizes)].min(initial=len(members))
            averages[at] = points[members[:enough]].mean(axis=0)
    return averages


def _grids(ordered: np.ndarray) -> np.ndarray:
    """For each sorted column that is rounded to few values, those that are repeated. The rest is NaN."""
    grids = np.full((ordered.shape[1], _MOST_GRID_VALUES), np.nan)
    distinct, sizes = 1 + (ordered[1:] > ordered[:-1]).sum(axis=0), (ordered == ordered).sum(axis=0)
    for at in np.flatnonzero(distinct <= np.minimum(_MOST_GRID_VALUES, sizes / 3)):
        repeated = np.unique(ordered[1:, at][ordered[1:, at] == ordered[:-1, at]])
        grids[at, : len(repeated)] = repeated
    return grids[:, ~np.isnan(grids).all(axis=0)]


def fill_missing(
    matrix: np.ndarray, rows: np.ndarray, donors: np.ndarray, neighbours: int, grids: np.ndarray | None = None
) -> None:
    """In these `rows`, overwrite each NaN with the median of the nearest donors that have that column.

    `grids` lists the values of each leading column, padded with NaN. A filled value moves to the nearest, since
    one between them would hide how coarsely the column is rounded.
    """
    if not len(rows):
        return
    grids = np.empty((0, 0)) if grids is None else grids
    rounded = {at: rows[np.isnan(matrix[rows, at])] for at in np.flatnonzero(~np.isnan(grids).all(axis=1))}
    known, (n, d) = ~np.isnan(donors.T), donors.shape
    means = np.where(known, donors.T, 0).sum(axis=1) / np.maximum(known.sum(axis=1), 1)
    exact, rough = frozen(np.where(known.T, donors, means)), aligned(2, d, n + -n % _LANES, dtype=np.float32)
    rough[..., :n], rough[..., n:] = (exact.T.clip(-1e30, 1e30), np.where(known, 0, np.inf)), np.inf

    def fill(start: int, stop: int) -> None:
        by_donor = aligned(rough.shape[2], dtype=np.float32), aligned(rough.shape[2])
        scratch = np.empty(d), *by_donor, *np.empty((2, neighbours))
        _fill(matrix, frozen(rows[start:stop], np.int64), exact, (rough[0], rough[1], *scratch))

    map_ranges(fill, len(rows), max(1, 2**25 // donors.size), label=Message("progress.filling"))
    for at, filled in rounded.items():
        values = grids[at, ~np.isnan(grids[at])]
        matrix[filled, at] = values[np.searchsorted((values[1:] + values[:-1]) / 2, matrix[filled, at])]


@kernel
def _fill(matrix: np.ndarray, rows: np.ndarray, donors: np.ndarray, work: tuple[np.ndarray, ...]) -> None:
    """Estimates in float32 rule out nearly all donors, and the exact distance decides among the rest.

    By column and donor, `rough` has the values, and `barred` is infinite at a missing one, or else 0.
    """
    rough, barred, row, estimate, distance, nearest, offered = work
    n_columns, n_donors = barred.shape
    for i in rows:
        squares = 0.0
        for j in range(n_columns):
            row[j] = matrix[i, j]
            squares += row[j] * row[j] if row[j] == row[j] else 0.0
        for run in range(0, n_donors, _LANES):
            squared = splat(np.float32(0), _LANES)
            for j in range(n_columns):
                if row[j] == row[j]:
                    step = load(rough, (j, run), _LANES) - np.float32(row[j])
                    squared = fma(step, step, squared)
            store(estimate, run, squared)
            store(distance, run, splat(-1.0, _LANES))  # not yet measured
        for j in range(n_columns):
            if row[j] == row[j]:
                continue
            # The best few of the lanes' nearest donors set the reach, with room for any error of rounding.
            least = splat(np.float32(np.inf), _LANES)
            for run in range(0, n_donors, _LANES):
                least = minimum(load(estimate, run, _LANES) + load(barred, (j, run), _LANES), least)
            for _ in range(len(nearest) - 1):
                least = where(least == lowest(least), np.float32(np.inf), least)
            radius, found = np.sqrt(lowest(least)), np.int64(0)
            reach = np.float32((radius + 3e-7 * (n_columns + 4) * (radius + np.sqrt(squares)) + 1e-18) ** 2)
            for run in range(0, n_donors, _LANES):
                near = bits(load(estimate, run, _LANES) <= reach) & bits(load(barred, (j, run), _LANES) == 0)
                while near:
                    donor, near = run + first_bit(near), near & (near - 1)
                    if distance[donor] < 0:
                        distance[donor] = _squared_distance(row, donors[donor])
                    if found < len(nearest) or distance[donor] < nearest[-1]:
                        found = _insert(nearest, offered, found, distance[donor], donors[donor, j])
            for at in range(1, found):
                _insert(offered, nearest, at, offered[at], 0.0)
            matrix[i, j] = offered[(found - 1) // 2] if found else 0.0


@lean
def _squared_distance(row: np.ndarray, donor: np.ndarray) -> float:
    squared = 0.0
    for j in range(len(row)):
        squared += (donor[j] - row[j]) ** 2 if row[j] == row[j] else 0.0
    return squared


@lean
def _insert(keys: np.ndarray, values: np.ndarray, size: int, key: float, value: float) -> int:
    """Put a pair among `size` pairs in order of key. The last one drops out if there is no room."""
    at = size if size < len(keys) else size - 1
    while at > 0 and keys[at - 1] > key:
        keys[at], values[at] = keys[at - 1], values[at - 1]
        at -= 1
    keys[at], values[at] = key, value
    return size + (size < len(keys))
