"""Are there groups at all? Compare the table with twins that have none (after Hennig and Lin, 2015).

A twin has each column's own values and the table's correlations, and nothing else: it is a draw from a Gaussian
copula. Zeros, heaps, skew and one underlying trait are all in the twin, so they cannot pass for groups.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from covey.cluster.kmeans import kmeans
from covey.cluster.mixture import fit_mixture
from covey.distances.duplicates import distinct_rows
from covey.distances.space import Space
from covey.engine.components import principal_components
from covey.selection.constants import (
    COMPARED_ROWS,
    DISTINCT_ROWS,
    EXTRA_COPIES,
    FEWEST_KEPT,
    HEAP_SHARE,
    MOST_COLUMNS,
    ROWS_A_COLUMN,
    THINNEST,
    TWIN_ERROR,
    TWIN_KS,
    TWIN_LOSS,
    TWINS,
)

_TERMS = 24  # of the series that turns a latent correlation into the one that is seen


class Copula:
    """Draws twins of the rows `X`. `sources` numbers the table's column behind each of its own, in rising order.

    >>> X = np.random.default_rng(0).poisson(np.arange(200)[:, None] / 50, (200, 2)).astype(float)
    >>> twin = Copula(X, np.arange(2)).draw(np.random.default_rng(0))
    >>> np.array_equal(np.sort(twin, axis=0), np.sort(X, axis=0))
    True
    """

    def __init__(self, X: np.ndarray, sources: np.ndarray) -> None:
        kept = sources % -(-(sources[-1] + 1) // MOST_COLUMNS) == 0
        self.X, self._sources = X[:, kept], np.unique(sources[kept], return_inverse=True)[1]
        keys = _sort_keys(self.X, self._sources)
        self._order = np.argsort(keys, axis=0, kind="stable")
        values, axes = np.linalg.eigh(_latent_correlations(keys, self._order))
        self._root = axes * np.sqrt(values.clip(0)) @ axes.T

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        """Each column's values, in the order of correlated normal numbers."""
        normal, rows = rng.standard_normal(self._order.shape), np.empty_like(self._order)
        if len(normal) > 2 * len(self._root):  # the table's correlations already hold their sampling error
            normal = _components(normal, len(self._root))
        np.put_along_axis(rows, np.argsort(normal @ self._root, axis=0), self._order, axis=0)
        return np.take_along_axis(self.X, rows[:, self._sources], axis=0)


@dataclass(frozen=True)
class TwinTest:
    """How much tighter than its twins the table clusters, in standard errors, and the same for each twin."""

    strength: float
    simulated: np.ndarray


def twin_test(X: np.ndarray, sources: np.ndarray) -> TwinTest:
    """Compare k-means' sums of squares, at several k. The rows must be in random order."""
    copula, rng = Copula(X[:COMPARED_ROWS], sources), np.random.default_rng(0)
    # A direction without spread, such as the sum of some shares, has none to cluster in. The twins' has a little.
    variances = principal_components(copula.X - copula.X.mean(axis=0))[0]
    rank = int(np.count_nonzero(variances >= THINNEST * variances.mean()))
    tables = copula.X, *(copula.draw(rng) for _ in range(TWINS))
    losses = np.array([_losses(_components(table, min(rank, TWIN_KS[-1] - 1)), rng) for table in tables])
    z = (losses[1:].mean(axis=0) - losses) / np.hypot(losses[1:].std(axis=0, ddof=1), TWIN_ERROR)
    # Groups show at some values of k, and may be looser than the twins at others.
    strengths = np.sqrt((z.clip(0) ** 2).mean(axis=1))
    return TwinTest(float(strengths[0]), strengths[1:])


def is_mixture(X: np.ndarray, labels: np.ndarray) -> bool:
    """Whether BIC prefers a mixture that starts from these clusters to one normal, on the columns' normal scores.

    A twin's scores are one normal. Groups may differ in a direction of little spread, which k-means does not cut.
    The mixture has one covariance, since heavy tails alone would pass for components of different spread.
    A heap at a column's end, such as its zeros, hides a whole tail of scores, so such a column is left out.
    """
    at_ends = np.maximum(*(np.mean(end == X, axis=0) for end in (X.min(axis=0), X.max(axis=0))))
    X = X[:, at_ends <= HEAP_SHARE][:, :MOST_COLUMNS]
    if not 2 <= X.shape[1] <= len(X) / ROWS_A_COLUMN:
        return False
    order = np.lexsort((np.random.default_rng(0).random(X.shape), X), axis=0)  # ties fall at random
    scores = ndtri((order.argsort(axis=0) + 0.5) / len(X))
    several, one = (fit_mixture(scores, start, "tied").model.scores(scores) for start in (labels, 0 * labels))
    return bool(several.bic < one.bic)


