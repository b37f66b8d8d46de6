"""Tests of whether the step from k to k + 1 clusters split a cluster for good reason."""

import numpy as np
from scipy.special import fdtrc

from covey.metrics.external import overlap
from covey.metrics.scatter import Scatter

_NORMAL_SCORE = 3.2  # Milligan and Cooper's choice for Duda and Hart's test
_BEALE_LEVEL = 0.1


class Split:
    """The cluster of the `coarse` partition that the `fine` one divides, with its sums of squares.

    Cuts of a tree divide exactly one. Otherwise each cluster is divided into the rows that stay with its
    largest part and the rest, and the division that lowers the sum of squares most is taken.
    """

    def __init__(self, X: np.ndarray, coarse: np.ndarray, fine: np.ndarray) -> None:
        clustered = (coarse >= 0) & (fine >= 0)
        k = int(coarse.max()) + 1
        table = overlap(coarse[clustered], fine[clustered])
        shared = np.zeros((k, int(fine.max()) + 1))
        shared[table.first, table.second] = table.shared
        halves = np.where(coarse >= 0, 2 * coarse + (fine != shared.argmax(axis=1)[coarse]), -1)
        parts = Scatter(X, halves, 2 * k)
        stay, leave = parts.sizes[::2], parts.sizes[1::2]
        apart = np.sum((parts.centroids[::2] - parts.centroids[1::2]) ** 2, axis=1)
        drops = stay * leave / (stay + leave) * apart
        c = drops.argmax()
        self.m, self.p = stay[c] + leave[c], X.shape[1]
        self.after = parts.squares[2 * c : 2 * c + 2].sum()
        self.drop = drops[c]

    def duda(self) -> float:
        """Duda and Hart's ratio of the sums of squares after and before."""
        return self.after / (self.after + self.drop)

    def pseudo_t2(self) -> float:
        """The same evidence, on the scale of a squared t statistic."""
        return (self.m - 2) * self.drop / self.after

    def beale(self) -> float:
        """Beale's F ratio."""
        return self.drop / self.after / (2 ** (2 / self.p) * (self.m - 1) / (self.m - 2) - 1)

    def needless_by_duda(self) -> bool:
        """Whether one Gaussian cluster would split as well. The pseudo t² bound is the same test."""
        deviation = np.sqrt(2 * (1 - 8 / (np.pi**2 * self.p)) / (self.m * self.p))
        return bool(self.duda() >= 1 - 2 / (np.pi * self.p) - _NORMAL_SCORE * deviation)

    def needless_by_beale(self) -> bool:
        """Whether the F ratio falls short of significance."""
        return bool(fdtrc(self.p, (self.m - 2) * self.p, self.beale()) >= _BEALE_LEVEL)
