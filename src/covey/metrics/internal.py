"""Indices of one partition, judged against the data. Rows labelled -1 are noise, and are left out."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from covey.distances.columns import Columns, require_magnitude
from covey.distances.metric import Metric
from covey.distances.space import Space
from covey.engine.checks import RandomState, check_choice, check_integer, generator
from covey.metrics.labels import clusters
from covey.metrics.pairs import scan
from covey.metrics.scatter import Scatter
from covey.text import InputError, say


def as_space(X: Any, metric: str | Metric, params: dict[str, Any] | None) -> Space:
    """`X` under `metric`, unless it is a `Space` already."""
    return X if isinstance(X, Space) else Space(X, metric, **(params or {}))


def several_clusters(labels: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """`labels.clusters`, if there are at least two clusters and not every row is alone."""
    codes, names = clusters(labels, n_rows)
    clustered = np.count_nonzero(codes >= 0)
    if not 2 <= len(names) < clustered:
        raise InputError(say("partition.clusters", k=len(names), rows=clustered))
    return codes, names


def silhouettes(
    X: Any,
    labelings: Iterable[Any],
    *,
    metric: str | Metric = "euclidean",
    n_jobs: int | None = None,
    **params: Any,
) -> np.ndarray:
    """`silhouette_samples` for each of several labelings, from one pass over the pairs of rows.

    The result has a row for each labeling, which is all NaN if it has fewer than two clusters.

    >>> silhouettes([[0], [2], [10], [12]], [[0, 0, 1, 1], [0, 0, 0, 1]]).mean(axis=1).round(2)
    array([0.8 , 0.06])
    """
    space = as_space(X, metric, params)
    partitions = [clusters(labels, space.n)[0] for labels in labelings]
    widths = np.full((len(partitions), space.n), np.nan)
    if partitions:
        for row, codes, pairs in zip(widths, partitions, scan(space, partitions, n_jobs=n_jobs), strict=True):
            row[codes >= 0] = pairs.widths()
    return widths


def silhouette_samples(
    X: Any, labels: Any, metric: str | Metric = "euclidean", *, n_jobs: int | None = None, **params: Any
) -> np.ndarray:
    """How much closer each row is to its own cluster than to the next, from -1 to 1 (Rousseeuw 1987).

    A row alone in its cluster scores 0, and noise NaN. `metric` and `params` are those of `covey.pdist`,
    or "precomputed".

    >>> silhouette_samples([[0], [2], [10], [99]], [0, 0, 1, -1])
    array([0.8 , 0.75, 0.  ,  nan])
    """
    space = as_space(X, metric, params)
    return silhouettes(space, [several_clusters(labels, space.n)[0]], n_jobs=n_jobs)[0]


def silhouette_score(
    X: Any,
    labels: Any,
    metric: str | Metric = "euclidean",
    *,
    sample_size: int | None = None,
    random_state: RandomState = None,
    n_jobs: int | None = None,
    **params: Any,
) -> float:
    """The mean of `silhouette_samples`, over all rows or a random `sample_size` of them. Larger is better.

    >>> round(silhouette_score([[0], [2], [10]], [0, 0, 1]), 4)
    0.5167
    """
    space = as_space(X, metric, params)
    if sample_size is not None:
        # With a whole number as the seed, the sample is the one that scikit-learn draws.
        rng = (
            np.random.RandomState(random_state) if isinstance(random_state, int) else generator(random_state)
        )
        rows = rng.permutation(space.n)[: check_integer("sample_size", sample_size)]
        space, labels = space.take(rows), clusters(labels, space.n)[0][rows]
    return float(np.nanmean(silhouette_samples(space, labels, n_jobs=n_jobs)))


def dunn_score(
    X: Any, labels: Any, metric: str | Metric = "euclidean", *, n_jobs: int | None = None, **params: Any
) -> float:
    """The least distance across clusters over the greatest inside one (Dunn 1974). Larger is better.

    >>> dunn_score([[0], [2], [10], [11]], [0, 0, 1, 1])
    4.0
    """
    space = as_space(X, metric, params)
    (pairs,) = scan(space, [several_clusters(labels, space.n)[0]], extremes=True, n_jobs=n_jobs)
    with np.errstate(divide="ignore"):
        return float(pairs.dunn())


def calinski_harabasz_score(X: Any, labels: Any) -> float:
    """Variance between clusters over variance within (Calinski and Harabasz 1974). Larger is better.

    It is infinite when every row lies on its centroid.

    >>> calinski_harabasz_score([[0], [2], [10], [12]], [0, 0, 1, 1])
    50.0
    """
    with np.errstate(divide="ignore"):
        return float(_scatter(X, labels).calinski_harabasz())


def davies_bouldin_score(X: Any, labels: Any, *, spread: str = "centroid") -> float:
    """How much a cluster resembles its worst rival, on average (Davies and Bouldin 1979). Lower is better.

    A cluster's `spread` is the mean distance to its centroid ("centroid"), the root mean square of that
    distance ("rms", as in NbClust) or the mean distance between its rows ("pairwise", after Zhou Zhihua).
    The index is infinite when two centroids coincide.

    >>> davies_bouldin_score([[0], [2], [10], [12]], [0, 0, 1, 1])
    0.2
    """
    check_choice("spread", spread, ("centroid", "rms", "pairwise"))
    scatter, spreads = _scatter(X, labels), None
    if spread == "rms":
        spreads = np.sqrt(scatter.squares.sum(axis=1) / scatter.sizes)
    if spread == "pairwise":
        (pairs,) = scan(Space(scatter.X), [scatter.codes])
        spreads = np.bincount(pairs.codes, pairs.own) / np.maximum(pairs.sizes * (pairs.sizes - 1), 1)
    return float(scatter.davies_bouldin(spreads))


def _scatter(X: Any, labels: Any) -> Scatter:
    X = Columns(X).numbers()
    require_magnitude(X)
    codes, names = several_clusters(labels, len(X))
    with np.errstate(invalid="ignore", over="ignore"):
        scatter = Scatter(X, codes, len(names))
    if not np.isfinite(scatter.total_by_column).all():
        raise InputError(say("input.not_finite"))
    return scatter
