"""The default screen for extreme rows, which assumes nothing about the shape of the clusters.

A row is extreme if it lies far outside the ball that holds 90% of the rows, and has little company there.
A small group that has only its own company is extreme too, unless it becomes a cluster.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from covey.engine.threads import map_ranges
from covey.prepare.prepared import Prepared

_MOST_SHARE = 0.05
_COMPARED = 1500  # far rows among which company is looked for
_LEAST_GROUP, _APART = 5, 1.5  # so many rows stand apart if all are so many times as far out as any other


@dataclass(frozen=True, eq=False)
class Screen:
    """Flags rows whose numbers are beyond `cutoff` from the `centre`, unless within `reach` of a far group.

    `far_groups` has means in small, far clusters, measured from the centre.
    """

    centre: np.ndarray
    cutoff: float
    far_groups: np.ndarray
    reach: float

    def __post_init__(self) -> None:
        if self.centre.ndim != 1 or self.far_groups.shape[1:] != self.centre.shape:
            raise ValueError("An outlier screen's centre and far groups must have the same columns.")

    def flag(self, prepared: Prepared) -> np.ndarray:
        """Which rows are extreme."""
        if not len(self.centre):
            return np.zeros(len(prepared.matrix), dtype=bool)
        X = prepared.matrix[:, : prepared.n_numeric]
        return self._flag(X, _distances(X, self.centre))

    def _flag(self, X: np.ndarray, distances: np.ndarray) -> np.ndarray:
        far = np.flatnonzero(distances > self.cutoff)
        for mean in self.far_groups:
            far = far[_distances(X[far], self.centre + mean) > self.reach]
        mask = np.zeros(len(X), dtype=bool)
        mask[far] = True
        return mask


def fit_screen(prepared: Prepared) -> Screen:
    """The screen for these rows. It flags nothing in a table of categories, or of too few rows to judge."""
    X = prepared.matrix[:, : prepared.n_numeric]
    n, nothing = len(X), Screen(np.empty(0), 0.0, np.empty((0, 0)), 0.0)
    if n < 10 or not prepared.n_numeric:
        return nothing
    distances = _distances(X, np.einsum("ij->j", X) / n)
    inner = distances <= np.quantile(distances, 0.9, method="lower")
    centre = np.einsum("i,ij->j", inner.astype(float), X) / inner.sum()
    distances = _distances(X, centre)
    middle, radius = np.quantile(distances, [0.5, 0.9], method="lower")
    if radius - middle <= 1e-9 * radius and np.ptp(X[inner], axis=0).max() == 0:
        return nothing  # nearly every row is the same, so the rest are all there is to find
    # About 6 standard deviations in two normal columns, and never inside twice the ball.
    cutoff, reach = float(max(middle + 5 * (radius - middle), 2 * radius)), float(1.5 * radius)
    far = np.flatnonzero(distances > cutoff - reach / 2)
    far = far[np.argsort(distances[far])]
    step = max(1, -(-len(far) // _COMPARED))
    company = max(np.clip(n / 20, 4, 6), np.sqrt(n) / 6 / step)
    far = far[::step]
    screen = Screen(
        centre, cutoff, _far_groups(X[far] - centre, distances[far] > cutoff, reach, company), reach
    )
    flagged = np.sort(distances[screen._flag(X, distances)])
    most = max(3, int(_MOST_SHARE * n))
    return screen if len(flagged) <= most else replace(screen, cutoff=float(flagged[-most - 1]))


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

    def screen_given(self, labels: np.ndarray) -> Screen:
        """The screen, which now flags each isolated group that was lost in a cluster of ordinary rows."""
        if not self.isolated:
            return self.screen
        sizes = np.bincount(labels + 1)
        is_far = 2 * np.bincount(labels[self.far] + 1, minlength=len(sizes)) > sizes
        lost = [at for at, rows in self.isolated.items() if is_far[labels[rows] + 1].mean() < 0.5]
        return (
            replace(self.screen, far_groups=np.delete(self.screen.far_groups, lost, 0))
            if lost
            else self.screen
        )


def find_outliers(prepared: Prepared, ignored: np.ndarray | None = None) -> Outliers:
    """Fit the screen to these rows, except those that are `ignored`, and apply it."""
    counted = np.ones(len(prepared.matrix), dtype=bool) if ignored is None else ~ignored
    screen = fit_screen(prepared if counted.all() else prepared.take(counted))
    mask = screen.flag(prepared) & counted
    if mask.sum() < _LEAST_GROUP and not len(screen.far_groups):
        return Outliers(mask, screen, np.flatnonzero(mask), {}, [])
    X = prepared.matrix[:, : prepared.n_numeric]
    distances = _distances(X, screen.centre)
    is_far = (distances > screen.cutoff) & counted
    far, edge = np.flatnonzero(is_far), X[~is_far & (distances > screen.cutoff - screen.reach / 2)]
    isolated = {}
    for at, mean in enumerate(screen.centre + screen.far_groups):
        around = far[_distances(X[far], mean) <= screen.reach]
        if len(around) and not (_distances(edge, mean) <= screen.reach / 2).any():
            isolated[at] = around
    telling = [prepared.names[at] for at in _telling(X, screen.centre, distances, is_far)]
    return Outliers(mask, screen, far, isolated, telling)


def _telling(X: np.ndarray, centre: np.ndarray, distances: np.ndarray, is_far: np.ndarray) -> list[int]:
    """For each group that stands apart, in all columns together or in one, the fewest columns that show it well."""
    near, offsets = ~is_far[:, None], np.abs(X[is_far] - centre)
    low, high = X.min(axis=0, where=near, initial=np.inf), X.max(axis=0, where=near, initial=-np.inf)
    usual = np.maximum(centre - low, high - centre)
    telling, shown = [], np.zeros(len(offsets), dtype=bool)
    for group in [_apart(distances[is_far], distances[~is_far].max()), *map(_apart, offsets.T, usual)]:
        if len(group := group[~shown[group]]) >= _LEAST_GROUP:
            typical = np.median(offsets[group], axis=0)
            best = np.argsort(-typical)[: np.count_nonzero(typical >= typical.max() / 2)]
            enough = np.searchsorted(np.hypot.accumulate(typical[best]), 2 * _APART * usual[best].max())
            telling += best[: enough + 1].tolist()
            shown[group[offsets[group, best[0]] >= typical.max() / 2]] = True
    return telling


def _apart(offsets: np.ndarray, usual: float) -> np.ndarray:
    """The positions of the offsets beyond the first wide gap above `usual`."""
    order = np.argsort(offsets)
    rising = np.r_[usual, np.maximum(offsets[order], usual)]
    return order[np.flatnonzero(rising[1:] > _APART * rising[:-1]).min(initial=len(order)) :]


def _distances(X: np.ndarray, point: np.ndarray) -> np.ndarray:
    distances = np.empty(len(X))

    def measure(start: int, stop: int) -> None:
        offsets = X[start:stop] - point
        np.sqrt(np.einsum("ij,ij->i", offsets, offsets), out=distances[start:stop])

    map_ranges(measure, len(X), max(1, 2**17 // len(point)))
    return distances


def _far_groups(points: np.ndarray, beyond: np.ndarray, reach: float, company: float) -> np.ndarray:
    """Means of several points each, which cover all those `beyond` the cutoff that have enough `company`."""
    from_point = {at: _distances(points, points[at]) for at in np.flatnonzero(beyond)}
    chosen, covered = [], np.zeros(len(points), dtype=bool)
    for at, distances in from_point.items():
        if not covered[at] and np.count_nonzero(distances <= reach) >= company:
            chosen.append(points[distances <= max(reach / 2, np.partition(distances, 2)[2])].mean(axis=0))
            covered |= distances <= reach / 2
    return np.reshape(chosen, (-1, points.shape[1]))
