"""Whether clusters come back when the rows are resampled (Hennig 2007)."""

from collections.abc import Callable
from typing import Any

import numpy as np

from covey.engine.checks import RandomState, check_integer, generator
from covey.engine.threads import map_tasks
from covey.metrics.external import adjusted_rand_score, overlap
from covey.metrics.labels import clusters
from covey.selection.fitting import Fitter, in_turn
from covey.selection.results import Stability
from covey.text import Message


def stability(X: Any, estimator: Any, n_resamples: int = 100, *, random_state: RandomState = 0) -> Stability:
    """Each cluster's bootstrap Jaccard similarity, as in fpc's `clusterboot`.

    Above 0.75 a cluster is stable, and at 0.5 or below it has dissolved. Stable does not mean real: the
    halves of one long blob come back every time.

    Parameters
    ----------
    X : array or data frame, scaled as it should be clustered, or distances if the estimator takes those.
    estimator : any clustering estimator or pipeline. It is left unchanged.
    n_resamples : how many bootstrap samples to cluster.
    random_state : seeds the samples, and an estimator that has no seed.

    >>> from covey import KMeans
    >>> X = np.random.default_rng(0).normal(size=(60, 2)) + np.repeat([[0, 0], [9, 0]], 30, axis=0)
    >>> stability(X, KMeans(2), 20).jaccard
    array([1., 1.])
    """
    rng = generator(random_state)
    fitter = Fitter(X, estimator, rng)
    labels = fitter.fit(fitter.X)[1]
    known = getattr(estimator, "labels_", ())
    if np.shape(known) == labels.shape and adjusted_rand_score(known, labels) == 1:
        labels = np.array(known)  # the same clusters, so keep the numbers that the user has seen
    return bootstrap_jaccard(labels, lambda rows: fitter.refit(fitter.rows(rows)), n_resamples, rng)


def bootstrap_jaccard(
    labels: Any,
    refit: Callable[[np.ndarray], Any],
    n_resamples: int = 100,
    random_state: RandomState = 0,
    n_jobs: int | None = 1,
) -> Stability:
    """`stability` for given `labels` and a function that clusters the rows at some positions.

    ``refit(rows)`` gets rising positions without repeats, and returns a label for each. Fits run in turn,
    unless `n_jobs` lets them run side by side.

    >>> labels = np.repeat([0, 1], 50)
    >>> bootstrap_jaccard(labels, lambda rows: rows >= 50, 10).recovered
    array([10, 10])
    """
    n, rng = len(labels), generator(random_state)
    codes, names = clusters(labels, n)

    def draw() -> np.ndarray:
        return np.flatnonzero(np.bincount(rng.integers(n, size=n)))

    def match(rows: np.ndarray) -> np.ndarray:
        return best_matches(codes[rows], len(names), clusters(refit(rows), len(rows))[0])

    each, label = range(check_integer("n_resamples", n_resamples)), Message("progress.resampling")
    if n_jobs == 1:
        found = in_turn(lambda _: match(draw()), each, label)
    else:
        found = map_tasks(match, [draw() for _ in each], n_jobs, label)
    return Stability(np.asarray(labels), np.array(found))


def best_matches(codes: np.ndarray, k: int, again: np.ndarray) -> np.ndarray:
    """For each of k clusters, its largest Jaccard similarity to a cluster of `again`. Noise matches nothing.

    >>> best_matches(np.array([0, 0, 1, 1]), 2, np.array([0, 0, 0, -1])).round(2)
    array([0.67, 0.25])
    """
    table = overlap(codes + 1, again + 1)
    union = table.first_sizes[table.first] + table.second_sizes[table.second] - table.shared
    best = np.zeros(k + 1)
    np.maximum.at(best, table.first, table.shared / union * (table.second > 0))
    return best[1:]
