"""The default screen for extreme rows, which assumes nothing about the shape of the clusters.

A row is extreme if it lies far outside the ball that holds 90% of the rows, and has few neighbours there.
A small group with no other rows near it is extreme too, unless it becomes a cluster.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from covey.engine.checks import malformed
from covey.engine.threads import map_ranges
from covey.prepare.prepared import Prepared
from covey.tables.table import Table

_MOST_SHARE, _MOST_STRAIGHT = 0.05, 0.25
_LONG = 8  # so many ratings are seldom all the same by chance
_COMPARED = 1500  # far rows among which neighbours are counted
_LEAST_GROUP, _APART = 5, 1.5  # so many rows stand apart if all are so many times as far out as any other


@dataclass(frozen=True, eq=False)
class Screen:
    """Flags rows whose numbers are beyond `cutoff` from the `centre`, unless within `reach` of a far group.

    `far_groups` has means in small, far clusters, measured from the centre. It also flags a row with one answer
    throughout a `battery` of ratings.
    """

    centre: np.ndarray
    cutoff: float
    far_groups: np.ndarray
    reach: float
    battery: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.centre.ndim != 1 or self.far_groups.shape[1:] != self.centre.shape:
            raise malformed("Screen")

    def flag(self, table: Table, prepared: Prepared) -> np.ndarray:
        """Which rows of a table are extreme."""
        X = prepared.matrix[:, : len(self.centre)]
        far = self._flag(X, _distances(X, self.centre))
        return far | (_other_answers(table, self.battery) == 0) if self.battery else far

    def _flag(self, X: np.ndarray, distances: np.ndarray) -> np.ndarray:
        mask = distances > self.cutoff
        for mean in self.far_groups:
            mask[mask] = _distances(X[mask], self.centre + mean) > self.reach
        return mask


class Outliers(NamedTuple):
    """Which rows are extreme, and the screen that flags new rows in the same way.

    `far` rows are beyond its cutoff. `isolated` has those around each far group that no other row is near.
    `telling` columns are enough to show each group of far rows that stands apart.
    """

    mask: np.ndarray
    screen: Screen
    far: np.ndarray
    isolated: dict[int, np.ndarray]
    telling: list[str]
    straight_liners: int = 0

    def with_straight_liners(self, table: Table, battery: Sequence[str]) -> "Outliers":
        """Also those who gave one answer throughout, unless that is common or, in a short battery, is by chance."""
        if not battery:
            return self
        others = _other_answers(table, battery)
        count, nearly = (int(np.sum(others == n)) for n in (0, 1))
        if not 0 < count <= _MOST_STRAIGHT * table.n_rows or (len(battery) < _LONG and count <= nearly):
            return self
        screen = replace(self.screen, battery=tuple(battery))
        return self._replace(mask=self.mask | (others == 0), screen=screen, straight_liners=count)

    def screen_given(self, labels: np.ndarray) -> Screen:
        """The screen, which now flags each isolated group that was lost in a cluster of ordinary rows."""
        if not self.isolated:
            return self.screen
        sizes = np.bincount(labels + 1)
        is_far = 2 * np.bincount(labels[self.far] + 1, minlength=len(sizes)) > sizes
        lost = [at for at, rows in self.isolated.items() if is_far[labels[rows] + 1].mean() < 0.5]
        return replace(self.screen, far_groups=np.delete(self.screen.far_groups, lost, 0))


def find_outliers(prepared: Prepared, ignored: np.ndarray | None = None) -> Outliers:
    """Fit the screen to these rows, except those that are `ignored`, and apply it."""
    mask, X = np.zeros(len(prepared.matrix), dtype=bool), prepared.matrix[:, : prepared.n_numeric]
    rows = np.flatnonzero(~mask if ignored is None else ~ignored)
    screen, distances = _fit_screen(X := X if len(rows) == len(X) else X[rows])
    mask[rows] = screen._flag(X, distances)
    if mask.sum() < _LEAST_GROUP and not len(screen.far_groups):
        return Outliers(mask, screen, np.flatnonzero(mask), {}, [])
    is_far, isolated = distances > screen.cutoff, {}
    far, edge = np.flatnonzero(is_far), X[~is_far & (distances > screen.cutoff - screen.reach / 2)]
    for at, mean in enumerate(screen.centre + screen.far_groups):
        around = far[_distances(X[far], mean) <= screen.reach]
        if len(around) and not (_distances(edge, mean) <= screen.reach / 2).any():
            isolated[at] = rows[around]
    key_columns = [prepared.names[at] for at in _key_columns(X, screen.centre, distances, is_far)]
    return Outliers(mask, screen, rows[far], isolated, key_columns)


def _other_answers(table: Table, battery: Sequence[str]) -> np.ndarray:
    """How many of a row's answers are above its lowest or below its highest, if fewer. NaN if many are missing."""
    X = np.array([table.numbers(name) for name in battery])
    above, below = (np.fmin.reduce(X) < X).sum(axis=0), (np.fmax.reduce(X) > X).sum(axis=0)
    return np.where(np.isnan(X).mean(axis=0) <= 0.25, np.minimum(above, below), np.nan)


