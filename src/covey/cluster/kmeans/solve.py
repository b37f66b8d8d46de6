"""Whole k-means fits, as plain functions."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from covey.cluster.base import refuse
from covey.cluster.kmeans.breathing import search
from covey.cluster.kmeans.centres import Centres
from covey.cluster.kmeans.lloyd import LloydRun, Stop, lloyd
from covey.cluster.kmeans.nearest import reblock
from covey.cluster.kmeans.seeding import box_seeds, greedy_seeds, is_small, random_seeds, summarise
from covey.engine.checks import RandomState, generator
from covey.engine.jit import frozen
from covey.engine.rows import Block, LocalRows, Rows

Seeds = Callable[[], np.ndarray]
INITS = ("k-means++", "random", "box")
_USUAL = Stop(max_iter=300, tol=1e-4)


class KMeansFit(NamedTuple):
    """A k-means solution."""

    centres: np.ndarray
    labels: np.ndarray
    inertia: float


def kmeans(
    X: np.ndarray,
    k: int,
    random_state: RandomState = 0,
    *,
    refine: bool = True,
    start: np.ndarray | None = None,
) -> KMeansFit:
    """`KMeans` on a finite 2-d array, without the cost of an estimator and its checks.

    Without `refine`, it is one run of Lloyd's iterations, from the centres `start` if they are given.

    >>> kmeans(np.array([[0.0], [1.0], [10.0], [11.0]]), 2).labels
    array([0, 0, 1, 1], dtype=int32)
    """
    rows = reblock(LocalRows(frozen(X), frozen(np.ones(len(X)))), k)
    fit = solve(
        rows, k, "k-means++" if start is None else start.copy, refine, _USUAL, generator(random_state)
    )
    return KMeansFit(fit.centres.points, rows.apply(block_labels, fit.centres), fit.inertia)


def kmeans_centres(rows: Rows, k: int, rng: np.random.Generator, *, refine: bool = True) -> np.ndarray:
    """The centres of a k-means fit, for other methods to start from."""
    return solve(reblock(rows, k), k, "k-means++", refine, _USUAL, rng).centres.points


def moved_means(rows: Rows, centres: np.ndarray, **stop: Any) -> np.ndarray:
    """Where Lloyd's iterations take the `centres`. `stop` may set `max_iter` and `tol`."""
    return lloyd(reblock(rows, len(centres)), centres, _USUAL._replace(**stop)).centres.points


def block_labels(block: Block, centres: Centres) -> np.ndarray:
    """Each row's nearest centre. It ends the work on a block, so the scratch space is let go."""
    labels = centres.labels(block)
    block.scratch.clear()
    return labels


def solve(
    rows: Rows,
    k: int,
    init: str | Seeds,
    refine: bool,
    stop: Stop,
    rng: np.random.Generator,
    n_init: int = 1,
    spherical: bool = False,
) -> LloydRun:
    """The best of `n_init` runs from the kind of start that `init` names, or that it returns."""
    if k > rows.n_rows:
        refuse(rows, k)
    if spherical and refine:  # the refinement is Euclidean, and its optimum lies close to a spherical one
        return lloyd(
            rows, solve(rows, k, init, refine, stop, rng, n_init).centres.points, stop, spherical=True
        )
    first = None
    if callable(init):
        seeds = init
    elif init != "k-means++":
        seeds = partial({"random": random_seeds, "box": box_seeds}[init], rows, k, rng)
    elif is_small(rows, k):
        seeds = partial(greedy_seeds, rows, k, rng)
    else:
        points, means, mass = summarise(rows, k, rng)
        seeds = partial(greedy_seeds, LocalRows(frozen(points), frozen(mass)), k, rng)
        if refine:
            summary = LocalRows(frozen(means), frozen(mass))
            first = solve(reblock(summary, k), k, seeds, True, _USUAL, rng).centres.points

    fits = [lloyd(rows, seeds() if first is None else first, stop, spherical=spherical)]
    if not refine:  # only the best is kept, since wide centres are large
        others = (lloyd(rows, seeds(), stop, spherical=spherical) for _ in range(n_init - 1))
        return reduce(lambda best, fit: fit if _beats(fit, best) else best, others, fits.pop())
    after_one = rng.bit_generator.state
    fits += [lloyd(rows, seeds(), stop) for _ in range(n_init - 1)]
    rng.bit_generator.state = after_one  # the search takes the same path as it would without restarts
    best = None
    for fit in fits:
        if best is None or _beats(fit, best):
            rivals = [other for other in fits if other is not fit]
            best = _refined(rows, fit, rivals, seeds, stop, rng)
    assert best is not None
    return best


def _beats(fit: LloydRun, best: LloydRun) -> bool:
    return fit.inertia < best.inertia * (1 - 1e-12)


def _refined(
    rows: Rows, fit: LloydRun, rivals: list[LloydRun], seeds: Seeds, stop: Stop, rng: np.random.Generator
) -> LloydRun:
    # The search makes hundreds of passes, which is too many where each may read a disk. It also stays away
    # from a run that `max_iter` cut short.
    if not isinstance(rows, LocalRows) or fit.shift > stop.tol or len(fit.centres.points) == 1:
        return fit
    # Rival optima can differ by less than `tol` leaves undone, so from here on it bounds the gain in inertia.
    best = search(rows, fit, rivals, seeds, Stop(stop.max_iter, gain=stop.tol**2), rng)
    return lloyd(rows, _in_order(best.totals.means), stop)._replace(n_iter=best.n_iter)


def _in_order(points: np.ndarray) -> np.ndarray:
    """Sorted, so that all seeds that reach one optimum also number it alike."""
    return points[np.lexsort(points.T[::-1])]
