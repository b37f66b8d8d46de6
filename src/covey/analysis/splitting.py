"""Cluster the rows of one cluster."""

from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from covey.analysis.methods import METHODS, pool
from covey.analysis.methods.centres import by_means
from covey.analysis.methods.segments import SEGMENTS
from covey.analysis.model.predictors import Predictor
from covey.analysis.sample import Sample, means
from covey.analysis.search import Partition, Search, Variant
from covey.analysis.solution import Solution, exemplars
from covey.cluster.base import count_distinct
from covey.selection.constants import ROWS_A_SEGMENT, SAMPLE_ROWS, SMALLEST_PART
from covey.text import InputError, say


class Parts(NamedTuple):
    """A `partition` of a cluster's sample, and what its `predictor` makes of all the cluster's rows in the table."""

    partition: Partition
    predictor: Predictor
    labels: np.ndarray
    weights: np.ndarray | None


def fit_parts(solution: Solution, cluster: int, k: int) -> Parts:
    """By the user's method, if that gives `k`. Or else along a gap if there is one, or as segments are cut."""
    sample, found = _sample(solution, cluster, k), None
    for method in dict.fromkeys([solution.dataset.options.method, "auto"]):
        if sample and (found is None or len(np.unique(found.labels)) != k):
            with suppress(InputError):  # the method finds nothing in so few rows
                partition = _partition(sample, method, k)
                predictor = partition.fit.predictor or exemplars(sample, partition.fit)
                found = _applied(solution, cluster, partition, predictor)
    if found is None or len(np.unique(found.labels)) != k:
        raise InputError(say("refusal.split_too_few", cluster=cluster, k=k))
    return found


def safe_share(solution: Solution, least: float) -> float:
    """A share of the table's rows that is sure to be the `least` share of all rows, of which they may be a sample."""
    n = solution.dataset.table.n_rows
    margin = 3 * np.sqrt(least / n) * (n < solution.source.n_rows)
    return float(np.ceil((least + margin) * n - 1e-9) / n)


def room(shares: Any, unit: float) -> np.ndarray:
    """How many clusters with a `unit` of share each can hold."""
    return np.floor(shares / unit + 1e-9).astype(int)


def even_parts(solution: Solution, cluster: int, unit: float, count: int) -> Parts | None:
    """Two by k-means, with the border moved until each has a `unit`, and both have `room` for a `count` if they can."""
    table = solution.dataset.table
    if room(solution.shares[cluster], unit) < 2 or not (sample := _sample(solution, cluster, 2)):
        return None
    sample, own = replace(sample, params={}), table.take(solution.labels == cluster)
    partition = Partition(SEGMENTS, 2, sample, SEGMENTS.fit(sample, 2))
    if len(centres := means(sample.matrix, partition.fit.labels)) < 2:
        return None
    axis = (centres[1] - centres[0]) / np.linalg.norm(centres[1] - centres[0])
    along = (sample.preparation.transform(own).matrix - centres.mean(axis=0)) @ axis
    order, weights = np.argsort(along), np.ones(own.n_rows) if own.weights is None else own.weights
    below = weights[order].cumsum() / table.sizes(solution.labels).sum()
    sides, steps = room(np.array([below, below[-1] - below])[:, :-1], unit), np.diff(along[order])
    held = sides.sum(axis=0).clip(max=max(count, 2)) * sides.all(axis=0) * (steps > 1e-9 * np.ptp(along))
    if not held.any():
        return None
    borders = (along[order][:-1] + steps / 2)[held == held.max()]
    moved = centres + borders[np.abs(borders).argmin()] * axis
    return _applied(solution, cluster, partition, by_means(moved))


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
