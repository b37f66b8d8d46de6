"""Whether each cluster stands apart from the others."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from covey.distances.metric import Metric
from covey.metrics.internal import as_space, several_clusters
from covey.metrics.pairs import scan

_REASONABLE = 0.5  # Kaufman and Rousseeuw's silhouette for "a reasonable structure"


@dataclass(frozen=True)
class Separation:
    """One entry a cluster in each array.

    Attributes
    ----------
    clusters, sizes : its label and its number of rows.
    silhouette : the mean silhouette of its rows.
    misplaced : the share of its rows that are, on average, closer to another cluster.
    neighbour : the label of the cluster at the least mean distance.
    gap, diameter : the least distance to a row of another cluster, and the greatest inside it.
    isolated : whether each of its rows is closer to all the others in it than to any row outside.
    """

    clusters: np.ndarray
    sizes: np.ndarray
    silhouette: np.ndarray
    misplaced: np.ndarray
    neighbour: np.ndarray
    gap: np.ndarray
    diameter: np.ndarray
    isolated: np.ndarray

    @property
    def well_separated(self) -> np.ndarray:
        """Whether it is isolated, or its silhouette is above 0.5. A single row is neither."""
        return self.isolated | (self.silhouette > _REASONABLE)


def cluster_separation(
    X: Any, labels: Any, *, metric: str | Metric = "euclidean", n_jobs: int | None = None, **params: Any
) -> Separation:
    """Measure how far each cluster stands from the others. The parameters are those of `silhouette_samples`.

    >>> cluster_separation([[0], [1], [20], [22], [23], [25]], [0, 0, 1, 2, 1, 2]).well_separated
    array([ True, False, False])
    """
    space = as_space(X, metric, params)
    codes, names = several_clusters(labels, space.n)
    (pairs,) = scan(space, [codes], extremes=True, sums=True, n_jobs=n_jobs)
    order, starts = pairs.codes.argsort(kind="stable"), np.cumsum(pairs.sizes) - pairs.sizes

    def by_cluster(function: np.ufunc, values: np.ndarray) -> np.ndarray:
        return function.reduceat(values[..., order], starts, axis=-1)

    widths = pairs.widths()
    apart = by_cluster(np.add, pairs.sums) / pairs.sizes[:, None]
    np.fill_diagonal(apart, np.inf)
    return Separation(
        clusters=names,
        sizes=pairs.sizes,
        silhouette=by_cluster(np.add, widths) / pairs.sizes,
        misplaced=by_cluster(np.add, widths < 0) / pairs.sizes,
        neighbour=names[apart.argmin(axis=0)],
        gap=by_cluster(np.minimum, pairs.nearest),
        diameter=by_cluster(np.maximum, pairs.farthest),
        isolated=by_cluster(np.logical_and, pairs.farthest < pairs.nearest) & (pairs.sizes > 1),
    )
