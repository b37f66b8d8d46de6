"""The methods that find dense regions."""

from typing import Any

import numpy as np

import covey
from covey.analysis.methods.fit import Fit
from covey.analysis.methods.trees import SMOOTHING
from covey.analysis.model.predictors import ByExemplar, measured
from covey.analysis.sample import Sample
from covey.cluster.condensed import hdbscan_labels
from covey.distances.neighbours import nearest_neighbours
from covey.distances.space import Space


def fit_dense_regions(sample: Sample, k: int) -> Fit:
    """HDBSCAN's clusters at a size that leaves room for about k of them. Noise joins the nearest one."""
    tree = sample.spanning_tree(min(SMOOTHING, max(sample.n // 4, 1)))
    return Fit(absorb_noise(sample.space, hdbscan_labels(tree, max(sample.n // (4 * k), 5))))


def absorb_noise(space: Space, labels: np.ndarray) -> np.ndarray:
    """The labels with each noise row in the cluster of its nearest clustered row, or in the only cluster."""
    noise, clustered = np.flatnonzero(labels < 0), np.flatnonzero(labels >= 0)
    whole = labels.clip(0)
    if len(noise) and len(clustered):
        nearest = nearest_neighbours(space.take(clustered), 1, space.take(noise))[1][:, 0]
        whole[noise] = labels[clustered[nearest]]
    return whole


def fit_dbscan(sample: Sample, k: int) -> Fit:
    model = _fitted(covey.DBSCAN, sample, {})
    return _fit_of(model, sample, {"eps": model.eps_})


def fit_hdbscan(sample: Sample, k: int) -> Fit:
    size = sample.params.get("min_cluster_size", _smallest_cluster(sample))
    settings = {"min_cluster_size": size, "min_samples": min(size, 10)}
    return _fit_of(_fitted(covey.HDBSCAN, sample, settings), sample, settings)


def fit_graph(sample: Sample, k: int) -> Fit:
    settings = {"min_cluster_size": _smallest_cluster(sample)}
    return _fit_of(_fitted(covey.GraphClustering, sample, settings), sample, settings)


def _smallest_cluster(sample: Sample) -> int:
    """The estimators' own default suits no large table, so here it is 2% of the rows."""
    return max(sample.n // 50, min(5, sample.n // 2), 2)


def _fit_of(model: Any, sample: Sample, settings: dict[str, Any]) -> Fit:
    """The estimator's labels, and a predictor that has its very exemplars."""
    if model.labels_.max() < 0:
        return Fit(model.labels_, settings=settings)
    exemplars = model._exemplars._replace(rows=sample.space.take(model._exemplars.rows.ids))
    predictor = ByExemplar.of(exemplars, sample.projection if sample.metric is None else None)
    return Fit(model.labels_, predictor, settings=settings)


def _fitted(estimator: Any, sample: Sample, settings: dict[str, Any]) -> Any:
    params = settings | sample.params
    if sample.space.precomputed:
        return estimator(metric="precomputed", **params).fit(sample.space.matrix())
    values = sample.projected if sample.metric is None else measured(sample.prepared, sample.metric)
    return estimator(metric=sample.space.metric, **params).fit(values)
