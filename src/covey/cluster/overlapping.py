"""Overlapping k-means (Cleuziou, 2008): a row may belong to several clusters."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin

from covey.cluster.base import as_rows, count_distinct, require_distinct
from covey.cluster.centres import check_centres, nearest, require_no_overflow, rows_of, starts
from covey.engine.checks import RandomState, check_integer, check_number, generator
from covey.engine.jit import frozen, kernel
from covey.engine.progress import Progress
from covey.engine.rows import Block, Rows
from covey.engine.simd import bits, convert, fma, load, minimum, splat, store, where
from covey.engine.strips import WIDTH, aligned, by_row, chunks, squared_distances

# Three groups in a line can pass for two and their overlap, which frees a centre to fit noise. That gains
# little, whereas a centre that was stuck in a real overlap costs a great deal.
_CLEARLY_BETTER = 0.8
_SEARCH_ROWS, _SEARCH_STARTS = 2000, 20


@dataclass(frozen=True, eq=False)
class OverlappingCentres:
    """The fitted state of overlapping k-means.

    >>> OverlappingCentres(np.array([[0.0], [10.0]]), max_memberships=2).memberships([[1], [4]])
    array([[ True, False],
           [ True,  True]])
    """

    centres: np.ndarray
    max_memberships: int

    def __post_init__(self) -> None:
        check_centres(self.centres)
        check_integer("max_memberships", self.max_memberships)

    def predict(self, X: np.ndarray | Rows) -> np.ndarray:
        """Each row's nearest centre, which is always one of its clusters."""
        return nearest(X, self.centres)

    def memberships(self, X: np.ndarray | Rows) -> np.ndarray:
        """Whether each row belongs to each cluster."""
        return rows_of(X, self.centres.shape[1]).apply(_memberships, self)


class OverlappingKMeans(ClusterMixin, BaseEstimator):
    """k-means in which a row is represented by the mean of the centres of all its clusters.

    A row joins its nearest cluster, and then the next nearest for as long as that brings the mean closer.

    Parameters
    ----------
    n_clusters : int
    max_memberships : int, optional
        The most clusters that a row may belong to.
    init : {"auto", "kmeans", "k-means++", "random"} or an array of centres
        "auto" starts from k-means, unless a search of other starts finds a clearly better fit.
    n_init, max_iter : int
        The number of runs, of which the best is kept, and the most steps of a run.
    tol : float
        Stop when a step lowers the inertia by less than this share.
    random_state : int or None
    n_jobs : int, optional
        Threads. The default is every usable CPU.

    Attributes
    ----------
    cluster_centers_, n_iter_
    memberships_ : booleans of shape (rows, clusters), at least one a row.
    labels_ : each row's nearest centre.
    inertia_ : the sum of squared distances from the rows to the means of their centres.
    model_ : the fitted `OverlappingCentres`.

    Examples
    --------
    >>> OverlappingKMeans(2, init=[[0], [10]]).fit([[0], [1], [5], [9], [10]]).memberships_.sum(axis=1)
    array([1, 1, 2, 1, 1])
    """

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        max_memberships: int | None = None,
        init: Any = "auto",
        n_init: int = 1,
        max_iter: int = 300,
        tol: float = 1e-6,
        random_state: RandomState = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.max_memberships = max_memberships
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the centres. A row of weight 2 counts as two rows."""
        k = check_integer("n_clusters", self.n_clusters)
        most = k if self.max_memberships is None else check_integer("max_memberships", self.max_memberships)
        max_iter, tol = check_integer("max_iter", self.max_iter, 0), check_number("tol", self.tol, minimum=0)
        rows = as_rows(self, X, sample_weight, reset=True)
        require_distinct(rows, k)
        most, rng = min(most, k), generator(self.random_state)
        is_auto = isinstance(self.init, str) and self.init == "auto"
        runs = [
            _iterate(rows, OverlappingCentres(centres, most), max_iter, tol)
            for centres in starts(rows, k, "kmeans" if is_auto else self.init, self.n_init, rng)
        ]
        best = min(runs, key=lambda run: run.inertia)
        if is_auto and most > 1 and (start := _search(rows, k, most, rng)):
            rival = _iterate(rows, start, max_iter, tol)
            best = rival if rival.inertia < _CLEARLY_BETTER * best.inertia else best
        self.model_, self.inertia_, self.n_iter_ = best
        self.cluster_centers_ = self.model_.centres
        self.labels_, self.memberships_ = self.model_.predict(rows), self.model_.memberships(rows)
        return self

    def predict(self, X: Any) -> Any:
        """Each row's nearest centre."""
        rows = as_rows(self, X, reset=False)
        return self.model_.predict(rows)

    def predict_memberships(self, X: Any) -> Any:
        """Whether each row belongs to each cluster."""
        rows = as_rows(self, X, reset=False)
        return self.model_.memberships(rows)


class _Run(NamedTuple):
    model: OverlappingCentres
    inertia: float
    n_iter: int


def _search(rows: Rows, k: int, most: int, rng: np.random.Generator) -> OverlappingCentres | None:
    """The best of many short runs on a sample, if that has enough distinct rows."""
    if rows.n_rows > _SEARCH_ROWS:
        sample = rows.take(rng.choice(rows.n_rows, _SEARCH_ROWS, replace=False))
        rows = rows_of(sample)
    if count_distinct(rows, k) < k:
        return None
    models = (
        OverlappingCentres(centres, most) for centres in starts(rows, k, "k-means++", _SEARCH_STARTS, rng)
    )
    return min((_iterate(rows, model, 20, 1e-2) for model in models), key=lambda run: run.inertia).model


