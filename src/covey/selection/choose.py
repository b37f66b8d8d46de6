"""Choosing the number of clusters for an estimator, by the vote of many indices."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from covey.distances.metric import RECODING, Metric
from covey.distances.space import Space
from covey.engine.checks import RandomState, generator
from covey.engine.components import centred, principal_components
from covey.metrics.labels import clusters
from covey.metrics.scatter import Scatter
from covey.selection.fitting import Fitter, in_turn, most_clusters
from covey.selection.indices import named
from covey.selection.results import KChoice
from covey.selection.vote import SAMPLE_SIZE, check_ks, vote
from covey.text import InputError, Message, say

_REFERENCE_TABLES = 10


def choose_k(
    X: Any,
    estimator: Any,
    ks: Iterable[int] = range(2, 16),
    *,
    indices: str | Iterable[str] = "all",
    metric: str | Metric | None = None,
    metric_params: dict[str, Any] | None = None,
    sample_size: int | None = SAMPLE_SIZE,
    random_state: RandomState = 0,
) -> KChoice:
    """Fit `estimator` at each of `ks`, and let the indices vote for the best.

    The vote always names a k, even in a table without clusters: read the result's `notes`.

    Parameters
    ----------
    X : array or data frame, scaled as it should be clustered.
    estimator : any estimator or pipeline with `n_clusters` or `n_components`. It is left unchanged.
        Each k is fitted once, and so are the neighbours k - 1 and k + 1 if an index needs them.
    ks : the numbers of clusters to compare. Those that the table has too few rows for are left out.
    indices : NbClust's names in lower case. "all" is 26 of them; "alllong" adds gap, gamma, gplus and tau.
    metric, metric_params : the distance for the indices that compare pairs of rows, as in `covey.pdist`.
        The default is the estimator's own, or else Gower's if there are categories and Euclidean if not.
    sample_size : above this many rows, those indices use a sample of this size. None means every row.
    random_state : seeds the sample, the gap statistic's tables, and an estimator that has no seed.

    >>> from covey import KMeans
    >>> X = np.random.default_rng(0).normal(size=(90, 2)) + np.repeat([[0, 0], [9, 0], [0, 9]], 30, axis=0)
    >>> choice = choose_k(X, KMeans(), range(2, 8))
    >>> choice.k, choice.picks["silhouette"]
    (3, 3)
    """
    chosen, asked, rng = named(indices), check_ks(ks), generator(random_state)
    fitter = Fitter(X, estimator, rng)
    space = fitter.space(metric, metric_params)
    most = most_clusters(space, asked[-1] + 1)
    if not (ks := [k for k in asked if k <= most]):
        raise InputError(say("unfit.nothing_to_compare", k=asked[0], rows=space.n, most=max(most, 1)))
    steps = {0}.union(*(index.neighbours for index in chosen.values()))
    needed = sorted({k + step for k in ks for step in steps if 1 <= k + step <= most})
    labels = fitter.partitions(fitter.X, needed)
    references = None
    if "gap" in chosen and _is_plain(space):
        references = _references(space.values, fitter, needed, rng)
    choice = vote(
        space, labels, ks, indices=chosen, sample_size=sample_size, random_state=rng, references=references
    )
    if ks == asked:
        return choice
    return replace(choice, notes=[*choice.notes, say("vote_note.too_few_distinct", most=most)])


def _is_plain(space: Space) -> bool:
    """Whether the space holds the table's own numbers, so that the estimator can fit others like them."""
    metric = space.metric
    recoded = metric.variables or metric.name in ("precomputed", *RECODING)
    return not (recoded or space.has_missing or (metric.weights != 1).any())


def _references(
    X: np.ndarray, fitter: Fitter, ks: list[int], rng: np.random.Generator
) -> dict[int, np.ndarray]:
    """Within-cluster sums of squares in uniform tables, drawn in the box of the principal components."""
    X = centred(X)
    directions = principal_components(X, by_svd=True)[1]
    scores = X @ directions
    low, high = scores.min(axis=0), scores.max(axis=0)

    def within(rng: np.random.Generator) -> list[float]:
        table = rng.uniform(low, high, scores.shape) @ directions.T
        partitions = fitter.partitions(table, ks)
        return [Scatter(table, clusters(partitions[k], len(table))[0], k).within for k in ks]

    found = in_turn(within, rng.spawn(_REFERENCE_TABLES), Message("progress.references"))
    return dict(zip(ks, np.transpose(found), strict=True))
