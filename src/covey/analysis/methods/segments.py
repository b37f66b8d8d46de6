"""k-means as the goal of segments needs it: no few rows get a centre, and no segment mixes natural groups."""

from dataclasses import replace
from functools import partial

import numpy as np

from covey.analysis.embedding import principal_axes
from covey.analysis.methods import METHODS, Method
from covey.analysis.methods.centres import by_means
from covey.analysis.methods.fit import AllRows, Fit
from covey.analysis.model.predictors import ByCentre
from covey.analysis.sample import Sample, from_labels, means, shared
from covey.cluster.base import first_distinct
from covey.cluster.kmeans import kmeans, moved_means, nearest_centres
from covey.selection.constants import MOST_DIMENSIONS, PURITY, SEGMENT_KS, WINSORISED
from covey.text import Decision


@shared
def winsorised(sample: Sample) -> np.ndarray:
    """The prepared rows, with the tails of each column drawn in."""
    return sample.matrix.clip(*_bounds(sample))


@shared
def _bounds(sample: Sample) -> np.ndarray:
    if sample.within is not None:
        return _bounds(sample.within[0])
    tail = int(WINSORISED * sample.n)
    return np.sort(sample.matrix, axis=0)[[tail, -1 - tail]]


def _fit(sample: Sample, k: int) -> Fit:
    return _by_nearest_mean(sample, _best_labels(sample, k))


def _refit(start: ByCentre, sample: Sample, all_rows: AllRows) -> ByCentre:
    if _points(sample, start.k) is sample.matrix:
        return by_means(moved_means(all_rows(lambda prepared: prepared.matrix), start.points))
    low, high = _bounds(sample)
    return by_means(moved_means(all_rows(lambda prepared: prepared.matrix.clip(low, high)), start.points))


SEGMENTS = replace(METHODS["kmeans"], fit=_fit, refit=_refit)


def within_groups(groups: np.ndarray, have_gaps: bool) -> Method:
    """The same inside the `groups` of a sample's rows. A fit to more rows would not know their groups."""
    return replace(SEGMENTS, fit=partial(_fit_within, groups, have_gaps), refit=None, grows=False)


def _fit_within(groups: np.ndarray, have_gaps: bool, sample: Sample, k: int) -> Fit:
    if k <= groups.max():
        return _fit(sample, k)
    groups = groups[sample.within[1]] if sample.within else groups
    # With the groups this far apart, k-means itself shares the centres out among them.
    apart = 10 * np.linalg.norm(np.ptp(_points(sample, k), axis=0)) * (groups[:, None] == np.unique(groups))
    labels = _best_labels(sample, k, apart)
    fit, counts = _by_nearest_mean(sample, labels), np.zeros((k, groups.max() + 1))
    np.add.at(counts, (fit.labels, groups), 1)
    is_pure = (counts.max(axis=1) >= PURITY * counts.sum(axis=1)).all() and fit.labels.max() + 1 == k
    return fit if is_pure or not have_gaps else Fit(labels, decisions=fit.decisions)


def _points(sample: Sample, k: int) -> np.ndarray:
    """The winsorised rows, unless only their tails tell `k` of them apart."""
    return winsorised(sample) if len(first_distinct(winsorised(sample), k)) == k else sample.matrix


def _best_labels(sample: Sample, k: int, *more_columns: np.ndarray) -> np.ndarray:
    """Other rows lead to the same segments only if both fits reach the best optimum, so the search is thorough."""
    own = _points(sample, k)
    points = np.hstack([own, *more_columns]) if more_columns else own
    # Resamples are many, and more than the usual segments are seldom used.
    if sample.within is not None or k > SEGMENT_KS[-1]:
        rng = np.random.default_rng(k)
        runs = [kmeans(points, k, rng, refine=False) for _ in range(3)]
        runs += [from_labels(points, labels) for labels in sample.earlier]
        return min(runs, key=lambda run: run.inertia).labels
    if points.shape[1] <= 4 * MOST_DIMENSIONS:
        return kmeans(points, k).labels
    scores = np.hstack([_scores(sample, own is not sample.matrix), *more_columns])
    return from_labels(points, kmeans(scores, k).labels).labels


@shared
def _scores(sample: Sample, is_winsorised: bool) -> np.ndarray:
    points = winsorised(sample) if is_winsorised else sample.matrix
    return points @ principal_axes(points - points.mean(axis=0))


def _by_nearest_mean(sample: Sample, labels: np.ndarray) -> Fit:
    centres = means(_points(sample, labels.max() + 1), labels)
    winners, labels = np.unique(nearest_centres(sample.matrix, centres)[0], return_inverse=True)
    is_drawn_in = sample.within is None and not np.array_equal(winsorised(sample), sample.matrix)
    decisions = (Decision("method.winsorised", "--method kmeans", share=WINSORISED),) * is_drawn_in
    return Fit(labels, by_means(centres[winners]), decisions=decisions)