class _Misfit(NamedTuple):
    """The inertia, the normal equations ``gram @ moves = pull`` that lower it, and the worst-fitted row."""

    inertia: float
    gram: np.ndarray
    pull: np.ndarray
    worst_error: float
    worst_row: np.ndarray


def _iterate(rows: Rows, model: OverlappingCentres, max_iter: int, tol: float) -> _Run:
    """Alternate assignment with a least-squares move of all centres at once."""
    misfit, step = rows.reduce(_block_misfit, model, merge=_merge), 0
    require_no_overflow(misfit.inertia)
    with Progress("Fitting overlapping k-means", max_iter) as progress:
        for step in range(1, max_iter + 1):
            centres = model.centres + np.linalg.lstsq(misfit.gram, misfit.pull)[0]
            centres[np.flatnonzero(misfit.gram.diagonal() == 0)[:1]] = misfit.worst_row
            moved = OverlappingCentres(centres, model.max_memberships)
            before, after = misfit, rows.reduce(_block_misfit, moved, merge=_merge)
            if after.inertia < before.inertia:  # assignment is greedy, so a step can do harm
                model, misfit = moved, after
            if after.inertia >= before.inertia * (1 - tol):
                break
            progress.reach(step)
    return _Run(model, misfit.inertia, step)


def _block_misfit(block: Block, model: OverlappingCentres) -> _Misfit:
    centres, (k, d) = frozen(model.centres), model.centres.shape
    gram, pull, errors = np.zeros((k, k)), np.zeros((k, d)), np.empty(len(block.X))
    for place, joined in _assignments(block, model, keep=True):
        _add_misfit(
            block.X[place], block.weight[place], centres, joined, np.empty(d), gram, pull, errors[place]
        )
    worst = errors.argmax()
    return _Misfit(float(errors.sum()), gram, pull, errors[worst], block.X[worst])


def _merge(a: _Misfit, b: _Misfit) -> _Misfit:
    worse = b if b.worst_error > a.worst_error else a
    return _Misfit(
        a.inertia + b.inertia, a.gram + b.gram, a.pull + b.pull, worse.worst_error, worse.worst_row
    )


def _memberships(block: Block, model: OverlappingCentres) -> np.ndarray:
    k = len(model.centres)
    result = np.zeros((len(block.X), k + 1), dtype=bool)
    for place, joined in _assignments(block, model):
        np.put_along_axis(result[place], by_row(joined, place), True, axis=1)
    return result[:, :k]


def _assignments(
    block: Block, model: OverlappingCentres, keep: bool = False
) -> Iterator[tuple[slice, np.ndarray]]:
    """For each chunk of a block, its place and as strips each row's clusters, nearest first, and then -1."""
    centres, (k, d) = frozen(model.centres), model.centres.shape
    squared, offsets = aligned(k, WIDTH), aligned(d, WIDTH)
    for place, strips, _ in chunks(block, k, keep=keep):
        joined = np.full((len(strips), min(model.max_memberships, k), WIDTH), -1, dtype=np.int32)
        _assign(strips, centres, squared, offsets, joined)
        yield place, joined


@kernel
def _assign(
    strips: np.ndarray, centres: np.ndarray, squared: np.ndarray, offsets: np.ndarray, joined: np.ndarray
) -> None:
    """`offsets` sums the vectors from each row to its centres: their mean is ``offsets / count`` away."""
    k, d = centres.shape
    for s in range(len(strips)):
        for c in range(k):
            store(squared, (c, 0), squared_distances(strips, s, centres, c))
        for j in range(d):
            store(offsets, (j, 0), splat(0.0, WIDTH))
        error = splat(np.inf, WIDTH)
        for count in range(1, joined.shape[1] + 1):
            least, choice = splat(np.inf, WIDTH), splat(0.0, WIDTH)
            for c in range(k):
                choice = where(load(squared, (c, 0), WIDTH) < least, c, choice)
                least = minimum(load(squared, (c, 0), WIDTH), least)
            store(joined, (s, count - 1, 0), convert(choice, np.int32))
            for lane in range(WIDTH):
                chosen = np.uintp(joined[s, count - 1, lane])
                squared[chosen, lane] = np.inf
                for j in range(d):
                    offsets[j, lane] += centres[chosen, j] - strips[s, j, lane]
            offered = splat(0.0, WIDTH)
            for j in range(d):
                offered = fma(load(offsets, (j, 0), WIDTH), load(offsets, (j, 0), WIDTH), offered)
            offered /= count * count
            closer = offered < error
            error = where(closer, offered, 0.0)  # a row that has stopped takes no more clusters
            if count > 1:
                store(joined, (s, count - 1, 0), convert(where(closer, choice, -1.0), np.int32))
            if not bits(closer):
                break


@kernel
def _add_misfit(
    X: np.ndarray,
    weight: np.ndarray,
    centres: np.ndarray,
    joined: np.ndarray,
    residual: np.ndarray,
    gram: np.ndarray,
    pull: np.ndarray,
    errors: np.ndarray,
) -> None:
    n, d = X.shape
    for i in range(n):
        s, lane, count = i // WIDTH, i % WIDTH, 0
        for j in range(d):
            residual[j] = 0.0
        while count < joined.shape[1] and joined[s, count, lane] >= 0:
            c = np.uintp(joined[s, count, lane])
            for j in range(d):
                residual[j] += X[i, j] - centres[c, j]
            count += 1
        share, error = weight[i] / (count * count), 0.0
        for j in range(d):
            error += residual[j] * residual[j]
        errors[i] = share * error
        for a in range(count):
            c = np.uintp(joined[s, a, lane])
            for j in range(d):
                pull[c, j] += share * residual[j]
            for b in range(count):
                gram[c, np.uintp(joined[s, b, lane])] += share
