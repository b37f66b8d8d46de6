"""Where each cluster lies among the prepared rows, which says how far any method's confidence can be trusted."""

from dataclasses import dataclass

import numpy as np

from covey.distances.space import Space
from covey.engine.checks import malformed
from covey.prepare.prepared import Prepared

_RADII = 2.5  # a row within so many times its cluster's root mean square radius is not far
_LANDMARKS = 64
# A reach is so many times what 99% of rows need, or this share of the radius.
_LEEWAY, _LEAST_REACH = (1.5, 1 / 3)
_BASE_SHARE = 0.1  # of a cluster's squared radius, so that all columns decide between clusters with one mean


@dataclass(frozen=True, eq=False)
class Extents:
    """Each cluster's `means`, and the `radii` of its rows about them. Both are NaN if it has no rows.

    A mean says little of a ring or a crescent, so `landmarks` trace where rows lie. Each cluster's rows are within
    its one of the `reaches` from the nearest landmark.
    """

    means: np.ndarray
    radii: np.ndarray
    landmarks: np.ndarray | None = None
    reaches: np.ndarray | None = None

    def __post_init__(self) -> None:
        if self.means.ndim != 2 or self.radii.shape != self.means.shape[:1] or (self.radii <= 0).any():
            raise malformed("Extents")
        shapes = [one.shape for one in (self.landmarks, self.reaches) if one is not None]
        if shapes and (
            0 in shapes[0] or (shapes[0][1:], *shapes[1:]) != (self.means.shape[1:], self.radii.shape)
        ):
            raise malformed("landmarks")

    @classmethod
    def of(cls, matrix: np.ndarray, labels: np.ndarray, k: int, donors: np.ndarray) -> "Extents":
        """The extents of `k` clusters. One of few rows borrows its radius from the others.

        The landmarks are some of the `donors`, which are averages, so that no real row is kept.
        """
        sizes = np.bincount(labels + 1, minlength=k + 1)[1:]
        means, squares = np.full((k, matrix.shape[1]), np.nan), np.full(k, np.nan)
        landmarks, reaches = _spread_out(donors), np.full(k, np.nan)
        for cluster in np.flatnonzero(sizes):
            rows = matrix[labels == cluster]
            means[cluster] = rows.mean(axis=0)
            squares[cluster] = np.square(rows - means[cluster]).sum()
            reaches[cluster] = _LEEWAY * np.sqrt(np.quantile(_squares_to_nearest(rows, landmarks), 0.99))
        usual, whole = np.nansum(squares) / len(matrix), matrix.var(axis=0).sum() or 1.0
        usual = usual if usual > 1e-20 * whole else whole  # or else each cluster is copies of one row
        radii = np.sqrt((squares + usual) / np.maximum(sizes, 1))
        return cls(means, radii, landmarks, np.maximum(reaches, _LEAST_REACH * radii))

    def nearness(self, prepared: Prepared, labels: np.ndarray) -> np.ndarray:
        """From 1 down to 0, as a row lies further outside its cluster."""
        offsets = prepared.matrix - self.means[labels]
        remoteness = np.einsum("ij,ij->i", offsets, offsets) / (_RADII * self.radii[labels]) ** 2
        if self.landmarks is not None and self.reaches is not None:
            # Other clusters have no room for a hole.
            rows = np.flatnonzero((self.reaches < self.radii)[labels])
            squares = _squares_to_nearest(prepared.matrix[rows], self.landmarks)
            remoteness[rows] = np.fmax(remoteness[rows], squares / self.reaches[labels[rows]] ** 2)
        return 1 / np.fmax(remoteness, 1)

    def trust(self, prepared: Prepared, labels: np.ndarray) -> np.ndarray:
        """The `nearness`, and less if a row lacks the columns that decide its cluster."""
        trust = self.nearness(prepared, labels)
        rows, known = prepared.incomplete()
        for cluster in np.unique(labels[rows]):
            own = labels[rows] == cluster
            trust[rows[own]] *= self._share_known(cluster, known[own])
        return trust

    def _share_known(self, cluster: int, known: np.ndarray) -> np.ndarray:
        """The least share, over the other clusters, of the squared distance to them that is in `known` columns."""
        steps = np.square(np.delete(self.means, cluster, axis=0) - self.means[cluster])
        steps = steps + _BASE_SHARE * self.radii[cluster] ** 2 / steps.shape[1]
        shares = np.einsum("ij,kj->ik", known.astype(float), steps) / steps.sum(axis=1)
        return np.fmin.reduce(shares, axis=1, initial=1.0)


def _spread_out(points: np.ndarray) -> np.ndarray:
    """Some of the points, each as far as can be from those before it (Gonzalez, 1985)."""
    chosen, squares = [], np.full(len(points), np.inf)
    for _ in range(min(_LANDMARKS, len(points))):
        chosen.append(point := points[squares.argmax()])
        squares = np.minimum(squares, np.square(points - point).sum(axis=1))
    return np.array(chosen)


def _squares_to_nearest(rows: np.ndarray, points: np.ndarray) -> np.ndarray:
    if not len(rows):
        return np.empty(0)
    space = Space.plain(rows)
    space.strict = False  # a donor in format 1 may be an empty row
    return space.nearest(Space.plain(points))[1] ** 2
