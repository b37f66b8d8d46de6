"""The default screen for extreme rows, which assumes nothing about the shape of the clusters.

A row is extreme if it lies far outside the ball that holds 90% of the rows, and has little company there.
"""

from dataclasses import dataclass, replace

import numpy as np

from covey.engine.decision import Decision
from covey.engine.threads import map_ranges
from covey.prepare.prepared import Prepared
from covey.tables.sheet import counted

_MOST_SHARE = 0.05
_COMPARED = 1500  # far rows among which company is looked for


@dataclass(frozen=True, eq=False)
class Screen:
    """Flags rows whose numbers are beyond `cutoff` from the `centre`, unless within `reach` of an outpost.

    `outposts` are points of small, far clusters, measured from the centre.
    """

    centre: np.ndarray
    cutoff: float
    outposts: np.ndarray
    reach: float

    def __post_init__(self) -> None:
        if self.centre.ndim != 1 or self.outposts.shape[1:] != self.centre.shape:
            raise ValueError("An outlier screen's centre and outposts must have the same columns.")

    def flag(self, prepared: Prepared) -> np.ndarray:
        """Which rows are extreme."""
        if not len(self.centre):
            return np.zeros(len(prepared.matrix), dtype=bool)
        X = prepared.matrix[:, : prepared.n_numeric]
        return self._flag(X, _distances(X, self.centre))

    def _flag(self, X: np.ndarray, distances: np.ndarray) -> np.ndarray:
        far = np.flatnonzero(distances > self.cutoff)
        for outpost in self.outposts:
            far = far[_distances(X[far], self.centre + outpost) > self.reach]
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
        centre, cutoff, _outposts(X[far] - centre, distances[far] > cutoff, reach, company), reach
    )
    flagged = np.sort(distances[screen._flag(X, distances)])
    most = max(3, int(_MOST_SHARE * n))
    return screen if len(flagged) <= most else replace(screen, cutoff=float(flagged[-most - 1]))


def find_outliers(prepared: Prepared) -> tuple[np.ndarray, Decision, Screen]:
    """Which rows are extreme, the record of it, and the screen that flags new rows in the same way."""
    screen = fit_screen(prepared)
    mask = screen.flag(prepared)
    count = int(mask.sum())
    text = f"Found {counted(count, 'extreme row')}, far from the rest and in no group of any size."
    return mask, Decision("Outliers", text if count else "No row is extreme.", "--outliers keep"), screen


def _distances(X: np.ndarray, point: np.ndarray) -> np.ndarray:
    distances = np.empty(len(X))

    def measure(start: int, stop: int) -> None:
        offsets = X[start:stop] - point
        np.sqrt(np.einsum("ij,ij->i", offsets, offsets), out=distances[start:stop])

    map_ranges(measure, len(X), max(1, 2**17 // len(point)))
    return distances


def _outposts(points: np.ndarray, beyond: np.ndarray, reach: float, company: float) -> np.ndarray:
    """A few of the points `beyond` the cutoff, which between them cover all that have enough `company`."""
    from_point = {at: _distances(points, points[at]) for at in np.flatnonzero(beyond)}
    chosen, covered = [], np.zeros(len(points), dtype=bool)
    for at, distances in from_point.items():
        if not covered[at] and np.count_nonzero(distances <= reach) >= company:
            chosen.append(at)
            covered |= distances <= reach / 2
    return points[chosen]
