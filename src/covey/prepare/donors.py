"""The donors from which missing values are filled: averages of similar rows, so that a model holds no row."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from covey.prepare.missing import fill_missing

_GROUP_ROWS, _MOST_ADDED = 3, 30
_MOST_GRID_VALUES = 100
_JITTER = 1e-5  # enough to decide ties, which rounding would decide by the unit or the order of the columns


class Donors(NamedTuple):
    """The `averages`, the settings of `fill_missing` for them, and the `sample` of rows that they stand for."""

    averages: np.ndarray
    neighbours: int
    grids: np.ndarray
    sample: np.ndarray


def make_donors(matrix: np.ndarray, sources: tuple[str, ...], n_numeric: int) -> Donors:
    """Donors from all over a prepared `matrix`, in which NaN is missing. The order of its rows has no say,
    and nor has that of its columns, which `sources` names."""
    rng, rank = np.random.default_rng(0), np.argsort(np.argsort(sources, kind="stable"))
    # Any mixture of the columns puts the rows in an order, and tells one row from another.
    mixture, missing = rng.uniform(1, 2, len(sources))[rank], np.isnan(matrix)
    rows = np.flatnonzero(~missing.all(axis=1))
    keys = np.einsum("ij,j->i", np.where(missing, -np.pi, matrix), mixture)[rows]
    count = min(len(rows), _GROUP_ROWS * int(np.clip(100_000 // len(sources), 30, 500)))
    sample = matrix[rows[np.argsort(keys)[((np.arange(count) + 0.5) * len(rows) / count).astype(np.int64)]]]

    centre = np.nan_to_num(np.sort(sample, axis=0)[(sample == sample).sum(axis=0) // 2, range(len(rank))])
    jitter = _JITTER * rng.uniform(-1, 1, sample.shape)[:, rank]
    points = sample + jitter * np.minimum(np.abs(sample), np.abs(sample - centre))  # a zero stays a zero
    fill_missing(points, np.flatnonzero(np.isnan(sample).any(axis=1)), points.copy(), 5)
    filled_keys = np.einsum("ij,j->i", np.where(np.isnan(sample), points, sample), mixture)
    groups = _unlike_any_row(_Neighbourhoods(points - centre), filled_keys, np.sort(keys))
    averages = np.array([points[members].mean(axis=0) for members in groups])
    neighbours = 3 if len(averages) >= 8 else 1  # among so few, most of three could be in other groups
    return Donors(averages, neighbours, _grids(sample[:, :n_numeric]), sample)


class _Neighbourhoods:
    """Which of some centred points are near each other."""

    def __init__(self, points: np.ndarray) -> None:
        self.sizes = np.einsum("ij,ij->i", points, points)
        self.distances = -2 * points @ points.T
        self.distances += self.sizes  # squared, less a constant in each row

    def groups(self) -> Iterator[list[int]]:
        """Each outermost point that is still free, with its nearest free ones (microaggregation)."""
        size, taken = min(_GROUP_ROWS, len(self.sizes)), np.zeros(len(self.sizes))
        free = (at for at in np.argsort(-self.sizes, kind="stable") if not taken[at])
        for first in itertools.islice(free, len(taken) // size):
            members = np.argpartition(self.distances[first] + taken, size - 1)[:size]
            taken[members] = np.inf
            yield sorted(members)


def _unlike_any_row(near: _Neighbourhoods, keys: np.ndarray, table_keys: np.ndarray) -> Iterator[list[int]]:
    """The groups, with more rows where they would average to a row, as copies do, or as 1, 2 and 3 do."""
    middle = table_keys[len(table_keys) // 2]
    slack = 1e-9 * np.median(np.abs(table_keys - middle)) + 1e-13 * abs(middle)

    def is_row(members: list[int]) -> bool:
        key = keys[members].mean()
        return bool(table_keys.searchsorted(key - slack) < table_keys.searchsorted(key + slack, "right"))

    for members in near.groups():
        if is_row(members):
            nearest = np.argsort(near.distances[members[0]], kind="stable")
            others = nearest[np.abs(keys[nearest] - keys[members].mean()) > slack]
            for other in itertools.islice(itertools.cycle(others), _MOST_ADDED):
                members.append(other)
                if not is_row(members):
                    break
        yield members


def _grids(numbers: np.ndarray) -> np.ndarray:
    """For each column that is rounded to few values, those that are repeated. The rest is NaN."""
    grids = np.full((numbers.shape[1], _MOST_GRID_VALUES), np.nan)
    distinct = 1 + (np.diff(np.sort(numbers, axis=0), axis=0) > 0).sum(axis=0)
    for at in np.flatnonzero(distinct <= np.minimum(_MOST_GRID_VALUES, (numbers == numbers).sum(axis=0) / 3)):
        values, counts = np.unique(numbers[:, at], return_counts=True, equal_nan=False)
        grids[at, : np.count_nonzero(counts > 1)] = values[counts > 1]
    return grids[:, ~np.isnan(grids).all(axis=0)]
