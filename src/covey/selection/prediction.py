"""Whether the clusters in half of the rows predict those in the other half (Tibshirani and Walther 2005)."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from covey.distances.neighbours import nearest_neighbours
from covey.engine.checks import RandomState, check_integer, check_number, generator
from covey.metrics.external import overlap
from covey.metrics.labels import clusters
from covey.selection.fitting import Fitter, in_turn, most_clusters
from covey.selection.vote import check_ks
from covey.text import InputError, Message, say


@dataclass(frozen=True)
class PredictionStrength:
    """`strength[i]` is the mean at `ks[i]`, and `deviation[i]` its standard deviation over the splits.

    `k` is the largest of `ks` whose strength reaches the cutoff, or 1 if there is none.
    """

    k: int
    ks: list[int]
    strength: np.ndarray
    deviation: np.ndarray


def prediction_strength(
    X: Any,
    estimator: Any,
    ks: Iterable[int] = range(2, 11),
    *,
    n_splits: int = 20,
    cutoff: float = 0.8,
    random_state: RandomState = 0,
) -> PredictionStrength:
    """Cluster two random halves of `X` apart, and label each half by the other's model as well.

    The strength is the share of a cluster's pairs of rows that the other model keeps together, in the
    cluster where that share is least. It is 0 at a k for which a half has too few distinct rows.

    Parameters
    ----------
    X, estimator, ks, random_state : as in `covey.choose_k`. Rows are labelled by the estimator's `predict`.
        With a tree, or without that method, a row takes the label of the nearest row in the other half.
    n_splits : how many times to halve the rows.
    cutoff : the strength that a k must reach.

    >>> from covey import KMeans
    >>> X = np.random.default_rng(0).normal(size=(150, 2)) + np.repeat([[0, 0], [9, 0], [0, 9]], 50, axis=0)
    >>> prediction_strength(X, KMeans(), range(2, 6)).k
    3
    """
    ks, rng = check_ks(ks), generator(random_state)
    cutoff = check_number("cutoff", cutoff, minimum=0, maximum=1)
    fitter = Fitter(X, estimator, rng)
    if fitter.n < 4:
        raise InputError(say("refit.few_rows", rows=fitter.n))
    space = fitter.space()

    def split(rng: np.random.Generator) -> np.ndarray:
        halves = [np.sort(half) for half in np.array_split(rng.permutation(fitter.n), 2)]
        most = min(most_clusters(space.take(half), ks[-1]) for half in halves)
        fits = [fitter.sweep(fitter.rows(half), [k for k in ks if 1 < k <= most]) for half in halves]

        @cache
        def nearest(train: int) -> np.ndarray:
            return nearest_neighbours(space.take(halves[train]), 1, space.take(halves[1 - train]))[1][:, 0]

        def strength(k: int, train: int) -> float:
            (model, labels), (_, own) = fits[train][k], fits[1 - train][k]
            if hasattr(model, "predict"):
                return _weakest(own, model.predict(fitter.rows(halves[1 - train], halves[train])))
            return _weakest(own, labels[nearest(train)])

        return np.array(
            [(strength(k, 0) + strength(k, 1)) / 2 if k in fits[0] else k == 1 for k in ks], float
        )

    found = np.array(
        in_turn(split, rng.spawn(check_integer("n_splits", n_splits)), Message("progress.halving"))
    )
    mean = found.mean(axis=0)
    best = max((k for k, strength in zip(ks, mean, strict=True) if strength >= cutoff), default=1)
    return PredictionStrength(best, ks, mean, found.std(axis=0))


def _weakest(own: np.ndarray, predicted: np.ndarray) -> float:
    """The least share of pairs kept together, over the clusters that have a pair. Noise keeps no pair."""
    table = overlap(*(clusters(labels, len(own))[0] + 1 for labels in (own, predicted)))
    kept = np.bincount(table.first, table.shared * (table.shared - 1) * (table.second > 0))[1:]
    pairs = (table.first_sizes * (table.first_sizes - 1))[1:]
    return min(kept[pairs > 0] / pairs[pairs > 0], default=0.0)
