"""Cluster the rows of one cluster."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from covey.analysis.methods import METHODS, pool
from covey.analysis.methods.centres import by_means
from covey.analysis.methods.segments import SEGMENTS
from covey.analysis.model.predictors import Predictor
from covey.analysis.sample import Sample, means
from covey.analysis.search import Partition, Search, Variant
from covey.analysis.solution import Solution, exemplars
from covey.cluster.base import TooFewDistinctError, count_distinct
from covey.selection.constants import ROWS_A_SEGMENT, SAMPLE_ROWS, SMALLEST_PART
from covey.text import InputError, say


class Parts(NamedTuple):
    """A `partition` of a cluster's sample, and what its `predictor` makes of all the cluster's rows in the table."""

    partition: Partition
    predictor: Predictor
    labels: np.ndarray
    weights: np.ndarray | None


def fit_parts(solution: Solution, cluster: int, k: int) -> Parts:
    """By the user's method. Or else along a gap if there is one, and otherwise as segments are cut."""
    if sample := _sample(solution, cluster, k):
        with suppress(TooFewDistinctError):
            partition = _partition(sample, solution.dataset.options.method, k)
            predictor = partition.fit.predictor or exemplars(sample, partition.fit)
            if np.ptp((parts := _applied(solution, cluster, partition, predictor)).labels):
                return parts
    raise InputError(say("refusal.split_too_few", cluster=cluster, k=k))


def even_parts(solution: Solution, cluster: int, least: float) -> Parts | None:
    """Two by k-means, with the border moved as far as it must be to leave each the `least` share of all rows."""
    table, n_rows = solution.dataset.table, solution.source.n_rows
    if table.n_rows < n_rows:  # the share among all the rows is not quite the sample's
        least += 3 * np.sqrt(least / table.n_rows)
    if solution.shares[cluster] < 2 * least or not (sample := _sample(solution, cluster, 2)):
        return None
    sample, own = replace(sample, params={}), table.take(solution.labels == cluster)
    partition = Partition(SEGMENTS, 2, sample, SEGMENTS.fit(sample, 2))
    if len(centres := means(sample.matrix, partition.fit.labels)) < 2:
        return None
    axis = (centres[1] - centres[0]) / np.linalg.norm(centres[1] - centres[0])
    along = (sample.preparation.transform(own).matrix - centres.mean(axis=0)) @ axis
    order, weights = np.argsort(along), np.ones(own.n_rows) if own.weights is None else own.weights
    below = weights[order].cumsum() / table.sizes(solution.labels).sum()
    steps, borders = np.diff(along[order]), along[order][:-1] + np.diff(along[order]) / 2
    borders = borders[(steps > 1e-9 * np.ptp(along)) & (np.minimum(below, below[-1] - below)[:-1] >= least)]
    if not len(borders):
        return None
    return _applied(
        solution, cluster, partition, by_means(centres + borders[np.abs(borders).argmin()] * axis)
    )


def _sample(solution: Solution, cluster: int, k: int) -> Sample | None:
    """Of the cluster's ordinary rows, if `k` of them differ."""
    dataset, is_own = solution.dataset, solution.labels == cluster
    if np.count_nonzero(dataset.weights[is_own]) < k:
        return None
    sample = dataset.draw(max(SAMPLE_ROWS, 10 * k), repeats=True, among=is_own)
    return sample if count_distinct(sample.matrix, k) == k else None


def _partition(sample: Sample, named: str, k: int) -> Partition:
    if named != "auto" and (method := METHODS[named]).takes_k:
        return Partition(method, k, sample, method.fit(sample, k))
    sample = replace(sample, params={})
    first, *others = pool(sample)
    method = SEGMENTS if first.name == SEGMENTS.name else first
    if sample.n < k * ROWS_A_SEGMENT:
        return Partition(method, k, sample, method.fit(sample, k))
    scouts = [Variant(one) for one in others if one.scouts and one.is_free_form]
    found = Search(sample, [Variant(method), *scouts], ()).adding([k])
    widest = found.widest_gaps
    is_natural = widest.k == k and widest.smallest >= SMALLEST_PART and found.has_gaps
    return (widest if is_natural and found.parts(widest.measures) else found.trials[0]).partition


def _applied(solution: Solution, cluster: int, partition: Partition, predictor: Predictor) -> Parts:
    own = solution.dataset.table.take(solution.labels == cluster)
    labels = predictor.assign(own, solution.dataset.preparation.transform(own)).labels
    return Parts(partition, predictor, labels, own.weights)
