"""Where each cluster lies among the prepared rows, which says how far any method's confidence can be trusted."""

from dataclasses import dataclass

import numpy as np

from covey.prepare.prepared import Prepared

_RADII = 2.5  # a row within so many times its cluster's root mean square radius is not far
_BASE_SHARE = 0.1  # of a cluster's squared radius, so that all columns decide between clusters with one mean


@dataclass(frozen=True, eq=False)
class Extents:
    """Each cluster's `means`, and the `radii` of its rows about them. Both are NaN if it has no rows."""

    means: np.ndarray
    radii: np.ndarray

    def __post_init__(self) -> None:
        if self.means.ndim != 2 or self.radii.shape != self.means.shape[:1] or (self.radii <= 0).any():
            raise ValueError("Each cluster needs a mean and a positive radius.")

    @classmethod
    def of(cls, matrix: np.ndarray, labels: np.ndarray, k: int) -> "Extents":
        """The extents of `k` clusters. One of few rows borrows its radius from the others."""
        sizes = np.bincount(labels + 1, minlength=k + 1)[1:]
        means, squares = np.full((k, matrix.shape[1]), np.nan), np.full(k, np.nan)
        for cluster in np.flatnonzero(sizes):
            rows = matrix[labels == cluster]
            means[cluster] = rows.mean(axis=0)
            squares[cluster] = np.square(rows - means[cluster]).sum()
        usual, whole = np.nansum(squares) / len(matrix), matrix.var(axis=0).sum() or 1.0
        usual = usual if usual > 1e-20 * whole else whole  # or else each cluster is copies of one row
        return cls(means, np.sqrt((squares + usual) / np.maximum(sizes, 1)))

    def trust(self, prepared: Prepared, labels: np.ndarray) -> np.ndarray:
        """From 1 down to 0, as a row lies further outside its cluster, or lacks the columns that decide it."""
        offsets = prepared.matrix - self.means[labels]
        remoteness = np.einsum("ij,ij->i", offsets, offsets) / (_RADII * self.radii[labels]) ** 2
        trust = 1 / np.fmax(remoteness, 1)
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