def _losses(scores: np.ndarray, rng: np.random.Generator) -> list[float]:
    """The log share of the variance that k clusters leave, in the k - 1 principal components that they span."""
    scores, losses = scores + 1e-3 * rng.standard_normal(scores.shape), []  # so that enough rows are distinct
    for k in TWIN_KS:
        points = np.ascontiguousarray(scores[:, : k - 1])
        inertia = min(kmeans(points, min(k, len(points)), rng, refine=False).inertia for _ in range(2))
        losses.append(np.log(inertia / points.size + TWIN_LOSS))
    return losses


def _components(X: np.ndarray, most: int) -> np.ndarray:
    """The first principal components, each with a variance of 1."""
    X = X - X.mean(axis=0)
    variances, axes = principal_components(X)
    return X @ axes[:, :most] / np.sqrt(np.maximum(variances[:most], 1e-6 * variances[0] + 1e-300))


def _sort_keys(X: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """One number for each of the table's columns. Levels go by their mean on the first principal component."""
    is_level = np.bincount(sources)[sources] > 1
    weights = np.where(is_level, _components(X, 1)[:, 0] @ X / np.maximum(X.sum(axis=0), 1e-9), 1)
    return np.add.reduceat(X * weights, np.unique(sources, return_index=True)[1], axis=1)


def _latent_correlations(keys: np.ndarray, order: np.ndarray) -> np.ndarray:
    """The correlations of normal columns that give the keys' own, although ties weaken them.

    Each column's normal scores are a step function of a normal variable. By Mehler's formula, the correlation of two
    such functions is a power series in the latent one, with the products of their Hermite coefficients as terms.
    """
    (n, d), steps = keys.shape, np.take_along_axis(keys, order, axis=0)
    quantiles, scores = ndtri((np.arange(n) + 0.5) / n), np.empty(keys.shape)
    for column in steps.T:
        run = np.r_[0, np.cumsum(np.diff(column) > 0)]
        column[:] = (np.bincount(run, quantiles) / np.bincount(run))[run]
    steps /= np.maximum(steps.std(axis=0), 1e-9)
    np.put_along_axis(scores, order, steps, axis=0)

    edges = ndtri(np.arange(1, n) / n)
    hermite = [0 * edges, np.exp(-(edges**2) / 2) / np.sqrt(2 * np.pi)]
    for m in range(1, _TERMS):
        hermite.append((edges * hermite[-1] - np.sqrt(m - 1) * hermite[-2]) / np.sqrt(m))
    coefficients = hermite[1:] @ np.diff(steps, axis=0) / np.sqrt(np.arange(1, _TERMS + 1))[:, None]
    series = coefficients[::-1, :, None] * coefficients[::-1, None]
    seen, latent = scores.T @ scores / n, np.zeros((d, d))
    for step in 0.5 ** np.arange(1, 16):  # bisection
        latent += step * np.sign(seen - latent * np.polyval(series, latent))
    np.fill_diagonal(latent, 1)
    return latent


def chance_copies(X: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """The positions of the rows that are left once those that repeat beyond chance are thinned out.

    A table whose rows were each entered five times has as few distinct rows as a twin a fifth its size.
    """
    n, first = len(X), distinct_rows(Space.plain(X)).first
    if len(first) > DISTINCT_ROWS * n:
        return np.arange(n)
    of_twin = distinct_rows(Space.plain(Copula(X, sources).draw(np.random.default_rng(0)))).first
    enough = max(of_twin[len(first)] if len(first) < len(of_twin) else n, FEWEST_KEPT)
    # Groups alone make rows repeat somewhat more than twins do.
    if EXTRA_COPIES * (enough - len(first)) > n - len(first):
        return np.arange(n)
    return np.union1d(first, np.setdiff1d(np.arange(n), first)[::-1][: enough - len(first)])
