"""Centroids and sums of squares, and the indices that follow from them."""

from functools import cached_property

import numpy as np

from covey.distances.space import Space
from covey.engine.jit import frozen, kernel
from covey.engine.threads import map_ranges

_CENTROID_PAIRS_A_TASK = 1 << 18


class Scatter:
    """How rows spread around their centroids. `codes` number the clusters from 0, and -1 is left out.

    Indices are NumPy floats, so a division by zero gives infinity or NaN, with NumPy's warning.

    Attributes
    ----------
    sizes, centroids : one row a cluster. Centroids are measured from the mean of all clustered rows.
    squares : the sum of squared deviations of each cluster in each column.
    distances : the sum of each cluster's distances to its centroid.
    """

    def __init__(self, X: np.ndarray, codes: np.ndarray, k: int) -> None:
        self.X, self.codes = frozen(X), frozen(codes, np.intp)
        self.k, self.p = k, X.shape[1]
        self.sizes, self.distances = np.zeros((2, self.k))
        self._anchors, self._shifts, self.squares = np.zeros((3, self.k, self.p))
        _deviations(self.X, self.codes, self.sizes, self._anchors, self._shifts, self.squares, self.distances)
        self.n = self.sizes.sum()
        centroids = self._anchors - self._anchors[self.sizes.argmax()] + self._shifts
        self.centroids = centroids - self.sizes @ centroids / self.n
        self.within = self.squares.sum()
        self.between_by_column = self.sizes @ self.centroids**2
        self.total_by_column = self.between_by_column + self.squares.sum(axis=0)

    @cached_property
    def centroid_distances(self) -> np.ndarray:
        """The k-by-k distances between centroids."""
        return self._centroid_space.block()

    @cached_property
    def _centroid_space(self) -> Space:
        return Space.plain(self.centroids)

    def calinski_harabasz(self) -> float:
        """Variance between clusters over variance within them."""
        between = self.between_by_column.sum()
        return between / (self.k - 1) / (self.within / (self.n - self.k)) if between else 0.0

    def davies_bouldin(self, spreads: np.ndarray | None = None) -> float:
        """The mean, over clusters, of the worst ratio of two spreads to the distance between centroids."""
        spread = self.distances / self.sizes if spreads is None else spreads

        def worst(start: int, stop: int) -> np.ndarray:
            apart = self._centroid_space.block(slice(start, stop))
            together = spread[start:stop, None] + spread
            ratios = np.divide(together, apart, out=np.full_like(apart, np.inf), where=apart > 0)
            np.fill_diagonal(ratios[:, start:], 0)
            return ratios.max(axis=1)

        return np.concatenate(map_ranges(worst, self.k, max(1, _CENTROID_PAIRS_A_TASK // self.k))).mean()

    def ratkowsky(self) -> float:
        """Ratkowsky and Lance's mean root share of variance explained, over the columns that vary."""
        varies = self.total_by_column > 0
        shares = self.between_by_column[varies] / self.total_by_column[varies]
        return np.sqrt(shares).sum() / varies.sum() / np.sqrt(self.k)

    def scattering(self) -> float:
        """Halkidi's Scat: the clusters' mean variance, relative to that of all rows."""
        return self._variance_norms.mean() / np.linalg.norm(self.total_by_column / self.n)

    def dispersion(self) -> float:
        """Halkidi's Dis, which grows as centroids crowd together."""
        apart = self.centroid_distances
        closest = apart[~np.eye(self.k, dtype=bool)].min(initial=np.inf)
        return apart.max() / closest * np.sum(1 / apart.sum(axis=1))

    def density_between(self) -> float:
        """Halkidi and Vazirgiannis's Dens_bw: density midway between centroids over density at them.

        A pair of clusters with no row near either centroid adds nothing.
        """
        squared_radius = self._variance_norms.sum() / self.k**2
        at_centroid, midway = np.zeros((2, self.k, self.k))
        _count_near(
            self.X,
            self.codes,
            self._anchors,
            self._shifts,
            self.centroids,
            squared_radius,
            at_centroid,
            midway,
        )
        density = np.diag(at_centroid) + at_centroid
        peak = np.maximum(density, density.T)
        np.fill_diagonal(peak, 0)
        return np.sum((midway + midway.T)[peak > 0] / peak[peak > 0]) / (self.k * (self.k - 1))

    @property
    def _variance_norms(self) -> np.ndarray:
        return np.linalg.norm(self.squares, axis=1) / self.sizes


@kernel
def _deviations(
    X: np.ndarray,
    codes: np.ndarray,
    sizes: np.ndarray,
    anchors: np.ndarray,
    shifts: np.ndarray,
    squares: np.ndarray,
    distances: np.ndarray,
) -> None:
    """A centroid is its cluster's first row plus a shift, so offsets cost no digits and equal rows give 0."""
    n, p = X.shape
    for i in range(n):
        c = codes[i]
        if c >= 0:
            if sizes[c] == 0:
                for j in range(p):
                    anchors[c, j] = X[i, j]
            sizes[c] += 1
            for j in range(p):
                shifts[c, j] += X[i, j] - anchors[c, j]
    for c in range(len(sizes)):
        for j in range(p):
            shifts[c, j] /= max(sizes[c], 1.0)
    for i in range(n):
        c = codes[i]
        if c >= 0:
            squared = 0.0
            for j in range(p):
                deviation = X[i, j] - anchors[c, j] - shifts[c, j]
                squares[c, j] += deviation * deviation
                squared += deviation * deviation
            distances[c] += np.sqrt(squared)


@kernel
def _count_near(
    X: np.ndarray,
    codes: np.ndarray,
    anchors: np.ndarray,
    shifts: np.ndarray,
    centroids: np.ndarray,
    squared_radius: float,
    at_centroid: np.ndarray,
    midway: np.ndarray,
) -> None:
    """Count each cluster's rows near every centroid, and near the point halfway to it."""
    for i in range(len(X)):
        c = codes[i]
        if c >= 0:
            for other in range(len(centroids)):
                to_centroid = to_midpoint = 0.0
                for j in range(X.shape[1]):
                    deviation = X[i, j] - anchors[c, j] - shifts[c, j]
                    step = centroids[other, j] - centroids[c, j]
                    to_centroid += (deviation - step) * (deviation - step)
                    to_midpoint += (deviation - 0.5 * step) * (deviation - 0.5 * step)
                at_centroid[c, other] += to_centroid <= squared_radius
                midway[c, other] += to_midpoint <= squared_radius