def _fit_screen(X: np.ndarray) -> tuple[Screen, np.ndarray]:
    """The screen, and each row's distance from its centre. Without numbers or enough rows, it flags nothing."""
    n, nothing = len(X), (Screen(np.empty(0), 0.0, np.empty((0, 0)), 0.0), np.zeros(len(X)))
    if n < 10 or not X.size:
        return nothing
    distances = _distances(X, np.einsum("ij->j", X) / n)
    inner = distances <= np.quantile(distances, 0.9, method="lower")
    distances = _distances(X, centre := np.einsum("i,ij->j", inner.astype(float), X) / inner.sum())
    middle, radius = np.quantile(distances, [0.5, 0.9], method="lower")
    if radius - middle <= 1e-9 * radius and np.ptp(X[inner], axis=0).max() == 0:
        return nothing  # nearly every row is the same, so the rest are all there is to find
    # About 6 standard deviations in two normal columns, and never inside twice the ball.
    cutoff, reach = float(max(middle + 5 * (radius - middle), 2 * radius)), float(1.5 * radius)
    far = np.flatnonzero(distances > cutoff - reach / 2)
    step = max(1, -(-len(far) // _COMPARED))
    far, fewest = far[np.argsort(distances[far])][::step], max(np.clip(n / 20, 4, 6), np.sqrt(n) / 6 / step)
    groups = _far_groups(X[far] - centre, distances[far] > cutoff, reach, fewest)
    screen = Screen(centre, cutoff, groups, reach)
    flagged, most = np.sort(distances[screen._flag(X, distances)]), max(3, int(_MOST_SHARE * n))
    return replace(screen, cutoff=float(flagged[-most - 1]) if len(flagged) > most else cutoff), distances


def _key_columns(X: np.ndarray, centre: np.ndarray, distances: np.ndarray, far: np.ndarray) -> list[int]:
    """For each group that stands apart, in all columns together or in one, the fewest columns that show it well."""
    near, offsets = ~far[:, None], np.abs(X[far] - centre)
    low, high = X.min(axis=0, where=near, initial=np.inf), X.max(axis=0, where=near, initial=-np.inf)
    usual = np.maximum(centre - low, high - centre)
    columns, shown = [], np.zeros(len(offsets), dtype=bool)
    for group in [_apart(distances[far], distances[~far].max()), *map(_apart, offsets.T, usual)]:
        if len(group := group[~shown[group]]) >= _LEAST_GROUP:
            typical = np.median(offsets[group], axis=0)
            best = np.argsort(-typical)[: np.count_nonzero(typical >= typical.max() / 2)]
            enough = np.searchsorted(np.hypot.accumulate(typical[best]), 2 * _APART * usual[best].max())
            columns += best[: enough + 1].tolist()
            shown[group[offsets[group, best[0]] >= typical.max() / 2]] = True
    return columns


def _apart(offsets: np.ndarray, usual: float) -> np.ndarray:
    """The positions of the offsets beyond the first wide gap above `usual`."""
    order = np.argsort(offsets)
    rising = np.r_[usual, np.maximum(offsets[order], usual)]
    return order[np.flatnonzero(rising[1:] > _APART * rising[:-1]).min(initial=len(order)) :]


def _distances(X: np.ndarray, point: np.ndarray) -> np.ndarray:
    def measure(start: int, stop: int) -> np.ndarray:
        offsets = X[start:stop] - point
        return np.sqrt(np.einsum("ij,ij->i", offsets, offsets))

    return np.concatenate([[], *map_ranges(measure, len(X), 2**17 // (len(point) + 1) + 1)])


def _far_groups(points: np.ndarray, beyond: np.ndarray, reach: float, fewest: float) -> np.ndarray:
    """Means of several points each, which cover all those `beyond` the cutoff with the `fewest` in reach."""
    chosen, covered = [], np.zeros(len(points), dtype=bool)
    for at in np.flatnonzero(beyond):
        if not covered[at] and ((distances := _distances(points, points[at])) <= reach).sum() >= fewest:
            chosen.append(points[distances <= max(reach / 2, np.partition(distances, 2)[2])].mean(axis=0))
            covered |= distances <= reach / 2
    return np.reshape(chosen, (-1, points.shape[1]))
