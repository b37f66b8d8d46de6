"""The principal axes of a table, and the indices that compare a partition with them."""

import numpy as np

from covey.engine.components import centred, principal_components
from covey.metrics.scatter import Scatter

_COLLINEAR = 1e-11  # a direction with less than this share of the widest one's variance is rounding error


class Axes:
    """The total scatter matrix T, within the directions that the rows span.

    Working in that span lets collinear and constant columns through: det W / det T and tr(W⁻¹B) come out
    as they would with the redundant columns removed.

    Attributes
    ----------
    rank : the number of directions.
    log_determinant : the logarithm of det T.
    """

    def __init__(self, X: np.ndarray) -> None:
        X = centred(X)
        # Rank is judged on unit columns, so that a column in small units is not taken for rounding error.
        self._norms = np.linalg.norm(X, axis=0)
        self._norms[self._norms == 0] = 1
        variances, directions = principal_components(X / self._norms, by_svd=len(X) < X.shape[1])
        squares = len(X) * variances
        spanned = squares > _COLLINEAR * squares.max()
        roots, directions = np.sqrt(squares[spanned]), directions[:, spanned]
        self.rank = len(roots)
        self._whitening = directions / roots
        self._rounding = 1e-14 * squares.max() / roots.min(initial=np.inf) ** 2
        factor = directions * roots * self._norms[:, None]  # T = factor @ factor.T
        self._deviations = np.linalg.svd(factor, compute_uv=False)
        self.log_determinant = 2 * np.log(self._deviations).sum()

    def unexplained(self, scatter: Scatter) -> np.ndarray:
        """The eigenvalues of T⁻¹W, apart from some that equal 1. They are NaN if W is singular."""
        between = np.sqrt(scatter.sizes)[:, None] * (scatter.centroids / self._norms) @ self._whitening
        shares = 1 - np.linalg.svd(between, compute_uv=False) ** 2
        return shares if self.rank and shares.min() > self._rounding else np.full(1, np.nan)

    def cubic_clustering_criterion(self, scatter: Scatter) -> float:
        """Sarle's comparison of R² with what k cubes would explain in a uniform box of the same shape."""
        n, k, sides = scatter.n, scatter.k, self._deviations
        if k == 1 or self.rank == 0:
            return np.nan
        # The cubes fill the `cut` longest sides. A side shorter than one cube is not cut.
        edge = np.exp((np.log(sides).sum() - np.log(k)) / self.rank)
        cut = min(int(np.sum(sides >= edge)), k - 1)
        u = sides / np.exp((np.log(sides[:cut]).sum() - np.log(k)) / cut)
        left = np.sum(1 / (n + u[:cut])) + np.sum(u[cut:] ** 2 / (n + u[cut:]))
        expected = left / np.sum(u**2) * (n - k) ** 2 / n * (1 + 4 / n)  # 1 - E(R²)
        found = scatter.within / scatter.total_by_column.sum()
        return np.log(expected / found) * np.sqrt(n * cut / 2) / (1.001 - expected) ** 1.2
